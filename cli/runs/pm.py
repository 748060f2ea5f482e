"""`run` and `compare` for PM networks. Without `--load` a design starts blank, as hardware does."""

import argparse
import time
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.layout import Words
from neural_cortex.golden.pm.codes import Op, Status
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.contents import blank_contents
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.network import Flags
from neural_cortex.golden.pm.words import decode_fires
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import is_board
from neural_cortex.sim.base.launch import open_runner
from neural_cortex.sim.pm import fitting, operations
from neural_cortex.sim.pm.checks import shaped_for
from neural_cortex.sim.pm.cut import Cut
from neural_cortex.sim.pm.runner import PMRunner

from ..options import pattern_files
from ..output import notice, progress, write_report, write_rows
from ..pm_data import notice_silence
from ..readers.json_lines import read_json_lines
from ..readers.signs import SignReader
from .comparing import run_comparison

_OPERATIONS_AT_ONCE = 1 << 14


def run(arguments: argparse.Namespace, config: PMConfig, state: State | None) -> int:
    if arguments.plot:
        raise InputError(
            "run --plot draws an index; for PM networks use `neural-cortex pm learn FILE --plot`"
        )
    files, encoder = _read(arguments, config, state)
    learned = [rows for op, rows in files if op == Op.LEARN]
    if learned and state is None and fitting.is_open(config) and not is_board(arguments.backend):
        config = _fitted(config, np.concatenate(learned))
    commands = _commands(arguments, config, files)
    contents = state.contents if state else None
    runner = open_runner(PMRunner, config, contents, backend=arguments.backend, waves=arguments.waves)
    with closing(runner):
        started = time.perf_counter()
        with progress(len(commands), "running") as advance:
            batches = np.array_split(commands, 1 + len(commands) // _OPERATIONS_AT_ONCE)
            words, clocks = zip(*(runner.exchange(batch, advance) for batch in batches), strict=True)
        seconds = time.perf_counter() - started
        if arguments.save:
            State(config, {**(contents or {}), **runner.contents()}, encoder).save(arguments.save)

    results, cycles = np.concatenate(words), None if runner.cycles is None else np.concatenate(clocks)
    report = {
        "backend": runner.name,
        "operations": len(commands),
        "cycles": None if cycles is None else int(cycles.sum()),
        "seconds": seconds,
        "config": config.to_table(),
    }
    write_report(arguments.report, report)
    ops = config.command_layout.unpack(commands)["op"] if arguments.ops else np.array([])
    columns = [
        "op",
        "status",
        "cycles",
        "fires",
        *["sums"] * (Op.RESPOND in ops),
        *["weights"] * (Op.READ in ops),
    ]
    write_rows(operations.result_records(config, commands, results, cycles), arguments.format, columns)
    if files and not (fires := decode_fires(config, results)[:, config.top.span]).any():
        notice_silence(config, fires)
    invalid = np.flatnonzero(operations.statuses(results) == Status.INVALID)
    for row in invalid[:1]:
        notice(
            f"Operation {row + 1:,} is the first that is invalid: a module, place or value is out of range."
        )
    return 1 if len(invalid) else 0


def compare(arguments: argparse.Namespace, config: PMConfig, state: State | None) -> int:
    """The design is checked as it is given, so the data chooses none of its keys."""
    commands = _commands(arguments, config, _read(arguments, config, state)[0])
    words = operations.checked_by_read(PMModel(config, state.contents if state else None), [commands])
    return run_comparison(arguments, config, state, len(words.commands), vectors=[words])


def _read(
    arguments: argparse.Namespace, config: PMConfig, state: State | None
) -> tuple[list[tuple[Op, Flags]], dict[str, Any] | None]:
    """Each file's operation and signs, and the encoder to save. The first to be learned chooses the cut."""
    if arguments.store:
        raise InputError("a [pm] design has no store; use --learn")
    saved = state.encoder if state else None
    reader, cut = SignReader(arguments.drop, saved, config.width), Cut.saved_in(saved, config.inputs)
    files: list[tuple[Op, Flags]] = []
    for name, path in pattern_files(arguments):
        chooses = state is None and not files and name == "LEARN"
        patterns = reader.read(path, signs=cut.at is None and not chooses)
        with about(path):
            if chooses and (cut := Cut.choose(shaped_for(config, patterns))).at is not None:
                notice(f"{path}: {cut}.")
            files.append((Op[name], cut.rows(config, patterns)))
    return files, cut.added_to(reader.to_json())


def _fitted(config: PMConfig, rows: Flags) -> PMConfig:
    chosen, _ = fitting.fitted(
        config, blank_contents(config), rows, len(rows), lambda count: rows[np.arange(count) % len(rows)]
    )
    if chosen != config:
        keys = ", ".join(
            f"{key} = {getattr(chosen, key)}" for key in ("tolerance", "idle_limit", "hold_limit")
        )
        notice(f"Chosen from the data: {keys}. Give a tolerance to run the configuration as it is.")
    return chosen


def _commands(arguments: argparse.Namespace, config: PMConfig, files: list[tuple[Op, Flags]]) -> Words:
    if arguments.ops:
        parsed = read_json_lines(arguments.ops, partial(operations.parse_operation, config))
        return operations.encode_operations(config, parsed)
    commands = [operations.pattern_commands(config, op, rows) for op, rows in files]
    return np.concatenate([config.command_layout.pack(0, {}), *commands])
