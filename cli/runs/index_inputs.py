"""INPUTS as the index's operations."""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.encoders import Encoder, ItemEncoder, TableEncoder, WordEncoder, encoder_from_json
from neural_cortex.golden.errors import InputError, whole
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import MAX_COLUMNS, IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import GAP, Patterns
from neural_cortex.golden.index.validation import are_flags
from neural_cortex.golden.state import State
from neural_cortex.hdl.index.engines import engine_record
from neural_cortex.sim.sizing.simulation import looks_ordered

from ..options import pattern_files
from ..readers.operations import read_operations
from ..readers.patterns import PatternReader
from ..readers.text import STANDARD_INPUT

HASHED_COLUMNS = 1 << 16
"""The columns that `--hash` gets when there is no configuration to say."""


class Inputs(NamedTuple):
    operations: Operations
    encoder: Encoder | None
    ordered: bool
    config: IndexConfig | None = None
    """The one given, with more label bits if a classifier's new classes need them and it may grow."""
    lines: Sequence[str | None] = ()
    """For each operation, the line that its pattern came from, if that says more than the features do."""

    def in_storing_order(self, config: IndexConfig) -> "Inputs":
        """The patterns to store, and those to learn, each in the order that the engine searches fastest."""
        order = np.arange(len(self.operations))
        for op in (Op.STORE, Op.LEARN):
            if len(rows := np.flatnonzero(self.operations.op == op)):
                order[rows] = rows[
                    engine_record(config).storing_order(config, self.operations.patterns[rows])
                ]
        return self._replace(
            operations=self.operations[order], lines=[self.lines[row] for row in order.tolist()]
        )


def read_inputs(
    arguments: argparse.Namespace,
    config: IndexConfig | None = None,
    state: State | None = None,
    *,
    keys: Mapping[str, Any] | None = None,
    grows: bool = False,
) -> Inputs:
    """`keys` are those given for an index that is still to be sized."""
    keys = config.to_table() if config else keys or {}
    ordered = keys["regions"] != 1 if "regions" in keys else False if arguments.sets else None
    encoder = encoder_from_json(state.encoder if state else None)
    if config and isinstance(encoder, TableEncoder):
        encoder.check_fits(config)
    if arguments.sets and ordered:
        raise InputError(f"--sets needs an index of sets, with [index] regions = 1, not {keys['regions']}")
    files = [(Op[name], path) for name, path in pattern_files(arguments)]
    if arguments.ops:
        operations = read_operations(arguments.ops)
        ordered = looks_ordered(operations) if ordered is None else ordered
        return Inputs(operations, encoder, ordered, config, [None] * len(operations))

    if sum(path == STANDARD_INPUT for _, path in files) > 1:
        raise InputError("only one of the inputs can be standard input")
    if arguments.sets and not isinstance(encoder, WordEncoder):
        encoder = _new_items(state, hashed=arguments.hash)
    columns = keys.get("columns", HASHED_COLUMNS if arguments.hash else None)
    columns = None if columns is None else whole("[index] columns", columns, 1, MAX_COLUMNS)
    reader = PatternReader(arguments.drop, encoder, columns, group=arguments.group, hashed=arguments.hash)
    parts, kinds = [Operations.of(Op.QUERY, [])], set()
    lines: list[str | None] = []
    for op, path in files:
        read = reader.read(path, learn=op != Op.QUERY)
        if ordered and not read.ordered:
            raise InputError(
                f"{path} holds sets of words, which need [index] regions = 1, not {keys['regions']}"
            )
        if read.ordered and ordered is False:
            _check_lists_features(path, read.patterns)
        kinds.add(read.ordered)
        if len(kinds) > 1:
            raise InputError(
                f"{path} does not go with the other inputs: one index holds words or rows, not both"
            )
        parts.append(Operations.of(op, read.patterns, label=0 if read.labels is None else read.labels))
        lines += read.lines or [None] * len(read.patterns)
    _check_word_options(arguments, reader.encoder)
    if config and isinstance(reader.encoder, TableEncoder):
        from neural_cortex.sim.classifier.interface import label_bits_for

        config = dataclasses.replace(config, label_bits=label_bits_for(reader.encoder, config, grows=grows))
    ordered = True in kinds if ordered is None else ordered
    return Inputs(Operations.concatenate(parts), reader.encoder, ordered, config, lines)


def _check_lists_features(path: str | Path, rows: Patterns) -> None:
    """Without `--sets`, an index of sets takes each cell of a table for a feature."""
    if (flags := are_flags(rows)) or GAP in rows.features:
        found = "holds only flags" if flags else "has empty cells"
        raise InputError(f"{path} {found}; give --sets to read its rows as sets")


def _new_items(state: State | None, *, hashed: bool) -> ItemEncoder:
    """A state with no vocabulary holds bare numbers, which keep their columns."""
    encoder = ItemEncoder(hashed=hashed and not state)
    encoder.number_columns(int(state.contents["features"].max(initial=-1)) + 1 if state else 0)
    return encoder


def _check_word_options(arguments: argparse.Namespace, encoder: Encoder | None) -> None:
    words = encoder if isinstance(encoder, WordEncoder) else WordEncoder()
    if arguments.group not in (1, words.group) or (arguments.hash and not words.hashed):
        raise InputError("--group and --hash are for words in .txt files, and cannot change a saved state's")
