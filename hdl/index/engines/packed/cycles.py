"""Estimates of the rows that the packed engine's searches read, and of their clocks."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neural_cortex.golden.index.counters import weight
from neural_cortex.golden.index.patterns import GAP, Array, Patterns

from .boxes import levels_by_name, row_boxes
from .geometry import QUEUED_WORDS, Geometry

_READ_CLOCKS = 4
"""From asking for a row until it reaches the scorers."""
_FILTER_CLOCKS = 9
"""The picker's pipeline, and a search's blank last row."""
_BOUNDING_CLOCKS = 6
"""From the scorers until a search's bounds are ready."""
_RANKING_CLOCKS = 20
"""From the scorers until the selector's exact floor includes a row."""


class Search(NamedTuple):
    words: int
    """The words of boxes and the rows of names that it reads."""
    clocks: int


def rows_in_use(geometry: Geometry, names: int) -> int:
    config = geometry.config
    return max(-(-min(names, config.names) // config.lanes), 1)


def bounded_searches(
    geometry: Geometry, stored: Patterns, queries: Patterns, radius: int
) -> Iterator[Search]:
    """One for each query, when they come back to back and `stored` has the names from 0 up."""
    config, stored = geometry.config, stored[: geometry.config.names]
    words = -(-rows_in_use(geometry, len(stored)) // geometry.boxes_per_word)
    levels = levels_by_name(geometry, np.arange(len(stored)), stored.matrix(config.regions))
    rows = np.full((words * geometry.boxes_per_word, config.lanes, config.regions), geometry.gap, np.int32)
    rows.flat[: levels.size] = levels.reshape(-1)[: rows.size]
    low, high = row_boxes(geometry, rows)
    in_use = (low <= high).all(axis=1)
    for query in queries.matrix(config.regions):
        reaches = (radius + 1) * (query != GAP)
        bounds = weight(np.clip(query, low, high), query, reaches).sum(axis=1) * in_use
        yield _search(geometry, rows, bounds, query, reaches)


def _search(geometry: Geometry, rows: Array, bounds: Array, query: Array, reaches: Array) -> Search:
    """Follows the picker a word of bounds at a time. Clocks count from the filtering of the first word."""
    config, per_word = geometry.config, geometry.boxes_per_word

    def floors(chosen: Array) -> Array:
        """For each name of these rows, the least score that can beat it."""
        scores: Array = weight(rows[chosen], query, reaches).sum(axis=2)
        if config.rank == "frequency":
            return scores
        full, fulls = reaches.sum(), reaches.max() * (rows[chosen] != geometry.gap).sum(axis=2)
        return np.asarray(scores * full // np.maximum(full + fulls - scores, 1))

    seeds = np.arange(geometry.seeds) + geometry.seeds * bounds.reshape(-1, geometry.seeds).argmax(axis=0)
    bounds[seeds], seeded = 0, floors(seeds)
    # The selector's early floor is the least of the best scores of k groups of lanes.
    floor = min(seeded[:, group :: config.ranks].max(initial=1) for group in range(config.ranks))
    words, scoring = len(bounds) // per_word, _READ_CLOCKS + geometry.scorer_latency
    first_word = seeds[0] // per_word
    in_flight = deque([(_RANKING_CLOCKS - geometry.settle_clocks, seeded)])
    best = np.ones(config.ranks, int)
    late, finished, picked = 0, [0] * QUEUED_WORDS, 0
    for turn in np.flatnonzero(np.roll(bounds.reshape(words, -1).max(axis=1) >= floor, -first_word)).tolist():
        late = max(late, finished[-QUEUED_WORDS] - turn)
        while in_flight and in_flight[0][0] <= turn + late:
            best = np.sort(np.append(best, in_flight.popleft()[1]))[-config.ranks :]
            floor = best[0]
        first_row = (first_word + turn) % words * per_word
        if len(chosen := first_row + np.flatnonzero(bounds[first_row : first_row + per_word] >= floor)):
            picked += len(chosen)
            finished.append(max(finished[-1], turn + late) + len(chosen))
            in_flight.append((finished[-1] + _FILTER_CLOCKS + scoring + _RANKING_CLOCKS, floors(chosen)))

    # The next search's boxes are read while this one waits for its floor, and between its rows.
    waiting = scoring + geometry.settle_clocks + _FILTER_CLOCKS
    reading = waiting + max(finished[-1], words + late)
    sharing = words + max(picked + 2, scoring + _BOUNDING_CLOCKS)
    return Search(words + len(seeds) + picked, len(seeds) + max(reading, sharing))
