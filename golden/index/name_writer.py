"""The name writer: which name a new pattern takes, and whether its postings fit."""

import numpy as np

from .config import IndexConfig
from .patterns import Array, Integers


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

    def names_in_use(self) -> Integers:
        return np.flatnonzero(np.frombuffer(self._in_use, bool))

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
        self.free_names -= 1
        self.lowest_free = self._in_use.find(False, self.lowest_free) if self.free_names else self._names
        return True

    def release(self, name: int, size: int) -> None:
        self._room[name % self._lanes] += size
        self._in_use[name] = False
        self.free_names += 1
        self.lowest_free = min(self.lowest_free, name)
