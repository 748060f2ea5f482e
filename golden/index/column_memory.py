"""Column memories: they hold each name's pattern, so that a query can find the names in its columns."""

import math
from array import array
from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from .config import IndexConfig
from .loops import count_set, count_vectors
from .patterns import GAP, Array, Integers, Patterns, offsets_of

_TALL = 32  # A column that holds one name in this many is quicker to add as a bitmap than as a list.
_SHORTEST_TALL = 256
_CACHE_LINE = 64


def widened(values: Array, names: int, fill: int = 0) -> Array:
    """A copy with room for `names` on its last axis. It starts on a cache line, to be quick to read."""
    shape = (*values.shape[:-1], names)
    spacious = np.full(math.prod(shape) + _CACHE_LINE, fill, values.dtype)
    start = -spacious.ctypes.data % _CACHE_LINE // values.itemsize
    wider = spacious[start : start + math.prod(shape)].reshape(shape)
    wider[..., : values.shape[-1]] = values
    return wider


def _pieces(values: Array, offsets: Integers) -> list[bytes]:
    data = values.tobytes()
    return [data[start:stop] for start, stop in pairwise((offsets * values.itemsize).tolist())]


class VectorColumns:
    """Each name's feature in each region. A column is the names that have one feature in one region."""

    def __init__(self, config: IndexConfig) -> None:
        # Gaps become features beyond every radius: a stored one below the range, and a query's above it.
        self._stored_gap, self._asked_gap = -1 - config.radius, config.columns + config.radius
        distances = np.min_scalar_type(self._stored_gap - self._asked_gap - 1)
        self.features: Array = np.zeros((config.regions, 0), distances)

    def widen(self, names: int) -> None:
        self.features = widened(self.features, names, self._stored_gap)

    def write(self, name: int, pattern: Array, size: int) -> None:
        whole = size == len(pattern)
        self.features[:, name] = pattern if whole else np.where(pattern == GAP, self._stored_gap, pattern)

    def write_all(self, names: Integers, patterns: Patterns) -> None:
        vectors = patterns.matrix(len(self.features))
        self.features[:, names] = np.where(vectors == GAP, self._stored_gap, vectors).T

    def erase(self, name: int) -> None:
        self.features[:, name] = self._stored_gap

    def pattern(self, name: int) -> Array:
        return np.maximum(self.features[:, name], GAP, dtype=np.int32)

    def patterns(self, names: Integers) -> Patterns:
        return Patterns.from_matrix(np.maximum(self.features.T[names], GAP))

    def column(self, region: int, feature: int) -> Integers:
        return np.flatnonzero(self.features[region] == feature)

    def count(self, queries: Array, radius: int, scores: Array) -> None:
        asked = queries.astype(self.features.dtype)
        asked[asked == GAP] = self._asked_gap
        count_vectors(self.features, asked, asked.dtype.type(radius + 1), scores)


class SetColumns:
    """A list of names for each column in use. A tall column is also kept as a bitmap of a byte a name."""

    def __init__(self, config: IndexConfig) -> None:
        self._lists: defaultdict[int, array[int]] = defaultdict(partial(array, "i"))
        self._bitmaps: Array = np.zeros((0, 0), np.uint8)
        self._bitmap_rows: dict[int, int] = {}
        self._patterns: dict[int, bytes] = {}
        self._keeps_order = not config.external  # There, a set is read from its columns, in rising order.

    def widen(self, names: int) -> None:
        self._bitmaps, self._bitmap_rows = np.zeros((0, names), np.uint8), {}

    def write(self, name: int, pattern: Array, size: int) -> None:
        self._patterns[name] = pattern.tobytes()
        for feature in pattern.tolist():
            self._lists[feature].append(name)
            if feature in self._bitmap_rows:
                self._bitmaps[self._bitmap_rows[feature], name] = 1

    def write_all(self, names: Integers, patterns: Patterns) -> None:
        self._patterns.update(zip(names.tolist(), _pieces(patterns.features, patterns.offsets), strict=True))
        postings = np.sort((patterns.features.astype(np.int64) << 32) + np.repeat(names, patterns.lengths))
        starts = np.flatnonzero(np.diff(postings >> 32, prepend=-1, append=-1))
        columns = _pieces(postings.astype(np.intc), starts)
        for feature, column in zip((postings[starts[:-1]] >> 32).tolist(), columns, strict=True):
            self._lists[feature].frombytes(column)
            if feature in self._bitmap_rows:
                self._bitmaps[self._bitmap_rows[feature], np.frombuffer(column, np.intc)] = 1

    def erase(self, name: int) -> None:
        for feature in np.frombuffer(self._patterns.pop(name), np.int32).tolist():
            column = self._lists[feature]
            del column[(np.frombuffer(column, np.intc) == name).argmax()]
            if feature in self._bitmap_rows:
                self._bitmaps[self._bitmap_rows[feature], name] = 0

    def pattern(self, name: int) -> Array:
        features = np.frombuffer(self._patterns[name], np.int32)
        return features if self._keeps_order else np.sort(features)

    def patterns(self, names: Integers) -> Patterns:
        patterns = [self._patterns[name] for name in names.tolist()]
        features = np.frombuffer(bytearray().join(patterns), np.int32)
        return Patterns(offsets_of(list(map(len, patterns))) // features.itemsize, features)

    def column(self, region: int, feature: int) -> Integers:
        return np.sort(np.array(self._lists.get(feature, ()), np.int64))

    def count(self, queries: Array, radius: int, scores: Array) -> None:
        tall = max(scores.shape[1] // _TALL, _SHORTEST_TALL)
        for query, counters in zip(queries, scores, strict=True):
            short, rows = [], []
            for feature in query.tolist():
                column = self._lists.get(feature, b"")
                if len(column) < tall:
                    short.append(column)
                else:
                    rows.append(self._bitmap_row(feature))
            count_set(np.frombuffer(b"".join(short), np.intc), self._bitmaps, np.array(rows, int), counters)

    def _bitmap_row(self, feature: int) -> int:
        """A column's bitmap is made when it is first needed."""
        if feature not in self._bitmap_rows:
            row = len(self._bitmap_rows)
            if row == len(self._bitmaps):
                self._bitmaps = np.pad(self._bitmaps, ((0, 1 + row // 2), (0, 0)))
            self._bitmaps[row, self._lists[feature]] = 1
            self._bitmap_rows[feature] = row
        return self._bitmap_rows[feature]
