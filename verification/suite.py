"""The comparison suite: the rounds that the tests run, that coverage measures, and that mutants face."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.layout import Words
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.words import answer
from neural_cortex.sim.index.clusters import clustered_operations
from neural_cortex.sim.index.directed import MOST_NAMES, directed_cases
from neural_cortex.sim.index.random_mix import mixed_operations
from neural_cortex.sim.pm.stimulus import each_then_read, near_limits
from neural_cortex.sim.testbench.stress_plan import PACES

from .bench import Round
from .designs import DESIGNS
from .events import RESET, watch
from .memory import Storage
from .parts import Part
from .rig import UPSET, Rig
from .stimulus import (
    answered,
    calibrations,
    elections,
    far_samples,
    full_pools,
    learn_thresholds,
    long_dump,
    make_vectors,
    monitored,
    restores,
    sparse_searches,
    threshold_sweeps,
    with_noise,
)

OPERATIONS = 600
"""In each random round."""
NO_UPSETS = UPSET.pack(0, {})
_AROUND_A_RESET = 60
_SEARCH_CLOCKS = 200
_CLUSTER_ROWS = (20, 60, 120)


def link_rams(core: Part) -> list[Part]:
    """The RAMs that hold the pointers which the list engine follows, or all of an external memory."""
    return core.rams("pointer_rams", "page_rams") + core.all(Storage)


def rig_for(design: str) -> Rig:
    return Rig(DESIGNS[design], watch, link_rams)


def random_rounds(config: Config, seed: int, operations: int = OPERATIONS) -> Iterator[Round]:
    for number, (idle, stall) in enumerate(PACES):
        commands, results = make_vectors(config, operations, seed * len(PACES) + number)
        yield Round("random", with_noise(config, commands, seed) if idle else commands, results, idle, stall)
    # Runs of one operation, and a reader slow enough to fill every queue.
    yield Round("random", *make_vectors(config, operations // 2, seed, burst=16), stall=0.97)


def cluster_rounds(config: Config, seed: int, operations: int = OPERATIONS) -> Iterator[Round]:
    """For an index that the directed cases do not fill: clusters in few rows and in many, at two paces."""
    if isinstance(config, IndexConfig) and config.names > MOST_NAMES:
        rng = np.random.default_rng(seed)
        for idle, stall in ((0, 0), (0.5, 0.8)):
            sizes = np.resize(_CLUSTER_ROWS, operations // 100).tolist()
            clusters = [clustered_operations(config, rng, rows) for rows in sizes]
            yield Round("cluster", *answered(config, clusters), idle, stall)


def random_operations_of(config: IndexConfig) -> list[Operations]:
    """Those of the suite's first random rounds."""
    return [
        mixed_operations(config, OPERATIONS, np.random.default_rng(number)) for number in range(len(PACES))
    ]


def reset_rounds(rig: Rig, seed: int) -> Iterator[Round]:
    """A reset in each state, each followed by operations that would show anything it left behind."""
    config, rng = rig.config, np.random.default_rng(seed)
    # External memory reuses a chunk only after many names have come and gone.
    count = OPERATIONS if rig.has_external_memory else 3 * _AROUND_A_RESET
    before = Round("reset", *make_vectors(config, count, seed), stall=0.5)
    after = [Round("reset", *make_vectors(config, _AROUND_A_RESET, seed + 1 + n)) for n in range(4)]
    for number, state in enumerate(name for name in rig.event_names if name.startswith(RESET)):
        # The first visit to a state is often the wipe's. A state with few visits is cut at its first.
        yield replace(before, cut_event=state, cut_after=int(rng.integers(1, 12)))
        yield replace(before, cut_event=state, cut_after=0)
        yield after[number % len(after)]
    if isinstance(config, IndexConfig) and rig.has_external_memory:
        # Its rankings are rare, so a reset seldom finds one in the pipeline.
        search = Round("reset", *answered(config, [Operations.of([Op.STORE, Op.QUERY], [[0], [0]])]))
        for clocks in range(_SEARCH_CLOCKS):
            yield replace(search, cut_event=f"{RESET}: during a search", cut_after=clocks)


def upsets(rams: Sequence[Part], chance: float, rng: np.random.Generator, bits: int | None = None) -> Words:
    """Each bit of a rig's targets, or each of the lowest `bits` of their words, with this chance."""
    struck = []
    for number, ram in enumerate(rams):
        address, bit = np.nonzero(rng.random((ram.ports.depth, bits or ram.ports.width)) < chance)
        struck.append(UPSET.pack(len(bit), {"last": 1, "ram": number, "address": address, "bit": bit}))
    return np.concatenate(struck)


def damage_rounds(rig: Rig, seed: int, chances: Sequence[float] = (0.05, 0.5)) -> Iterator[Round]:
    """With its links damaged, a core may answer anything, but must answer."""
    rng = np.random.default_rng(seed)
    for number, chance in enumerate(chances if rig.targets else ()):
        commands, results = make_vectors(rig.config, _AROUND_A_RESET, seed + number)
        yield Round("damage", commands, results)
        yield Round("damage", commands, None, upsets=upsets(rig.targets, chance, rng))


def directed_rounds(config: Config, seed: int, operations: int = OPERATIONS) -> Iterator[Round]:
    """All the directed cases of `compare --random`, and unusual timing."""
    if isinstance(config, IndexConfig):
        # The next round's reset finds the second of these half sent.
        unended, results = answered(config, [Operations.of(Op.STORE, [[0], [0]])])
        unended[-1, 0] -= 1
        yield Round("directed", unended, results[:1])
        if not config.external:  # which has no lanes
            yield Round("directed", *answered(config, sparse_searches(config, 10 * operations, seed)))
        yield Round("directed", *answered(config, directed_cases(config, np.random.default_rng(seed))))
        yield Round("directed", *answered(config, learn_thresholds(config)))
        if config.pooled:
            yield Round("directed", *answered(config, full_pools(config, operations // 100, seed)))
        if config.label_bits:
            yield Round("directed", *answered(config, elections(config, 5 * operations, seed)))
        if config.external:
            for dumps in (
                make_vectors(config, operations, seed + 12, any_order=True),
                long_dump(config, seed),
            ):
                yield Round("directed", *dumps, stall=0.98, any_order=True)
        yield Round("long", *make_vectors(config, 5 * operations, seed + 9, burst=16))
        yield Round("long", *make_vectors(config, 3 * operations, seed + 11, burst=16), stall=0.96)
    if isinstance(config, PMConfig):
        for commands in (each_then_read(config, near_limits(config)), threshold_sweeps(config, seed)):
            yield Round("directed", commands, answer(PMModel(config, None), commands))
        yield Round("long", *make_vectors(config, 20 * operations, seed + 9), stall=0.1)
    if isinstance(config, MonitorConfig):
        for number, cases in enumerate((far_samples, restores, calibrations), 6):
            yield Round("directed", *monitored(config, cases(config, operations // 20, seed + number)))
        yield Round("long", *make_vectors(config, 10 * operations, seed + 9), stall=0.1)
    # So slow a sender that the core runs dry between operations.
    yield Round("starved", *make_vectors(config, operations // 6, seed + 10), idle=0.98)


def suite(rig: Rig, seed: int = 0, operations: int = OPERATIONS) -> list[Round]:
    """Every round but those that follow damage is compared with the golden model, bit for bit."""
    return [
        *cluster_rounds(rig.config, seed, operations),
        *random_rounds(rig.config, seed, operations),
        *reset_rounds(rig, seed),
        *damage_rounds(rig, seed),
        *directed_rounds(rig.config, seed, operations),
    ]
