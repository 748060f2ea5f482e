"""Trying a recipe on held-out rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.acceptance import vote
from neural_cortex.golden.index.patterns import Integers

from ..balance import importance, with_copies
from .matching import best_matches
from .recipe import Encoding, Recipe

FEW_ROWS = 2_500
_ROWS_OF_DOUBT = 2
_USUAL_TOP_K = 6  # More votes take logic and clocks, and fewer are seldom better except by chance.
# In accuracy: the price of twice or half those votes, of twice the affordable regions, and of multipliers.
_PRICE_OF_RANKS = 0.002
_PRICE_OF_REGIONS = 0.01
_PRICE_OF_PROJECTION = 0.001
# A long table takes many clocks to search, so votes beyond the usual number must gain this much as well.
_MANY_ROWS = 10_000
_PRICE_OF_MORE_RANKS = 0.002


class Part(NamedTuple):
    """An encoding that was fitted without the labels of these queries."""

    encoding: Encoding
    queries: Integers


@dataclass(frozen=True, eq=False)
class Trial:
    """`stored` and the parts' queries are rows of each part's features, whose `labels` these are."""

    recipe: Recipe
    top_ks: tuple[int, ...]
    parts: Sequence[Part]
    labels: Integers
    stored: Integers
    balanced: bool = False
    """Whether each class counts alike in `right`. `stored` may then name a row more than once."""

    @cached_property
    def queries(self) -> Integers:
        return np.concatenate([part.queries for part in self.parts])

    def search(self, ranks: int) -> tuple[Integers, Integers]:
        """Each query's best matches among the other rows, and their scores. An empty place scores 0."""
        stored = np.unique(self.stored) if self.balanced else self.stored
        found = (best_matches(encoding, stored, queries, ranks) for encoding, queries in self.parts)
        rows, scores = map(np.concatenate, zip(*found, strict=True))
        return with_copies(rows, scores, self.stored) if self.balanced else (rows, scores)

    @cached_property
    def _right(self) -> NDArray[np.float64]:
        """Per k and query, whether the vote is right, steadied by the neighbouring k's."""
        rows, scores = self.search(self.top_ks[-1])
        labels = np.where(scores > 0, self.labels[rows], 0)
        right = np.array(
            [vote(scores[:, :k], labels[:, :k]) == self.labels[self.queries] for k in self.top_ks]
        )
        padded = np.pad(right.astype(np.float64), ((1, 1), (0, 0)), mode="edge")
        blended: NDArray[np.float64] = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
        return blended * importance(self.labels[self.queries]) if self.balanced else blended

    @cached_property
    def _best_k(self) -> int:
        top_ks = np.array(self.top_ks)
        prices = _PRICE_OF_RANKS * abs(np.log2(top_ks / _USUAL_TOP_K))
        if len(self.stored) > _MANY_ROWS:
            prices += _PRICE_OF_MORE_RANKS * (top_ks > _USUAL_TOP_K)
        return int((self._right.mean(axis=1) - prices).argmax())

    @property
    def top_k(self) -> int:
        return self.top_ks[self._best_k]

    @property
    def right(self) -> NDArray[np.float64]:
        return np.asarray(self._right[self._best_k])

    def price(self, affordable: int) -> float:
        """The accuracy that its logic is worth, if `affordable` regions are quick enough to search."""
        regions = np.mean([part.encoding.encoder.regions for part in self.parts])
        multipliers = _PRICE_OF_PROJECTION * bool(self.recipe.blend)
        return multipliers + _PRICE_OF_REGIONS * math.log2(max(regions / affordable, 1))

    def gain_over(self, other: "Trial", affordable: int, errors: float) -> float:
        """Above 0 if this trial is better by more than its price, and than this many standard errors."""
        difference = self.right - other.right
        # Where trials differ on a row or two, those rows understate the error.
        doubt = _ROWS_OF_DOUBT * (len(self.labels) <= FEW_ROWS) / len(difference)
        by_chance = errors * np.sqrt((difference.var() + doubt) / len(difference))
        return float(difference.mean() - by_chance - self.price(affordable) + other.price(affordable))
