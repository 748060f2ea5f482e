"""What a run's results imply about the index: the patterns that it holds, and the memory a query reads."""

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.patterns import GAP, Integers, Patterns
from neural_cortex.golden.index.validation import check_patterns
from neural_cortex.hdl.index.engines import engine_record


def names_held(before: Contents | None, results: Results) -> Integers:
    """For each operation, how many names were in use when it began."""
    forgot = (results.op == Op.FORGET) & (results.code == Status.DONE)
    took = (results.code == Status.STORED) & ~results.relabelled & ~results.replaced
    totals = np.append(0, np.cumsum(took.astype(np.int64) - forgot))
    since = np.maximum.accumulate(
        np.append(0, np.where(results.op == Op.CLEAR, np.arange(len(results)) + 1, 0))
    )
    held: Integers = totals - totals[since] + np.where(since == 0, len(before["names"]) if before else 0, 0)
    return held[:-1]


def patterns_held(before: Contents | None, operations: Operations, results: Results) -> Patterns:
    """The patterns in the index after a run, found without asking it."""
    names = before["names"] if before else np.zeros(0, np.int64)
    forgot = (operations.op == Op.FORGET) & (results.code == Status.DONE)
    rows = np.flatnonzero(forgot | (results.code == Status.STORED))
    if len(clears := np.flatnonzero(operations.op == Op.CLEAR)):
        before, names, rows = None, names[:0], rows[rows > clears[-1]]
    # Each name's latest event decides: a store leaves its pattern, and a forget an empty one.
    names = np.concatenate([names, np.where(forgot, operations.argument, results.name)[rows]])
    events = Patterns.concatenate(
        [patterns_of(before) if before else Patterns.empty(0), operations.patterns[rows]]
    )
    freed = np.append(np.zeros(len(names) - len(rows), bool), forgot[rows])
    latest = len(names) - 1 - np.unique(names[::-1], return_index=True)[1]
    return check_patterns(results.config, events[latest[~freed[latest]]]).patterns


def bits_per_query(
    config: IndexConfig, held: Patterns, operations: Operations, results: Results, radius: int
) -> dict[str, float] | None:
    """The mean bits that the run's searches read from an index that holds `held`, by its memories' layouts.

    A scan reads every stored feature. A CAM compares a row for each name, as wide as the longest pattern.
    """
    queries = check_patterns(config, operations.patterns[results.searched]).patterns
    if not len(queries):
        return None
    feature_bits = max((config.columns - 1).bit_length(), 1)
    return {
        "index": engine_record(config).bits_read(config, held, queries, radius) / len(queries),
        "scan": int(np.count_nonzero(held.features != GAP)) * feature_bits,
        "cam": len(held) * int(held.lengths.max(initial=0)) * feature_bits,
    }
