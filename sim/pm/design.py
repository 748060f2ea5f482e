"""PM's record: its vectors for comparisons, and its benchmark for sweeps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.pm.codes import Op
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.model import PMModel

from ..base.design import Benchmark, Design, Workload
from ..base.vectors import Vectors
from .interface import PM
from .operations import checked_by_read, pattern_commands
from .runner import PMRunner
from .stimulus import pm_batches


def _vectors(model: PMModel, workload: Workload) -> Iterator[Vectors]:
    given = [pattern_commands(model.config, Op[key.upper()], each) for key, each in workload.inputs.items()]
    if given:
        yield checked_by_read(model, given)
    yield from pm_batches(model, workload.random, workload.seed)


def _inspection(model: PMModel, contents: Contents) -> Vectors:
    return checked_by_read(model, [])


def _learning_cycles(config: PMConfig, workload: Workload, backend: str) -> float:
    patterns = np.random.default_rng(workload.seed).choice([-1, 1], (workload.random, config.inputs))
    # The copy leaves no key open, so it is this very design that is timed.
    with PM(replace(config), seed=workload.seed, backend=backend) as pm:
        before = pm.cycles or 0
        pm.learn(patterns)
        return ((pm.cycles or 0) - before) / workload.random


DESIGN = Design(
    PMRunner,
    _vectors,
    _inspection,
    inputs=("learn", "query"),
    benchmark=Benchmark(_learning_cycles, lambda config: config.total_modules),
)
