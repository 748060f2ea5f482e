"""Fitting a projection: its inputs, the blend of directions that are its outputs, and its whole numbers."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import CategoryColumn, NumericColumn, TableEncoder
from neural_cortex.golden.encoders.projection import MAX_WEIGHT, Projection, first_rows
from neural_cortex.golden.encoders.scales import Numbers, Texts
from neural_cortex.golden.encoders.table import Column
from neural_cortex.golden.index.patterns import GAP, Integers

from . import directions
from .directions import Matrix
from .recipe import Blend, Choices, Encoding, Recipe, steps_and_radius

WIDE = 128
"""With more columns of numbers than this, a table of edges for each is too much memory."""
_STEPS, _STEPS_IF_WIDE = 63, 15
_COARSE = 8  # A field with this many times fewer levels than another would need more than 8 bits of weight.
_MOST_CATEGORIES, _MOST_CATEGORY_INPUTS = 32, 1024
_CATEGORY_LEVEL = 32
_CATEGORY_INPUT = math.sqrt(2)  # Two categories are then as far apart as the two values of an even flag.
_MOST_DIRECTIONS = 192
_MOST_COPIED_COLUMNS, _MOST_COMPONENTS, _MOST_BLENDED = 32, 32, 12
_SAY_OF_DISCRIMINANTS = 0.6
_WIDEST_CATEGORIES = 10  # standard deviations
_MOST_SHIFT = 16
_CLIPPED = 0.0005  # of the rows, at each end of an output


class Inputs:
    """Some rows as a projection sees them: an input for each number, each category and each text's gap."""

    def __init__(self, columns: Sequence[Numbers | Texts], scaling: str, rows: Integers) -> None:
        cut = _cut([column for column in columns if isinstance(column, Numbers)], scaling)
        most = int(np.clip(_MOST_CATEGORY_INPUTS // max(len(columns) - len(cut), 1), 2, _MOST_CATEGORIES))
        self.fields = tuple(
            cut[column][0]
            if isinstance(column, Numbers)
            else CategoryColumn(column.name, column.categories[:most])
            for column in columns
        )
        self.starts = first_rows(self.fields)
        levels = np.empty((len(columns), len(rows)), np.int16)
        values = np.empty((self.starts[-1], len(rows)), np.float32)
        self.gains = np.full(len(values), _CATEGORY_INPUT / _CATEGORY_LEVEL, np.float32)
        """What each input rises by with a level. A typical number's has a standard deviation of 1."""
        self.fills = [0] * len(columns)
        deviation = np.mean([each.span(scaling) * each.deviation(scaling) for each in cut] or [1])
        for place, (column, field) in enumerate(zip(columns, self.fields, strict=True)):
            first, end = self.starts[place : place + 2]
            if isinstance(column, Numbers):
                levels[place] = found = cut[column][0].encode(column.values[rows])
                self.fills[place] = round(found[found != GAP].mean()) if found.max() != GAP else 0
                values[first] = np.where(found == GAP, self.fills[place], found)
                self.gains[first] = column.span(scaling) / deviation / cut[column][1]
            else:
                levels[place] = found = np.where(column.codes[rows] < field.levels, column.codes[rows], GAP)
                values[first:end] = _CATEGORY_LEVEL * (
                    found % (end - first) == np.arange(end - first)[:, None]
                )
        self.levels = levels.T
        self.means = values.mean(axis=1, dtype=np.float64)
        values -= self.means[:, None].astype(np.float32)
        values *= self.gains[:, None]
        self.centred: Matrix = values.T


def _cut(columns: Sequence[Numbers], scaling: str) -> dict[Numbers, tuple[NumericColumn, float]]:
    """Each column's field, and the steps across its range. Even fields need no memory, so they come first."""
    wide = len(columns) > WIDE
    if scaling != "rank" and (wide or not any(column.uncut.outliers for column in columns)):
        fields = [column.even_field() for column in columns]
        steps = np.array([max(field.levels - 1, 1) for field in fields])
        fewest = steps.max(initial=1) / _COARSE
        if (steps < fewest).sum() <= wide * len(columns) / 4:
            return {c: (f, max(s, fewest)) for c, f, s in zip(columns, fields, steps.tolist(), strict=True)}
    count = _STEPS_IF_WIDE if wide else _STEPS
    return {column: (column.field(scaling, count, count // 8), count) for column in columns}


class Projector:
    """What the `fitted` rows say of the inputs, from which projections of any blend and fineness are cut.

    `relevance` has a weight for each column.
    """

    def __init__(
        self, inputs: Inputs, fitted: Integers, labels: Integers, relevance: NDArray[np.float64]
    ) -> None:
        self._inputs, self._labels, self._relevance = inputs, labels[fitted], relevance
        self._rows = inputs.centred[fitted]
        weights = np.repeat(relevance, np.diff(inputs.starts)).astype(np.float32)
        self._basis = weights[:, None] * directions.principal_space(self._rows * weights, _MOST_DIRECTIONS)
        self._reduced = self._rows @ self._basis
        self._found: dict[tuple[int, bool], Matrix] = {}

    def encode(self, recipe: Recipe, blend: Blend, choices: Choices) -> Encoding:
        """With the features of all the inputs' rows."""
        inputs, matrix = self._inputs, self._blended(blend)
        low, high = np.quantile(self._rows @ matrix, [_CLIPPED, 1 - _CLIPPED], axis=0)
        widest = float((high - low).max()) or 1.0
        steps, radius = steps_and_radius(recipe.width / widest, recipe.levels, 0, len(low), choices)
        levels, gain = math.ceil(steps) + 1, steps / widest

        exact = matrix.astype(np.float64) * inputs.gains[:, None] * gain
        heaviest = np.maximum(abs(exact).max(axis=0), 2.0**-_MOST_SHIFT)
        shifts = np.floor(np.log2(MAX_WEIGHT / heaviest)).clip(0, _MOST_SHIFT).astype(np.int64)
        weights = np.rint(exact * 2.0**shifts).clip(-MAX_WEIGHT, MAX_WEIGHT).astype(np.int64)
        # Each output's range is centred in the levels.
        offsets = (levels / 2 - gain * (low + high) / 2) * 2.0**shifts - inputs.means @ weights
        projection = Projection(
            tuple(map(tuple, weights.tolist())),
            tuple(np.rint(offsets).astype(np.int64).tolist()),
            tuple(shifts.tolist()),
            levels,
            tuple(inputs.fills),
            _CATEGORY_LEVEL,
        )
        encoder = TableEncoder(inputs.fields, projection=projection)
        return Encoding(encoder, radius, encoder.combine(inputs.levels))

    def _blended(self, blend: Blend) -> Matrix:
        """The outputs, shaped (inputs, outputs), in a typical column's standard deviations."""
        room, parts = blend.outputs, []
        components = self._components(min(room, _MOST_COMPONENTS), blend.gentle)
        copied = min(len(self._relevance), _MOST_COPIED_COLUMNS, room)
        if blend.discriminants:
            # A region adds at most radius + 1 to a score, so a direction gets more say by having several.
            few = self._discriminants[:, : min(room // 4, _MOST_BLENDED)]
            parts += [few] * max(round(_SAY_OF_DISCRIMINANTS * math.sqrt(copied / few.shape[1])), 1)
            room -= few.shape[1] * len(parts)
        parts.append(components[:, : min(room // 3, _MOST_BLENDED) if blend.columns else room])
        if blend.columns:
            parts.append(self._columns(min(copied, room - parts[-1].shape[1])))
        matrix = np.concatenate(parts, axis=1)
        return np.tile(matrix, 2) if matrix.shape[1] == 1 else matrix

    @cached_property
    def _discriminants(self) -> Matrix:
        return self._basis @ directions.discriminants(self._reduced, self._labels)

    def _components(self, count: int, gentle: bool) -> Matrix:
        if (count, gentle) not in self._found:
            found = directions.neighbour_components(self._reduced, self._labels, count, gentle)
            self._found[count, gentle] = self._basis @ found
        return self._found[count, gentle]

    def _columns(self, count: int) -> Matrix:
        """Copies of the most relevant columns, each stretched by its relevance."""
        best = np.argsort(-self._relevance, kind="stable")[:count]
        matrix = np.zeros((len(self._basis), count), np.float32)
        for output, place in enumerate(best):
            own = slice(*self._inputs.starts[place : place + 2])
            matrix[own, output] = self._relevance[place] / self._relevance[best].mean()
            matrix[own, output] *= self._places(self._inputs.fields[place], own)
        return matrix

    def _places(self, field: Column, own: slice) -> NDArray[np.float64]:
        """Where a column's inputs lie along its output. Categories of like classes are neighbours."""
        if isinstance(field, NumericColumn):
            return np.ones(1)
        has = self._rows[:, own] > 0
        leaning = has.T @ (self._rows @ self._discriminants[:, 0]) / (has.sum(axis=0) + 2)
        seen = has.any(axis=0)
        places = np.searchsorted(np.sort(leaning[seen]), leaning)
        return np.asarray(places * min(2, _WIDEST_CATEGORIES / max(seen.sum(), 1)) / _CATEGORY_INPUT)
