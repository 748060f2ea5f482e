"""A compiled bench that replays the golden model's words under idles, stalls, upsets and resets.

It does what the cocotb stress bench does, at the compiled speed that mutation needs.
"""

import ctypes
import os
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import LIMB_BITS, Words, is_last
from neural_cortex.sim.backends.compiled import LIBRARY, link_library
from neural_cortex.sim.toolchain.cache import cached
from neural_cortex.sim.toolchain.verilate import Verilation, remove_intermediates
from neural_cortex.sim.toolchain.verilog_source import Design

from .rig import Rig

_UNCHECKED_BEATS = 256
"""Room for each operation's result, when no words are expected."""


class Outcome(IntEnum):
    PASSED = 0
    WRONG = 1
    DROPPED = 2  # a stalled result was withdrawn
    UNASKED = 3
    HUNG = 4
    CUT = 5


@dataclass(frozen=True)
class Round:
    """Operations, with the words that they must give if those are known.

    `cut_after` ends the round early: after so many clocks, or so many on which `cut_event` occurs.
    """

    title: str
    commands: Words
    results: Words | None
    idle: float = 0
    stall: float = 0
    cut_after: int = -1
    cut_event: str | None = None
    upsets: Words | None = None
    """If given, these strike first, in place of the reset that begins any other round."""
    any_order: bool = False
    """Whether the beats of `results` may come in any order."""


class Played(NamedTuple):
    outcome: Outcome
    words: Words
    clocks: int

    @property
    def failed(self) -> bool:
        return self.outcome not in (Outcome.PASSED, Outcome.CUT)


class Simulator:
    """One compiled design. `events` is None for a bare core, which takes no upsets either."""

    def __init__(
        self,
        verilog: str,
        config: Config,
        patience: int,
        events: list[str] | None,
        *,
        mutants: bool = False,
        coverage: bool = False,
    ) -> None:
        self.config, self.patience, self.events = config, patience, events or []
        sizes = {
            "COMMAND_LIMBS": config.command_layout.limbs,
            "RESULT_LIMBS": config.result_layout.limbs,
            "EVENT_LIMBS": 0 if events is None else len(events) // LIMB_BITS + 1,
            "MUTANTS": int(mutants),
        }
        loop = "".join(f"#define {name} {value}\n" for name, value in sizes.items())
        loop += Path(__file__).with_suffix(".h").read_text(encoding="utf-8")
        verilation = Verilation(coverage=coverage)

        def build(folder: Path) -> None:
            link_library(verilation.compiler, folder, verilation.objects(Design(verilog), loop, folder))
            remove_intermediates(folder)

        self.library = ctypes.CDLL(
            str(cached("bench", [verilog, loop, verilation.identity], build) / LIBRARY)
        )
        self.library.open_bench.restype = ctypes.c_void_p

    @classmethod
    def of(cls, rig: Rig) -> Self:
        return cls(rig.verilog(), rig.config, rig.patience, rig.event_names)


class Bench:
    """A design from power-on. `seed` gives the junk in its memories, and the idles and stalls."""

    def __init__(
        self, simulator: Simulator, seed: int = 0, *, mutant: int = 0, coverage: Path | None = None
    ) -> None:
        self._simulator, self._library, self._coverage = simulator, simulator.library, coverage
        self._bench = ctypes.c_void_p(self._library.open_bench(seed, mutant))
        self._seen = np.zeros(len(simulator.events) // LIMB_BITS + 1, "<u4")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._library.close_bench(self._bench, self._coverage and os.fsencode(self._coverage))

    @property
    def seen(self) -> set[str]:
        """The events that have occurred."""
        bits = np.unpackbits(self._seen.view(np.uint8), bitorder="little")
        return {name for name, bit in zip(self._simulator.events, bits, strict=False) if bit}

    def play(self, round: Round) -> Played:
        simulator, commands, expected = self._simulator, np.ascontiguousarray(round.commands), round.results
        if round.upsets is None:
            self._library.reset(self._bench)
        else:
            self._library.upset(self._bench, round.upsets.ctypes, ctypes.c_int64(len(round.upsets)))
        operations = int(is_last(commands).sum())
        room = operations * _UNCHECKED_BEATS if expected is None else len(expected)
        words = np.zeros((room, simulator.config.result_layout.limbs), np.uint32)
        event = -1 if round.cut_event is None else simulator.events.index(round.cut_event)
        pace = (256 * round.idle, 256 * round.stall)
        plan = np.array(
            [len(commands), operations, room, simulator.patience, *pace, event, round.cut_after, 0, 0],
            np.int64,
        )
        buffers = (plan, commands, None if round.any_order else expected, words, self._seen)
        outcome = self._library.run(self._bench, *(None if each is None else each.ctypes for each in buffers))
        words = words[: plan[-2]]
        if round.any_order and expected is not None and sorted(words.tolist()) != sorted(expected.tolist()):
            outcome = outcome or Outcome.WRONG
        return Played(Outcome(outcome), words, int(plan[-1]))
