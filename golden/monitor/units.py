"""From measurements to the whole numbers that a monitor takes, as a converter would give them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .config import MonitorConfig
from .model import Samples

Floats = NDArray[np.float64]

KIND = "channels"
_RANGE_BITS = 11
"""The calibrated range takes about 2**11 counts, or with narrow samples half of their bits."""
_CONSTANT_SPAN, _ROUNDING_SPAN = 0.25, 2.0**-44
"""Shares of a channel's value, which stand for a range that is 0 or only rounding error."""
_LARGEST_EXPONENT = 1023  # of a float
_FILL_VALUES = (99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
"""Loggers write these, with either sign, where they have no reading."""
_FAR_OUT = 16  # times the range of the other values


def numbered(columns: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(columns))


def _refuse_fill_values(name: str, values: Floats) -> None:
    """One of them would stretch the scale until all real values looked the same."""
    is_suspect = np.isin(np.abs(values).clip(max=1e9).round(3), _FILL_VALUES)
    others = values[~is_suspect & ~np.isnan(values)]
    if is_suspect.any() and len(others) and (span := np.ptp(others)):
        for row in np.flatnonzero(is_suspect & (np.abs(values - others[0]) > _FAR_OUT * span))[:1]:
            raise InputError(
                f"channel {name!r} is {values[row]:g} in row {row + 1:,} of the calibration, which seems to "
                "stand for a missing value; make such cells empty or NaN"
            )


class Units(NamedTuple):
    """A channel's count is (value - offset) * 2**exponent, rounded. With `raw`, values must be counts."""

    names: tuple[str, ...]
    offsets: tuple[float, ...]
    exponents: tuple[int, ...]
    raw: bool = False
    header: tuple[str, ...] = ()
    """All the columns of the calibration's table, if it named them."""
    outdated: bool = False
    """The monitor has been cleared, so its next calibration needs offsets and exponents of its own."""

    @property
    def are_named(self) -> bool:
        """A table with no header has its columns numbered."""
        return self.header != numbered(len(self.header))

    @classmethod
    def of_counts(cls, names: Sequence[str]) -> Self:
        return cls(tuple(names), (0.0,) * len(names), (0,) * len(names), raw=True)

    @classmethod
    def fit(cls, names: Sequence[str], calibration: Floats, sample_bits: int) -> Self:
        """Only the calibration is looked at, so a later value never changes an earlier answer."""
        for name, values in zip(names, calibration.T, strict=True):
            if np.isnan(values).all():
                raise InputError(f"channel {name!r} has no value in the calibration; leave it out")
            if np.isinf(values).any():
                row = int(np.isinf(values).argmax()) + 1
                raise InputError(f"channel {name!r} is infinite in row {row:,}, which is in the calibration")
            _refuse_fill_values(name, values)
        lows, highs = np.nanmin(calibration, axis=0) / 2, np.nanmax(calibration, axis=0) / 2
        middles, half_spans = lows + highs, highs - lows
        constant = np.where(middles, np.abs(middles), 1) * _CONSTANT_SPAN / 2
        half_spans = np.where(half_spans > np.abs(middles) * _ROUNDING_SPAN, half_spans, constant)
        exponents = min(_RANGE_BITS, sample_bits // 2 + 1) - 1 - np.frexp(half_spans)[1]
        exponents = np.minimum(exponents, _LARGEST_EXPONENT)
        offsets = np.ldexp(np.rint(np.ldexp(middles, exponents)), -exponents)
        return cls(tuple(names), tuple(offsets.tolist()), tuple(exponents.tolist()))

    def samples(self, config: MonitorConfig, values: Floats) -> Samples:
        """NaN is a gap. A value beyond the samples' bits becomes the farthest that they can hold."""
        gaps, limit = np.isnan(values), 1 << config.sample_bits - 1
        if self.raw:
            self._check_counts(np.where(gaps, 0, values), limit)
        with np.errstate(over="ignore"):
            counts = np.floor(np.ldexp(values - self.offsets, self.exponents) + 0.5).clip(-limit, limit - 1)
        if len(counts):  # The running means start from the first sample, even where it has a gap.
            counts[0] = counts[gaps.argmin(axis=0), np.arange(config.channels)]
        return Samples(np.nan_to_num(counts).astype(np.int64), gaps)

    def _check_counts(self, values: Floats, limit: int) -> None:
        wrong = (values != np.rint(values)) | (values < -limit) | (values >= limit)
        for row, channel in np.argwhere(wrong)[:1]:
            raise InputError(
                f"row {row + 1:,}, channel {self.names[channel]!r}: {values[row, channel]:g} is not a whole "
                f"number from {-limit:,} to {limit - 1:,}, and this monitor takes raw counts"
            )

    def to_json(self) -> dict[str, Any]:
        return {"kind": KIND, **self._asdict()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any] | None, channels: int) -> Self:
        """A monitor that was saved without units takes counts."""
        if saved is None:
            return cls.of_counts(numbered(channels))
        try:
            names, header = (tuple(map(str, saved[key])) for key in ("names", "header"))
            offsets, exponents = tuple(map(float, saved["offsets"])), tuple(map(int, saved["exponents"]))
            in_range = np.isfinite(offsets).all() and max(map(abs, exponents)) <= _LARGEST_EXPONENT
            if in_range and len(set(names)) == len(offsets) == len(exponents) == len(names) == channels:
                return cls(names, offsets, exponents, bool(saved["raw"]), header, bool(saved["outdated"]))
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        raise InputError("the saved monitor's channels are damaged")
