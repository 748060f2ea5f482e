"""How much of an index a query touches: column heights, and the postings that it reads."""

import numpy as np

from .codes import SEARCH_OPS, WRITING_OPS
from .config import IndexConfig
from .operations import Operations, is_one_of
from .patterns import GAP, Integers, Patterns
from .validation import check_operations


def _columns(config: IndexConfig, patterns: Patterns) -> Integers:
    """Each feature's column, numbered through all regions."""
    regions = patterns.places if config.ordered else 0
    columns: Integers = (regions * config.columns + patterns.features.astype(np.int64))[
        patterns.features != GAP
    ]
    return columns


def column_heights(config: IndexConfig, stored: Patterns) -> Integers:
    """The number of names in each column, shaped (regions, columns)."""
    heights = np.bincount(_columns(config, stored), minlength=config.regions * config.columns)
    return heights.reshape(config.regions, config.columns)


def columns_and_postings_read(
    config: IndexConfig, stored: Patterns, queries: Patterns, radius: int
) -> tuple[int, int]:
    """The totals over valid queries, each feature reading every column within `radius` of it.

    A dense column is read as a bitmap, so its postings are not counted.
    """
    heights = column_heights(config, stored)
    heights[0, list(config.dense)] = 0
    below = np.append(0, heights.cumsum())
    columns = _columns(config, queries)
    features = columns % config.columns
    first, last = (
        columns - np.minimum(features, radius),
        columns + np.minimum(config.columns - 1 - features, radius),
    )
    return int((last + 1 - first).sum()), int((below[last + 1] - below[first]).sum())


def most_postings_read(config: IndexConfig, operations: Operations) -> int:
    """What the searches among `operations` would read if every pattern offered were already stored."""
    patterns, _, valid = check_operations(config, operations)
    storing = valid & is_one_of(operations.op, WRITING_OPS)
    searching = valid & is_one_of(operations.op, SEARCH_OPS)
    return columns_and_postings_read(config, patterns[storing], patterns[searching], config.radius)[1]
