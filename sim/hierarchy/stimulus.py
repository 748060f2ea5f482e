"""Seeded random steps for levels of indexes, and the words that the golden model answers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.hierarchy.config import NESTED_OPS
from neural_cortex.golden.hierarchy.model import HierarchyModel
from neural_cortex.golden.hierarchy.steps import Clear, Direct, ForwardPass, Nested, Step
from neural_cortex.golden.hierarchy.words import encode_results, encode_step
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.operations import Operations, is_one_of

from ..base.design import Workload
from ..base.vectors import Vectors
from ..index.random_mix import mixed_operations

_PARTS = 24
"""Parts that a level's patterns are drawn from: few enough to recur, and enough to fill a small level."""
_LONGEST = 5
_BEATS_PER_BATCH = 1 << 18


def random_steps(model: HierarchyModel, workload: Workload, draw: Callable[[int], Any]) -> Iterator[Step]:
    """The workload's random operations. If it has contents, they begin by reading all that `model` holds.

    Most of the rest are on inputs that `draw` makes, one after another, and some are on single levels.
    """
    config, count, rng = model.config, workload.random, np.random.default_rng(workload.seed)
    for number in reversed(range(0 if workload.contents is None else len(model.levels))):
        names = rng.permutation(model.levels[number].contents()["names"])[:count]
        if len(names):
            yield Direct(number, Operations.of(Op.READ, argument=names))
        count -= len(names)
    direct = [mixed_operations(level, 100, rng) for level in config.levels]
    direct = [operations[~is_one_of(operations.op, (*NESTED_OPS, Op.CLEAR))] for operations in direct]
    while count:
        size, kind = min(count, int(rng.integers(1, 4))), rng.random()
        if kind < 0.02:
            size = 1
            yield Clear()
        elif kind < 0.08 and len(direct) > 1:
            # The lowest names are given out first, so the level above is likeliest to use them.
            level = int(rng.integers(len(direct) - 1))
            yield Direct(level, Operations.of(Op.FORGET, argument=rng.geometric(0.25, size) - 1))
        elif kind < 0.28:
            level = int(rng.integers(len(direct)))
            yield Direct(level, direct[level][rng.integers(len(direct[level]), size=size)])
        else:
            yield ForwardPass(Op(rng.choice(NESTED_OPS, p=(0.45, 0.2, 0.35))), draw(size))
        count -= size


def step_batches(model: HierarchyModel, steps: Iterable[Step]) -> Iterator[Vectors]:
    """The steps' command words, and the result words that `model` gives."""
    config, beats, waiting = model.config, 0, []
    for step in steps:
        waiting.append(Vectors(encode_step(config, step), encode_results(config, model.run(step))))
        beats += len(waiting[-1].commands)
        if beats >= _BEATS_PER_BATCH:
            yield Vectors.joined(config, waiting)
            beats, waiting = 0, []
    if waiting:
        yield Vectors.joined(config, waiting)


def hierarchy_vectors(model: HierarchyModel, workload: Workload) -> Iterator[Vectors]:
    config, rng = model.config, np.random.default_rng([workload.seed, 1])
    operations = mixed_operations(config.levels[0], 4 * _PARTS, rng)
    parts: list[Any] = operations[is_one_of(operations.op, NESTED_OPS)].patterns.tolist()[:_PARTS]
    for level in config.levels[1:]:
        # Early parts are common and late ones rare, and a few patterns are empty or too long.
        longest = min(level.longest, _LONGEST if len(config.levels) <= 5 else 1)
        sizes = np.where(
            rng.random(_PARTS) < 0.95,
            rng.integers(1, longest + 1, _PARTS),
            rng.choice((0, longest + 1), _PARTS),
        )
        parts = [[parts[int(len(parts) * x**2)] for x in rng.random(size)] for size in sizes]

    def draw(size: int) -> Nested:
        return Nested.of([parts[part] for part in rng.integers(len(parts), size=size)], len(config.levels))

    return step_batches(model, random_steps(model, workload, draw))
