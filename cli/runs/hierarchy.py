"""`run` and `compare` for a hierarchy, on operations whose features are nested lists."""

import argparse
import collections
from collections.abc import Sequence

from neural_cortex.golden.designs import make_model
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.hierarchy.config import HierarchyConfig, LayeredConfig
from neural_cortex.golden.hierarchy.steps import ForwardPass, Step
from neural_cortex.golden.hierarchy.words import answered_by
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.state import State
from neural_cortex.sim.hierarchy.interface import Hierarchy
from neural_cortex.sim.hierarchy.stimulus import step_batches

from ..options import pattern_files
from ..output import notice, progress, write_report, write_rows
from ..readers.nested import read_nested, read_steps
from .comparing import run_comparison


def run(arguments: argparse.Namespace, config: HierarchyConfig, state: State | None) -> int:
    if arguments.plot:
        raise InputError("--plot is not available for a [hierarchy]")
    steps, contents = _steps(arguments, config), state.contents if state else None
    count = _count(config, steps)
    with Hierarchy(config, backend=arguments.backend, contents=contents, waves=arguments.waves) as hierarchy:
        with progress(count, "running") as advance:
            rows = [record for step in steps for record in hierarchy.run(step, advance).records()]
        if arguments.save:
            hierarchy.encoder = state.encoder if state else None
            hierarchy.save(arguments.save)
    statuses = collections.Counter(row["status"] for row in rows)
    report = {
        "backend": hierarchy.backend,
        "operations": count,
        "cycles": sum(row["cycles"] for row in rows) if hierarchy.is_clocked else None,
        "seconds": hierarchy.seconds,
        "statuses": dict(statuses),
    }
    write_report(arguments.report, report)
    reads = ["features"] if any("features" in row for row in rows) else []
    write_rows(rows, arguments.format, ["op", "status", "name", "cycles", "matches", *reads])
    counts = ", ".join(f"{number:,} {status}" for status, number in statuses.items())
    notice(f"{count:,} operations on {hierarchy.backend}: {counts or 'none'}.")
    return int(bool(statuses["full"] or statuses["invalid"]))


def compare(arguments: argparse.Namespace, config: HierarchyConfig, state: State | None) -> int:
    return compare_steps(arguments, config, state, _steps(arguments, config))


def compare_steps(
    arguments: argparse.Namespace, config: LayeredConfig, state: State | None, steps: Sequence[Step]
) -> int:
    vectors = step_batches(make_model(config, state.contents if state else None), steps)
    return run_comparison(arguments, config, state, _count(config, steps), vectors=vectors)


def _count(config: LayeredConfig, steps: Sequence[Step]) -> int:
    return sum(len(answered_by(config, step)[1]) for step in steps)


def _steps(arguments: argparse.Namespace, config: HierarchyConfig) -> list[Step]:
    levels = len(config.levels)
    if arguments.ops:
        return read_steps(arguments.ops, levels)
    return [ForwardPass(Op[name], read_nested(path, levels)) for name, path in pattern_files(arguments)]
