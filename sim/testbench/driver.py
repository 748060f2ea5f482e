"""The active side of a bench: it offers commands and takes results, with random pauses."""

import random
from typing import Any

from cocotb.triggers import ClockCycles, RisingEdge

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Words, from_integers, is_last, to_integers

from .streams import Stream, defined


class Driver:
    """Drives the streams `command` and `result` of `module`; your bench runs the clock.

    `idle` is the chance of a pause before a command beat, with junk on the payload, and `stall` the chance
    of refusing a result beat; both may be changed at any time. `patience` clocks without a beat are a hang.
    """

    def __init__(
        self,
        module: Any,
        config: Config,
        *,
        clock: Any = None,
        reset: Any = None,
        command: str = "command",
        result: str = "result",
        idle: float = 0.0,
        stall: float = 0.0,
        seed: int = 0,
        patience: int = 1_000_000,
    ) -> None:
        self.idle, self.stall, self.patience = idle, stall, patience
        self._config = config
        self._module, self._reset = module, reset
        self._clock = module.clk if clock is None else clock
        self._command, self._result = Stream(module, command), Stream(module, result)
        self._random = random.Random(seed)
        self._rest()

    def _rest(self) -> None:
        self._command.valid.value = 0
        self._command.payload.value = 0
        self._result.ready.value = 0

    async def reset(self, clocks: int = 1) -> None:
        """Hold the active-high reset for this many clocks. Cancel an `exchange` under way first."""
        reset = self._module.rst if self._reset is None else self._reset
        self._rest()
        reset.value = 1
        await ClockCycles(self._clock, clocks)
        reset.value = 0

    async def exchange(self, commands: Words) -> Words:
        """Send whole operations, and give every beat of their results."""
        command, result, chance = self._command, self._result, self._random.random
        waiting = to_integers(commands)[::-1]
        results: list[int] = []
        unanswered = int(is_last(commands).sum())
        edge, offering, taking, quiet = RisingEdge(self._clock), False, False, 0
        while unanswered:
            if not offering:
                offering = bool(waiting) and chance() >= self.idle
                command.valid.value = offering
                junk = self._random.getrandbits(self._config.command_layout.width)
                command.payload.value = waiting.pop() if offering else junk
            if taking != (taking := chance() >= self.stall):
                result.ready.value = taking
            await edge
            quiet += taking and (offering or not waiting)
            if offering and defined(command.ready):
                offering, quiet = False, 0
            if taking and defined(result.valid):
                results.append(defined(result.payload))
                unanswered -= results[-1] & 1
                quiet = 0
            if quiet > self.patience:
                raise AssertionError(f"the core hung: no beat moved for {quiet:,} clocks")
        self._rest()
        if waiting or offering:
            raise AssertionError("the core gave its last result before it took the last command")
        return from_integers(results, self._config.result_layout.limbs)
