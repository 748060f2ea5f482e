"""Trying a recipe on the golden model, with each query kept from finding itself."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.acceptance import vote
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import NO_NAME, Operations
from neural_cortex.golden.index.patterns import GAP, Integers, Patterns

from .recipe import Encoding, Recipe

# Among some thirty trials a few look better by chance. Following those costs accuracy on new rows.
_STANDARD_ERRORS = 1.5
# Halving a query's work is worth this much accuracy, once the work is enough to be felt.
_PRICE_OF_WORK = 0.002
_UNFELT_POSTINGS = 20_000
_PRICE_OF_RANK = 0.00005


def config_for(encoding: Encoding, names: int, labels: Integers, top_k: int) -> IndexConfig:
    return IndexConfig(
        regions=encoding.encoder.regions,
        columns=encoding.encoder.columns,
        names=names,
        top_k=top_k,
        radius=encoding.radius,
        accept="query",
        # A spare label lets trained hardware learn a new class.
        label_bits=min((int(labels.max()) + 1).bit_length(), 16),
    )


@dataclass(frozen=True, eq=False)
class Trial:
    """`stored` and `queries` are rows of the encoding's features, whose `labels` these are."""

    recipe: Recipe
    top_ks: tuple[int, ...]
    encoding: Encoding
    labels: Integers
    stored: Integers
    queries: Integers

    def search(self, ranks: int) -> tuple[Integers, Integers]:
        """Each query's best matches among the other rows, and their scores. An empty place scores 0."""
        features = self.encoding.features
        stored = self.stored[(features[self.stored] != GAP).any(axis=1)]
        config = config_for(self.encoding, len(self.stored), self.labels, min(ranks + 1, 64))
        model = IndexModel(dataclasses.replace(config, label_bits=0))
        model.run(Operations.of(Op.STORE, Patterns.from_matrix(features[stored])))
        found = model.run(Operations.of(Op.QUERY, Patterns.from_matrix(features[self.queries])))
        rows = np.append(stored, NO_NAME)[found.match_names]
        others = np.argsort(rows == self.queries[:, None], axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(rows, others, 1), np.take_along_axis(found.match_scores, others, 1)

    @cached_property
    def _matches(self) -> tuple[Integers, Integers]:
        return self.search(self.top_ks[-1])

    @cached_property
    def _right(self) -> NDArray[np.float64]:
        """Per k and query, whether the vote is right, steadied by the neighbouring k's."""
        rows, scores = self._matches
        labels = np.where(scores > 0, self.labels[rows], 0)
        right = np.array(
            [vote(scores[:, :k], labels[:, :k]) == self.labels[self.queries] for k in self.top_ks]
        )
        padded = np.pad(right.astype(np.float64), ((1, 1), (0, 0)), mode="edge")
        blended: NDArray[np.float64] = (padded[:-2] + 4 * padded[1:-1] + padded[2:]) / 6
        return blended

    @cached_property
    def _best_k(self) -> int:
        return int((self._right.mean(axis=1) - _PRICE_OF_RANK * np.array(self.top_ks)).argmax())

    @property
    def top_k(self) -> int:
        return self.top_ks[self._best_k]

    @property
    def right(self) -> NDArray[np.float64]:
        return np.asarray(self._right[self._best_k])

    @property
    def threshold(self) -> int:
        """The percent of its full score that the first match reaches for 99 in 100 queries."""
        full = (self.encoding.radius + 1) * (self.encoding.features[self.queries] != GAP).sum(axis=1)
        return int(np.quantile(100 * self._matches[1][:, 0] // np.maximum(full, 1), 0.01, method="lower"))

    @cached_property
    def postings(self) -> float:
        """How many a query follows on average: the list engine's work."""
        radius, followed = self.encoding.radius, 0
        for region in self.encoding.features.T:
            stored, asked = np.sort(region[self.stored]), region[self.queries]
            asked = asked[asked != GAP]
            first, end = np.searchsorted(stored, [np.maximum(asked - radius, 0), asked + radius + 1])
            followed += int((end - first).sum())
        return followed / len(self.queries)

    def gain_over(self, other: "Trial") -> float:
        """Above 0 if this trial is the better, by more than chance or a saving in work would explain."""
        difference = self.right - other.right
        by_chance = _STANDARD_ERRORS * difference.std() / np.sqrt(len(difference))
        dearer = np.log2((self.postings + _UNFELT_POSTINGS) / (other.postings + _UNFELT_POSTINGS))
        return float(difference.mean() - by_chance - _PRICE_OF_WORK * dearer)
