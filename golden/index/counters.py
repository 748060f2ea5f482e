"""Frequency counters: each name's score for a query."""

from typing import Any

import numpy as np

from .patterns import Array

_CELLS_AT_ONCE = 1 << 16  # NumPy's temporary arrays of this size stay in the processor's cache.


def weight(stored: Any, asked: Any, reach: Any) -> Any:
    """What one region adds to a score: max(0, R + 1 - distance), where `reach` is R + 1.

    It calls NumPy's functions because Numba widens the results of operators to 64 bits.
    """
    distance = np.abs(np.subtract(stored, asked))
    return np.subtract(reach, np.minimum(distance, reach))


def count_vectors(features: Array, queries: Array, reach: Any, scores: Array) -> None:
    """A name's score is the sum of its weights over the regions.

    `features` is shaped (regions, names), `queries` (queries, regions) and `scores` (queries, names).
    """
    stored = features[:, : scores.shape[1]]
    reaches = np.full(scores.shape[1], reach)  # NumPy's minimum is far quicker with a row than with a number.
    step = max(_CELLS_AT_ONCE // stored.size, 1)
    for first in range(0, len(queries), step):
        weights = weight(stored, queries[first : first + step, :, None], reaches)
        scores[first : first + step] += weights.view(f"u{weights.itemsize}").sum(axis=1, dtype=scores.dtype)


def count_set(postings: Array, bitmaps: Array, rows: Array, scores: Array) -> None:
    """Each column of the query adds 1 to the score of every name that it holds.

    The short columns are given as their `postings`, and the tall ones as `rows` of `bitmaps`.
    """
    np.add.at(scores, postings, scores.dtype.type(1))
    for row in rows.tolist():
        scores += bitmaps[row]
