"""Winner selection: the best matches among the scores of all names."""

from typing import Any

import numpy as np

from .config import MAX_FEATURES, IndexConfig
from .operations import NO_NAME
from .patterns import Array, Integers

_SIZE_BITS = MAX_FEATURES.bit_length()


def jaccard_bits(config: IndexConfig) -> int:
    """The `bits` that the functions below take: a similarity's fraction bits, or 0 to rank by score."""
    return config.similarity_bits if config.rank == "jaccard" else 0


def merit(score: Any, query_full: Any, stored_full: Any, bits: int) -> Any:
    """The ranking's first key: the score, or a Jaccard similarity with enough bits to order it exactly."""
    if not bits:
        return score
    return (score << bits) // np.maximum(query_full + stored_full - score, 1)


def sort_key(
    score: Any, query_size: Any, size: Any, reach: int, bits: int, size_bits: int = _SIZE_BITS
) -> Any:
    """Higher for a higher merit, and at equal merit for a smaller size. It is positive only for a match."""
    return (merit(score, reach * query_size, reach * size, bits) << size_bits) - size


def best_names(
    scores: Array, query_sizes: Integers, sizes: Array, reach: int, bits: int, ranks: int
) -> Integers:
    """For scores shaped (queries, names), the names with the highest keys, shaped (ranks, queries).

    Of equal keys, the lower name wins.
    """
    # NumPy is quickest with the narrowest keys.
    size_bits = int(sizes.max()).bit_length()
    highest = (int(scores.max()) + 1) << size_bits
    wide = np.int64 if bits else np.promote_types(np.int16, np.min_scalar_type(-highest))
    keys = sort_key(scores.astype(wide), query_sizes[:, None], sizes.astype(wide), reach, bits, size_bits)
    names, best = np.empty((2, ranks, len(scores)), np.int64)
    queries = np.arange(len(scores))
    for rank in range(ranks):
        names[rank] = winners = keys.argmax(axis=1)
        best[rank], keys[queries, winners] = keys[queries, winners], 0
    return np.where(best > 0, names, NO_NAME)
