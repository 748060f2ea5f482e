"""A sample of the examples, and its folds. Whatever learns from labels is fitted without a fold's queries."""

import dataclasses
from functools import cached_property

import numpy as np

from neural_cortex.golden.index.patterns import Integers

from . import weights
from .examples import Examples, bins_of
from .projecting import Inputs, Projector
from .recipe import Choices, Encoding, Recipe, Weights, encode

_FOLDS = 4
_NEIGHBOUR_ROUNDS = 2


class Sample:
    """Some `rows` of the examples. Folds and trials number them from 0."""

    def __init__(self, examples: Examples, choices: Choices, rows: Integers) -> None:
        self.examples, self.choices, self.rows = examples, choices, rows
        self.labels = examples.labels[rows]
        self._inputs: dict[str, Inputs] = {}

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def bins(self) -> list[Integers]:
        return [bins_of(column, self.rows).astype(np.int32) for column in self.examples.columns]

    def inputs(self, scaling: str) -> Inputs:
        if scaling not in self._inputs:
            self._inputs[scaling] = Inputs(self.examples.columns, scaling, self.rows)
        return self._inputs[scaling]

    def folds(self, most_queries: int) -> list["Fold"]:
        """Each holds out a like share of every class. A large sample needs only one or two."""
        dealt = np.argsort(self.labels, kind="stable")
        count = int(np.clip(round(_FOLDS * most_queries / len(self)), 1, min(_FOLDS, len(self))))
        if self.choices.balance:  # Every row of a rare class is needed as a query.
            count, most_queries = min(_FOLDS, len(self)), most_queries // _FOLDS
        return [Fold(self, np.sort(dealt[first::_FOLDS])[:most_queries]) for first in range(count)]


class Fold:
    """Encodes a whole sample, by what the rows other than its `queries` say."""

    def __init__(self, sample: Sample, queries: Integers) -> None:
        self.sample, self.queries = sample, queries
        others = np.setdiff1d(np.arange(len(sample)), queries)
        self.fitted = others if len(others) else queries
        self._projectors: dict[str, Projector] = {}
        self._by_neighbours: dict[str, Weights] = {}

    def encode(self, recipe: Recipe) -> Encoding:
        if recipe.blend:
            return self._projector(recipe.scaling).encode(recipe, recipe.blend, self.sample.choices)
        return self._weighted(recipe, self._weights(recipe), self.sample.rows)

    @cached_property
    def _relevance(self) -> Weights:
        labels = self.sample.labels[self.fitted]
        return weights.by_information([bins[self.fitted] for bins in self.sample.bins], labels)

    def _projector(self, scaling: str) -> Projector:
        if scaling not in self._projectors:
            inputs, labels = self.sample.inputs(scaling), self.sample.labels
            self._projectors[scaling] = Projector(inputs, self.fitted, labels, self._relevance)
        return self._projectors[scaling]

    def _weighted(self, recipe: Recipe, given: Weights, rows: Integers) -> Encoding:
        return encode(self.sample.examples, recipe, given, self.sample.choices, rows)

    def _weights(self, recipe: Recipe) -> Weights:
        if recipe.weighting == "equal":
            return np.ones(len(self.sample.examples.columns))
        found = self._relevance if recipe.weighting == "information" else self._neighbourly(recipe)
        return weights.trimmed(found, recipe.kept)

    def _neighbourly(self, recipe: Recipe) -> Weights:
        if recipe.scaling not in self._by_neighbours:
            examples, found = self.sample.examples, self._relevance
            rows = self.sample.rows[self.fitted][: weights.rows_for_neighbours(len(found))]
            for _ in range(_NEIGHBOUR_ROUNDS):
                found = weights.trimmed(found)
                encoding = self._weighted(dataclasses.replace(Recipe(), scaling=recipe.scaling), found, rows)
                found[found > 0] *= weights.by_neighbours(encoding, examples.labels[rows])
            self._by_neighbours[recipe.scaling] = found
        return self._by_neighbours[recipe.scaling]
