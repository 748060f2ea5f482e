"""One step for one configuration, and the process of its own that runs it."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.codes import SEARCH_OPS, Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.hdl.boards.build import build
from neural_cortex.hdl.devices.catalog import board_named
from neural_cortex.hdl.estimate import check_fit, estimate_resources
from neural_cortex.hdl.estimate.clock import first_clock_mhz

from ..comparison import compare
from ..index.interface import Index
from ..pm.interface import PM

Figures = dict[str, Any]


class Job(NamedTuple):
    step: str
    config: Config
    seed: int
    board: str | None = None
    operations: int = 0
    backend: str = ""
    data: Operations | None = None


def _simulate(job: Job) -> Figures:
    """Mean clocks for an index's search, or for a PM network to learn from a pattern."""
    config, rng = job.config, np.random.default_rng(job.seed)
    if isinstance(config, PMConfig):
        with PM(config, seed=job.seed, backend=job.backend) as pm:
            before = pm.cycles or 0
            pm.learn(rng.choice([-1, 1], (job.operations, config.inputs)))
            return {"cycles": round(((pm.cycles or 0) - before) / job.operations, 1)}

    assert isinstance(config, IndexConfig)
    operations = _random_workload(config, job.operations, rng) if job.data is None else job.data
    with Index(config, backend=job.backend) as index:
        results = index.run(operations)
    if refused := np.isin(results.code, (Status.FULL, Status.INVALID)).sum():
        raise RunError(f"{refused:,} operations were full or invalid")
    timed = operations.op == Op.QUERY if Op.QUERY in operations.op else np.isin(operations.op, SEARCH_OPS)
    if not timed.any():
        raise InputError("the inputs have no query or learn to time")
    assert results.cycles is not None
    return {"cycles": round(float(results.cycles[timed].mean()), 1)}


def _random_workload(config: IndexConfig, queries: int, rng: np.random.Generator) -> Operations:
    """Fill the index with uniform random patterns, as long as there is room for, then query more of them."""
    length = max(min(config.longest, config.lane_postings // config.rows), 1)
    names = min(config.names, config.lane_postings * config.lanes)
    stages = ((Op.STORE, names), (Op.QUERY, queries))
    return Operations.concatenate(
        [Operations.of(op, rng.integers(0, config.columns, (count, length))) for op, count in stages]
    )


def _compare(job: Job) -> Figures:
    outcome = compare(
        job.config, operations=job.data, random=job.operations, seed=job.seed, backend=job.backend
    )
    if not outcome:
        raise RunError(str(outcome))
    return {"compared": outcome.operations}


def _estimate(job: Job) -> Figures:
    board = board_named(str(job.board))
    check_fit(job.config, board)
    needed = estimate_resources(job.config, board)
    mhz = round(first_clock_mhz(job.config, board), 1)
    return {"luts": needed.luts, "block_rams": needed.block_rams, "mhz": mhz, "method": "estimated"}


def _build(job: Job) -> Figures:
    with tempfile.TemporaryDirectory(prefix="neural-cortex-") as folder:
        report = build(job.config, str(job.board), folder, seed=job.seed)
        used, bitstream = report.resources, Path(folder, str(report.bitstream))
        return {
            "luts": used.luts,
            "block_rams": used.block_rams,
            "mhz": round(report.clock_mhz, 1),
            "fmax_mhz": round(report.fmax_mhz, 1),
            "method": "routed",
            # A cluster's worker may share no folder with the sweep.
            "bitstream": (bitstream.suffix, bitstream.read_bytes()),
        }


STEPS: dict[str, Callable[[Job], Figures]] = {
    "simulate": _simulate,
    "compare": _compare,
    "estimate": _estimate,
    "build": _build,
}


def run_apart(job: Job) -> Figures:
    """Run a job in a new process, so that even a crash takes nothing else down."""
    with tempfile.TemporaryDirectory(prefix="neural-cortex-") as folder:
        letter = Path(folder, "job.pickle")
        letter.write_bytes(pickle.dumps(job))
        command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()", str(letter)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            last_words = done.stderr.strip().rpartition("\n")[2]
            raise RunError(f"its process ended with status {done.returncode} {last_words}".strip())
        outcome: Figures | Exception = pickle.loads(letter.read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _serve() -> None:
    letter = Path(sys.argv[1])
    job: Job = pickle.loads(letter.read_bytes())
    try:
        letter.write_bytes(pickle.dumps(STEPS[job.step](job)))
    except (InputError, RunError) as error:
        letter.write_bytes(pickle.dumps(error))
