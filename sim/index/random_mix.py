"""Random operations that reach the index's corner cases."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.codes import PATTERN_OPS, UNUSED_OPCODES, Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations, is_one_of
from neural_cortex.golden.index.patterns import GAP, OUT_OF_RANGE, Flags, Integers, Patterns

_ANCESTORS = 12
_UNKNOWN_OP = UNUSED_OPCODES[0]
_SETTING = Op.SET_THRESHOLD

_OPS = (Op.QUERY, Op.STORE, Op.LEARN, Op.TEACH, Op.RESTORE, Op.FORGET, Op.READ, _SETTING, _UNKNOWN_OP)
_PHASES = np.array(
    [
        (25, 35, 15, 10, 5, 2, 4, 3, 1),  # fill
        (35, 8, 12, 10, 6, 15, 7, 6, 1),  # a little of everything
        (20, 25, 5, 5, 8, 32, 3, 2, 0),  # churn
        (75, 2, 6, 6, 1, 2, 2, 6, 0),  # search, so that epochs wrap
        (25, 2, 3, 3, 4, 55, 6, 2, 0),  # drain
    ]
)
"""The weight of each of `_OPS` in each phase. Phases follow in this order, and then repeat."""


def mixed_operations(config: IndexConfig, count: int, rng: np.random.Generator, burst: int = 1) -> Operations:
    """`count` operations that are spread over all the phases."""
    return next(RandomMix(config, rng, burst).round(-(-count // len(_PHASES)), count))


class RandomMix:
    def __init__(self, config: IndexConfig, rng: np.random.Generator, burst: int) -> None:
        self.config, self.rng, self.burst = config, rng, burst
        # Room for the longest valid pattern and for one that is too long.
        self.width = config.regions + 2 if config.ordered else config.longest + 4
        self.recent = self._fresh(_ANCESTORS)

    def round(self, span: int, batch_size: int) -> Iterator[Operations]:
        """`span` operations of each phase. Past the length that fills the names, the phases repeat."""
        self.phase_length = min(span, 3 * self.config.names + 8 * self.burst + 20)
        self.busy_names = min(self.config.names, max(self.phase_length // 2, 2))
        total = span * len(_PHASES)
        for start in range(0, total, batch_size):
            yield self._batch(start, min(batch_size, total - start))

    def searches_near(self, stored: Patterns, context: Integers) -> Operations:
        """A query for most of each pattern, with a random setting after every other one."""
        places = stored.features
        kept = self._chance(self.rng.choice([0.5, 0.8, 0.9], len(stored))[stored.owners], len(places))
        near = (
            Patterns(stored.offsets, np.where(kept, places, GAP))
            if self.config.ordered
            else stored.where(kept)
        )
        op = self._settings(len(stored) // 2)
        settings = Operations.of(op, argument=self._setting_values(op))
        both = Operations.concatenate([Operations.of(Op.QUERY, near, context=context), settings])
        return both[np.argsort(np.r_[: len(stored), 1.5 : len(stored) : 2])]

    def _batch(self, start: int, count: int) -> Operations:
        config = self.config
        op = self._ops(start, count)
        places, lengths = self._vectors(count) if config.ordered else self._sets(count)
        spoiled = self._chance(0.02, count).nonzero()[0]
        where = self.rng.integers(np.maximum(lengths[spoiled], 1))
        places[spoiled, where] = self.rng.choice([GAP, *self._beyond(config.columns)], len(spoiled))
        lengths[self._chance(0.015, count) | ~is_one_of(op, PATTERN_OPS)] = 0
        patterns = Patterns.from_matrix(places).where((np.arange(self.width) < lengths[:, None]).reshape(-1))
        fields = (
            self._arguments(op),
            self._tags(config.label_bits, count),
            self._tags(config.context_bits, count),
        )
        argument, label, context = (field.astype(np.int32) for field in fields)
        taught = self._chance(0.2, count) if config.taught_bit else np.zeros(count)
        return Operations(op.astype(np.int32), patterns, argument, label, context, taught.astype(np.int32))

    def _chance(self, probability: Any, shape: Any) -> Flags:
        return np.asarray(self.rng.random(shape, np.float32) < probability)

    def _beyond(self, limit: int) -> list[int]:
        """The first value out of range, one whose low bits are in range, and a huge one."""
        return [limit, 1 << limit.bit_length(), OUT_OF_RANGE]

    def _ops(self, start: int, count: int) -> Integers:
        weights = _PHASES.astype(float)
        if not self.config.label_bits:
            weights[:, _OPS.index(Op.TEACH)] /= 10
        bounds = np.cumsum(weights / weights.sum(axis=1, keepdims=True), axis=1)[:, :-1]
        phase = (start + np.arange(count)) // self.phase_length % len(_PHASES)
        op = np.array(_OPS)[(self.rng.random((count, 1)) >= bounds[phase]).sum(axis=1)]
        goes_on = self._chance(1 - 1 / max(self.burst, 1.25), count)
        op = op[np.maximum.accumulate(np.where(goes_on, 0, np.arange(count)))]
        op = np.where(
            op == _UNKNOWN_OP, self.rng.choice((*self.config.absent_ops, *UNUSED_OPCODES), count), op
        )
        op = np.where(op == _SETTING, self._settings(count), op)
        if self.config.replaces:
            op = np.where(self._chance(0.05, count), Op.OLDEST, op)
            op = np.where(self._chance(0.2 / self.phase_length, count), Op.PROTECT, op)
        return np.where(self._chance(0.05 / self.phase_length, count), Op.CLEAR, op)

    def _settings(self, count: int) -> Integers:
        """Opcodes, mostly of the settings that have more than one value."""
        weights = np.array([1 if each.maximum else 0.2 for each in self.config.settings])
        return self.rng.choice([each.op for each in self.config.settings], count, p=weights / weights.sum())

    def _arguments(self, op: Integers) -> Integers:
        rng, count, names = self.rng, len(op), self.config.names
        argument = rng.integers(np.where(self._chance(0.85, count), self.busy_names, names))
        argument[self._chance(0.03, count)] = names - 1
        argument = np.where(self._chance(0.03, count), rng.choice(self._beyond(names), count), argument)
        return np.where(
            is_one_of(op, [each.op for each in self.config.settings]), self._setting_values(op), argument
        )

    def _setting_values(self, op: Integers) -> Integers:
        rng, count, argument = self.rng, len(op), np.zeros(len(op), np.int64)
        for setting in self.config.settings:
            top = setting.maximum
            corners = [
                0,
                top,
                top,
                top // 2,
                *2 * [setting.initial],
                top + 1,
                rng.choice(self._beyond(top + 1)),
            ]
            values = np.where(
                self._chance(0.4, count), rng.choice(corners, count), rng.integers(top + 1, size=count)
            )
            argument = np.where(op == setting.op, values, argument)
        return argument

    def _tags(self, bits: int, count: int) -> Integers:
        """Labels or contexts: mostly from a few, so that equal ones occur often."""
        if not bits:
            return np.zeros(count, np.int64)
        limit = 1 << bits
        tags = self.rng.choice([0, 0, 0, 1, limit - 1], count)
        tags = np.where(self._chance(0.1, count), self.rng.integers(limit, size=count), tags)
        return np.where(self._chance(0.01, count), self.rng.choice(self._beyond(limit), count), tags)

    def _fresh(self, count: int) -> NDArray[np.int32]:
        """Some patterns draw on all columns, and some on the few at each end, which makes ties."""
        columns = self.config.columns
        spread = self.rng.choice([2, 4, 2 * self.width, columns, columns], (count, 1))
        features: NDArray[np.int32] = (self.rng.random((count, self.width)) * spread).astype(np.int32) - (
            spread // 2
        ).astype(np.int32)
        features %= columns
        if not self.config.ordered:  # Consecutive features make the largest sizes occur.
            runs = self._chance(0.15, count)
            features[runs] = (features[runs, :1] + np.arange(self.width)) % columns
        if self.config.dense:  # They may be too few to be met by chance.
            dense = self._chance(self.rng.choice([0, 0.3, 0.7, 1], (count, 1)), features.shape)
            features[dense] = np.take(self.config.dense, features[dense] % len(self.config.dense))
        return features

    def _family(self, count: int) -> tuple[NDArray[np.int32], Integers]:
        """Rows of features, most being exact or near copies of an earlier row, and a number per family."""
        rng, known = self.rng, len(self.recent)
        rows = np.concatenate([self.recent, self._fresh(count)])
        own = np.arange(len(rows))
        reach = rng.choice([2, 6, 2 * self.busy_names, 6 * self.busy_names], len(rows))
        parent = np.where(self._chance(0.3, len(rows)), own, np.maximum(own - 1 - rng.integers(reach), 0))
        for _ in range(6):  # Follow each chain of copies back to its original.
            parent = parent[parent]
        rows = rows[parent]
        self.recent = rows[-max(_ANCESTORS, min(count, self.busy_names)) :].copy()
        rows, families = (
            rows[known:],
            rows[known:, : self.width].sum(axis=1, dtype=np.int64) * 2654435761 >> 7,
        )
        rates = rng.choice([0, 0, 0, 1 / self.width, 0.1, 0.3], (count, 1))
        changed = self._chance(rates, rows.shape)
        step = self.config.radius + 1
        nudged = np.clip(
            rows[changed] + rng.integers(-step, step + 1, changed.sum()), 0, self.config.columns - 1
        )
        rows[changed] = np.where(
            self._chance(0.7, len(nudged)), nudged, rng.integers(self.config.columns, size=len(nudged))
        )
        return rows, families

    def _vectors(self, count: int) -> tuple[NDArray[np.int32], Integers]:
        config, rng = self.config, self.rng
        places, families = self._family(count)
        if config.longest < config.regions:
            outside = (np.arange(self.width) + families[:, None]) % config.regions >= config.longest
            places[outside & self._chance(0.95, (count, 1))] = GAP
        places[self._chance(rng.choice([0, 0, 0, 0, 0.1, 0.5], (count, 1)), places.shape)] = GAP
        lengths = np.where(
            self._chance(0.1, count), rng.integers(1, config.regions + 1, count), config.regions
        )
        return places, np.where(
            self._chance(0.015, count), config.regions + rng.integers(1, 3, count), lengths
        )

    def _sets(self, count: int) -> tuple[NDArray[np.int32], Integers]:
        longest, rng = self.config.longest, self.rng
        places, families = self._family(count)
        usual = np.where(families % 7 == 0, longest, 1 + families // 7 % min(longest, 24))
        lengths = np.clip(usual + rng.choice([0, 0, 0, 0, 0, -1, 1, -3, 4], count), 1, self.width)
        rows, columns = self._chance(rng.choice([0, 0, 0.1, 0.4], (count, 1)), places.shape).nonzero()
        places[rows, columns] = places[
            rows, np.maximum(columns - rng.integers(1, 7, len(rows)), 0)
        ]  # repeats
        order = np.where(np.arange(self.width) < lengths[:, None], rng.random(places.shape), 2).argsort(
            axis=1
        )
        shuffled = np.take_along_axis(places, order, axis=1)
        return np.where(self._chance(0.4, (count, 1)), shuffled, places), lengths
