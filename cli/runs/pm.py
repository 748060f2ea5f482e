"""`run` and `compare` for PM networks. Without `--load` a design starts blank, as hardware does."""

import argparse
import time
from contextlib import closing
from functools import partial

import numpy as np

from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.layout import Words
from neural_cortex.golden.pm.codes import Op, Status
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.state import State
from neural_cortex.sim.base.launch import open_runner
from neural_cortex.sim.pm import operations
from neural_cortex.sim.pm.runner import PMRunner

from ..options import pattern_files
from ..output import notice, progress, write_report, write_rows
from ..readers.json_lines import read_json_lines
from ..readers.signs import SignReader
from .comparing import run_comparison

_OPERATIONS_AT_ONCE = 1 << 14


def run(arguments: argparse.Namespace, config: PMConfig, state: State | None) -> int:
    if arguments.plot:
        raise InputError("run --plot draws an index; for PM networks use `neural-cortex pm --plot`")
    reader = SignReader(arguments.drop, state.encoder if state else None)
    commands = _commands(arguments, config, reader)
    contents = state.contents if state else None
    runner = open_runner(PMRunner, config, contents, backend=arguments.backend, waves=arguments.waves)
    with closing(runner):
        started = time.perf_counter()
        with progress(len(commands), "running") as advance:
            batches = np.array_split(commands, 1 + len(commands) // _OPERATIONS_AT_ONCE)
            words, clocks = zip(*(runner.exchange(batch, advance) for batch in batches), strict=True)
        seconds = time.perf_counter() - started
        if arguments.save:
            State(config, {**(contents or {}), **runner.contents()}, reader.to_json()).save(arguments.save)

    results, cycles = np.concatenate(words), None if runner.cycles is None else np.concatenate(clocks)
    report = {
        "backend": runner.name,
        "operations": len(commands),
        "cycles": None if cycles is None else int(cycles.sum()),
        "seconds": seconds,
        "config": config.to_table(),
    }
    write_report(arguments.report, report)
    columns = ["op", "status", "cycles", "fires", *["weights"] * (len(results) > len(commands))]
    write_rows(operations.result_records(config, commands, results, cycles), arguments.format, columns)
    invalid = np.flatnonzero(operations.statuses(results) == Status.INVALID)
    for row in invalid[:1]:
        notice(
            f"Operation {row + 1:,} is the first that is invalid: a module, place or value is out of range."
        )
    return 1 if len(invalid) else 0


def compare(arguments: argparse.Namespace, config: PMConfig, state: State | None) -> int:
    contents = state.contents if state else None
    commands = [_commands(arguments, config, SignReader(arguments.drop, state.encoder if state else None))]
    words = operations.checked_by_read(PMModel(config, contents), commands)
    return run_comparison(arguments, config, state, len(words.commands), vectors=[words])


def _commands(arguments: argparse.Namespace, config: PMConfig, reader: SignReader) -> Words:
    if arguments.store:
        raise InputError("a [pm] design has no store; use --learn")
    if arguments.ops:
        parsed = read_json_lines(arguments.ops, partial(operations.parse_operation, config))
        return operations.encode_operations(config, parsed)
    commands = [config.command_layout.pack(0, {})]
    for name, path in pattern_files(arguments):
        patterns = reader.read(path)
        with about(path):
            commands.append(operations.pattern_commands(config, Op[name], patterns))
    return np.concatenate(commands)
