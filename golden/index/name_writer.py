"""The name writer: which name a new pattern takes, and whether its postings fit."""

import numpy as np

from .config import IndexConfig
from .patterns import Array, Flags, Integers


class NameWriter:
    def __init__(self, config: IndexConfig) -> None:
        self._names, self._lanes = config.names, config.lanes
        self._in_use = bytearray(config.names + 1)
        self._room = [config.lane_postings] * config.lanes
        self._free_columns = frozenset(config.free_columns)
        self.free_names = config.names
        self.lowest_free = 0
        """It equals `config.names` when every name is in use."""

    def in_use(self, name: int) -> bool:
        return bool(self._in_use[name])

    def flags(self) -> Flags:
        """For each name, whether it is in use."""
        return np.frombuffer(self._in_use, bool, self._names)

    def names_in_use(self) -> Integers:
        return np.flatnonzero(self.flags())

    def postings(self, pattern: Array, size: int) -> int:
        """The room that a pattern of this size takes."""
        return size - len(self._free_columns.intersection(pattern.tolist())) if self._free_columns else size

    def claim(self, name: int, size: int) -> bool:
        """Take a free name, unless there is no such name or its lane lacks room for `size` postings."""
        lane = name % self._lanes
        if name == self._names or size > self._room[lane]:
            return False
        self._room[lane] -= size
        self._in_use[name] = True
        self._took(1)
        return True

    def claim_all(self, names: Integers, sizes: Integers) -> bool:
        """Take all of these free names, or else none."""
        taken = np.bincount(names % self._lanes, sizes, self._lanes).astype(np.int64)
        if (taken > self._room).any():
            return False
        self._room = (self._room - taken).tolist()
        self.flags()[names] = True
        self._took(len(names))
        return True

    def _took(self, count: int) -> None:
        self.free_names -= count
        self.lowest_free = self._in_use.find(False, self.lowest_free) if self.free_names else self._names

    def release(self, name: int, size: int) -> None:
        self._room[name % self._lanes] += size
        self._in_use[name] = False
        self.free_names += 1
        self.lowest_free = min(self.lowest_free, name)
