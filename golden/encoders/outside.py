"""Samples far outside what was trained, in whole-number arithmetic that the RTL and the C header repeat."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..index.patterns import GAP, Flags, Integers
from .numeric import NumericColumn

ZONES = 128
KEY_BITS = 16
KEY_FACTOR = 40503  # 2**16 over the golden ratio, which spreads neighbouring zones' keys evenly
KEY_STEP = 5

_POWERS_OF_TWO = 1 << np.arange(62)


@dataclass(frozen=True)
class Fence:
    """A sample is *far* if it is outside `low` to `high`, and in a zone where training had no outlier.

    A zone is a side of the centre and an octave of distance from it. Samples saturate at ±`limit`.
    """

    low: int
    high: int
    limit: int
    outliers: tuple[int, ...] = ()

    @classmethod
    def of(cls, column: object, limit: int) -> Self:
        if isinstance(column, NumericColumn) and column.bounds:
            return cls(column.bounds[0], column.bounds[1], limit, column.outliers)
        return cls(-limit, limit, limit)

    @property
    def centre(self) -> int:
        return (self.low + self.high) // 2

    @property
    def trained_zones(self) -> int:
        """A bit for each zone."""
        return sum({1 << zone for zone in self.zones(np.array(self.outliers, np.int64)).tolist()})

    def zones(self, samples: Integers) -> Integers:
        distance = samples.clip(-self.limit, self.limit) - self.centre
        octave = np.searchsorted(_POWERS_OF_TWO, np.where(distance < 0, ~distance, distance), side="right")
        return np.asarray(octave + ZONES // 2 * (distance < 0))

    def far(self, samples: Integers) -> Flags:
        samples = samples.clip(-self.limit, self.limit)
        far: Flags = (samples < self.low) | (samples > self.high)
        if self.outliers:
            far[far] = ~np.isin(self.zones(samples[far]), self.zones(np.array(self.outliers)))
        return far


def far_key(place: int, zones: Integers) -> Integers:
    return (place * ZONES + zones) * KEY_FACTOR % (1 << KEY_BITS)


def far_columns_for(regions: int, columns: int, radius: int) -> int:
    """One copy of the ordinary columns, or several if there are few regions.

    Rows with different keys score wherever their rotations overlap. With few regions, one such overlap may
    pass the threshold, so the extra copies make it rarer.
    """
    return (columns + radius) * max(1, 64 // regions**2)


def moved_far(features: Integers, keys: Integers, first: int, count: int) -> NDArray[np.int64]:
    """Far rows' features, in `count` columns from `first` on, which no other row comes within a radius of.

    Each region is rotated by an amount drawn from the row's key. So rows that are far in the same way match
    each other by all their fields, and rows that are far in different ways seldom do. With no columns, it
    is all gaps.
    """
    steps = [pow(KEY_STEP, region, 1 << KEY_BITS) for region in range(features.shape[1])]
    rotations = np.outer(keys, steps) % (1 << KEY_BITS) * count >> KEY_BITS
    return np.where((features == GAP) | (count == 0), GAP, first + (features + rotations) % max(count, 1))
