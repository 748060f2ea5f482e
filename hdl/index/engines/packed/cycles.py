"""Estimates of the rows that the packed engine's searches read, and of their clocks."""

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.counters import weight
from neural_cortex.golden.index.patterns import GAP, Array, Integers, Patterns

from .boxes import levels_by_name, row_boxes
from .geometry import Geometry

_READ_CLOCKS = 4
"""From asking for a row until it reaches the scorers."""
_FILTER_CLOCKS = 9
"""The picker's pipeline, and a search's blank last row."""
_BOUNDING_CLOCKS = 6
"""From the scorers until a search's bounds are ready."""


def rows_in_use(geometry: Geometry, names: int) -> int:
    config = geometry.config
    return max(-(-min(names, config.names) // config.lanes), 1)


def box_words_in_use(geometry: Geometry, names: int) -> int:
    return -(-rows_in_use(geometry, names) // geometry.boxes_per_word)


def rows_picked(geometry: Geometry, stored: Patterns, queries: Patterns, radius: int) -> Integers:
    """The rows that each query reads after its seeds, for each word of bounds in the order of its visit.

    `stored` has the names from 0 up. The k-th score is taken to stay where the seeds leave it.
    """
    config, reach = geometry.config, radius + 1
    stored, words = stored[: config.names], box_words_in_use(geometry, len(stored))
    levels = levels_by_name(geometry, np.arange(len(stored)), stored.matrix(config.regions))
    rows = np.full((words * geometry.boxes_per_word, config.lanes, config.regions), geometry.gap, np.int32)
    rows.flat[: levels.size] = levels.reshape(-1)[: rows.size]
    low, high = row_boxes(geometry, rows)
    in_use = (low <= high).all(axis=1)

    def picked(query: Array) -> Integers:
        reaches = reach * (query != GAP)
        bounds = weight(np.clip(query, low, high), query, reaches).sum(axis=1) * in_use
        seeds = np.arange(geometry.seeds) + geometry.seeds * bounds.reshape(-1, geometry.seeds).argmax(axis=0)
        bounds[seeds] = 0
        floors = scores = weight(rows[seeds], query, reaches).sum(axis=2)
        if config.rank == "jaccard":
            full, fulls = reaches.sum(), reach * (rows[seeds] != geometry.gap).sum(axis=2)
            floors = scores * full // np.maximum(full + fulls - scores, 1)
        floor = np.sort(np.append(floors, [1] * config.ranks))[-config.ranks]
        counts = (bounds >= floor).reshape(words, -1).sum(axis=1)
        return np.asarray(np.roll(counts, -(seeds[0] // geometry.boxes_per_word)))

    return np.array([picked(query) for query in queries.matrix(config.regions)])


def bounded_clocks(geometry: Geometry, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
    """The seeds; the wait for their floor, in which the next search's boxes are read; and the other rows."""
    picked = rows_picked(geometry, stored, queries, geometry.config.radius)
    words, scoring = picked.shape[1], _READ_CLOCKS + geometry.scorer_latency
    remaining = picked[:, ::-1].cumsum(axis=1)[:, ::-1]
    # A word is filtered on each clock, and its rows wait for those before it.
    filtered = scoring + geometry.settle_clocks + _FILTER_CLOCKS + np.arange(words)
    reading = (filtered + remaining).max(axis=1)
    sharing = words + np.maximum(remaining[:, 0] + 2, scoring + _BOUNDING_CLOCKS)
    return np.asarray(geometry.seeds + np.maximum(reading, sharing), np.float64)
