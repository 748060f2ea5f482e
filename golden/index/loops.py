"""The inner loops of a search, for Numba. In a long job they replace `counters` and `selection`."""

from typing import Any

import numpy as np

from ..compiler import faster_as
from . import counters
from .counters import weight
from .operations import NO_NAME
from .patterns import Array, Integers
from .selection import best_names, merit, sort_key

ROW = 128
"""The names that the sweep passes over at once. The memory holds a whole number of rows."""
_NAMES_AT_ONCE = 1 << 13  # Their features stay in the processor's cache from one query to the next.
_GROUP = 8


def count_vectors_loop(features: Array, queries: Array, reach: Any, scores: Array) -> None:
    """Adding a group of regions in one pass saves loading each counter again."""
    regions = len(features)
    grouped = regions - regions % _GROUP
    for first in range(0, scores.shape[1], _NAMES_AT_ONCE):
        for query in range(len(queries)):
            counts, asked = scores[query, first : first + _NAMES_AT_ONCE], queries[query]
            for group in range(0, grouped, _GROUP):
                for name in range(len(counts)):
                    score = counts[name]
                    for step in range(_GROUP):
                        score += weight(features[group + step, first:][name], asked[group + step], reach)
                    counts[name] = score
            for region in range(grouped, regions):
                for name in range(len(counts)):
                    counts[name] += weight(features[region, first:][name], asked[region], reach)


def count_set_loop(postings: Array, bitmaps: Array, rows: Array, scores: Array) -> None:
    for first in range(0, len(scores), _NAMES_AT_ONCE):
        counts = scores[first : first + _NAMES_AT_ONCE]
        for row in rows:
            for name in range(len(counts)):
                counts[name] += bitmaps[row, first:][name]
    for name in postings:
        scores[name] += 1


def highest_of(row: Array) -> Any:
    highest = row[0]
    for place in range(len(row)):
        highest = max(highest, row[place])
    return highest


def sweep_loop(
    scores: Array, query_sizes: Integers, sizes: Array, smallest: int, reach: int, bits: int, ranks: int
) -> Integers:
    """Like the RTL's sweep, it skips a row that cannot enter the ranking. No size is below `smallest`."""
    names = np.empty((ranks, len(scores)), np.int64)
    keys = np.empty(ranks, np.int64)
    for query in range(len(scores)):
        query_size, highest = query_sizes[query], highest_of(scores[query])
        needed = max(highest, 1) if ranks == 1 and not bits else 1  # No lower score can enter the ranking.
        for rank in range(ranks):
            names[rank, query], keys[rank] = NO_NAME, 0
        for first in range(0, len(sizes), ROW):
            if needed > highest:
                break
            if highest_of(scores[query, first : first + ROW]) < needed:
                continue
            for name in range(first, first + ROW):
                score = np.int64(scores[query, name])
                key = sort_key(score, query_size, sizes[name], reach, bits) if score >= needed else 0
                if key > keys[-1]:
                    rank = ranks - 1
                    while rank and key > keys[rank - 1]:
                        keys[rank], names[rank, query] = keys[rank - 1], names[rank - 1, query]
                        rank -= 1
                    keys[rank], names[rank, query] = key, name
            # A score does best in the smallest pattern that could have it.
            while True:
                least_size = max(smallest, needed // reach) if bits else smallest
                if sort_key(needed, query_size, least_size, reach, bits) > keys[-1]:
                    break
                needed += 1
    return names


count_vectors = faster_as(count_vectors_loop, calls=(weight,))(counters.count_vectors)
count_set = faster_as(count_set_loop, calls=())(counters.count_set)


@faster_as(sweep_loop, calls=(merit, sort_key, highest_of))
def sweep(scores: Array, query_sizes: Integers, sizes: Array, smallest: int, *rule: int) -> Integers:
    return best_names(scores, query_sizes, sizes, *rule)
