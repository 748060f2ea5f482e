"""A learned linear map from a row's levels to a few features, in whole numbers that RTL and C repeat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..index.patterns import GAP, Integers
from .categories import CategoryColumn
from .numeric import NumericColumn

WEIGHT_BITS = 8
MAX_WEIGHT = (1 << WEIGHT_BITS - 1) - 1
MAX_OUTPUTS = 64
MAX_WEIGHT_ROWS = 1 << 14
MAX_LEVELS = 1 << 12
"""Of a field, and of an output."""
SUM_BITS = 32
"""Every sum, whole or partial, fits a signed number of this width."""

_ROWS_AT_ONCE = 1024

Fields = Sequence[NumericColumn | CategoryColumn]


@dataclass(frozen=True)
class Projection:
    """feature[j] = clip((offsets[j] + the sum of level[i] * weights[i][j]) >> shifts[j], 0, levels - 1).

    A field of numbers has one row of `weights`, and a gap in it counts as the level in `fills`. A field of
    text has a row for each category and a last one for a gap, and the row counts `category_level` times. If
    every field is a gap, so is every feature.

    With `may_pack`, hardware for a wide table of bytes takes four a clock, with four times the multipliers.
    """

    weights: tuple[tuple[int, ...], ...]
    offsets: tuple[int, ...]
    shifts: tuple[int, ...]
    levels: int
    fills: tuple[int, ...]
    category_level: int = 1
    may_pack: bool = True

    def __post_init__(self) -> None:
        if not 2 <= self.outputs <= MAX_OUTPUTS or not 1 <= len(self.weights) <= MAX_WEIGHT_ROWS:
            raise InputError(
                f"a projection needs 2 to {MAX_OUTPUTS} outputs and 1 to {MAX_WEIGHT_ROWS:,} rows of weights"
            )
        if any(len(row) != self.outputs for row in (*self.weights, self.shifts)):
            raise InputError("each output of a projection needs a shift, and a weight in each row")
        largest_sum = (1 << SUM_BITS - 1) - 1
        ranges = {
            "weights": ([weight for row in self.weights for weight in row], -MAX_WEIGHT - 1, MAX_WEIGHT),
            "offsets": (self.offsets, -largest_sum, largest_sum),
            "shifts": (self.shifts, 0, SUM_BITS - 2),
            "levels": ([self.levels], 2, MAX_LEVELS),
            "fills": (self.fills, 0, MAX_LEVELS - 1),
            "category_level": ([self.category_level], 1, MAX_LEVELS - 1),
        }
        if type(self.may_pack) is not bool:
            raise InputError("a projection's may_pack must be true or false")
        for key, (numbers, low, high) in ranges.items():
            if not all(type(number) is int and low <= number <= high for number in numbers):
                raise InputError(f"a projection's {key} must be whole, from {low:,} to {high:,}")

    @property
    def outputs(self) -> int:
        return len(self.offsets)

    @cached_property
    def matrix(self) -> Integers:
        return np.array(self.weights, np.int64)

    def check_fits(self, fields: Fields) -> None:
        if len(self.fills) != len(fields) or len(self.weights) != first_rows(fields)[-1]:
            raise InputError(
                "a projection needs a fill for each field, and weights for each number, category and text gap"
            )
        for field, fill in zip(fields, self.fills, strict=True):
            if isinstance(field, CategoryColumn):
                if field.spacing != 1 or fill:
                    raise InputError(f"projected column {field.name!r} needs a spacing of 1 and a fill of 0")
            elif not fill < field.levels <= MAX_LEVELS:
                raise InputError(
                    f"projected column {field.name!r} needs up to {MAX_LEVELS:,} levels, one of them its fill"
                )
        if self.sum_bits(fields) > SUM_BITS:
            raise InputError(f"a projection's sums must fit {SUM_BITS} bits; give its fields fewer levels")

    def highest_levels(self, fields: Fields) -> list[int]:
        """The most that each field's weights are multiplied by."""
        return [self.category_level if isinstance(f, CategoryColumn) else f.levels - 1 for f in fields]

    def sum_bits(self, fields: Fields) -> int:
        """The width of a signed number that holds any sum."""
        heaviest = np.maximum.reduceat(np.abs(self.matrix), first_rows(fields)[:-1])
        return int((self.highest_levels(fields) @ heaviest + np.abs(self.offsets)).max()).bit_length() + 1

    def features(self, fields: Fields, levels: Integers) -> Integers:
        """From levels shaped (rows, fields) to features shaped (rows, outputs), both with -1 for a gap."""
        features: Integers = (self._sums(fields, levels) >> np.array(self.shifts)).clip(0, self.levels - 1)
        features[(levels == GAP).all(axis=1)] = GAP
        return features

    def _sums(self, fields: Fields, levels: Integers) -> Integers:
        rows = np.array(first_rows(fields))
        starts, gap_rows = rows[:-1], rows[1:] - 1
        is_text = np.array([isinstance(field, CategoryColumn) for field in fields])
        sums = np.tile(np.array(self.offsets, np.int64), (len(levels), 1))

        # Floats hold such sums exactly, and multiply much faster.
        weights = np.where(is_text[:, None], 0.0, self.matrix[starts])
        fills = np.array(self.fills, np.float64)
        for first in range(0, len(levels), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            sums[some] += (np.where(levels[some] == GAP, fills, levels[some]) @ weights).astype(np.int64)

        for place in np.flatnonzero(is_text):
            codes = levels[:, place]
            sums += (
                self.category_level
                * self.matrix[np.where(codes == GAP, gap_rows[place], starts[place] + codes)]
            )
        return sums

    def to_json(self) -> dict[str, Any]:
        lists = {key: list(getattr(self, key)) for key in ("offsets", "shifts", "fills")}
        return {
            "levels": self.levels,
            "category_level": self.category_level,
            "may_pack": self.may_pack,
            **lists,
            "weights": self.matrix.tolist(),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        offsets, shifts, fills = (tuple(saved[key]) for key in ("offsets", "shifts", "fills"))
        weights = tuple(map(tuple, saved["weights"]))
        return cls(
            weights,
            offsets,
            shifts,
            saved["levels"],
            fills,
            saved["category_level"],
            saved.get("may_pack", True),
        )


def first_rows(fields: Fields) -> list[int]:
    """Where each field's rows of weights begin, and lastly how many there are in all."""
    counts = (len(field.categories) + 1 if isinstance(field, CategoryColumn) else 1 for field in fields)
    return list(accumulate(counts, initial=0))
