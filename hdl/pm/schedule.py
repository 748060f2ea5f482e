"""When each step of the learning rule happens."""

from typing import Any

from amaranth import Const, Module, Signal

from neural_cortex.golden.pm.config import Level, PMConfig

from ..lib.pipeline import delay, delay_flag
from ..lib.ram import READ_LATENCY
from .sums import sum_clocks

LAST_TERMS = 2
"""Partial predictions that are added in the clock that forms the error."""


class Schedule:
    """A level makes two sweeps over the slots of its datapaths, a slot a clock.

    The first evaluates, and finds what fires. The second, which needs all of that, adapts the weights.
    Times are in clocks after a slot's turn in its sweep. With one slot, the state is in registers and is
    read at once.
    """

    def __init__(self, config: PMConfig, level: Level) -> None:
        self.slots = config.slots(level)
        self.folded = self.slots > 1
        self.read = READ_LATENCY if self.folded else 0
        # Evaluating: sums, then the thresholds.
        self.activate = self.read + sum_clocks(level.inputs)
        # Adapting: the prediction; its error; the predictor's update and the step; the code unit's update.
        self.compare = self.read + (sum_clocks(level.modules, LAST_TERMS) if config.predictor else 0)
        self.decide = self.compare + 1
        self.update = self.decide + 1
        self.store = self.update + 1

    @property
    def learn_clocks(self) -> int:
        """From one input to the next."""
        return 2 * self.slots + self.activate + self.store

    def carry(self, m: Module, value: Any, clocks: int, name: str) -> Any:
        """A slot's value, `clocks` later. With one slot it is stable, and needs no registers."""
        return delay(m, value, clocks if self.folded else 0, name=name)


class Sweep:
    """Counts through the slots, from the clock after `start`, and remembers its count for `clocks`."""

    def __init__(self, m: Module, start: Any, slots: int, clocks: int, name: str) -> None:
        active = Signal(name=name)
        slot = Signal(range(slots), name=f"{name}_slot") if slots > 1 else Const(0, 1)
        last = active & (slot == slots - 1)
        m.d.sync += active.eq(start | (active & ~last))
        if slots > 1:
            m.d.sync += slot.eq(slot + active)
            with m.If(last):
                m.d.sync += slot.eq(0)

        self.active, self.slot = [active], [slot]
        """Each is a list, by clocks since the turn."""
        for _ in range(clocks):
            self.active.append(delay_flag(m, self.active[-1]))
            self.slot.append(delay(m, self.slot[-1]) if slots > 1 else slot)
        self.end = delay_flag(m, last, clocks, name=f"{name}_end") if slots > 1 else self.active[-1]
        """High when the last slot's turn is `clocks` old."""
