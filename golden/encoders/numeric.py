"""Numbers into levels, in whole-number arithmetic that the RTL and the C header repeat exactly."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError

MAX_SAMPLE = 1 << 53  # up to here a float holds every whole number
MAX_DECIMALS = 300
_FEWEST_TELLING_EDGES = 4


def as_floats(values: ArrayLike) -> NDArray[np.float64]:
    """Dates count as days since 1970 and durations as days, whatever their unit."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        array = array - np.datetime64("1970-01-01")
    return np.asarray(array / np.timedelta64(1, "D") if array.dtype.kind == "m" else array, np.float64)


class EvenSteps(NamedTuple):
    """Edges for which a level is clip((sample - origin) >> shift, 0, top)."""

    origin: int
    shift: int
    top: int

    @classmethod
    def of(cls, edges: tuple[int, ...]) -> Self | None:
        step = edges[1] - edges[0] if len(edges) > 1 else 1
        if step.bit_count() != 1 or any(b - a != step for a, b in pairwise(edges)):
            return None
        return cls(edges[0] - step if edges else 0, step.bit_length() - 1, len(edges))


@dataclass(frozen=True)
class NumericColumn:
    """A *sample* is a value times 10**decimals, rounded, with a half going to the even number.

    Its level is the number of `edges` at or below it, and edges need not be evenly spaced. `bounds` are the
    lowest and highest ordinary sample, and `outliers` the samples beyond them that training had.
    """

    name: str
    decimals: int
    edges: tuple[int, ...]
    dates: bool = False
    bounds: tuple[int, ...] = ()
    outliers: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        numbers = (self.decimals, *self.edges, *self.bounds, *self.outliers)
        whole = all(type(number) is int and abs(number) <= MAX_SAMPLE for number in numbers)
        if not whole or abs(self.decimals) > MAX_DECIMALS or any(a > b for a, b in pairwise(self.edges)):
            raise InputError(f"column {self.name!r} needs whole decimals, and whole edges in rising order")
        if self.bounds and (len(self.bounds) != 2 or self.bounds[0] > self.bounds[1]):
            raise InputError(f"column {self.name!r} needs a lower and an upper bound")

    def cut_at(self, cuts: ArrayLike) -> Self:
        """`cuts` are the values at which the level rises."""
        edges = np.ceil(np.asarray(cuts, np.float64) * 10.0**self.decimals).clip(
            1 - MAX_SAMPLE, MAX_SAMPLE - 1
        )
        return replace(self, edges=tuple(np.sort(edges).astype(np.int64).tolist()))

    def cut_evenly(self, low: int, high: int, levels: int) -> Self:
        """Up to `levels` from sample `low` to `high`. Each is a power of two wide, so a shift finds it."""
        step = 1 << ((high - low) // levels).bit_length()
        return replace(self, edges=tuple(range(low + step, high + 1, step)))

    def bounded(self, low: int, high: int, limit: int = MAX_SAMPLE) -> Self:
        """Samples are ordinary up to one trained range beyond `low` and `high`, unless they saturate."""
        margin = max(high - low, 1)
        ends = (low - margin, high + margin)
        return replace(self, bounds=tuple(min(max(end, 1 - limit), limit - 1) for end in ends))

    def bounded_by_edges(self, limit: int) -> Self:
        """For a column that was saved without bounds. The fewer the edges, the less they say of its range."""
        edges = sorted(set(self.edges))
        if len(edges) < _FEWEST_TELLING_EDGES:
            return self
        doubt = (edges[-1] - edges[0]) * _FEWEST_TELLING_EDGES // len(edges)
        below, above = edges[1] - edges[0], edges[-1] - edges[-2]
        return self.bounded(edges[0] - 2 * below - doubt, edges[-1] + 2 * above + doubt, limit)

    @property
    def levels(self) -> int:
        return len(self.edges) + 1

    def samples(self, values: ArrayLike) -> NDArray[np.int64]:
        """What hardware is given for these values, once they are clipped to its width. A gap gives 0."""
        with np.errstate(over="ignore"):
            scaled = np.rint(as_floats(values) * 10.0**self.decimals)
        return np.asarray(np.nan_to_num(scaled).clip(-MAX_SAMPLE, MAX_SAMPLE), np.int64)

    def level(self, samples: ArrayLike) -> NDArray[np.int64]:
        return np.searchsorted(np.array(self.edges, np.int64), np.asarray(samples), side="right")

    def encode(self, values: ArrayLike) -> NDArray[np.int64]:
        """Levels, and -1 for NaN."""
        floats = as_floats(values)
        gaps = np.isnan(floats)
        # A spreadsheet's number for a day counts from another year, so it would be misread.
        if (np.asarray(values).dtype.kind == "M") != self.dates and not gaps.all():
            kinds = ("dates", "numbers") if self.dates else ("numbers", "dates")
            raise InputError(f"column {self.name!r} held {kinds[0]} in training, but now holds {kinds[1]}")
        return np.where(gaps, -1, self.level(self.samples(floats)))


def decimals_for(distinct: NDArray[np.float64]) -> int:
    """The fewest decimals that keep these sorted values whole, or else tell nearly all of them apart."""
    largest = max(-distinct[0], distinct[-1])
    most = min(15 - math.ceil(math.log10(largest)), MAX_DECIMALS)
    finest = np.quantile(np.diff(distinct / 2), 0.1, method="lower") * 2
    enough = min(most, max(0, 1 - math.floor(math.log10(max(finest, 1e-300)))))
    for decimals in range(enough):
        scaled = distinct * 10.0**decimals
        if np.allclose(scaled, np.rint(scaled), rtol=1e-12, atol=0):
            return decimals
    return enough
