"""Clusters of alike patterns, stored under names from all over a large index.

`store` takes the lowest free name, so a short run would otherwise use only the first few rows of names. Here
many rows hold matches that tie or nearly tie, which tests an engine that skips or sweeps rows.
"""

import numpy as np

from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import GAP, Flags, Integers, Patterns

_MOST_SET_FEATURES = 32
_MOST_NAMES_IN_A_ROW = 32
_SET_VARIANTS = 5
"""The columns from which each place of a set is drawn."""


def clustered_operations(config: IndexConfig, rng: np.random.Generator, rows: int) -> Operations:
    """Clear the index, put a cluster in about `rows` rows, and search it before and after some changes."""
    cluster = _Cluster(config, rng)
    names = _scattered_names(config, rng, rows)
    _, row_of = np.unique(names // config.lanes, return_inverse=True)
    stored = cluster.near(cluster.near(np.zeros((row_of.max() + 1, cluster.places), int))[row_of])
    changed = rng.permutation(len(names))[: rows // 4 + 1]
    # A newcomer lies outside what its row has held so far.
    newcomers = cluster.near(cluster.near(stored[changed], always=True), always=True)[::2]

    def queries(around: Integers, count: int) -> Operations:
        return cluster.operations(Op.QUERY, cluster.near(rng.choice(around, count)))

    return Operations.concatenate(
        [
            Operations.of([Op.CLEAR, Op.SET_RADIUS], argument=config.radius),
            cluster.operations(Op.RESTORE, stored, names),
            queries(stored, 3 * rows // 2),
            Operations.of(Op.FORGET, argument=names[changed]),
            queries(stored[changed], len(changed)),
            Operations.of(Op.SET_RADIUS, argument=rng.integers(config.radius + 1)),
            cluster.operations(Op.RESTORE, newcomers, names[changed[::2]]),
            queries(np.concatenate([newcomers, stored[changed]]), rows // 2),
            Operations.of(Op.SET_RADIUS, argument=config.radius),
        ]
    )


def _scattered_names(config: IndexConfig, rng: np.random.Generator, count: int) -> Integers:
    """A name or two in some neighbouring rows and in some lone ones, and a whole row, in random order."""
    neighbours = rng.integers(config.rows) + np.arange(count // 2)
    rows = np.r_[0, -1, neighbours, rng.integers(config.rows, size=count // 2)] % config.rows
    rows = np.r_[rows, rows[::2]]
    few = rows * config.lanes + rng.integers(config.lanes, size=len(rows))
    whole = rng.choice(rows) * config.lanes + rng.permutation(config.lanes)[:_MOST_NAMES_IN_A_ROW]
    return rng.permutation(np.unique(np.minimum(np.r_[few, whole], config.names - 1)))


class _Cluster:
    """Its patterns are given as each place's offset from a random centre."""

    def __init__(self, config: IndexConfig, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        self.places = config.regions if config.ordered else min(config.longest, _MOST_SET_FEATURES)
        self._unused = rng.permutation(self.places) >= config.longest
        self._columns = rng.integers(config.columns, size=(self.places, _SET_VARIANTS))
        if config.dense:
            dense = self._chance(rng.choice([0.5, 0.9]), self._columns.shape)
            self._columns[dense] = rng.choice(config.dense, dense.sum())

    def _chance(self, probability: object, shape: tuple[int, ...]) -> Flags:
        return np.asarray(self._rng.random(shape) < np.asarray(probability))

    def near(self, offsets: Integers, *, always: bool = False) -> Integers:
        """Some stay as they are, and the others move in a few places, by one level or by up to the radius."""
        rng, each = self._rng, (len(offsets), 1)
        moves = self._chance(rng.choice([0.5] if always else [0, 1 / self.places, 0.5], each), offsets.shape)
        steps = 1 + rng.integers(rng.choice([1, self._config.radius + 1], each), size=offsets.shape)
        return np.asarray(offsets + moves * steps * rng.choice([-1, 1], offsets.shape))

    def operations(self, op: Op, offsets: Integers, names: Integers | int = 0) -> Operations:
        """Some patterns lose features, so sizes differ and a high score is soon followed by a low one."""
        config, rng, count = self._config, self._rng, len(offsets)
        rates = [0, 0, 0, 0.3, 0.6] if op == Op.QUERY else [0, 0, 0, 0, 0.3]
        lost = self._chance(rng.choice(rates, (count, 1)), offsets.shape) | self._unused
        if config.ordered:
            levels = np.clip(self._columns[:, 0] + offsets, 0, config.columns - 1)
            patterns = Patterns.from_matrix(np.where(lost, GAP, levels).astype(np.int32))
        else:
            features = self._columns[np.arange(self.places), offsets % _SET_VARIANTS]
            patterns = Patterns.from_matrix(features.astype(np.int32)).where(~lost.reshape(-1))
        label = rng.integers(1 << config.label_bits, size=count)
        context = rng.integers(1 << config.context_bits, size=count) * self._chance(0.3, (count,))
        return Operations.of(op, patterns, argument=names, label=label, context=context)
