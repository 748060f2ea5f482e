"""Where grey values and measurements are cut into the +1 and -1 that a network takes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.network import Flags, Numbers

from .checks import pattern_array, shaped_for, white_cells

WAYS = ("auto", "pattern", "column")
_SAMPLE_VALUES = 1 << 22
_OUTLYING_PERCENT = 1
_FEWEST_PIXELS = 16
"""In a shorter row, the mean is too much of what the row says to be thrown away."""


@dataclass(frozen=True)
class Cut:
    """A value is +1 if it is above `at`: a number, one for each column, or "pattern" for its pattern's mean.

    With None, patterns must be signs already. Booleans are signs under any cut.
    """

    at: float | list[float] | str | None = None

    @classmethod
    def choose(cls, patterns: ArrayLike, way: str | float = "auto") -> Self:
        """`way` is a number to cut at, or one of `WAYS`."""
        values = pattern_array(patterns)
        if (given := cls().as_given(way)).at is not None:
            return given
        if not values.size or (way == "auto" and (values.dtype.kind == "b" or (np.abs(values) == 1).all())):
            return cls()
        low, high = float(values.min()), float(values.max())
        if way == "auto" and ((values == low) | (values == high)).all():
            return cls((low + high) / 2 if low < high else high / 2)

        rows = sample(values.reshape(len(values), -1), _SAMPLE_VALUES // values[0].size).astype(float)
        lows, highs = np.percentile(rows, [_OUTLYING_PERCENT, 100 - _OUTLYING_PERCENT], axis=0)
        clipped = rows.clip(lows, highs)
        one_scale = values.ndim == 3 or (
            rows.shape[1] >= _FEWEST_PIXELS and np.median(highs - lows) > np.ptp(clipped) / 2
        )
        if way == "column" or not one_scale:
            # A column that is nearly constant says all that it says in its outliers.
            return cls(_column_means(np.where(lows < highs, clipped, rows)))
        mostly_brightness = clipped.mean(axis=1).var() > clipped.var() / 2
        return cls("pattern" if mostly_brightness else _between_dark_and_light(clipped))

    def as_given(self, way: str | float) -> Self:
        """With `way` in force, if that needs no patterns. A cut that is already chosen must agree with it."""
        if not (way in WAYS if isinstance(way, str) else isinstance(way, Real) and math.isfinite(way)):
            raise InputError(f"the cut must be a number or one of {', '.join(WAYS)}, not {way!r}")
        if way == "auto" or (way == "column" and isinstance(self.at, list | None)):
            return self
        at = way if isinstance(way, str) else float(way)
        if self.at not in (None, at):
            raise InputError(f"a saved state keeps its cut, so it cannot be {way!r}: {self}")
        return type(self)(at)

    @classmethod
    def saved_in(cls, encoder: Mapping[str, Any] | None, inputs: int) -> Self:
        at = (encoder or {}).get("cut")
        levels = at if isinstance(at, list) and len(at) == inputs else [at]
        if at not in (None, "pattern") and not all(isinstance(level, Real) for level in levels):
            raise InputError("the saved state's cut is damaged")
        return cls(at)

    def added_to(self, encoder: dict[str, Any] | None) -> dict[str, Any] | None:
        return encoder if self.at is None else {"kind": "signs", **(encoder or {}), "cut": self.at}

    def __call__(self, patterns: ArrayLike) -> Flags:
        """The patterns in their own shape, True for +1."""
        values = pattern_array(patterns)
        if self.at is None or values.dtype.kind == "b":
            return white_cells(values)
        rows = values.reshape(len(values), math.prod(values.shape[1:]))
        at: Any = self.at
        if at == "pattern":
            at = np.maximum(rows.mean(axis=1, keepdims=True, dtype=float), rows.min(axis=1, keepdims=True))
        elif isinstance(at, list) and len(at) != rows.shape[1]:
            raise InputError(f"the network takes patterns of {len(at)} cells, not {rows.shape[1]}")
        return np.asarray(rows > at).reshape(values.shape)

    def rows(self, config: PMConfig, patterns: ArrayLike) -> Flags:
        """What a network takes: (patterns, inputs), True for +1."""
        return self(shaped_for(config, patterns)).reshape(-1, config.inputs)

    def __str__(self) -> str:
        if isinstance(self.at, Real):
            return f"a value is +1 if it is above {self.at:.6g}"
        if self.at is None:
            return "the values are +1 and -1 already"
        return f"a value is +1 if it is above its {'pattern' if self.at == 'pattern' else 'column'}'s mean"


def sample(rows: Numbers, most: int) -> Numbers:
    """The same rows every time. They are not evenly spaced, since a data set may repeat with any period."""
    return rows[np.random.PCG64(0).random_raw(len(rows)).argsort()[:most]]


def _column_means(rows: Numbers) -> list[float]:
    lows, highs = rows.min(axis=0), rows.max(axis=0)
    if (lows == highs).all():
        raise InputError(
            "the first patterns choose where each column is cut, so they must not all be the same; "
            "give more patterns, or a number as the cut"
        )
    # Rounding could put a constant column's mean below its value.
    return [float(mean) for mean in rows.mean(axis=0).clip(lows, highs)]


def _between_dark_and_light(values: Numbers) -> float:
    """Ridler and Calvard's level, which is midway between the means of the values below and above it."""
    level = float(values.mean())
    for _ in range(8):
        if (above := values > level).any() and not above.all():
            level = float(values[above].mean() + values[~above].mean()) / 2
    return level
