"""The passive side of a bench: it watches a core's streams, at any depth of a design."""

from collections import deque
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Words, from_integers, to_integers

from .streams import Stream, defined


class Scoreboard:
    """Fails the test when `core` gives a result beat other than the next one passed to `expect`.

    From the first reset on it also fails on an undefined output, and on a result beat that changes or is
    withdrawn before it is taken. A reset forgets what was expected. `checked` counts whole results,
    and `accepted` whole operations; `half_sent` says whether the core holds only a part of one.
    """

    def __init__(self, core: Any, config: Config, *, clock: Any = None, reset: Any = None) -> None:
        self.checked = self.accepted = 0
        self.half_sent = False
        self._layout = config.result_layout
        self._clock = core.clk if clock is None else clock
        self._reset = core.rst if reset is None else reset
        self._command, self._result = Stream(core, "command"), Stream(core, "result")
        self._expected: deque[int] = deque()
        cocotb.start_soon(self._watch())

    def expect(self, results: Words) -> None:
        self._expected.extend(to_integers(results))

    async def finish(self, clocks: int = 32) -> None:
        """Watch a little longer for stray beats, then check that nothing expected is missing."""
        await ClockCycles(self._clock, clocks)
        if self._expected:
            raise AssertionError(f"{len(self._expected):,} result beats never came")
        if defined(self._result.valid):
            raise AssertionError("the core offers a result that nothing asked for")
        if not self.checked:
            raise AssertionError("no result was seen; the scoreboard starts at the first reset")

    def _on_reset(self) -> None:
        self._expected.clear()
        self.half_sent = False

    def _on_command(self, beat: int) -> None:
        """Called with each command beat that the core takes."""
        self.accepted += beat & 1
        self.half_sent = not beat & 1

    async def _watch(self) -> None:
        edge, started = RisingEdge(self._clock), False
        held: int | None = None
        while True:
            await edge
            if self._reset.value == 1:
                started, held = True, None
                self._on_reset()
            elif started:
                if defined(self._command.ready) and defined(self._command.valid):
                    self._on_command(defined(self._command.payload))
                held = self._watch_result(held)

    def _watch_result(self, held: int | None) -> int | None:
        """Gives the beat that is left waiting, if any."""
        valid, beat = defined(self._result.valid), defined(self._result.payload)
        if held is not None and (not valid or beat != held):
            raise AssertionError(f"result {self.checked + 1:,} changed before it was taken")
        if not valid:
            return None
        if not defined(self._result.ready):
            return beat
        expected = self._expected.popleft() if self._expected else None
        if beat != expected:
            raise AssertionError(
                f"result {self.checked + 1:,} differs\n"
                f"  the core gave {self._describe(beat)}\n"
                f"  expected      {self._describe(expected)}"
            )
        self.checked += beat & 1
        return None

    def _describe(self, beat: int | None) -> str:
        if beat is None:
            return "nothing"
        fields = self._layout.unpack(from_integers([beat], self._layout.limbs))
        return " ".join(f"{name}={value[0].tolist()}" for name, value in fields.items())
