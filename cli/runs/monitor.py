"""`run`, `compare` and `monitor` for a sensor monitor."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.model import MonitorModel, Readings
from neural_cortex.golden.monitor.units import Units
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import board_config
from neural_cortex.sim.monitor.design import sample_vectors
from neural_cortex.sim.monitor.interface import Monitor, choose_units
from neural_cortex.sim.monitor.series import Series

from ..options import pattern_files
from ..output import notice, progress, write_report, write_rows
from ..readers.series import read_series
from .comparing import run_comparison
from .monitor_plot import plot_readings

_COLUMNS = ("row", "novelty", "alarm", "causes")
_EPISODE_COLUMNS = ("row", "rows", "novelty", "causes")


def run(arguments: argparse.Namespace, config: MonitorConfig, state: State | None) -> int:
    series = _read(arguments, config, state)
    stays_as_it_is = state or board_config(arguments.backend)
    watch(arguments, series, config, state, None if stays_as_it_is else fresh_units(config, series))
    return 0


def compare(arguments: argparse.Namespace, config: MonitorConfig, state: State | None) -> int:
    series = _read(arguments, config, state)
    units = Units.from_json(state.encoder, config.channels) if state else fresh_units(config, series)
    model = MonitorModel(config, state.contents if state else None)
    vectors = sample_vectors(model, units.samples(config, series.values))
    return run_comparison(arguments, config, state, len(series.values) + 1, vectors=vectors)


def _read(arguments: argparse.Namespace, config: MonitorConfig, state: State | None) -> Series:
    """`--learn` and `--query` give parts of one series, since the monitor's mode says whether it learns."""
    if arguments.ops or arguments.store:
        raise InputError("a [monitor] takes a series with --learn or --query, and has no --ops or --store")
    units = Units.from_json(state.encoder if state else None, config.channels)
    parts = [np.zeros((0, config.channels))]
    for _, path in pattern_files(arguments):
        part = read_series(path, arguments.drop, units)
        parts.append(part.values)
        if not units.header:
            units = units._replace(names=part.names, header=part.header)
    return Series(np.concatenate(parts), units.names, units.header)


def fresh_units(config: MonitorConfig, series: Series, *, raw: bool = False) -> Units:
    """For a monitor that is to calibrate on the start of this series."""
    calibration = series.values[: config.calibration]
    units = choose_units(config, series, raw=raw)
    for name in np.array(series.names)[np.nanmin(calibration, axis=0) == np.nanmax(calibration, axis=0)]:
        notice(f"{str(name)!r} is constant through the calibration, so almost any change in it will be new.")
    return units


def watch(
    arguments: argparse.Namespace,
    series: Series,
    config: MonitorConfig,
    state: State | None,
    new_units: Units | None,
    **settings: int,
) -> Readings:
    """With `new_units` the monitor calibrates afresh. Without those or a state, a board goes on as it is."""
    if new_units:
        new_units.samples(config, series.values)  # This refuses bad values before a board is cleared.
    contents = state.contents if state else None
    with Monitor(config, backend=arguments.backend, contents=contents, waves=arguments.waves) as monitor:
        if new_units:
            monitor.clear()
        monitor.encoder = new_units.to_json() if new_units else state.encoder if state else None
        monitor.set(**settings)
        with progress(len(series.values), "watching", "row") as advance:
            readings = monitor.watch(series, progress=advance)
        if arguments.save:
            monitor.save(arguments.save)

    watched = ~readings.calibrating
    cycles = None if readings.cycles is None else readings.cycles[watched]
    summary = {
        "backend": monitor.backend,
        "rows": len(watched),
        "calibration_rows": int(readings.calibrating.sum()),
        "alarms": int(readings.alarm.sum()),
        "channels": list(series.names),
        "cycles": None if readings.cycles is None else int(readings.cycles.sum()),
        "cycles_per_row": round(float(cycles.mean()), 1) if cycles is not None and len(cycles) else None,
        "seconds": monitor.seconds,
        "config": config.to_table(),
    }
    write_report(arguments.report, summary)
    if arguments.plot:
        plot_readings(arguments.plot, series, readings)
    if arguments.format != "table":
        write_rows(_rows(config, readings), arguments.format, _COLUMNS)
    elif readings.alarm.any():
        write_rows(_episodes(config, readings), "table", _EPISODE_COLUMNS)
    (print if arguments.format == "table" else notice)(_sentence(summary))
    return readings


def _cause_names(config: MonitorConfig) -> list[list[str]]:
    """For each value of a reading's `causes`."""
    views = list(enumerate(config.views))
    return [[view.name for bit, view in views if causes >> bit & 1] for causes in range(1 << len(views))]


def _rows(config: MonitorConfig, readings: Readings) -> Iterator[dict[str, Any]]:
    names = _cause_names(config)
    fields = zip(readings.novelty.tolist(), readings.alarm.tolist(), readings.causes.tolist(), strict=True)
    for row, (novelty, alarm, causes) in enumerate(fields, 1):
        yield {"row": row, "novelty": novelty, "alarm": alarm, "causes": names[causes]}


def _episodes(config: MonitorConfig, readings: Readings) -> Iterator[dict[str, Any]]:
    """Each run of rows with the alarm on, with its highest novelty."""
    names = _cause_names(config)
    for start, stop in np.flatnonzero(np.diff(readings.alarm, prepend=False, append=False)).reshape(-1, 2):
        yield {
            "row": start + 1,
            "rows": stop - start,
            "novelty": readings.novelty[start:stop].max(),
            "causes": names[np.bitwise_or.reduce(readings.causes[start:stop])],
        }


def _sentence(summary: dict[str, Any]) -> str:
    calibration, pace = summary["calibration_rows"], summary["cycles_per_row"]
    after = f" after the {calibration:,} of the calibration" if calibration else ""
    clocks = f", at {pace:,.0f} clocks a row" if pace else ""
    return (
        f"The alarm was on in {summary['alarms']:,} of {summary['rows'] - calibration:,} rows{after}, "
        f"on {summary['backend']}{clocks}."
    )
