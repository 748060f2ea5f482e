"""A series for a monitor: a table with a row for each sample, or an .npy file."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.monitor.units import Units
from neural_cortex.sim.monitor.series import Series, as_series, series_of_columns

from ..output import notice
from .delimited import Expected
from .signs import row_index
from .table import Table, read_array, read_table

_ADVICE = "; correct it, or leave the column out with --drop"


def read_series(path: Path, drop: Collection[str] = (), units: Units | None = None) -> Series:
    """`units` are those of a saved monitor, whose channels are then found by name, or else by position."""
    channels = units.names if units else ()
    if path.suffix.lower() == ".npy" and not drop:
        with suppress(InputError):
            return as_series(read_array(path, 1)[:, None], channels)
    header = units.header if units else ()
    table = read_table(path, Expected([*header, *drop]), keep_empty=True)
    table.check_even()
    if header:
        table.line_up(header, channels, named=header != tuple(map(str, range(1, len(header) + 1))))
        wanted = [table.names[table.named(name)] for name in channels]
        for name in {table.names[table.column(name)] for name in drop}.intersection(wanted):
            raise InputError(f"--drop cannot leave out {name!r}, which is a channel of the saved monitor")
    else:
        wanted = []
    series = _series(table, table.without([*drop, *(() if header else row_index(table))]), wanted)
    if channels and len(series.names) != len(channels):
        raise InputError(f"the monitor has {len(channels)} channels, but {path} has {len(series.names)}")
    if series.times and not header:
        notice(f"{path}: took {', '.join(map(repr, series.times))} as times, and not as a channel")
    for remark in (*series.remarks, *_gaps(series)):
        notice(f"{path}: {remark}")
    return series._replace(remarks=())


def _series(table: Table, places: list[int], channels: list[str]) -> Series:
    names = [table.names[place] for place in places]
    columns = {name: table[name] for name in names}
    try:
        series = series_of_columns(columns, lambda name: table.numbers(table.named(name), _ADVICE), channels)
    except InputError as error:
        raise InputError(f"{table.path}: " * (str(table.path) not in str(error)) + str(error)) from None
    return series._replace(header=tuple(table.names))


def _gaps(series: Series) -> list[str]:
    gaps = np.isnan(series.values)
    return [
        f"{series.names[channel]!r} has no value in row {row + 1:,}, and there are {gaps.sum() - 1:,} more "
        "gaps; a channel stays as it was through a gap"
        for row, channel in np.argwhere(gaps)[:1]
    ]
