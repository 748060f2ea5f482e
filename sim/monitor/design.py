"""The monitor's record: its vectors for comparisons, and its benchmark for sweeps."""

from collections.abc import Iterator

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor import words as codec
from neural_cortex.golden.monitor.codes import Op
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.model import MonitorModel, Samples

from ..base.design import Benchmark, Design, Workload
from ..base.vectors import Vectors
from .interface import ROWS_AT_ONCE, Monitor
from .runner import MonitorRunner
from .stimulus import random_vectors


def sample_vectors(model: MonitorModel, samples: Samples) -> Iterator[Vectors]:
    """The samples, and then a read, which shows any difference in what was learned from them."""
    responder = codec.Responder(model)
    for start in range(0, len(samples.values), ROWS_AT_ONCE):
        commands = codec.watch_commands(model.config, samples.rows(start, start + ROWS_AT_ONCE))
        yield Vectors(commands, responder.answer(commands))
    yield _inspection(model, {})


def _vectors(model: MonitorModel, workload: Workload) -> Iterator[Vectors]:
    return random_vectors(model, workload.random, workload.seed)


def _inspection(model: MonitorModel, contents: Contents) -> Vectors:
    read = codec.commands(model.config, Op.READ)
    return Vectors(read, codec.Responder(model).answer(read))


def _watching_cycles(config: MonitorConfig, workload: Workload, backend: str) -> float:
    noise = np.random.default_rng(workload.seed).normal(
        size=(config.calibration + workload.random, config.channels)
    )
    with Monitor.fit(noise[: config.calibration], config, backend=backend) as monitor:
        cycles = monitor.watch(noise[config.calibration :]).cycles
    return 0 if cycles is None else float(cycles.mean())


DESIGN = Design(
    MonitorRunner,
    _vectors,
    _inspection,
    benchmark=Benchmark(_watching_cycles, lambda config: sum(view.names for view in config.views)),
)
