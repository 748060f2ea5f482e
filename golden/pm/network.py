"""The learning rule, for all the networks of one level and for many seeds at once."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .config import COIN_BITS, Level, PMConfig

Flags = NDArray[np.bool_]
Numbers = NDArray[Any]

_MULTIPLIER, _INCREMENT, _TOP_BIT = (np.array(each, np.uint16) for each in (5, 1, 1 << (COIN_BITS - 1)))


class Networks:
    """One level. A module's values are shaped (networks, modules, seeds).

    Weights have one more axis in front, over a module's inputs or its neighbours, so that their sums add
    whole rows. An input `x` is ±1, shaped (inputs, networks, 1, seeds).
    """

    def __init__(
        self, config: PMConfig, level: Level, state: Mapping[str, Numbers], settings: Mapping[str, int]
    ) -> None:
        self.config, self.level, self.settings = config, level, settings
        widest = max(2 * config.full(level), 2 * level.modules * config.one, 1 << config.countdown_bits)
        self.dtype = np.dtype(np.int16 if widest < 1 << 15 else np.int32)
        self.weights = state["weights"].astype(self.dtype, order="C")
        self.predictors = state["predictors"].astype(self.dtype, order="C")
        self.countdown = state["countdown"].astype(self.dtype, order="C")
        self.coin = state["coin"].astype(np.uint16, order="C")
        self.trial = state["trial"].astype(np.int32, order="C")
        self.enabled = state["enabled"].astype(bool, order="C")

        self._others = 1 - np.eye(level.modules, dtype=self.dtype)[:, None, :, None]
        # Constants are arrays of no dimensions, which NumPy takes twice as quickly as plain numbers.
        constant = functools.partial(np.array, dtype=self.dtype)
        self._one, self._surprise = constant(config.one), constant(config.surprise)
        self._predictor_shift = constant(config.predictor_shift)
        self._predictor_range = constant(0), constant(config.one - 1)
        self._weight_range = constant(config.lowest_weight), constant(config.weight_limit)
        self._needed: Numbers = constant(config.needed_sums(level))
        self._shift: Numbers = constant(config.step_shifts(level))

    @property
    def threshold(self) -> int:
        return self.settings[f"threshold_{self.level.number}"]

    def learn(self, x: Numbers) -> Flags:
        """Take one input, by the numbered steps of docs/pm.md. Returns what fired before the update."""
        config = self.config
        output = self._sum(self.weights * x)  # step 1
        strength = self._sum(np.abs(self.weights))
        fires: Flags = (output > self.threshold) & self.enabled  # step 2
        responds = self.responds(output, strength) & self.enabled

        error = responds * self._one
        if config.predictor:
            heard = self.heard(fires, responds)
            error -= np.minimum(self._sum(self.predictors * heard), self._one)  # steps 3 and 4
            self.predictors += heard * (error >> self._predictor_shift)  # step 5
            _clip(self.predictors, *self._predictor_range)

        idle, heads = self.count_down(error, fires, responds), self.toss()  # step 6
        moves, decays = responds & ~idle, idle & heads & self.enabled  # step 7
        self.weights += x * (self.step(error, strength) * moves)
        self.weights -= np.sign(self.weights) * decays.astype(self.dtype)
        _clip(self.weights, *self._weight_range)

        if config.attention:
            self._attend(fires, locked=strength == config.full(self.level))
        return fires

    # Each departure from the paper is a method, so that a subclass can measure what happens without it.

    def responds(self, output: Numbers, strength: Numbers) -> Flags:
        """The firing test at a module's present strength."""
        return output >= self._needed.take(strength)

    def heard(self, fires: Flags, responds: Flags) -> Numbers:
        """What each predictor sees: which of the other modules fire."""
        heard: Numbers = fires.astype(self.dtype).swapaxes(0, 1)[:, :, None] * self._others
        return heard

    def count_down(self, error: Numbers, fires: Flags, responds: Flags) -> Flags:
        """An unpredicted response restarts the countdown. Returns the modules whose time has run out."""
        unpredicted = error > self._surprise
        self.countdown -= np.sign(self.countdown)  # It stops at 0.
        np.copyto(self.countdown, self.settings["idle_limit"], where=unpredicted)
        np.copyto(self.countdown, self.settings["hold_limit"], where=unpredicted & fires)
        idle: Flags = np.logical_not(self.countdown)
        return idle

    def step(self, error: Numbers, strength: Numbers) -> Numbers:
        """Equation 4: the stronger the module, the smaller its step."""
        return error >> self._shift.take(strength)

    def toss(self) -> Flags:
        """The top bit of each module's own congruential generator, which visits all its states."""
        self.coin *= _MULTIPLIER
        self.coin += _INCREMENT
        return self.coin >= _TOP_BIT

    def _sum(self, rows: Numbers) -> Numbers:
        total: Numbers = np.add.reduce(rows, 0, self.dtype)
        return total

    def _attend(self, fires: Flags, locked: Flags) -> None:
        """Add a module when all are locked, and reclaim one that stays unlocked through its trial.

        A reclaimed module keeps its trial count as a mark: only an input that fires nothing brings it back.
        """
        spare = ~self.enabled
        next_spare = spare & (np.cumsum(spare, axis=1) == 1)
        settled = (locked | spare).all(axis=1, keepdims=True)
        added = next_spare & settled & ((self.trial == 0) | ~fires.any(axis=1, keepdims=True))
        on_trial = self.enabled & ~locked
        reclaimed = on_trial & (self.trial >= self.config.attention)
        self.trial += on_trial & ~reclaimed
        self.trial[added | (self.enabled & locked)] = 0
        self.enabled ^= added | reclaimed
        self.weights *= ~reclaimed


def _clip(values: Numbers, low: Numbers, high: Numbers) -> None:
    # `np.clip` spends several times as long checking its arguments as a small network takes to clip.
    np.minimum(np.maximum(values, low, out=values), high, out=values)
