"""Choosing a set index's `dense` columns from data. A poor choice costs time, and never changes a match."""

import numpy as np

from .config import MAX_DENSE
from .patterns import Patterns


def tallest_columns(stored: Patterns, count: int) -> tuple[int, ...]:
    """Up to `count` columns that the most of these sets hold, in rising order. A tie goes to the lower.

    A column that only one set holds is left out, because its list is as short as a list can be.
    """
    columns, heights = np.unique(stored.features, return_counts=True)
    tallest = np.argsort(-heights, kind="stable")[: min(count, MAX_DENSE)]
    return tuple(sorted(columns[tallest[heights[tallest] > 1]].tolist()))
