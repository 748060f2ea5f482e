"""Ranking an index's configurations by their speed on the user's patterns, as the engines estimate it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.index.engines import RECORDS, engine_record
from neural_cortex.hdl.index.engines.record import EngineRecord

from .amending import amended

WORTHWHILE = 1.25
"""A design that is twice as wide must be this many times as fast."""
QUICK_ENOUGH = 80
"""With no board, a design is made no wider once a query takes this few clocks."""
_WIDEST = 6144  # bits read a clock, which a large ECP5 can route
_LEAST_BITS_PER_REGION = 16
_SMALL_MEMORY = 1 << 21  # bits
_MOST_QUERIES = 48
_PROBES_AT_ONCE = 1 << 20
_MOST_STORED = 20_000
_FEWEST_ROWS = 8


def records_for(ordered: bool) -> list[EngineRecord]:
    """The engines that hold vectors, or else sets."""
    return [record for record in RECORDS.values() if ordered or record.kind.holds_sets]


def classifier_shapes(config: IndexConfig) -> list[IndexConfig]:
    """`config` with each engine, and each number of lanes that its names would keep busy."""
    return [
        config.changed({"engine": record.kind.name, "lanes": lanes})
        for record in records_for(config.ordered)
        for lanes in record.classifier_lanes
        if lanes <= max(config.names // _FEWEST_ROWS, 1)
    ]


def held_out(rows: Patterns) -> tuple[Patterns, Patterns]:
    """Patterns to store and others to ask for, since a search for a stored pattern can be much quicker."""
    count = min(_MOST_QUERIES, len(rows) // 16)
    return (rows[:-count], rows[-count:]) if count else (rows, rows)


def width(config: IndexConfig) -> int:
    """The bits that its engine can read in a clock. Its logic grows with them, and so does compiling it."""
    return sum(ram.width for ram in engine_record(config).rams(config))


def in_storing_order(config: IndexConfig, stored: Patterns) -> Patterns:
    return stored[engine_record(config).storing_order(config, stored)]


def sampled_clocks(config: IndexConfig, stored: Patterns, queries: Patterns) -> float:
    """The mean clocks of a few of the queries, which is enough to compare designs by."""
    return engine_record(config).sampled_cycles(
        config, stored, queries, most_queries=_MOST_QUERIES, most_probes=_PROBES_AT_ONCE
    )


def best_first(
    configs: Iterable[IndexConfig], time_of: Callable[[IndexConfig], float]
) -> Iterator[IndexConfig]:
    """The fastest first, except that a narrower one goes ahead if it is nearly as fast.

    Few are timed: of those that differ in their lanes, the narrower ones only when their turn comes.
    """
    time = cache(time_of)
    families = defaultdict(list)
    for config in sorted(dict.fromkeys(configs), key=lambda config: -config.lanes):
        families[config.engine, config.pooled, len(config.dense)].append(config)

    def slower_and_slower(family: list[IndexConfig]) -> Iterator[IndexConfig]:
        for wide, narrower in pairwise(family):
            if time(wide) < time(narrower):
                yield wide
        yield family[-1]

    def cost(config: IndexConfig) -> float:
        return time(config) * math.pow(width(config), math.log2(WORTHWHILE))

    close: list[IndexConfig] = []
    for config in heapq.merge(*map(slower_and_slower, families.values()), key=time):
        while close and time(config) > WORTHWHILE * min(map(time, close)):
            close.sort(key=cost)
            yield close.pop(0)
        close.append(config)
    yield from sorted(close, key=cost)


def best_without_board(configs: list[IndexConfig], stored: Patterns, queries: Patterns) -> IndexConfig:
    """The narrowest that is `QUICK_ENOUGH`, or else the fastest, among those of a size that a chip can have.

    A narrow design is also quick to compile, and one that takes few clocks is quick to simulate.
    """

    def memory(config: IndexConfig) -> int:
        return sum(ram.width * ram.depth for ram in engine_record(config).rams(config))

    def clocks(config: IndexConfig) -> float:
        sample = stored
        if len(stored) > _MOST_STORED:
            sample = stored[np.linspace(0, len(stored) - 1, _MOST_STORED).astype(np.int64)]
            config = amended(config, {"names": max(config.names * _MOST_STORED // len(stored), _MOST_STORED)})
        return max(sampled_clocks(config, in_storing_order(config, sample), queries), QUICK_ENOUGH)

    widest = max(_WIDEST, _LEAST_BITS_PER_REGION * configs[0].regions, min(map(width, configs)))
    narrow = [config for config in configs if width(config) <= widest]
    most_memory = max(_SMALL_MEMORY, 2 * min(map(memory, narrow)))
    return next(best_first((config for config in narrow if memory(config) <= most_memory), clocks))
