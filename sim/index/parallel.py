"""Many queries on several copies of a compiled core at once. A query changes nothing that another sees."""

import os
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.hdl.index.engines import engine_record

from ..backends.contract import Progress
from .interface import Index

WORK_PER_COPY = 10**8
"""A copy is worth loading for this product of queries, names and regions, which takes some seconds."""
MOST_COPIES = 8


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def query_in_parallel(
    index: Index, queries: Operations, names: int, progress: Progress | None = None
) -> Results:
    """The results of `queries` on an index that holds `names` patterns."""
    work = len(queries) * names * index.config.regions
    copies = min(processors(), MOST_COPIES, len(queries), work // WORK_PER_COPY)
    if not engine_record(index.config).worth_copying(index.config, names, len(queries)):
        copies = 1
    if copies < 2 or index.backend not in ("verilator", "cxxrtl"):  # only these run outside Python's lock
        return index.run(queries, progress)

    stopped = threading.Event()

    def advance(done: int) -> None:
        if stopped.is_set():
            raise CancelledError
        if progress:
            progress(done)

    contents = index.contents()
    with ExitStack() as stack:
        others = (Index(index.config, backend=index.backend, contents=contents) for _ in range(copies - 1))
        cores = [index, *map(stack.enter_context, others)]
        pool = stack.enter_context(ThreadPoolExecutor(copies))
        stack.callback(stopped.set)  # after an error or Ctrl-C, the other copies give up too
        parts = np.array_split(np.arange(len(queries)), copies)
        results = pool.map(lambda core, rows: core.run(queries[rows], advance), cores, parts)
        return Results.concatenate(list(results))
