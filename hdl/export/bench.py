"""The words that an exported testbench sends and expects, in the form that each bus carries them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.layout import Words, is_last, to_integers

from ..buses.register_map import FOUR_BYTES, Register

Exchange = tuple[Words, Words]
"""Command words, and the result words that they must get."""


class BenchVectors(NamedTuple):
    """A testbench sends the `rows` to a classifier block before the `operations` change the core."""

    operations: Exchange
    rows: Exchange | None = None


def stream_beats(exchange: Exchange) -> dict[str, list[tuple[int, int]]]:
    """Each stream's beats, as whether the beat is a last one, and its data."""
    return {
        stream: list(zip(is_last(words).astype(int).tolist(), to_integers(words), strict=True))
        for stream, words in zip(("command", "result"), exchange, strict=True)
    }


def packet_beats(config: ClassifierConfig, rows: Exchange) -> dict[str, list[tuple[int, int]]]:
    """The same for rows that go as one packet of bare samples, and come back as one of answers.

    The flag of a beat that is packed has bit 1 set too.
    """
    streams = {"command": _samples(config, rows[0]), "result": _answers(config, rows[1])[:, None]}
    beats = {
        stream: [(int(place == len(words) - 1), beat) for place, beat in enumerate(to_integers(words))]
        for stream, words in streams.items()
    }
    commands = zip(beats["command"], _packed(config, rows[0]), strict=True)
    return beats | {"command": [(last | packed << 1, beat) for (last, beat), packed in commands]}


def register_accesses(
    vectors: BenchVectors, classifier: ClassifierConfig | None, registers: list[Register]
) -> dict[str, list[tuple[int, int]]]:
    """The writes to make and the reads to expect, each as an address and a word."""
    writes: list[tuple[str, Any]] = [("command", vectors.operations[0])]
    reads: list[tuple[str, Any]] = [("result", vectors.operations[1])]
    if classifier and vectors.rows:
        writes[:0] = _row_writes(classifier, vectors.rows[0])
        reads.insert(0, ("answer", _answers(classifier, vectors.rows[1])))
    addresses = {register.name: register.address for register in registers}
    return {
        kind: [(addresses[name], word) for name, words in parts for word in words.ravel().tolist()]
        for kind, parts in (("writes", writes), ("reads", reads))
    }


def _row_writes(config: ClassifierConfig, commands: Words) -> Iterator[tuple[str, Any]]:
    for row in np.split(commands, np.flatnonzero(is_last(commands))[:-1] + 1):
        if _packed(config, row)[0]:
            yield "sample_op", np.array([1 << FOUR_BYTES.shift])
        yield "sample", _samples(config, row)


def _packed(config: ClassifierConfig, commands: Words) -> list[int]:
    return list(
        config.sample_layout.unpack(commands).get("four_bytes", np.zeros(len(commands), int)).tolist()
    )


def _samples(config: ClassifierConfig, commands: Words) -> Words:
    return config.sample_layout.unpack(commands)["value"].astype(np.uint32)


def _answers(config: ClassifierConfig, results: Words) -> Words:
    return results[:, 0] & np.uint32((1 << config.answer_layout.width) - 1)
