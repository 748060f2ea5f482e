"""`run` and `compare` on users' inputs: a module per design, named after its table, and what they share."""

import argparse
import importlib
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import board_config
from neural_cortex.sim.comparison import Comparison

from ..options import config_and_state, refuse_overwriting_inputs
from ..output import notice, progress, write_report, write_rows


def chosen_design(arguments: argparse.Namespace) -> tuple[ModuleType, Config | None, State | None]:
    """The design's module, its configuration unless that is to be sized from the inputs, and its state."""
    refuse_overwriting_inputs(arguments)
    config, state = config_and_state(arguments)
    if not arguments.config and (on_board := board_config(arguments.backend)):
        config, state = on_board, state and state.moved_to(on_board, keep_settings=True)
    return importlib.import_module(f"{__name__}.{config.table if config else 'index'}"), config, state


def has_inputs(arguments: argparse.Namespace) -> bool:
    return bool(arguments.ops or arguments.store or arguments.learn or arguments.query)


def run_comparison(
    arguments: argparse.Namespace,
    state: State | None,
    total: int,
    check: Callable[..., Comparison],
    *given: Any,
    **inputs: Any,
) -> int:
    """Call `compare` or `compare_words` with the command's options, and give the exit status."""
    with progress(total, "comparing") as advance:
        comparison = check(
            *given,
            **inputs,
            contents=state.contents if state else None,
            backend=arguments.backend,
            verilog=arguments.verilog,
            waves=arguments.waves,
            progress=advance,
        )
    return _conclude(arguments, comparison)


def _conclude(arguments: argparse.Namespace, comparison: Comparison) -> int:
    """Print a comparison's outcome, save what replays a mismatch, and give the exit status."""
    mismatch = comparison.mismatch
    summary = {
        "status": "mismatch" if mismatch else "equal",
        "backend": comparison.backend,
        "operations": comparison.operations,
        "cycles": comparison.cycles,
        "seconds": comparison.seconds,
    }
    details = {"mismatch": mismatch and vars(mismatch)}
    if arguments.format == "table":
        print(comparison, flush=True)
    else:
        write_rows([summary | details], arguments.format, list(summary))
        if mismatch:
            notice(str(mismatch))
    write_report(arguments.report, summary | details)
    if comparison.replay:
        notice(f"Replay it with: {shlex.join(_saved_replay(arguments, comparison))}")
    elif mismatch:
        notice("The same command replays it.")
    return 1 if mismatch else 0


def _saved_replay(arguments: argparse.Namespace, comparison: Comparison) -> list[str]:
    folder = Path(tempfile.mkdtemp(prefix="mismatch-", dir=arguments.replays))
    config, ops = folder / "config.toml", folder / "ops.jsonl"
    config.write_text(config_to_toml(comparison.config), encoding="utf-8")
    comparison.save_replay(ops)
    command = ["neural-cortex", "compare", str(config), "--ops", str(ops), "--backend", arguments.backend]
    for option in ("load", "verilog"):
        if value := getattr(arguments, option):
            command += [f"--{option}", str(value)]
    return command
