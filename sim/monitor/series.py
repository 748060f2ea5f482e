"""Arrays, data frames and files' columns as a monitor's channels."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.data import as_array, as_columns, has_names
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.monitor.units import Floats, numbered

from .times import KEEP_ADVICE, check_order, find_times, only_rises


class Series(NamedTuple):
    values: Floats
    """Shaped (rows, channels), with NaN for a gap."""
    names: tuple[str, ...]
    header: tuple[str, ...] = ()
    """All the table's columns, if it named them."""
    times: tuple[str, ...] = ()
    """The columns that were left out because they are surely times."""
    remarks: Sequence[str] = ()


def series_of_columns(
    columns: Mapping[str, NDArray[Any]],
    numbers: Callable[[str], Floats],
    channels: Sequence[str] = (),
    keep: Collection[str] = (),
) -> Series:
    """The named `channels`, or else those to `keep` and all that are not times. `numbers` reads a column."""
    numbers = functools.cache(numbers)
    if absent := [name for name in (*channels, *keep) if name not in columns]:
        raise InputError(f"there is no column {absent[0]!r}, which is one of the monitor's channels")
    sure, likely = find_times(columns, numbers, channels or keep, guess=not channels)
    if not (names := tuple(channels or (name for name in columns if name not in sure | likely))):
        raise InputError("there is no column of measurements, only times")
    values, remarks = np.column_stack([numbers(name) for name in names]), check_order(sure | likely)
    if not channels:
        remarks += [f"took {name!r} as times, since it rises like them; {KEEP_ADVICE}" for name in likely]
        remarks += [
            f"{name!r} keeps rising, as a clock does, so it will always seem new; leave it out if it is one"
            for name in names
            if name not in keep and only_rises(numbers(name))
        ]
    return Series(values, names, tuple(columns), tuple(sure), remarks)


def as_series(
    rows: Any, channels: Sequence[str] = (), *, by_name: bool = False, keep: Collection[str] = ()
) -> Series:
    """`channels` are those of a calibrated monitor. A table's columns are matched to them if `by_name`."""
    if isinstance(rows, Series):
        return rows
    if (
        by_name
        and hasattr(rows, "keys")
        and any(name in rows and not np.ndim(rows[name]) for name in channels)
    ):
        rows = {name: [value] for name, value in rows.items()}  # One labelled sample.
    if has_names(rows):
        columns = as_columns(rows)
        series = series_of_columns(
            columns,
            lambda name: _floats(columns[name], f"column {name!r}"),
            channels if by_name else (),
            keep,
        )
    else:
        values = _floats(rows, "the rows")
        if values.ndim < 2:  # A series of one channel, or one sample of several.
            values = values.reshape(
                -1, len(channels) if values.size in (0, len(channels)) and channels else 1
            )
        if values.ndim != 2:
            raise InputError(f"a series is shaped (rows,) or (rows, channels), not {values.shape}")
        series = Series(values, numbered(values.shape[1]))
    if channels and len(series.names) != len(channels):
        raise InputError(f"the monitor has {len(channels)} channels, but these rows have {len(series.names)}")
    return series


def _floats(values: Any, what: str) -> Floats:
    try:
        if (array := as_array(values)).dtype.kind in "cMm":
            raise TypeError(f"these are {array.dtype}")
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold real numbers, with NaN or None for a gap: {error}") from None
