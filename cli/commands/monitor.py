"""`neural-cortex monitor`: calibrate on the start of a series, and flag what is new in the rest."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from neural_cortex.golden.designs import design_table, load_tables
from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.monitor.config import MAX_CHANNELS, MonitorConfig, usual_rest
from neural_cortex.golden.monitor.units import Units
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import board_config
from neural_cortex.sim.monitor import signals
from neural_cortex.sim.monitor.series import Series
from neural_cortex.sim.sizing.amending import amended_state

from .. import options
from ..output import notice
from ..readers.series import read_series
from ..runs import check_fixed_keys
from ..runs.monitor import fresh_units, watch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "series",
        nargs="?",
        type=Path,
        metavar="SERIES",
        help="a table with a row for each sample, or an .npy",
    )
    source.add_argument("--demo", action="store_true", help="watch a made-up pump that has four faults")
    parser.add_argument(
        "--calibrate", type=options.whole_number, metavar="ROWS", help="how many rows at the start are normal"
    )
    parser.add_argument(
        "--frozen",
        action=argparse.BooleanOptionalAction,
        help="learn nothing after the calibration, and keep the alarm on for as long as a fault lasts",
    )
    parser.add_argument(
        "--window",
        type=options.whole_number,
        metavar="N",
        help="also watch the shape of the last N rows; for a periodic signal, give about one period",
    )
    parser.add_argument(
        "--sensitivity",
        type=lambda text: options.whole_number(text.removesuffix("%")),
        metavar="PERCENT",
        help="200 halves the limits, and 50 doubles them (default: 100)",
    )
    parser.add_argument("--drop", action="append", default=[], metavar="COLUMN", help="leave a column out")
    parser.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="watch a column that looks like times"
    )
    parser.add_argument(
        "--raw", action="store_true", help="send the values as they are, since they are a converter's counts"
    )
    parser.add_argument("--config", type=Path, metavar="CONFIG", help="a [monitor] table with further keys")
    options.add(parser, "--load", "--save", "--backend", "--format", "--report", "--waves")
    options.add_plot(parser, "draw the channels, the novelty and the alarms")


def run(arguments: argparse.Namespace) -> int:
    keys = load_tables(arguments.config, _monitor_keys) if arguments.config else {}
    given = {key: getattr(arguments, key) for key in ("frozen", "window", "sensitivity")}
    given["calibration"] = arguments.calibrate
    keys |= {key: value for key, value in given.items() if value is not None}
    settings = {"sensitivity": keys.pop("sensitivity")} if "sensitivity" in keys else {}
    if arguments.demo:
        _demo(arguments, keys | settings)
    elif arguments.load:
        _resume(arguments, keys, settings)
    else:
        _begin(arguments, keys, settings)
    return 0


def _monitor_keys(tables: dict[str, Any]) -> dict[str, Any]:
    table, keys = design_table(tables)
    if table != MonitorConfig.table:
        raise InputError(f"monitor needs a [{MonitorConfig.table}] table, not [{table}]")
    MonitorConfig.check_keys(keys)
    return dict(keys)


def _begin(arguments: argparse.Namespace, keys: dict[str, Any], settings: dict[str, int]) -> None:
    on_board = _on_board(arguments)
    if "calibration" not in keys and not on_board:
        raise InputError(
            "give --calibrate ROWS, the number of rows at the start that show what is normal, or --load STATE"
        )
    series = read_series(arguments.series, arguments.drop, keep=arguments.keep)
    channels = len(series.names)
    if channels > MAX_CHANNELS:
        raise InputError(
            f"{arguments.series} has {channels:,} channels, and a monitor takes at most {MAX_CHANNELS}; "
            "leave some out with --drop"
        )
    if keys.setdefault("channels", channels) != channels:
        raise InputError(
            f"{arguments.config} gives {keys['channels']} channels, but the series has {channels}"
        )
    if on_board:
        check_fixed_keys(on_board, keys)
    config = on_board or MonitorConfig.from_table(keys | settings)
    with about(arguments.series):
        units = fresh_units(config, series, raw=arguments.raw) if "calibration" in keys else None
    if not units:
        notice(
            "The board goes on as it is, and takes the values as counts. Give --calibrate to start afresh."
        )
    watch(arguments, series, config, None, units, **settings)


def _resume(arguments: argparse.Namespace, keys: dict[str, Any], settings: dict[str, int]) -> None:
    state = State.load(arguments.load)
    if not isinstance(saved := state.config, MonitorConfig):
        raise InputError(f"{arguments.load}: holds a design of [{saved.table}], not [{MonitorConfig.table}]")
    if keys.pop("calibration", 0):
        notice(f"{arguments.load} goes on from its own calibration. To calibrate afresh, leave out --load.")
    if "frozen" in keys and not saved.frozen:
        frozen = keys.pop("frozen")
        settings["learning"] = not frozen
        if saved.rest == usual_rest(frozen=not frozen):
            keys.setdefault("rest", usual_rest(frozen=frozen))
    state = amended_state(state, keys)
    if on_board := _on_board(arguments):
        state = state.moved_to(on_board, keep_settings=True)
    assert isinstance(state.config, MonitorConfig)
    units = Units.from_json(state.encoder, saved.channels)
    if arguments.raw and not units.raw:
        raise InputError(f"{arguments.load} was calibrated without --raw, so it takes no counts")
    series = read_series(arguments.series, arguments.drop, units)
    watch(arguments, series, state.config, state, None, **settings)


def _on_board(arguments: argparse.Namespace) -> MonitorConfig | None:
    config = board_config(arguments.backend)
    if config is not None and not isinstance(config, MonitorConfig):
        raise InputError(f"the board holds a design of [{config.table}], not [{MonitorConfig.table}]")
    return config


def _demo(arguments: argparse.Namespace, keys: dict[str, Any]) -> None:
    if arguments.load or arguments.raw:
        raise InputError("--demo calibrates on values of its own, so it takes no --load or --raw")
    pump = signals.faulty_pump()
    usual = {"channels": 1, "calibration": signals.CALIBRATION, "window": signals.PERIOD}
    config, series = MonitorConfig.from_table(usual | keys), Series(pump.pressure[:, None], ("pressure",))
    alarms = np.flatnonzero(watch(arguments, series, config, None, fresh_units(config, series)).alarm)
    say = print if arguments.format == "table" else notice
    say(f"The pump beats every {signals.PERIOD} rows, and only the spike leaves its usual range:")
    for fault, row in pump.faults.items():
        delays = alarms[(row <= alarms) & (alarms < row + 3 * signals.PERIOD)] - row
        outcome = f"the alarm came in row {row + 1 + delays[0]:,}" if len(delays) else "no alarm"
        say(f"  a {fault} from row {row + 1:,}: {outcome}")
