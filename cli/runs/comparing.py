"""Running a comparison for a command, and reporting its outcome."""

import argparse
import shlex
import tempfile
from pathlib import Path
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.designs import config_to_toml
from neural_cortex.golden.state import State
from neural_cortex.sim.comparison import Comparison, compare

from ..output import notice, progress, write_report, write_rows


def run_comparison(
    arguments: argparse.Namespace, config: Config, state: State | None, total: int, **inputs: Any
) -> int:
    """Compare `total` operations, print the outcome, save a replay of any mismatch, and give the status."""
    options = {key: getattr(arguments, key) for key in ("backend", "verilog", "waves")}
    with progress(total, "comparing") as advance:
        comparison = compare(
            config, contents=state.contents if state else None, progress=advance, **options, **inputs
        )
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
