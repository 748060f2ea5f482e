"""Functional coverage: which of a design's corners the comparison suite reaches."""

from typing import NamedTuple

from neural_cortex.golden.index.config import IndexConfig

from .bench import Bench, Outcome, Simulator
from .events import NEVER, RESET
from .rig import Rig
from .suite import random_operations_of, suite
from .ties import ranking_corners

_FAULT = "results: fault"
"""The one corner that only damage reaches."""


class Coverage(NamedTuple):
    reached: dict[str, bool]
    faults: list[str]
    clocks: int


def measure(rig: Rig, simulator: Simulator) -> Coverage:
    struck, faults, clocks, damaged = set(), [], 0, False
    with Bench(simulator) as bench:
        # What is seen after damage does not count, so those rounds come last.
        for round in sorted(suite(rig), key=lambda each: each.title == "damage"):
            played = bench.play(round)
            clocks += played.clocks
            if played.failed:
                faults.append(
                    f"{played.outcome.name} at result beat {len(played.words)} of a {round.title} round"
                )
            if played.outcome is Outcome.CUT:
                struck.add(round.cut_event)
            damaged |= round.upsets is not None
            if not damaged:
                seen = bench.seen
        seen |= bench.seen & {_FAULT}
    faults += [name for name in seen if name.startswith(NEVER)]
    reached = {
        name: name in (struck if name.startswith(RESET) else seen)
        for name in rig.event_names
        if not name.startswith(NEVER)
    }
    config = rig.config
    if isinstance(config, IndexConfig) and config.ordered and config.ranks == 1 and not config.radius:
        for operations in random_operations_of(config):
            for name, occurs in ranking_corners(config, operations):
                reached[name] = reached.get(name, False) or bool(occurs)
    return Coverage(reached, faults, clocks)
