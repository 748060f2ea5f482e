"""Runs a grid's unfinished jobs, here or on a Dask cluster, and joins their figures into rows."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext
from os import PathLike
from pathlib import Path

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.operations import Operations

from ..backends.contract import Progress
from ..designs import design_named
from ..index.parallel import processors
from .grid import Grid, Point
from .jobs import Figures, run_in_subprocess
from .journal import Journal

_CONNECT_SECONDS = 10
_MORE_IS_BETTER = {"capacity": 1, "per_second": 1, "luts": -1, "block_rams": -1}


def run_sweep(
    grid: Grid,
    folder: str | PathLike[str],
    *,
    data: Operations | None = None,
    processes: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], AbstractContextManager[Progress | None]] = lambda jobs: nullcontext(),
) -> list[Figures]:
    """A row per point, with `status` "ok" or "failed". Jobs that `folder` holds are not run again.

    `data` replaces an index's random workload. `progress` is given the number of jobs left to run.
    """
    points = grid.points(data)
    journal = Journal(Path(folder), data)
    jobs = {journal.key(job): job for point in points for job in point.jobs}
    outcomes = {key: figures for key in jobs if (figures := journal.read(key)) is not None}
    unfinished = [key for key in jobs if key not in outcomes]
    with _executor(processes, scheduler) as executor, progress(len(unfinished)) as advance:
        futures = {executor.submit(run_in_subprocess, jobs[key]): key for key in unfinished}
        try:
            for future in as_completed(futures):
                key = futures[future]
                # A failure is not kept, so the next run tries it again.
                error = future.exception()
                outcomes[key] = (
                    {"error": f"{jobs[key].step}: {error}"} if error else journal.write(key, future.result())
                )
                if advance:
                    advance(1)
        finally:
            for future in futures:
                future.cancel()
    return mark_best([_row(point, [outcomes[journal.key(job)] for job in point.jobs]) for point in points])


def _row(point: Point, outcomes: list[Figures]) -> Figures:
    figures = {key: value for outcome in outcomes for key, value in outcome.items()}
    error = "; ".join(outcome["error"] for outcome in outcomes if "error" in outcome) or point.error
    row = {**point.values, "seed": point.seed, "board": point.board, "status": "failed" if error else "ok"}
    if point.jobs:
        config = point.jobs[0].config
        if benchmark := design_named(config.table).benchmark:
            row["capacity"] = benchmark.capacity(config)
    if "mhz" in figures and "cycles" in figures:
        figures["per_second"] = round(1e6 * figures["mhz"] / figures["cycles"])
    return row | figures | {"error": error}


@contextmanager
def _executor(processes: int | None, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ThreadPoolExecutor(processes or processors()) as threads:  # Each waits on a job's process.
            yield threads
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install the `cluster` extra") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler!r}: {error}") from None
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]


def mark_best(rows: list[Figures]) -> list[Figures]:
    """`best` marks a passing row unless another for the same board is better in one way and worse in none."""
    for row in rows:
        row["best"] = False
    for board in {row["board"] for row in rows}:
        rivals = [row for row in rows if row["board"] == board and row["status"] == "ok"]
        merits = np.array([_merits(row) for row in rivals])
        for row, own in zip(rivals, merits, strict=True):
            row["best"] = not ((merits >= own).all(axis=1) & (merits > own).any(axis=1)).any()
    return rows


def _merits(row: Figures) -> list[float]:
    signs = _MORE_IS_BETTER if "per_second" in row else {**_MORE_IS_BETTER, "cycles": -1}
    return [sign * row[key] for key, sign in signs.items() if key in row]
