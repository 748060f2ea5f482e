"""INPUTS as the index's operations."""

import argparse
import dataclasses
from typing import NamedTuple

from neural_cortex.golden.encoders import Encoder, TableEncoder, WordEncoder, encoder_from_json
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.state import State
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


def read_inputs(
    arguments: argparse.Namespace,
    config: IndexConfig | None = None,
    state: State | None = None,
    *,
    grows: bool = False,
) -> Inputs:
    encoder = encoder_from_json(state.encoder if state else None)
    if config and isinstance(encoder, TableEncoder):
        encoder.check_fits(config)
    files = [(Op[name], path) for name, path in pattern_files(arguments)]
    if arguments.ops:
        operations = read_operations(arguments.ops)
        return Inputs(operations, encoder, config.ordered if config else looks_ordered(operations), config)

    if sum(path == STANDARD_INPUT for _, path in files) > 1:
        raise InputError("only one of the inputs can be standard input")
    columns = config.columns if config else HASHED_COLUMNS if arguments.hash else None
    reader = PatternReader(arguments.drop, encoder, columns, group=arguments.group, hashed=arguments.hash)
    parts, kinds = [Operations.of(Op.QUERY, [])], set()
    for op, path in files:
        read = reader.read(path, learn=op != Op.QUERY)
        if config and config.ordered and not read.ordered:
            raise InputError(
                f"{path} holds sets of words, which need [index] regions = 1, not {config.regions}"
            )
        kinds.add(read.ordered)
        if len(kinds) > 1:
            raise InputError(
                f"{path} does not go with the other inputs: one index holds words or rows, not both"
            )
        parts.append(Operations.of(op, read.patterns, label=0 if read.labels is None else read.labels))
    _check_word_options(arguments, reader.encoder)
    if config and isinstance(reader.encoder, TableEncoder):
        from neural_cortex.sim.classifier.interface import label_bits_for

        config = dataclasses.replace(config, label_bits=label_bits_for(reader.encoder, config, grows=grows))
    ordered = config.ordered if config else True in kinds
    return Inputs(Operations.concatenate(parts), reader.encoder, ordered, config)


def _check_word_options(arguments: argparse.Namespace, encoder: Encoder | None) -> None:
    words = encoder if isinstance(encoder, WordEncoder) else WordEncoder()
    if arguments.group not in (1, words.group) or (arguments.hash and not words.hashed):
        raise InputError("--group and --hash are for words in .txt files, and cannot change a saved state's")
