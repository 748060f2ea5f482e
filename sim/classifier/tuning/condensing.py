"""Which rows to store when there is no room for all."""

import math

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.patterns import Integers

from .matching import best_matches
from .recipe import Encoding

_VOTERS = (3, 12)
_DROPPED = 0.18  # of the rows, in each round
_MOST_ROWS_PER_NAME = 8


def most_needed_first(encoding: Encoding, labels: Integers, rows: Integers, fewest: int) -> Integers:
    """`rows`, in an order whose first `fewest` or more vote well for them all.

    Round by round, it drops some of those whose votes help least.
    """
    chance, classes = np.random.default_rng(0), len(np.unique(labels[rows]))
    stored, dropped = np.split(rows, [_MOST_ROWS_PER_NAME * fewest])
    worth = np.zeros(len(labels))
    while len(stored) > fewest:
        voters = int(np.clip(len(stored) // (16 * classes), *_VOTERS))
        worth += _help_given(encoding, labels, stored, rows, voters) - worth / 2
        # Rows that stand in for each other all seem idle, so only every other idle row goes.
        count = min(math.ceil(_DROPPED * len(stored)), len(stored) - fewest)
        idle = chance.permutation(np.argsort(worth[stored], kind="stable")[: 2 * count])[:count]
        stored, dropped = np.delete(stored, idle), np.append(stored[idle], dropped)
    return np.append(stored, dropped)


def _help_given(
    encoding: Encoding, labels: Integers, stored: Integers, queries: Integers, voters: int
) -> NDArray[np.float64]:
    """For each row, how much the queries' votes would lose without it. A close vote counts most."""
    rows, scores = best_matches(encoding, stored, queries, voters)
    votes = (scores - scores[:, -1:] + 1) * (scores > 0)
    own = votes * (labels[rows] == labels[queries, None])
    right, total = own.sum(axis=1, keepdims=True), votes.sum(axis=1, keepdims=True)
    share, without = right / np.maximum(total, 1), (right - own) / np.maximum(total - votes, 1)
    loss = np.tanh(3 * share - 1.5) - np.tanh(3 * without - 1.5)
    return np.bincount(rows[scores > 0], loss[scores > 0], len(labels)).astype(np.float64)
