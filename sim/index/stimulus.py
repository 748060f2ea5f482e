"""The seeded operations of `compare --random`: one endless sequence, of which a run is the beginning.

It first checks any stored patterns, then alternates short random rounds with the directed cases, and then
goes on in random rounds that grow until they fill the index. If the directed cases cannot fill it, clusters
of patterns with names from all over it come in between.
"""

from collections.abc import Iterator

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.operations import Operations

from .clusters import clustered_operations
from .directed import MOST_NAMES, directed_cases
from .random_mix import RandomMix

_PLACES_PER_BATCH = 1 << 19
_FIRST_PHASE_LENGTH, _OPENING_PHASE_LENGTH = 8, 20
_GROWTH = 4
_NAMES_PER_GROUP = 16
_CLUSTER_ROWS = (20, 0, 0, 60, 0, 0, 20, 0)
"""For the cluster, if any, before each round of directed cases."""
_LATER_CLUSTER_ROWS = 120


def batch_size(config: IndexConfig) -> int:
    return max(_PLACES_PER_BATCH // (config.longest + config.regions + 16), 16)


def random_batches(
    config: IndexConfig, count: int, seed: int = 0, burst: int = 1, contents: Contents | None = None
) -> Iterator[Operations]:
    """The first `count` operations, for an index that starts empty or with `contents`.

    Above 1, `burst` is the mean length of a run of one kind of operation.
    """
    parts, size = _sequence(config, seed, burst, contents), batch_size(config)
    waiting = Operations.of(Op.QUERY, [])
    for start in range(0, count, size):
        wanted, gathered = min(size, count - start), [waiting]
        while sum(map(len, gathered)) < wanted:
            gathered.append(next(parts))
        joined = Operations.concatenate(gathered)
        yield joined[:wanted]
        waiting = joined[wanted:]


def random_operations(config: IndexConfig, count: int, seed: int = 0, burst: int = 1) -> Operations:
    return Operations.concatenate([Operations.of(Op.QUERY, []), *random_batches(config, count, seed, burst)])


def _sequence(config: IndexConfig, seed: int, burst: int, contents: Contents | None) -> Iterator[Operations]:
    rng, size = np.random.default_rng(seed), batch_size(config)
    mix = RandomMix(config, rng, burst)

    def cluster(rows: int) -> list[Operations]:
        return [clustered_operations(config, rng, rows)] if rows and config.names > MOST_NAMES else []

    if contents is not None:
        yield from _stored_checks(contents, mix, rng)
    yield from mix.round(_FIRST_PHASE_LENGTH, size)
    for rows, cases in zip(_CLUSTER_ROWS, directed_cases(config, rng), strict=True):
        yield from cluster(rows)
        yield from mix.round(_OPENING_PHASE_LENGTH, size)
        yield cases
    span = _OPENING_PHASE_LENGTH
    while True:
        span *= _GROWTH
        yield from mix.round(span, size)
        yield from cluster(_LATER_CLUSTER_ROWS)


def _stored_checks(contents: Contents, mix: RandomMix, rng: np.random.Generator) -> Iterator[Operations]:
    """Read and query every stored pattern, in random order, and search near some. None of them is changed."""
    patterns, order = patterns_of(contents), rng.permutation(len(contents["names"]))
    start = 0
    while start < len(order):
        group = order[start : start + _NAMES_PER_GROUP + start // _GROWTH]
        stored, context = patterns[group], contents["contexts"][group]
        yield Operations.of(Op.READ, argument=contents["names"][group])
        yield Operations.of(Op.QUERY, stored, context=context)
        yield mix.searches_near(stored[::3], context[::3])
        start += len(group)
