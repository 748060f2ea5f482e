"""Checking the RTL against the golden model, word for word."""

import itertools
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import ModelMaker, load_config, make_model
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.files import refuse_other_kind
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.validation import patterns_for
from neural_cortex.golden.index.words import decode_results, encode_operations, encode_results
from neural_cortex.golden.layout import Layout, Words, is_last
from neural_cortex.golden.pm.config import PMConfig

from .backends.contract import Backend, Progress
from .backends.serial import is_board
from .backends.serial.backend import SerialBackend
from .designs import vector_batches
from .index.stimulus import batch_size, random_batches
from .launch import CoreMaker, File, launch
from .pm.operations import checked_by_read, pattern_commands
from .vectors import Vectors

_TRAILING_OPERATIONS = 32  # kept in a replay, since they may have been in flight with the faulty one


@dataclass(frozen=True)
class Mismatch:
    """The first operation, counted from 0, that the RTL answered differently or not at all."""

    position: int
    operation: Any
    expected: Any
    actual: Any

    def __str__(self) -> str:
        return (
            f"Mismatch at operation {self.position + 1:,}: {json.dumps(self.operation)}\n"
            f"  golden model: {json.dumps(self.expected)}\n"
            f"  RTL:          {json.dumps(self.actual)}"
        )


@dataclass
class Comparison:
    backend: str
    config: Config
    operations: int = 0
    cycles: int = 0
    seconds: float = 0.0
    """The time that the RTL ran, without compiling it or running the golden model."""
    mismatch: Mismatch | None = None
    replay: Callable[[], Iterable[dict[str, Any]]] | None = None
    """After a mismatch, gives the lines of an operations file that shows it again."""

    @property
    def equal(self) -> bool:
        return self.mismatch is None

    def __bool__(self) -> bool:
        return self.equal

    def __str__(self) -> str:
        agreed = f"{self.operations:,} operations in {self.cycles:,} cycles on {self.backend}"
        return str(self.mismatch or f"The RTL and the golden model agree: {agreed}.")

    def assert_equal(self) -> None:
        if self.mismatch:
            raise AssertionError(str(self))

    def save_replay(self, path: File) -> None:
        if self.replay is None:
            raise InputError("this comparison has no mismatch to replay")
        refuse_other_kind(path, "an operations file", lambda file: file.read(6) == b'{"op":')
        with Path(path).open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in self.replay())


class _Batch(NamedTuple):
    vectors: Vectors
    operations: Operations | None = None
    """The index's operations, with which a mismatch is told in its terms rather than as beats."""


def compare(
    config: Config | File,
    *,
    store: Any = None,
    learn: Any = None,
    query: Any = None,
    operations: Operations | None = None,
    random: int | None = None,
    seed: int = 0,
    burst: int = 1,
    contents: Contents | None = None,
    backend: str = "rtl",
    core: CoreMaker | None = None,
    model: ModelMaker | None = None,
    verilog: File | None = None,
    waves: File | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run `store`, `learn`, `query` and `operations`, in that order, and then `random` ones, on both.

    The RTL is the design's own, or that of `core` or of a `verilog` file, built to start with `contents`.
    The golden model is the design's own, or that of `model`, which is called as `core` is.
    Any design takes `random`, and PM also `learn` and `query`. Memory use does not grow with `random`.
    """
    design = load_config(config) if isinstance(config, str | os.PathLike) else config
    stages = {
        op: each for op, each in (("STORE", store), ("LEARN", learn), ("QUERY", query)) if each is not None
    }
    options: dict[str, Any] = {"core": core, "verilog": verilog, "waves": waves}
    if not isinstance(design, IndexConfig):
        if isinstance(design, PMConfig) and stages and store is None and operations is None and not random:
            commands = [pattern_commands(design, design.ops[op], each) for op, each in stages.items()]
            words: Iterable[Vectors] = [checked_by_read(make_model(design, contents, kind=model), commands)]
        elif random and not stages and operations is None:
            words = vector_batches(design, random, seed, contents, model)
        else:
            other = ", or on `learn` and `query`" if isinstance(design, PMConfig) else ""
            raise InputError(f"a [{design.table}] design is compared on `random` operations{other}")
        return compare_words(design, words, contents=contents, backend=backend, progress=progress, **options)

    given = [Operations.of(Op[op], patterns_for(design, each)) for op, each in stages.items()]
    given += [] if operations is None else [operations]
    if not random and not sum(map(len, given)):
        raise InputError("there is nothing to compare: give patterns, operations or a number of random ones")

    def inputs() -> Iterator[Operations]:
        if given:
            yield from Operations.concatenate(given).batches(batch_size(design))
        yield from random_batches(design, random or 0, seed, burst)

    return _compare_index(
        design, make_model(design, contents, kind=model), inputs, contents, backend, options, progress
    )


def _compare_index(
    design: IndexConfig,
    model: IndexModel,
    inputs: Callable[[], Iterator[Operations]],
    contents: Contents | None,
    backend: str,
    options: dict[str, Any],
    progress: Progress | None,
) -> Comparison:
    batches = (
        _Batch(Vectors(encode_operations(design, batch), encode_results(design, model.run(batch))), batch)
        for batch in inputs()
    )
    with _running(backend, design, contents, options) as rtl:
        comparison = _check(design, rtl, batches, progress)
    if comparison.mismatch:
        count = comparison.mismatch.position + 1 + _TRAILING_OPERATIONS
        comparison.replay = lambda: itertools.islice(
            (line for each in inputs() for line in each.records()), count
        )
    return comparison


def compare_words(
    config: Config,
    batches: Iterable[Vectors],
    *,
    contents: Contents | None = None,
    backend: str = "rtl",
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Expect the golden model's words from any design's RTL. `options` are those of `launch`."""
    with _running(backend, config, contents, options) as rtl:
        return _check(config, rtl, map(_Batch, batches), progress)


@contextmanager
def _running(
    backend: str, config: Config, contents: Contents | None, options: dict[str, Any]
) -> Iterator[Backend]:
    """A core that holds `contents`. A real board gets back what it had learned afterwards."""
    if backend == "golden":
        raise InputError("compare checks RTL against the golden model, so its back end cannot be golden")
    if not is_board(backend):
        with closing(launch(backend, config, contents, **options)) as rtl:
            yield rtl
        return
    from .board_backup import borrowed

    with closing(launch(backend, config, **options)) as board:
        with borrowed(cast(SerialBackend, board), config, contents):
            yield board


def _check(config: Config, rtl: Backend, batches: Iterable[_Batch], progress: Progress | None) -> Comparison:
    comparison = Comparison(rtl.name, config)

    def advance(finished: int) -> None:
        comparison.operations += finished
        if progress:
            progress(finished)

    for batch in batches:
        before, start, expected = comparison.operations, time.perf_counter(), batch.vectors.results
        count = int(is_last(expected).sum())
        try:
            answer = rtl.exchange(batch.vectors.commands, advance)
        except RunError as error:
            position = min(comparison.operations - before, count - 1)
            operation, golden = _describe(config, batch, position, expected)
            comparison.mismatch = Mismatch(before + position, operation, golden, f"no answer: {error}")
            break
        finally:
            comparison.seconds += time.perf_counter() - start
        comparison.operations = before + count
        comparison.cycles += int(answer.cycles.sum())
        if not np.array_equal(answer.words, expected):
            shared = min(len(answer.words), len(expected))
            beat = (answer.words[:shared] != expected[:shared]).any(axis=1).argmax()
            position = int(is_last(expected[:beat]).sum())
            operation, golden = _describe(config, batch, position, expected)
            _, actual = _describe(config, batch, position, answer.words)
            if actual == golden:  # they differ only in bits that should carry nothing
                golden, actual = (
                    _beats(config.result_layout, each, position) for each in (expected, answer.words)
                )
            comparison.mismatch = Mismatch(before + position, operation, golden, actual)
            break
    return comparison


def _describe(config: Config, batch: _Batch, position: int, results: Words) -> tuple[Any, Any]:
    """One operation, and the answer to it in `results`."""
    if batch.operations is None or not isinstance(config, IndexConfig):
        commands = batch.vectors.commands
        return _beats(config.command_layout, commands, position), _beats(
            config.result_layout, results, position
        )
    operation = batch.operations[position : position + 1]
    (answer,) = decode_results(config, operation, _words_of(results, position)).records()
    return next(operation.records()), {
        key: value for key, value in answer.items() if key not in ("op", "cycles")
    }


def _words_of(words: Words, position: int) -> Words:
    bounds = np.concatenate([[0], is_last(words).nonzero()[0] + 1])
    return words[bounds[position] : bounds[position + 1]]


def _beats(layout: Layout, words: Words, position: int) -> list[dict[str, Any]]:
    fields = layout.unpack(_words_of(words, position))
    shown = {name: values.tolist() for name, values in fields.items() if layout[name].width}
    return [dict(zip(shown, beat, strict=True)) for beat in zip(*shown.values(), strict=True)]
