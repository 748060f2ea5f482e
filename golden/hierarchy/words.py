"""A hierarchy's steps and results as the words on its streams. They extend each level's own words."""

import math

import numpy as np

from ..index import words as index_words
from ..index.codes import Op
from ..index.config import IndexConfig
from ..index.operations import Operations, Results
from ..index.patterns import Integers, offsets_of
from ..layout import Layout, Words
from .config import LayeredConfig
from .steps import Clear, Direct, ForwardPass, Nested, Step


def answered_by(config: LayeredConfig, step: Step) -> tuple[IndexConfig, Operations]:
    """The level that answers a step, and the operations that it answers."""
    if isinstance(step, Direct):
        return config.levels[step.level], step.operations
    if isinstance(step, Clear):
        return config.top, Operations.of(Op.CLEAR)
    return config.top, Operations.of(np.full(len(step.inputs), step.op))


def encode_step(config: LayeredConfig, step: Step) -> Words:
    if isinstance(step, ForwardPass):
        return (_encode_nested if isinstance(step.inputs, Nested) else _encode_pixels)(config, step)
    words = index_words.encode_operations(*answered_by(config, step))
    return addressed(config, step.level if isinstance(step, Direct) else len(config.levels) - 1, words)


def addressed(config: LayeredConfig, level: int, words: Words) -> Words:
    """Convert a level's own command words to the hierarchy's, addressed to that level."""
    fields = _shared_fields(config.levels[level], words)
    ops = fields["op"][fields["last"] == 1][offsets_of(fields["last"])[:-1]]
    return config.command_layout.pack(
        len(words), {**fields, "op": ops, "depth": len(config.levels) - 1 - level}
    )


def _encode_nested(config: LayeredConfig, step: ForwardPass) -> Words:
    bottom = config.levels[0]
    words = index_words.encode_operations(bottom, Operations.of(step.op, step.inputs.bottom))
    fields = _shared_fields(bottom, words)
    ends = np.zeros_like(fields["last"])
    closing = fields["last"].nonzero()[0]
    for groups in step.inputs.groups:
        ends[closing] += 1
        closing = closing[groups[1:] - 1]
    last = np.zeros_like(ends)
    last[closing] = 1
    return config.command_layout.pack(len(ends), {**fields, "op": step.op, "ends": ends, "last": last})


def _encode_pixels(config: LayeredConfig, step: ForwardPass) -> Words:
    pixels = np.packbits(step.inputs.reshape(-1), bitorder="little").view("<u4")
    last = np.arange(1, len(pixels) + 1) * config.input_field.width % math.prod(step.inputs.shape[1:]) == 0
    return config.command_layout.pack(len(pixels), {"op": step.op, "pixels": pixels, "last": last})


def _shared_fields(level: IndexConfig, words: Words) -> dict[str, Integers]:
    fields = level.command_layout.unpack(words)
    return {key: fields[key].reshape(-1) for key in ("last", "op", "empty", "present", "feature", "argument")}


def encode_results(config: LayeredConfig, results: Results) -> Words:
    """The words that a correct core gives, bit for bit."""
    words = index_words.encode_results(results.config, results)
    return repacked(words, results.config.result_layout, config.result_layout)


def decode_results(config: LayeredConfig, step: Step, words: Words, cycles: Integers) -> Results:
    level, operations = answered_by(config, step)
    narrowed = repacked(words, config.result_layout, level.result_layout)
    return index_words.decode_results(level, operations, narrowed, cycles)


def repacked(words: Words, source: Layout, target: Layout) -> Words:
    return target.pack(len(words), source.unpack(words))
