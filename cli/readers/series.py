"""A series for a monitor: a table with a row for each sample, or an .npy file."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.monitor.units import Floats, Units
from neural_cortex.sim.monitor.series import Series, as_series, series_of_columns

from ..output import notice
from .delimited import Expected
from .signs import row_index
from .table import Table, read_array, read_table

_ADVICE = "; correct it, or leave the column out with --drop"
_SWITCH = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "": np.nan}


def read_series(
    path: Path, drop: Collection[str] = (), units: Units | None = None, keep: Collection[str] = ()
) -> Series:
    """`units` are those of a saved monitor, whose channels are then found by name, or else by position."""
    channels = units.names if units else ()
    if path.suffix.lower() == ".npy" and not drop:
        with suppress(InputError):
            return as_series(read_array(path, 1)[:, None], channels)
    header = units.header if units else ()
    table = read_table(path, Expected([*header, *drop, *keep]), keep_empty=True)
    table.check_even()
    if units and header:
        table.line_up(header, channels, named=units.are_named)
        wanted = [table.names[table.named(name)] for name in channels]
        for name in {table.names[table.column(name)] for name in drop}.intersection(wanted):
            raise InputError(f"--drop cannot leave out {name!r}, which is a channel of the saved monitor")
    else:
        wanted = []
    kept = [table.names[table.column(name)] for name in keep]
    series = _series(table, table.without([*drop, *(() if header else row_index(table))]), wanted, kept)
    if channels and len(series.names) != len(channels):
        raise InputError(f"the monitor has {len(channels)} channels, but {path} has {len(series.names)}")
    if series.times and not header:
        notice(f"{path}: took {', '.join(map(repr, series.times))} as times, and not as a channel")
    for remark in (*series.remarks, *_gaps(series)):
        notice(f"{path}: {remark}")
    return series._replace(remarks=())


def _series(table: Table, places: list[int], channels: list[str], keep: list[str]) -> Series:
    names = [table.names[place] for place in places]
    columns = {name: table[name] for name in names}
    try:
        series = series_of_columns(columns, lambda name: _numbers(table, name), channels, keep)
    except InputError as error:
        raise InputError(f"{table.path}: " * (str(table.path) not in str(error)) + str(error)) from None
    return series._replace(header=tuple(table.names))


def _numbers(table: Table, name: str) -> Floats:
    """A column of true and false is a switch, as it is in a data frame."""
    try:
        return table.numbers(table.named(name), _ADVICE)
    except InputError:
        words = [text.lower() for text in table[name]]
        if not _SWITCH.keys() >= set(words):
            raise
        return np.array([_SWITCH[word] for word in words])


def _gaps(series: Series) -> list[str]:
    gaps = np.argwhere(np.isnan(series.values))
    others = f" (the first of {len(gaps):,} gaps)" * (len(gaps) > 1)
    return [
        f"{series.names[channel]!r} has no value in row {row + 1:,}{others}; a channel stays as it was "
        "through a gap"
        for row, channel in gaps[:1]
    ]
