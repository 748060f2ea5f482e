"""How much each column should count."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.patterns import GAP, Integers

from .examples import MAX_CLASSES, entropy
from .matching import best_matches
from .recipe import Encoding, Weights

_NEIGHBOURS = 32
_MOST_DIFFERENCES = 1 << 22
_STEPS = 40
_STEP_SIZE = 0.1
_PULL_TO_EQUAL = 1.0
_NEGLIGIBLE = 0.15  # of the largest weight; such a column costs a region and decides nothing


def by_information(columns: Sequence[Integers], labels: Integers) -> Weights:
    """From each binned column's mutual information with the label, less what chance gives. The most is 1.

    Each is credited with one standard error more, so the fewer the rows, the more alike the weights are.
    """
    classes, of_label, found = len(np.unique(labels)), entropy(labels), []
    for bins in columns:
        joint = entropy(bins.astype(np.int64) * MAX_CLASSES + labels)
        freedom = max((len(np.unique(bins)) - 1) * (classes - 1), 1)
        by_chance, error = freedom / (2 * len(labels)), math.sqrt(freedom / 2) / len(labels)
        found.append(max(entropy(bins) + of_label - joint - by_chance, 0) + error)
    return np.asarray(np.sqrt(np.array(found) / max(found)))


def trimmed(weights: Weights, kept: float = 1) -> Weights:
    """With 0 for the negligible, and for all but the heaviest share that is `kept`."""
    weights = weights / weights.max()
    rank = np.argsort(np.argsort(-weights, kind="stable"))
    return np.where((weights < _NEGLIGIBLE) | (rank >= kept * len(weights)), 0, weights).round(3)


def rows_for_neighbours(columns: int) -> int:
    """As many as `by_neighbours` has use for."""
    return min(8 * _MOST_DIFFERENCES // (_NEIGHBOURS * columns), 8_000)


def by_neighbours(encoding: Encoding, labels: Integers) -> Weights:
    """A factor for each field, so that rows of a row's own label come nearer than the others.

    This is neighbourhood component analysis with one weight a column, over each row's best matches.
    """
    features, reach = encoding.features.astype(np.int32), encoding.radius + 1
    everyone = np.arange(len(labels))
    rows, scores = best_matches(encoding, everyone, everyone, _NEIGHBOURS)
    own = (labels[rows] == labels[:, None]) & (scores > 0)
    contested = np.flatnonzero(own.any(axis=1) & ~own.all(axis=1))
    contested = contested[: _MOST_DIFFERENCES // (_NEIGHBOURS * features.shape[1])]
    if not len(contested):
        return np.ones(features.shape[1])
    asked, found = features[contested, None], features[rows[contested]]
    lost = np.where((asked == GAP) | (found == GAP), reach, np.minimum(abs(asked - found), reach))
    lost[scores[contested] == 0] = reach
    return _descend(lost.astype(np.float32), own[contested])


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
        slope = (chance * (own - right) / (right + 0.1)).astype(np.float32).ravel() @ flat * np.exp(logs)
        slope += _PULL_TO_EQUAL * (logs - logs.mean())
        momentum += (slope - momentum) / min(step, 4)
        power += (slope**2 - power) / step
        logs -= _STEP_SIZE * momentum / (np.sqrt(power) + 1e-9)
    weights: NDArray[np.float64] = np.exp(logs)
    return weights
