"""Choosing `tolerance`, and the keys that go with it, from the patterns that a network is about to learn.

No one formula suits all data: a tolerance that lets a module start from one noisy copy of a pattern may also
merge it with the next pattern. So the distance between neighbouring patterns gives only a scale. Candidates
around that scale then rehearse the training, side by side on the golden model, and the best is kept.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.pm.config import TOLERANCE_BITS, USUAL_TOLERANCE, Level, PMConfig, waits
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.network import Flags, Networks, Numbers

from . import defaults
from .cut import sample

_MOST_REHEARSED = 32_000
"""Inputs. A longer training is rehearsed only this far."""
_MOST_UPDATES = 1 << 31
"""Inputs × weights × candidates, which bounds a rehearsal to several seconds."""
_FEWEST_PER_MODULE = 300
"""Inputs. A shorter rehearsal would favour haste, so a short first training is rehearsed as if it went on."""
_EXACT_PER_MODULE = 2
"""With so few different patterns for each module, nothing shows that any is a noisy copy of another."""
_MEASURED_ROWS, _JUDGED_ROWS = 1000, 4000
_LONE_FIRING_WORTH = 0.01
"""In a candidate's merit. It is small, so it decides only between candidates that learn equally well."""


class _Candidate(NamedTuple):
    responding: float
    """How far from a module a pattern may be and still teach it, in distances between neighbours."""
    firing: float
    """The same, to make it fire."""
    damping: int | None
    """Fixed small steps average more noise away before a module first fires."""
    returns: int | None = None
    """If given, the limits wait for a pattern that comes only this many times in the rehearsal."""


_CANDIDATES = (
    _Candidate(1.05, 1.15, None),  # This one is used if there is no rehearsal.
    _Candidate(0.9, 1.1, None),
    _Candidate(0.75, 0.8, 3),
    _Candidate(0.85, 0.85, 3),
    _Candidate(0.9, 0.95, 3),
    _Candidate(1.0, 1.1, 3),
    _Candidate(0.75, 0.8, 4),
    _Candidate(0.85, 0.85, 4),
    _Candidate(0.9, 1.05, 4),
    _Candidate(1.0, 1.0, 4),
    _Candidate(1.05, 1.25, 4),
    _Candidate(1.1, 1.2, 2, returns=500),
    _Candidate(1.4, 1.5, 2, returns=500),
    _Candidate(1.1, 1.2, 2, returns=200),
    _Candidate(1.4, 1.5, 2, returns=200),
    _Candidate(1.5, 1.7, 1, returns=200),
)


def is_open(config: PMConfig) -> bool:
    """Whether data may choose. Unsigned weights learn parts of patterns, of which distances say nothing."""
    return "tolerance" in config.open_keys and config.signed


def fitted(
    config: PMConfig, start: Contents, rows: Flags, planned: int, coming: Callable[[int], Flags]
) -> tuple[PMConfig, Contents]:
    """The configuration for the data set `rows`, and `start` with its settings.

    The training will have `planned` inputs, and `coming` gives any number of them, in order. A key that was
    given keeps its value, and so does a setting that was changed.
    """
    if len(defaults.distinct(rows)) <= _EXACT_PER_MODULE * config.top.size:
        tolerance = _at_level_0(config.tolerances, defaults.separating_tolerance(_patches(config, rows)))
        chosen = _with(config, tolerance=tolerance, **defaults.waits_for(rows, config.most_modules))
    else:
        chosen = _rehearsed(config, start, rows, planned, coming)
    return chosen, {**start, "settings": _settings(config, start, chosen)}


def _with(config: PMConfig, **keys: Any) -> PMConfig:
    """`keys` replace those that were left open, and the other open ones are derived again."""
    values: dict[str, Any] = {key: keys.get(key) for key in config.open_keys}
    if "hold_limit" in values and "idle_limit" not in values:
        values["hold_limit"] = max(values["hold_limit"] or 0, config.hold_limit)
    return replace(replace(config, **values))


def _settings(config: PMConfig, start: Contents, chosen: PMConfig) -> Numbers:
    settings = zip(start["settings"], config.settings, chosen.settings, strict=True)
    return np.array([new.initial if value == old.initial else value for value, old, new in settings])


def _at_level_0(values: Sequence[int], value: int) -> tuple[int, ...]:
    """The levels above see which modules fire, and those patterns must be told apart exactly."""
    return (value, *values[1:])


def _patches(config: PMConfig, rows: Flags) -> list[Flags]:
    """What each network of level 0 sees."""
    return np.split(rows[:, config.wiring], config.levels[0].networks, axis=1)


def _neighbour_distance(patterns: Flags, modules: int) -> float:
    """How far a typical pattern must reach to take in half a module's share of the others, from 0 to 2."""

    def among(rows: Flags) -> float:
        signs = np.where(rows, np.float32(1), np.float32(-1))
        distances = np.sort(1 - signs @ signs.T / signs.shape[1], axis=1)
        return float(np.median(distances[:, min(len(rows) - 1, max(1, len(rows) // (2 * modules)))]))

    return among(sample(patterns, _MEASURED_ROWS)) or among(
        sample(defaults.distinct(patterns), _MEASURED_ROWS)
    )


def _candidates(config: PMConfig, rows: Flags, inputs: int) -> Iterator[PMConfig]:
    level, whole = config.levels[0], 1 << TOLERANCE_BITS
    distance = np.median([_neighbour_distance(patch, level.modules) for patch in _patches(config, rows)])
    for responding, firing, damping, returns in _CANDIDATES:
        gap = min(inputs // returns, len(rows)) if returns else 0
        idle_limit, hold_limit = waits(max(gap, config.most_modules))
        threshold = int(np.clip(config.full(level) * (1 - firing * distance), 0, config.each("threshold")[0]))
        tolerance = int(np.clip(round(whole * responding * distance), USUAL_TOLERANCE, whole))
        yield _with(
            config,
            tolerance=_at_level_0(config.tolerances, tolerance),
            threshold=_at_level_0(config.each("threshold"), threshold),
            damping=damping and min(damping, config.predictor_bits - config.code_shift),
            idle_limit=idle_limit,
            hold_limit=hold_limit,
            respond=True,
        )


def _rehearsed(
    config: PMConfig, start: Contents, rows: Flags, planned: int, coming: Callable[[int], Flags]
) -> PMConfig:
    fewest = _FEWEST_PER_MODULE * config.most_modules
    affordable = min(_MOST_REHEARSED, _MOST_UPDATES // (len(_CANDIDATES) * config.total_weights))
    length = min(max(planned, fewest), affordable)
    candidates = list(_candidates(config, rows, length))
    if length < fewest:
        return candidates[0]

    inputs = coming(length)
    widest = max(candidates, key=lambda candidate: candidate.countdown_bits)
    rule: Any = partial(_SideBySide, candidates)
    model = PMModel(widest, rule=rule)
    model.load(*[start] * len(candidates))
    settings = np.array([_settings(config, start, candidate) for candidate in candidates], np.int32)
    model.settings.update(zip(model.settings, settings.T, strict=True), learning=1)
    for batch in np.array_split(inputs, 1 + inputs.size * len(candidates) // (1 << 22)):
        model.learn(batch[:, None])
    return candidates[int(_merits(model.levels[0], _patches(config, sample(rows, _JUDGED_ROWS))).argmax())]


def _merits(networks: Networks, patches: list[Flags]) -> Numbers:
    """For each candidate, the cosine of a pattern with its nearest module, averaged over the patterns."""
    merits = np.zeros(networks.weights.shape[-1])
    for network, patterns in enumerate(patches):
        # Sums of whole numbers are exact in any order, so every machine chooses alike.
        signs, weights = np.where(patterns, 1.0, -1.0), networks.weights[:, network].astype(float)
        sums = np.tensordot(signs, weights, 1)
        lengths = np.sqrt((weights**2).sum(axis=0) * len(weights)).clip(1)
        alone = (sums > networks.threshold).sum(axis=1) == 1
        merits += ((sums / lengths).max(axis=1) + _LONE_FIRING_WORTH * alone).mean(axis=0)
    return merits


class _SideBySide(Networks):
    """A level in which each seed follows its own candidate. A setting holds a value for each, too."""

    def __init__(
        self,
        candidates: Sequence[PMConfig],
        config: PMConfig,
        level: Level,
        state: Mapping[str, Numbers],
        settings: Mapping[str, int],
    ) -> None:
        super().__init__(config, level, state, settings)
        self._needed = np.concatenate([each.needed_sums(level) for each in candidates], dtype=self.dtype)
        self._shift = np.concatenate([each.step_shifts(level) for each in candidates], dtype=self.dtype)
        self._own_table = np.arange(len(candidates)) * (config.full(level) + 1)

    def responds(self, output: Numbers, strength: Numbers) -> Flags:
        return super().responds(output, strength + self._own_table)

    def step(self, error: Numbers, strength: Numbers) -> Numbers:
        return super().step(error, strength + self._own_table)
