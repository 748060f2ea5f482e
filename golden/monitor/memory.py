"""The patterns that one view has learned."""

import numpy as np

from ..index.patterns import Array
from .distance import least_distance
from .views import View


class PatternMemory:
    """Names are taken in order. When none is free, the oldest that is not protected makes room."""

    def __init__(self, view: View) -> None:
        self._levels = np.zeros((view.regions, view.names), np.int16)
        self._names = view.names
        self.count = 0
        self.next_name = 0
        self.protected = 0
        """The names below this one were stored by the calibration. They are at most half of all."""

    @property
    def patterns(self) -> Array:
        return self._levels.T[: self.count]

    def distance(self, pattern: Array) -> int:
        """To the nearest stored pattern, or 0 if there is none."""
        return least_distance(self._levels, self.count, pattern) if self.count else 0

    def store(self, pattern: Array, *, protect: bool) -> None:
        self._levels[:, self.next_name] = pattern
        self.count = min(self.count + 1, self._names)
        if protect:
            self.protected = min(self.count, self._names // 2)
        self.next_name = self.next_name + 1 if self.next_name + 1 < self._names else self.protected
