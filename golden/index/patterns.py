"""Batches of patterns of any lengths, and the conversion of users' values into them."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

GAP = -1
OUT_OF_RANGE = 2**31 - 1
"""Stands for any negative or huge number: no configuration accepts it."""

Array = NDArray[Any]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Rows = slice | NDArray[Any]


def whole_numbers(values: Any, what: str) -> NDArray[np.int32]:
    """None, NaN and masked values become `GAP`, negative and huge ones `OUT_OF_RANGE`. Nothing is rounded."""
    if isinstance(values, np.ma.MaskedArray):
        known = whole_numbers(values.filled(0), what)
        return np.where(np.ma.getmaskarray(values), GAP, known).astype(np.int32)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"a {what} must be a whole number, not a list") from None
    if array.dtype.kind in "biu":
        # A negative number sets the sign bit of the union of all the numbers' bits.
        if not 0 <= int(np.bitwise_or.reduce(array, axis=None)) <= OUT_OF_RANGE:
            wide = array.astype(np.int64)
            array = np.where((wide < 0) | (wide > OUT_OF_RANGE), OUT_OF_RANGE, wide)
        return array.astype(np.int32)
    if array.dtype.kind == "f":
        wide, gaps = array.astype(np.float64), np.isnan(array)
        if np.all(gaps | (np.isfinite(wide) & (wide == np.floor(wide)))):
            bounded = np.where((wide < 0) | (wide > OUT_OF_RANGE), OUT_OF_RANGE, wide)
            return np.where(gaps, GAP, bounded).astype(np.int32)
    items = without_pandas_gaps(np.asarray(values, dtype=object)).flat
    return np.array([_whole_number(item, what) for item in items], np.int32).reshape(array.shape)


def without_pandas_gaps(array: NDArray[Any]) -> NDArray[Any]:
    """pandas has its own markers for a gap, which become None."""
    pandas = sys.modules.get("pandas")
    return np.where(pandas.isna(array), np.array(None), array) if pandas and array.dtype == object else array


def _whole_number(value: Any, what: str) -> int:
    if value is None or (isinstance(value, Real) and value != value):
        return GAP
    if not isinstance(value, int | Integral) and not (isinstance(value, Real) and float(value).is_integer()):
        raise InputError(f"a {what} must be a whole number, not {value!r}")
    number = int(value)  # type: ignore[arg-type]
    return number if 0 <= number < OUT_OF_RANGE else OUT_OF_RANGE


def offsets_of(lengths: Any) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@dataclass(frozen=True, eq=False)
class Patterns:
    """Pattern i has the places `features[offsets[i]:offsets[i + 1]]`, each a feature or `GAP`."""

    offsets: Integers
    features: NDArray[np.int32]

    @classmethod
    def of(cls, patterns: Any) -> Self:
        """From a 2-D array or a list of lists, arrays or sets. One bare pattern is a batch of one."""
        if isinstance(patterns, cls):
            return patterns
        if hasattr(patterns, "__array__"):
            patterns = np.asanyarray(patterns)
            if patterns.ndim == 2:
                return cls.from_matrix(whole_numbers(patterns, "feature"))
        if not is_collection(patterns):
            raise InputError(f"patterns must be a 2-D array or a list of lists or sets, not {patterns!r}")
        patterns = list(patterns) if isinstance(patterns, Iterator) else patterns
        rows = [patterns] if is_one_pattern(patterns) else list(patterns)
        for row in rows:
            if not is_collection(row):
                raise InputError(f"a pattern must be a list, array or set of whole numbers, not {row!r}")
        rows = [row.tolist() if isinstance(row, np.ndarray) else list(row) for row in rows]
        features = whole_numbers(list(itertools.chain.from_iterable(rows)), "feature")
        if features.ndim != 1:
            raise InputError("patterns must have two dimensions, a pattern a row, but these have more")
        return cls(offsets_of([len(row) for row in rows]), features)

    @classmethod
    def from_matrix(cls, matrix: NDArray[Any]) -> Self:
        """From rows in which -1 already means a gap."""
        count, width = matrix.shape
        return cls(np.arange(count + 1) * width, matrix.astype(np.int32, copy=False).reshape(-1))

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(np.zeros(count + 1, np.int64), np.zeros(0, np.int32))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            offsets_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.features for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Rows) -> Self:
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        offsets = offsets_of(lengths)
        return type(self)(
            offsets, self.features[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])]
        )

    @property
    def lengths(self) -> Integers:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> Integers:
        """For each place, the pattern that it belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def places(self) -> Integers:
        """For each place, its position within its pattern."""
        return np.arange(len(self.features)) - np.repeat(self.offsets[:-1], self.lengths)

    def count(self, marked: Flags) -> Integers:
        """For each pattern, how many of its places are marked."""
        before = marked.nonzero()[0].searchsorted(self.offsets)
        return before[1:] - before[:-1]

    def where(self, kept: Flags) -> Self:
        """The same patterns with only the places that are marked."""
        return type(self)(offsets_of(self.count(kept)), self.features[kept])

    def distinct(self) -> Self:
        """Each pattern's first appearance of each feature."""
        keys = (self.owners << 32) + self.features
        ordered = np.sort(keys)
        if not len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
            return self
        # Finding first places is slow, so it is done only for the patterns that have a repeat.
        repeating = np.zeros(len(self), bool)
        repeating[(repeats - GAP) >> 32] = True
        kept = np.repeat(~repeating, self.lengths)
        places = np.flatnonzero(~kept)
        kept[places[np.unique(keys[places], return_index=True)[1]]] = True
        return self.where(kept)

    def sorted(self) -> Self:
        """Sets with their features in ascending order."""
        return type(self)(self.offsets, np.sort((self.owners << 32) + self.features).astype(np.int32))

    def matrix(self, width: int) -> NDArray[np.int32]:
        """A row per pattern, cut or padded with gaps to `width`."""
        if not np.count_nonzero(self.lengths != width):
            return self.features.reshape(len(self), width)
        matrix = np.full((len(self), width), GAP, np.int32)
        matrix[np.arange(width) < self.lengths[:, None]] = self.features[self.places < width]
        return matrix

    def tolist(self) -> list[list[int | None]]:
        places = [None if feature == GAP else feature for feature in self.features.tolist()]
        return [places[start:stop] for start, stop in itertools.pairwise(self.offsets.tolist())]


def is_collection(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def is_one_pattern(value: Any) -> bool:
    """Whether a collection holds features rather than patterns. An empty list is a batch of none."""
    if isinstance(value, Patterns) or getattr(value, "ndim", 1) != 1:
        return False
    return (len(value) > 0 or isinstance(value, Set)) and not any(map(is_collection, value))
