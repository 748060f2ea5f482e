"""The index's record: its vectors for comparisons, and its benchmark for sweeps."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.codes import SEARCH_OPS, Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.validation import patterns_for
from neural_cortex.golden.index.words import decode_results, encode_operations, encode_results
from neural_cortex.golden.layout import Words

from ..base.design import Benchmark, Design, Workload
from ..base.vectors import Vectors, words_between
from .inspection import inspection
from .interface import Index
from .runner import IndexRunner
from .stimulus import batch_size, random_batches


class _IndexVectors(Vectors):
    """They keep their operations, so that a mismatch is described in the user's terms and not as beats."""

    operations: Operations

    def describe(self, config: IndexConfig, position: int, results: Words) -> tuple[Any, Any]:
        operation = self.operations[position : position + 1]
        (answer,) = decode_results(
            config, operation, words_between(results, position, position + 1)
        ).records()
        del answer["op"], answer["cycles"]
        return next(operation.records()), answer


def _operations(config: IndexConfig, workload: Workload) -> Iterator[Operations]:
    given = [
        each if key == "operations" else Operations.of(Op[key.upper()], patterns_for(config, each))
        for key, each in workload.inputs.items()
    ]
    if given:
        yield from Operations.concatenate(given).batches(batch_size(config))
    yield from random_batches(config, workload.random, workload.seed, workload.burst, workload.contents)


def _vectors(model: IndexModel, workload: Workload) -> Iterator[Vectors]:
    config = model.config
    for batch in _operations(config, workload):
        vectors = _IndexVectors(encode_operations(config, batch), encode_results(config, model.run(batch)))
        vectors.operations = batch
        yield vectors


def _replay(config: IndexConfig, workload: Workload) -> Iterator[dict[str, Any]]:
    return (line for batch in _operations(config, workload) for line in batch.records())


def _search_cycles(config: IndexConfig, workload: Workload, backend: str) -> float:
    operations = workload.inputs.get("operations")
    if operations is None:
        operations = _fill_then_query(config, workload.random, np.random.default_rng(workload.seed))
    with Index(config, backend=backend) as index:
        results = index.run(operations)
    if refused := np.isin(results.code, (Status.FULL, Status.INVALID)).sum():
        raise RunError(f"{refused:,} operations were full or invalid")
    timed = operations.op == Op.QUERY if Op.QUERY in operations.op else np.isin(operations.op, SEARCH_OPS)
    if not timed.any():
        raise InputError("the inputs have no query or learn to time")
    assert results.cycles is not None
    return float(results.cycles[timed].mean())


def _fill_then_query(config: IndexConfig, queries: int, rng: np.random.Generator) -> Operations:
    """Fill the index with uniform random patterns, as long as there is room for, then query more of them."""
    length = max(min(config.longest, config.lane_postings // config.rows), 1)
    names = min(config.names, config.lane_postings * config.lanes)
    stages = ((Op.STORE, names), (Op.QUERY, queries))
    return Operations.concatenate(
        [Operations.of(op, rng.integers(0, config.columns, (count, length))) for op, count in stages]
    )


DESIGN = Design(
    IndexRunner,
    _vectors,
    inspection,
    inputs=("store", "learn", "query", "operations"),
    replay=_replay,
    benchmark=Benchmark(_search_cycles, lambda config: config.names),
)
