"""`run` and `compare` for the index."""

import argparse
import collections
from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.encoders import Encoder, TableEncoder
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import MAX_COLUMNS, IndexConfig
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.traffic import most_postings_read
from neural_cortex.golden.index.validation import why_invalid
from neural_cortex.golden.state import State
from neural_cortex.sim.backends.serial import is_board
from neural_cortex.sim.index.interface import Index
from neural_cortex.sim.index.usage import bits_per_query, names_held, patterns_held
from neural_cortex.sim.sizing.simulation import fitting_config, is_too_sparse, quick_columns

from ..output import notice, progress, write_report, write_rows
from .comparing import run_comparison
from .index_inputs import Inputs, read_inputs
from .index_plots import plot_usage

_MINUTES_OF_POSTINGS = 2_000_000_000
EXAMPLE = IndexConfig(regions=16, columns=64, names=256)
"""What `compare --random` checks when it is given no configuration."""


def run(arguments: argparse.Namespace, config: IndexConfig | None, state: State | None) -> int:
    grows = not (arguments.config or is_board(arguments.backend))
    inputs = read_inputs(arguments, config, state, grows=grows)
    config = inputs.config
    # A saved index is likely to learn more, so it is given room to grow.
    sized = config is None
    config = config or _sized(inputs, arguments.backend, spare=4 if arguments.save else 1)
    operations, contents = inputs.operations, state.contents if state else None
    operations.check_sendable(config)
    if (
        arguments.backend != "golden"
        and config.engine_kind.follows_postings
        and most_postings_read(config, operations) > _MINUTES_OF_POSTINGS
    ):
        notice("This will keep the RTL busy for minutes; --backend golden gives the same answers far sooner.")
    with Index(config, backend=arguments.backend, contents=contents, waves=arguments.waves) as index:
        if contents is None and is_board(arguments.backend):
            contents = index.contents()
        with progress(len(operations), "running") as advance:
            results = index.run(operations, advance, lazy=False)
        if arguments.save:
            index.encoder = inputs.encoder.to_json() if inputs.encoder else None
            index.save(arguments.save)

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
    _print(results, inputs.encoder, arguments.format)
    _summarise(report)
    return _explain_refusals(config, operations, results, sized)


def compare(arguments: argparse.Namespace, config: IndexConfig | None, state: State | None) -> int:
    inputs = read_inputs(arguments, config, state)
    config = config or _sized(inputs, arguments.backend, spare=1)
    inputs.operations.check_sendable(config)
    return run_comparison(arguments, config, state, len(inputs.operations), operations=inputs.operations)


def _sized(inputs: Inputs, backend: str, spare: int) -> IndexConfig:
    config = fitting_config(inputs.operations, inputs.ordered, spare=spare)
    if backend != "golden" and is_too_sparse(config, inputs.operations):
        raise InputError(
            "the values are too large and too few to give each a column of its own in RTL. "
            f"{_how_to_hash(config)}"
        )
    kind = (
        f"ordered vectors of {config.regions:,} regions"
        if config.ordered
        else f"sets of up to {config.max_features:,} features"
    )
    notice(
        f"No CONFIG, so the index is sized from the inputs: {kind}, "
        f"{config.columns:,} columns, {config.names:,} names, {config.engine} engine."
    )
    return config


def _how_to_hash(config: IndexConfig) -> str:
    """The modulus is a prime, so that IDs which differ only in their high bits stay apart."""
    modulus = next(prime for prime in (65521, 4093, 509) if prime <= quick_columns(config.regions))
    return f"Hash IDs first, for example as value % {modulus}, and divide measurements into fewer levels."


def _print(results: Results, encoder: Encoder | None, form: str) -> None:
    config, reads, digits = results.config, Op.READ in results.op, len(str(len(results)))
    classes = dict(enumerate(encoder.classes)) if isinstance(encoder, TableEncoder) else {}

    def rows() -> Iterator[dict[str, Any]]:
        for number, record in enumerate(results.records(), 1):
            if record.get("label") in classes:
                record["label"] = classes[record["label"]]
            if form == "table":
                record["#"] = f"{number:{digits}}"
            yield record

    shown = {
        "#": form == "table",
        "op": True,
        "status": True,
        "name": True,
        "label": config.label_bits,
        "context": config.context_bits and reads,
        "cycles": form == "csv" or results.cycles is not None,
        "matches": True,
        "features": reads,
    }
    write_rows(rows(), form, [key for key, wanted in shown.items() if wanted])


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
    """Name the first `invalid` and the first `full` operation, and give the exit status."""
    invalid, full = (np.flatnonzero(results.code == status) for status in (Status.INVALID, Status.FULL))
    for row in invalid[:1]:
        operation = operations[row : row + 1]
        reason = why_invalid(config, operation) + "."
        if sized and (operation.patterns.features >= config.columns).any():
            reason = (
                f"a feature is outside 0 to {MAX_COLUMNS // config.regions - 1:,}. {_how_to_hash(config)}"
            )
        notice(f"Operation {row + 1:,} is the first that is invalid: {reason}")
    for row in full[:1]:
        keys = "names or postings" if config.pooled else "names"
        notice(f"Operation {row + 1:,} is the first that found the index full; raise [index] {keys}.")
    return 1 if len(invalid) or len(full) else 0
