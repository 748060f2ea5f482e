"""`run` and `compare` for the index."""

import argparse
import collections
import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Status
from neural_cortex.golden.index.config import MAX_COLUMNS, IndexConfig
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.traffic import most_postings_read
from neural_cortex.golden.index.validation import why_invalid
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import is_board
from neural_cortex.sim.index.interface import Index
from neural_cortex.sim.index.usage import bits_per_query, names_held, patterns_held
from neural_cortex.sim.sizing.room import dense_advice
from neural_cortex.sim.sizing.simulation import (
    fitting_config,
    is_too_sparse,
    quick_columns,
    with_dense_columns,
)

from ..output import notice, progress, write_report
from .comparing import run_comparison
from .index_inputs import Inputs, read_inputs
from .index_plots import plot_usage
from .index_rows import print_results
from .lines import Lines

_MINUTES_OF_POSTINGS = 2_000_000_000
_EXAMPLE = {"regions": 16, "columns": 64, "names": 256}


def example(keys: Mapping[str, Any]) -> IndexConfig:
    """What `compare --random` checks when it is given no whole configuration."""
    return IndexConfig.from_table({**_EXAMPLE, **keys})


def run(arguments: argparse.Namespace, config: IndexConfig | None, state: State | None) -> int:
    on_board = is_board(arguments.backend)
    inputs = read_inputs(
        arguments, config, state, keys=arguments.keys, grows=not (arguments.config or on_board)
    )
    # A saved index is likely to learn more, so it is given room to grow.
    sized = config is None and "columns" not in arguments.keys
    config = inputs.config or _sized(inputs, arguments, spare=4 if arguments.save else 1)
    if arguments.reorder:
        inputs = inputs.in_storing_order(config)
    operations, contents = inputs.operations, state.contents if state else None
    operations.check_sendable(config)
    if (
        arguments.backend != "golden"
        and config.engine_kind.follows_postings
        and not config.dense
        and most_postings_read(config, operations) > _MINUTES_OF_POSTINGS
    ):
        notice("This will keep the RTL busy for minutes; --backend golden gives the same answers far sooner.")
    with Index(config, backend=arguments.backend, contents=contents, waves=arguments.waves) as index:
        if contents is None and on_board:
            state = index.state()
            contents = state.contents
        with _settings_for_a_while(index, arguments.keys if on_board else {}):
            with progress(len(operations), "running") as advance:
                results = index.run(operations, advance, lazy=False)
            if arguments.save:
                lines = Lines(state, operations.patterns, inputs.lines, inputs.encoder)
                for row in np.flatnonzero(results.code == Status.STORED).tolist():
                    lines.stored(int(results.name[row]), row)
                saved = index.state()
                dataclasses.replace(saved, encoder=lines.saved_with_encoder(saved)).save(arguments.save)

    held = patterns_held(contents, operations, results)
    report = {
        "backend": index.backend,
        "operations": len(operations),
        "cycles": None if results.cycles is None else int(results.cycles.sum()),
        "seconds": index.seconds,
        "statuses": dict(collections.Counter(results.status.tolist())),
        "names": len(held),
        "bits_per_query": bits_per_query(config, held, operations, results, int(index.settings["radius"])),
        "config": config.to_table(),
    }
    write_report(arguments.report, report)
    if arguments.plot:
        plot_usage(arguments.plot, config, held, names_held(contents, results), results)
    # A classifier's names stand for their labels, and a program that sends bare features knows them already.
    bare = arguments.ops and arguments.format == "jsonl" and not (state and state.encoder)
    with_lines = not (bare or isinstance(inputs.encoder, TableEncoder))
    shown = Lines(state, operations.patterns, inputs.lines, inputs.encoder) if with_lines else None
    print_results(operations, results, inputs.encoder, shown, arguments.format)
    _summarise(report)
    if advice := dense_advice(config, held):
        notice(advice)
    return _explain_refusals(config, operations, results, sized)


def compare(arguments: argparse.Namespace, config: IndexConfig | None, state: State | None) -> int:
    inputs = read_inputs(arguments, config, state, keys=arguments.keys)
    config = config or _sized(inputs, arguments, spare=1)
    inputs.operations.check_sendable(config)
    return run_comparison(arguments, config, state, len(inputs.operations), operations=inputs.operations)


@contextmanager
def _settings_for_a_while(index: Index, keys: Mapping[str, Any]) -> Iterator[None]:
    """A board outlasts the command, so it gets back the settings that `keys` changed."""
    before = {name: value for name, value in index.settings.items() if keys.get(name, value) != value}
    if before:
        index.set(**{name: keys[name] for name in before})
    try:
        yield
    finally:
        if before:
            index.set(**before)


def _sized(inputs: Inputs, arguments: argparse.Namespace, spare: int) -> IndexConfig:
    config = fitting_config(inputs.operations, inputs.ordered, arguments.keys, spare=spare)
    if arguments.backend != "golden" and is_too_sparse(config, inputs.operations):
        raise InputError(
            "the values are too large and too few to give each a column of its own in RTL. "
            f"{_how_to_hash(config)}"
        )
    # The golden model takes no notice of dense columns, so it needs them only in a state that it saves.
    if "dense" not in arguments.keys and (arguments.backend != "golden" or spare > 1):
        keep_lanes = bool({"lanes", "postings"} & arguments.keys.keys())
        config = with_dense_columns(config, inputs.operations, keep_lanes=keep_lanes)
    dense = f", {len(config.dense):,} of them dense" * bool(config.dense)
    kind = (
        f"ordered vectors of {config.regions:,} regions"
        if config.ordered
        else f"sets of up to {config.max_features:,} features"
    )
    engine = f"in external memory ({config.memory.upper()})" if config.external else f"{config.engine} engine"
    notice(
        f"The index is sized from the inputs: {kind}, "
        f"{config.columns:,} columns{dense}, {config.names:,} names, {engine}."
    )
    return config


def _how_to_hash(config: IndexConfig) -> str:
    """The modulus is a prime, so that IDs which differ only in their high bits stay apart."""
    modulus = next(prime for prime in (65521, 4093, 509) if prime <= quick_columns(config.regions))
    return f"Hash IDs first, for example as value % {modulus}, and divide measurements into fewer levels."


def _summarise(report: dict[str, Any]) -> None:
    statuses = ", ".join(f"{count:,} {status}" for status, count in report["statuses"].items())
    cycles = "" if report["cycles"] is None else f"{report['cycles']:,} cycles, "
    notice(
        f"Ran on {report['backend']} ({cycles}{report['seconds']:.2f} s): "
        f"{statuses or 'nothing'}. Names held: {report['names']:,}."
    )
    if bits := report["bits_per_query"]:
        notice(
            f"A query reads about {bits['index']:,.0f} bits of memory, where a scan would read "
            f"{bits['scan']:,} and a CAM would compare {bits['cam']:,}."
        )


def _explain_refusals(config: IndexConfig, operations: Operations, results: Results, sized: bool) -> int:
    """Name the first operation that is `invalid`, `full` or a `fault`, and give the exit status."""
    refusals = Status.INVALID, Status.FULL, Status.FAULT
    invalid, full, faults = (np.flatnonzero(results.code == status) for status in refusals)
    for row in invalid[:1]:
        operation = operations[row : row + 1]
        reason = why_invalid(config, operation) + "."
        if sized and (operation.patterns.features >= config.columns).any():
            reason = (
                f"a feature is outside 0 to {MAX_COLUMNS // config.regions - 1:,}. {_how_to_hash(config)}"
            )
        notice(f"Operation {row + 1:,} is the first that is invalid: {reason}")
    for row in full[:1]:
        other_way = f", or {config.way_to_more_room}" if config.pooled else ""
        notice(
            f"Operation {row + 1:,} is the first that found the index full; raise [index] names{other_way}."
        )
    for row in faults[:1]:
        notice(f"Operation {row + 1:,} is the first since the external memory failed; the contents are lost.")
    return 1 if len(invalid) or len(full) or len(faults) else 0
