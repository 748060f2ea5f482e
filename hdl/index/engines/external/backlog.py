"""A long FIFO in block RAM, for a reader that can wait for its items."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import delay_flag
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram


class Backlog(wiring.Component):
    """A FIFO of `depth` items, a power of two, with no back-pressure on its input.

    `waiting` rises two clocks after a `push`, and allows a `pop` on every clock. `popped` follows that by
    `READ_LATENCY` clocks, with the item on `oldest`. `level` is the number of items inside.
    """

    def __init__(self, shape: Any, depth: int) -> None:
        self._depth = depth
        ports = {"push": In(1), "item": In(shape), "level": Out(range(depth + 1)), "waiting": Out(1)}
        super().__init__({**ports, "pop": In(1), "popped": Out(1), "oldest": Out(shape)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.items = items = Ram(len(Value.cast(self.item)), self._depth)
        written = Signal(exact_log2(self._depth))
        taken = Signal.like(written)
        m.d.comb += [
            items.write_enable.eq(self.push),
            items.write_address.eq(written),
            items.write_data.eq(self.item),
            items.read_address.eq(taken),
            self.popped.eq(delay_flag(m, self.pop, READ_LATENCY, name="popped")),
            self.oldest.eq(items.read_data),
        ]
        m.d.sync += self.waiting.eq(Mux(self.pop, at_least(self.level, 2), self.level.any()))
        with m.If(self.push):
            m.d.sync += written.eq(written + 1)
        with m.If(self.pop):
            m.d.sync += taken.eq(taken + 1)
        with m.If(self.push != self.pop):
            m.d.sync += self.level.eq(self.level + Mux(self.push, 1, -1))
        return m
