"""Running a comparison for a command, and reporting its outcome."""

import argparse
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.state import State
from neural_cortex.sim.comparison import Comparison

from ..output import notice, progress, write_report, write_rows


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
