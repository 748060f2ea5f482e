"""How much each column should count."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import CategoryColumn
from neural_cortex.golden.index.patterns import GAP

from .examples import Examples
from .trial import Trial

Weights = tuple[float, ...]

_NEIGHBOURS = 32
_MOST_DIFFERENCES = 1 << 23
_STEPS = 60
_STEP_SIZE = 0.08
_PULL_TO_EQUAL = 1.0
_NEGLIGIBLE = 0.15  # of the largest weight; such a column costs a region and decides nothing
_WEAK = 0.4


def by_information(examples: Examples) -> Iterator[Weights]:
    """Guesses from each column on its own: all by their information, then ever fewer of the best."""
    information = examples.information
    if information.max() > 0:
        yield _trimmed(np.sqrt(information))
        rank = np.argsort(np.argsort(-information, kind="stable"))
        for share in (2, 4, 16, 64):
            if len(rank) >= 2 * share:
                yield _trimmed((rank < len(rank) // share).astype(np.float64))


def by_neighbours(trial: Trial) -> Iterator[Weights]:
    """The trial's weights, moved so that rows of a query's own label come nearer than the others.

    This is neighbourhood component analysis with one weight a column, over each query's best matches.
    """
    features, reach = trial.encoding.features.astype(np.int32), trial.encoding.radius + 1
    rows, scores = trial.search(_NEIGHBOURS)
    own = (trial.labels[rows] == trial.labels[trial.queries, None]) & (scores > 0)
    contested = np.flatnonzero(own.any(axis=1) & ~own.all(axis=1))
    contested = contested[: _MOST_DIFFERENCES // (_NEIGHBOURS * features.shape[1])]
    if not len(contested):
        return
    asked, found = features[trial.queries[contested], None], features[rows[contested]]
    lost = np.where((asked == GAP) | (found == GAP), reach, np.minimum(abs(asked - found), reach))
    lost[scores[contested] == 0] = reach

    weights = np.array(trial.recipe.weights)
    weights[weights > 0] *= _descend(lost.astype(np.float32), own[contested])
    yield _trimmed(weights)
    # Categories cannot be stretched, so only leaving them out makes them count for less.
    text = [isinstance(field, CategoryColumn) for field in trial.encoding.encoder.fields]
    weak = np.zeros(len(weights), bool)
    weak[weights > 0] = text
    yield _trimmed(np.where(weak & (weights < _WEAK * weights.max()), 0, weights))


def _descend(lost: NDArray[np.float32], own: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Weights for score `lost`, shaped (queries, matches, columns), that favour the `own` matches."""
    lost -= lost.mean(axis=1, keepdims=True)
    lost *= 2 / (lost.sum(axis=2).std() or 1)
    flat = lost.reshape(-1, lost.shape[2])
    logs, momentum, power = np.zeros((3, lost.shape[2]))
    for step in range(1, _STEPS + 1):
        distance = (flat @ np.exp(logs, dtype=np.float32)).reshape(own.shape)
        chance = np.exp(np.maximum(distance.min(axis=1, keepdims=True) - distance, -30))
        chance /= chance.sum(axis=1, keepdims=True)
        right = (chance * own).sum(axis=1, keepdims=True)
        # The slope of -log(right + 0.1), where the 0.1 keeps a mislabelled row from dominating.
        slope = (chance * (own - right) / (right + 0.1)).ravel() @ flat * np.exp(logs)
        slope += _PULL_TO_EQUAL * (logs - logs.mean())
        momentum += (slope - momentum) / min(step, 4)
        power += (slope**2 - power) / step
        logs -= _STEP_SIZE * momentum / (np.sqrt(power) + 1e-9)
    weights: NDArray[np.float64] = np.exp(logs)
    return weights


def _trimmed(weights: NDArray[np.float64]) -> Weights:
    weights = weights / weights.max()
    return tuple(np.where(weights < _NEGLIGIBLE, 0, weights).round(3).tolist())
