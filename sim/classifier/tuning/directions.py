"""Directions in which the classes differ. Inputs are centred, and shaped (rows, inputs).

Each function returns a matrix shaped (inputs, directions), with the most telling direction first.
"""

import math

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.patterns import Integers

Matrix = NDArray[np.float32]

_MOST_SCATTER_ROWS = 8_000
_TINY = 1e-6
_LEAST_SHRINKAGE = 1e-3
_VARIANCE_FLOOR = 0.03  # of the mean variance, so that whitening does not blow up an empty direction
# An output that says nothing of the classes keeps some variance, to tell rows apart and to show a new class.
_LEAST_VARIANCE, _MOST_RAISED = 0.04, 100
_BATCHES = (384, 2048)
_CACHED_CELLS = 1 << 16  # Each pass over this many finds them still in the processor's cache.
_STEPS = (40, 320)
_STEP_SIZE = 0.15  # of a typical weight
_PULL, _GENTLE_PULL = 3.0, 100.0  # back to the start; the more rows there are, the less it counts


def principal_space(inputs: Matrix, count: int) -> Matrix:
    """Orthonormal directions that span nearly the most variance, by subspace iteration."""
    if inputs.shape[1] <= count:
        return np.eye(inputs.shape[1], dtype=np.float32)
    covariance = _covariance(inputs)
    basis = np.random.default_rng(0).normal(size=(len(covariance), count))
    for _ in range(4):
        basis = np.linalg.qr(covariance @ basis).Q
    return basis.astype(np.float32)


def discriminants(inputs: Matrix, labels: Integers) -> Matrix:
    """Fisher's linear discriminants. Along the first, a class has a standard deviation of about 1."""
    means = _class_means(inputs, labels)
    variances, axes = np.linalg.eigh(_shrunk_covariance(inputs - means))
    whitening = axes / np.sqrt(np.maximum(variances, _TINY))
    apart, axes = _principal_axes(whitening.T @ _covariance(means) @ whitening)
    count = max(len(np.unique(labels)) - 1, 1)
    return np.asarray((whitening @ axes * (apart / apart[0]) ** 0.25)[:, :count], np.float32)


def neighbour_components(inputs: Matrix, labels: Integers, count: int, gentle: bool) -> Matrix:
    """Neighbourhood component analysis. The outputs are uncorrelated, with a mean variance of about 1.

    It starts from the principal components. If `gentle`, it stays near them. Otherwise the scatter within
    classes is first half whitened, which brings out small differences between correlated columns.
    """
    variances, axes = _principal_axes(_covariance(inputs - _class_means(inputs, labels)))
    gains = (variances / variances.mean() + _VARIANCE_FLOOR) ** (0 if gentle else -0.25)
    basis = (axes * gains).astype(np.float32)
    inputs = inputs @ basis
    start = _principal_axes(_covariance(inputs))[1][:, :count].astype(np.float32)
    start *= _neighbourly_gain(inputs[: _BATCHES[0]] @ start)
    found = _descend(inputs, labels, start, _GENTLE_PULL if gentle else _PULL)
    variances, axes = _principal_axes(_covariance(inputs @ found))
    typical = variances.mean()
    gains = np.sqrt(np.clip(_LEAST_VARIANCE * typical / variances, 1, _MOST_RAISED) / typical)
    return np.asarray(basis @ found @ axes * gains, np.float32)


def _descend(inputs: Matrix, labels: Integers, start: Matrix, pull: float) -> Matrix:
    """Adam, with one step size for all weights, so that those of an idle input stay small."""
    root = math.sqrt(len(inputs))
    batch, steps = int(np.clip(8 * root, *_BATCHES)), int(np.clip(1.3 * root, *_STEPS))
    chance, typical = np.random.default_rng(0), math.sqrt((start**2).mean())
    pull /= typical**2 * start.shape[1]
    weights, momentum, power = start.copy(), np.zeros_like(start), 0.0
    for step in range(1, steps + 1):
        rows = chance.choice(len(inputs), min(batch, len(inputs)), replace=False)
        slope = _slope(inputs[rows], labels[rows], weights) * (len(inputs) / len(rows))
        slope += pull * (weights - start)
        momentum += (slope - momentum) / 5
        power += (float((slope**2).mean()) - power) / min(step, 20)
        size = _STEP_SIZE * typical * min(1, 2 * (1 - step / steps))
        weights -= size / (math.sqrt(power) or 1) * momentum
    return weights


def _slope(inputs: Matrix, labels: Integers, weights: Matrix) -> Matrix:
    """Of -log(right + 0.1), where `right` is the chance that a row picks a neighbour of its own class.

    The 0.1 keeps a mislabelled row from dominating.
    """
    outputs = inputs @ weights
    lengths, pulls = (outputs**2).sum(axis=1), outputs @ (2 * outputs.T)
    np.fill_diagonal(pulls, -np.inf)
    classes = labels.astype(np.int32)
    for first in range(0, len(pulls), step := max(_CACHED_CELLS // len(pulls), 1)):
        picks = pulls[first : first + step]
        picks -= lengths
        picks -= picks.max(axis=1, keepdims=True)
        np.exp(np.maximum(picks, -30, out=picks), out=picks)
        picks /= picks.sum(axis=1, keepdims=True)
        own = picks * (classes[first : first + step, None] == classes)
        right = own.sum(axis=1, keepdims=True)
        own -= np.multiply(picks, right, out=picks)
        np.divide(own, right + 0.1, out=picks)
    return np.asarray(
        2 * inputs.T @ (pulls.sum(axis=0)[:, None] * outputs - pulls @ outputs - pulls.T @ outputs)
    )


def _neighbourly_gain(outputs: Matrix) -> float:
    """The scale at which a row picks among about ten neighbours."""
    lengths = (outputs**2).sum(axis=1)
    squares = np.sort(lengths[:, None] + lengths - 2 * outputs @ outputs.T, axis=1)
    spread = np.median(squares[:, min(10, len(outputs) - 1)] - squares[:, 1])
    return math.sqrt(2 / max(spread, lengths.mean() / 100, _TINY))  # Many rows may be equal.


def _class_means(inputs: Matrix, labels: Integers) -> Matrix:
    """For each row, its class's."""
    _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(inputs[np.argsort(places, kind="stable")], counts.cumsum() - counts)
    return np.asarray(sums / counts[:, None], np.float32)[places]


def _covariance(rows: Matrix) -> NDArray[np.float64]:
    some = rows[:_MOST_SCATTER_ROWS].astype(np.float64)
    return some.T @ some / len(some)


def _shrunk_covariance(rows: Matrix) -> NDArray[np.float64]:
    """Ledoit and Wolf's: the fewer the rows, the nearer it is to a sphere."""
    rows, covariance = rows[:_MOST_SCATTER_ROWS], _covariance(rows)
    sphere = np.eye(len(covariance)) * covariance.diagonal().mean()
    noise = (((rows**2).sum(axis=1, dtype=np.float64) ** 2).mean() - (covariance**2).sum()) / len(rows)
    shrinkage = np.clip(noise / (((covariance - sphere) ** 2).sum() or 1), _LEAST_SHRINKAGE, 1)
    return np.asarray(covariance + shrinkage * (sphere - covariance))


def _principal_axes(covariance: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The variances, largest first, and their axes."""
    variances, axes = np.linalg.eigh(covariance)
    return np.maximum(variances[::-1], _TINY**2), axes[:, ::-1]
