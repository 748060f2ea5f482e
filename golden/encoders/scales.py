"""What the training data says about a column, from which encoders of any fineness are cut."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .categories import CategoryColumn, categories_of, codes_of
from .numeric import MAX_SAMPLE, NumericColumn, as_floats, decimals_for

SCALINGS = ("range", "spread", "rank", "shared")
"""How columns of numbers are made comparable: equal ranges, equal standard deviations, by each value's rank
(for heavy tails), or not at all (for columns that share a unit)."""

_MOST_OUTLIERS = 32  # distinct values at each end
_OUTLIER_GAP = 3  # ranges of the other values
_FARTHEST_CUT = 100  # ranges; a cut halfway to 1e20 would need wide samples
_CONSTANT_RANGE = 5  # A constant shows no range, so it is given this many times its magnitude on each side.
_KNOTS = 512
_WIDEST_SPREAD = 8  # standard deviations; a column that is nearly always 0 would otherwise outweigh the rest
_HUGE = 1e300  # differences of such values are still finite, and so are slopes across 1 / _HUGE


@dataclass(frozen=True)
class Scale:
    """Puts a column's values at positions from 0 to 1, along straight lines between knots."""

    values: NDArray[np.float64]
    positions: NDArray[np.float64]

    def __call__(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return np.interp(as_floats(values), self.values, self.positions)

    def cuts(self, steps: float) -> NDArray[np.float64]:
        """The values at which position × `steps`, rounded, rises."""
        return np.interp(np.arange(0.5, steps) / steps, self.positions, self.values)


class Numbers:
    """A column of numbers or dates."""

    def __init__(self, name: str, values: NDArray[Any]) -> None:
        self.name = name
        self.values = values
        floats = as_floats(values)
        finite = finite_values(floats)
        varies = len(finite) and finite.min() < finite.max()
        constant = float(finite[0]) if len(finite) else 0.0
        if not varies:  # Any scale will do.
            finite = np.array([0.0, 1.0])
        distinct, counts = np.unique(finite, return_counts=True)
        usual = _without_outliers(distinct)
        self._outlier_cuts = _cuts_before_outliers(distinct, usual)
        self.uncut = NumericColumn(name, decimals_for(usual), (), dates=values.dtype.kind == "M")
        """The column's samples and bounds, with no levels."""
        if varies:
            outliers = self.uncut.samples(floats[(floats < usual[0]) | (floats > usual[-1])])
            bounded = self.uncut.bounded(*self.uncut.samples(usual[[0, -1]]).tolist())
            self.uncut = replace(bounded, outliers=tuple(np.unique(outliers).tolist()))
        elif not self.uncut.dates:
            reach = _CONSTANT_RANGE * max(abs(constant), 1)
            self.uncut = self.uncut.bounded(
                *self.uncut.samples([constant - reach, constant + reach]).tolist()
            )
        bulk = finite[(finite >= usual[0]) & (finite <= usual[-1])]

        # The range also leaves out long tails, which would squeeze all other values into one level.
        low, high = np.quantile(bulk, [0.01, 0.99], method="nearest")
        fence = (high - low) / 2 or np.inf
        ends = np.array([max(usual[0], low - fence), min(usual[-1], high + fence)])
        self.extent = float(ends[1] - ends[0])
        self._linear = Scale(ends, np.array([0.0, 1.0]))

        ranks = np.cumsum(counts) - counts / 2
        knots = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _KNOTS)))
        self._ranked = Scale(distinct[knots], (ranks[knots] - ranks[0]) / (ranks[-1] - ranks[0]))
        self._deviations = {False: self._linear(bulk).std(), True: self._ranked(finite).std()}

    def scale(self, scaling: str) -> Scale:
        return self._ranked if scaling == "rank" else self._linear

    def deviation(self, scaling: str) -> float:
        """The standard deviation of the positions."""
        return float(self._deviations[scaling == "rank"])

    def span(self, scaling: str) -> float:
        """How far apart the column's ends are, beside other columns' under the same scaling."""
        if scaling == "spread":
            return min(1 / self.deviation(scaling), _WIDEST_SPREAD)
        return self.extent if scaling == "shared" else 1.0

    def field(self, scaling: str, steps: float, spacing: int = 0) -> NumericColumn:
        """Unless they are ranked, outliers get a level of their own, `spacing` levels past the others."""
        apart = np.repeat(self._outlier_cuts, 0 if scaling == "rank" else spacing)
        return self.uncut.cut_at(np.append(self.scale(scaling).cuts(steps), apart))

    def even_field(self, levels: int = 256) -> NumericColumn:
        """For a projection, whose weights set the scale. Hardware needs no table of such edges."""
        low, high = self.uncut.samples(self._linear.values).clip(1 - MAX_SAMPLE, MAX_SAMPLE - 1).tolist()
        return self.uncut.cut_evenly(low, high, levels)


class Texts:
    """A column of text. Only its `most` commonest categories get a level; the others are gaps."""

    def __init__(self, name: str, texts: NDArray[Any], most: int) -> None:
        self.name = name
        self.categories = tuple(categories_of(texts)[:most])
        self.codes = codes_of(texts, self.categories)

    def field(self, spacing: int) -> CategoryColumn:
        return CategoryColumn(self.name, self.categories, spacing)


def finite_values(values: NDArray[np.float64]) -> NDArray[np.float64]:
    finite = values[np.isfinite(values)].clip(-_HUGE, _HUGE)
    finite[abs(finite) < 1 / _HUGE] = 0
    return finite


def _without_outliers(distinct: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sorted values, less the few at either end that lie past a wide gap, as fill values do."""
    count = len(distinct)
    ends = np.arange(min(_MOST_OUTLIERS, count // 2 if count < 16 else count // 4) + 1)
    first, last = ends[:, None], count - 1 - ends
    padded = np.r_[-np.inf, distinct, np.inf]
    gap = np.minimum(distinct[first] - padded[first], padded[last + 2] - distinct[last])
    parted = (gap > _OUTLIER_GAP * (distinct[last] - distinct[first])) & (2 * (last - first + 1) > count)
    below, above = max(np.argwhere(parted).tolist(), key=sum)
    return distinct[below : count - above]


def _cuts_before_outliers(distinct: NDArray[np.float64], usual: NDArray[np.float64]) -> list[float]:
    farthest = _FARTHEST_CUT * (usual[-1] - usual[0])
    sides = ((usual[0], distinct[distinct < usual[0]][-1:]), (usual[-1], distinct[distinct > usual[-1]][:1]))
    return [
        end + np.clip((value - end) / 2, -farthest, farthest) for end, nearest in sides for value in nearest
    ]
