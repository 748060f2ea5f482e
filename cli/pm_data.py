"""`neural-cortex pm learn` and `pm respond`: a network on a user's own data set."""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.network import Flags, Numbers
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import board_config
from neural_cortex.sim.pm.checks import shaped_for
from neural_cortex.sim.pm.cut import WAYS
from neural_cortex.sim.pm.history import History
from neural_cortex.sim.pm.interface import PM, usual_epochs
from neural_cortex.sim.pm.verdicts import SilenceWarning, silence

from . import options
from .output import notice, progress, write_report, write_rows
from .pm_plots import plot_history
from .readers.signs import SignReader

USUAL_MODULES = 16
OPTIONS = ("modules", "tolerance", "cut", "width", "drop", "load")


def add_options(parser: argparse.ArgumentParser) -> None:
    group, number = parser.add_argument_group("for learn and respond"), options.whole_number
    group.add_argument(
        "--modules", type=number, metavar="N", help=f"features to learn (default: {USUAL_MODULES})"
    )
    group.add_argument(
        "--tolerance", type=number, metavar="T", help="0 to 256 (default: chosen from the data)"
    )
    group.add_argument(
        "--cut", type=_way, metavar="AT", help=f"where values become signs: a number, or {', '.join(WAYS)}"
    )
    group.add_argument(
        "--width",
        type=number,
        metavar="W",
        help="of the picture in a table's row, or of a photograph's patches",
    )
    group.add_argument("--drop", action="append", metavar="COLUMN", help="leave a table's column out")
    options.add(group, "--load")


def _way(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


def learn(arguments: argparse.Namespace) -> int:
    pm, patterns = _opened(arguments)
    with pm, warnings.catch_warnings(action="ignore", category=SilenceWarning):
        epochs = usual_epochs(pm.config, len(patterns)) if arguments.epochs is None else arguments.epochs
        with progress(epochs, "learning", "epoch") as advance:
            history = pm.train(patterns, epochs, order=arguments.order, progress=advance)
        if arguments.save:
            pm.save(arguments.save)
    modules = list(_module_rows(history))
    _write_report(arguments, pm, history.fires, epochs=epochs, modules=modules, weights=history[-1])
    if arguments.plot:
        shape = patterns.shape[1:] if patterns.ndim == 3 else None
        plot_history(
            arguments.plot, history, f"{arguments.patterns.name}, seed {arguments.seed}", shape=shape
        )
    write_rows(modules, arguments.format)
    cycles = "" if pm.cycles is None else f", in {pm.cycles:,} cycles"
    summary = [
        f"\nLearned on {pm.backend}{cycles}.",
        f"  patterns: {len(patterns):,}, of which {history.fires.any(axis=1).mean():.0%} fire a module",
        f"  inputs: {pm.config.inputs:,}",
        f"  epochs: {epochs:,}",
        f"  cut: {pm.cut}",
        f"  tolerance: {pm.config.tolerances[0]}",
        *["The RTL matched the golden model in every answer."] * arguments.compare,
    ]
    (print if arguments.format == "table" else notice)("\n".join(summary))
    notice_silence(pm.config, history.fires)
    return 0


def respond(arguments: argparse.Namespace) -> int:
    if not arguments.load and not board_config(arguments.backend):
        raise InputError("pm respond needs a network: give --load STATE, which `pm learn --save` writes")
    for option in ("save", "plot", "epochs"):
        if getattr(arguments, option) is not None:
            raise InputError(f"--{option} is for pm learn, since pm respond learns nothing")
    pm, patterns = _opened(arguments, respond=True)
    with pm, about(arguments.patterns):
        fires, sums = pm.query(patterns), pm.respond(patterns)
    _write_report(arguments, pm, fires)
    write_rows(_pattern_rows(fires, sums, spread=arguments.format == "csv"), arguments.format)
    notice_silence(pm.config, fires)
    return 0


def notice_silence(config: PMConfig, fires: Flags) -> None:
    if message := silence(config, fires):
        notice(message)


def _opened(arguments: argparse.Namespace, **keys: Any) -> tuple[PM, Numbers]:
    """The network and the patterns. An option overrides `--config`, and that overrides the saved state."""
    path = arguments.patterns
    if path is None:
        raise InputError(f"pm {arguments.experiment} needs a FILE: a table, an .npy or pictures")
    config, state = _starting_point(arguments)
    encoder = state.encoder if state else None
    reader = SignReader(arguments.drop or (), encoder, arguments.width or getattr(config, "width", None))
    patterns = reader.read(path, signs=state is not None and "cut" not in (encoder or {}))

    given = {"modules": arguments.modules, "tolerance": arguments.tolerance, "width": arguments.width}
    keys |= {key: value for key, value in given.items() if value is not None}
    if config is None:
        width = patterns.shape[2] if patterns.ndim == 3 else None
        config = PMConfig(**{"modules": USUAL_MODULES, "inputs": patterns[0].size, "width": width} | keys)
    elif keys:
        config = config.changed(keys)
    with about(path):  # Unusable patterns are refused before a simulator is built.
        patterns = shaped_for(config, patterns)
    pm = PM(
        config,
        contents=state.moved_to(config).contents if state else None,
        seed=None if state or arguments.experiment == "respond" else arguments.seed,
        cut="auto" if arguments.cut is None else arguments.cut,
        backend=str(arguments.backend),
        check=arguments.compare,
        waves=arguments.waves,
    )
    pm.encoder = pm.cut.added_to(reader.to_json())
    return pm, patterns


def _starting_point(arguments: argparse.Namespace) -> tuple[PMConfig | None, State | None]:
    if arguments.load and arguments.cut is not None:
        raise InputError("a saved state keeps the cut that it was learned with; leave out --cut")
    config, state = options.config_and_state(arguments)
    if on_board := board_config(arguments.backend):
        config, state = on_board, state and state.moved_to(on_board, keep_settings=True)
    if config is not None and not isinstance(config, PMConfig):
        raise InputError(f"pm needs a design of [pm], not [{config.table}]")
    return config, state


def _module_rows(history: History) -> Iterator[dict[str, Any]]:
    for module, (strength, fires) in enumerate(zip(history.strength[-1], history.fires.T, strict=True)):
        yield {"module": module, "strength": round(float(strength), 2), "patterns": int(fires.sum())}


def _pattern_rows(fires: Flags, sums: Numbers, spread: bool) -> Iterator[dict[str, Any]]:
    """If `spread`, each sum has a column, for a spreadsheet or another learner."""
    for row, (fired, each) in enumerate(zip(fires, sums.tolist(), strict=True), 1):
        cells = {f"sum_{module}": value for module, value in enumerate(each)} if spread else {"sums": each}
        yield {"row": row, "fires": np.flatnonzero(fired).tolist(), **cells}


def _write_report(arguments: argparse.Namespace, pm: PM, fires: Flags, **more: Any) -> None:
    counts = {"patterns": len(fires), "firing": int(fires.any(axis=1).sum())}
    design = {"cut": pm.cut.at, "config": pm.config.to_table()}
    write_report(arguments.report, {"backend": pm.backend, "cycles": pm.cycles, **counts, **more, **design})
