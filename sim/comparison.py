"""Checking the RTL against the golden model, word for word."""

import itertools
import json
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import ModelMaker, load_config, make_model
from neural_cortex.golden.errors import InputError, RunError, whole
from neural_cortex.golden.files import File, refuse_other_kind
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.layout import is_last

from .backends.contract import Backend, Progress
from .base.design import Workload
from .base.launch import CoreMaker, core_under_test
from .base.vectors import Vectors, beats_at, first_difference
from .designs import design_named

_MOST_RANDOM, _LARGEST_SEED = 10**18, (1 << 128) - 1
_MOST_BEATS_SHOWN = 64
_TRAILING_OPERATIONS = 32  # A replay keeps these, since they may have been in flight with the faulty one.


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


def compare(
    config: Config | File,
    *,
    store: Any = None,
    learn: Any = None,
    query: Any = None,
    operations: Operations | None = None,
    vectors: Iterable[Vectors] | None = None,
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
    `vectors` takes the place of all those: it holds command words, with the result words to expect.
    """
    config = load_config(config) if isinstance(config, str | os.PathLike) else config
    design = design_named(config.table)
    given = {"store": store, "learn": learn, "query": query, "operations": operations}
    inputs = {key: value for key, value in given.items() if value is not None}
    if not inputs.keys() <= set(design.inputs):
        others = "".join(f" or `{key}`" for key in design.inputs)
        raise InputError(f"a [{config.table}] design is compared on `random`{others} operations")
    count, seed = whole("random", random or 0, 0, _MOST_RANDOM), whole("seed", seed, 0, _LARGEST_SEED)
    workload = Workload(inputs, count, seed, burst, contents)
    if vectors is None:
        vectors = design.vectors(make_model(config, contents, kind=model), workload)
    batches = iter(vectors)
    if (first := next(batches, None)) is None:  # Unusable inputs are refused here, before any RTL is built.
        raise InputError("there is nothing to compare: give patterns, operations or a number of random ones")
    with core_under_test(
        design.runner, config, contents, backend, core=core, verilog=verilog, waves=waves
    ) as rtl:
        comparison = _check(config, rtl, itertools.chain([first], batches), progress)
    if comparison.mismatch and (inputs or random) and (replay := design.replay):
        count = comparison.mismatch.position + 1 + _TRAILING_OPERATIONS
        comparison.replay = lambda: itertools.islice(replay(config, workload), count)
    return comparison


def _check(config: Config, rtl: Backend, batches: Iterable[Vectors], progress: Progress | None) -> Comparison:
    comparison = Comparison(rtl.name, config)

    def advance(finished: int) -> None:
        comparison.operations += finished
        if progress:
            progress(finished)

    for batch in batches:
        before, start, expected = comparison.operations, time.perf_counter(), batch.results
        count = int(is_last(expected).sum())
        try:
            answer = rtl.exchange(batch.commands, advance)
        except RunError as error:
            position = min(comparison.operations - before, count - 1)
            operation, golden = batch.describe(config, position, expected)
            comparison.mismatch = Mismatch(before + position, operation, golden, f"no answer: {error}")
            break
        finally:
            comparison.seconds += time.perf_counter() - start
        comparison.operations = before + count
        comparison.cycles += int(answer.cycles.sum())
        if (at := first_difference(expected, answer.words)) is not None:
            operation, golden = batch.describe(config, at, expected)
            _, actual = batch.describe(config, at, answer.words)
            if actual == golden:  # They differ only in bits that should be unused.
                golden, actual = (
                    beats_at(config.result_layout, each, at) for each in (expected, answer.words)
                )
            comparison.mismatch = Mismatch(before + at, operation, *_from_first_difference(golden, actual))
            break
    return comparison


def _from_first_difference(golden: Any, actual: Any) -> tuple[Any, Any]:
    """Of a result with very many beats, such as a monitor's whole state, only the first that differs."""
    if not isinstance(golden, list) or len(golden) <= _MOST_BEATS_SHOWN:
        return golden, actual
    pairs = enumerate(itertools.zip_longest(golden, actual), 1)
    number, beats = next((number, beats) for number, beats in pairs if beats[0] != beats[1])
    return {f"beat {number}": beats[0]}, {f"beat {number}": beats[1]}
