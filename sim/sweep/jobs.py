"""One step for one configuration, and the process of its own that runs it."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.operations import Operations
from neural_cortex.hdl.boards.build import build
from neural_cortex.hdl.devices.catalog import Board
from neural_cortex.hdl.estimate import check_fit, estimate_resources
from neural_cortex.hdl.estimate.clock import first_clock_mhz

from ..base.design import Workload
from ..comparison import compare
from ..designs import design_named

Figures = dict[str, Any]


class Job(NamedTuple):
    step: str
    config: Config
    seed: int
    board: Board | None = None
    operations: int = 0
    backend: str = ""
    data: Operations | None = None


def _simulate(job: Job) -> Figures:
    benchmark = design_named(job.config.table).benchmark
    assert benchmark is not None  # A grid refuses any other design.
    workload = Workload({} if job.data is None else {"operations": job.data}, job.operations, job.seed)
    return {"cycles": round(benchmark.cycles(job.config, workload, job.backend), 1)}


def _compare(job: Job) -> Figures:
    outcome = compare(
        job.config, operations=job.data, random=job.operations, seed=job.seed, backend=job.backend
    )
    if not outcome:
        raise RunError(str(outcome))
    return {"compared": outcome.operations}


def _estimate(job: Job) -> Figures:
    board = job.board
    assert board is not None
    check_fit(job.config, board)
    needed = estimate_resources(job.config, board)
    mhz = round(first_clock_mhz(job.config, board), 1)
    return {"luts": needed.luts, "block_rams": needed.block_rams, "mhz": mhz, "method": "estimated"}


def _build(job: Job) -> Figures:
    assert job.board is not None
    with tempfile.TemporaryDirectory(prefix="neural-cortex-") as folder:
        report = build(job.config, job.board, folder, seed=job.seed)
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


def run_in_subprocess(job: Job) -> Figures:
    """Run a job in a new process, so that even a crash takes nothing else down."""
    with tempfile.TemporaryDirectory(prefix="neural-cortex-") as folder:
        job_file = Path(folder, "job.pickle")
        job_file.write_bytes(pickle.dumps(job))
        command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()", str(job_file)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise RunError(f"its process ended with status {done.returncode} {last_line}".strip())
        outcome: Figures | Exception = pickle.loads(job_file.read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _serve() -> None:
    job_file = Path(sys.argv[1])
    job: Job = pickle.loads(job_file.read_bytes())
    try:
        job_file.write_bytes(pickle.dumps(STEPS[job.step](job)))
    except (InputError, RunError) as error:
        job_file.write_bytes(pickle.dumps(error))
