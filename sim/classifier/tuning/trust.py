"""How far a classifier's answers can be trusted: its threshold, quorum and confidence, from held-out rows."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.index import acceptance
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.index.patterns import GAP, Array, Flags, Integers

from .matching import matches_among_others

Floats = NDArray[np.float64]

PROMISED_ACCURACY = 0.93
"""`identified` rows are at least this often right, or the classifier says that they are not."""
_AIMED_ACCURACY = 0.97  # The settings were chosen on the same rows, so these flatter them a little.
_WORTHWHILE_ACCURACY = 0.005  # If the aim is out of reach, a higher quorum must gain this much.
_LEAST_ACCURACY_AT_QUORUM = 0.85
_MOST_UNKNOWN = 0.05
_WITNESSES = (5, 16)
_QUERIES, _WORK = (300, 4_000), 2e9  # A search takes time in proportion to queries x names x regions.

# Before any row is seen: the log-odds when half agree, and their gains from the support's log-odds and from
# one standard deviation of nearness. Then how firmly each is held, as the inverse of its variance.
_PRIOR, _FIRMNESS = np.array([0.6, 1.0, 0.3]), np.array([0.5, 5.0, 4.0])
_SMOOTHING = 0.05  # of the support, to keep its log-odds finite
_LEAST_DEVIATION = 0.02
_LEAD = 1e-6  # The label's probability exceeds every other class's by at least this.


class HeldOut(NamedTuple):
    """For each of some labelled rows, what an index that does not hold it answers."""

    nearness: Floats
    """The first match's score, as a share of the full score."""
    percent: Integers
    """The highest threshold that the first match passes, or -1 if there is no match."""
    support: Floats
    """The share of the witnesses that agree. With no witnesses it is 1, or 0 if the match is disputed."""
    right: Flags
    has_rival: Flags
    rival_right: Flags
    taught: Flags
    """Whether it found a taught copy of itself, so that there was no vote."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Flags) -> "HeldOut":
        return HeldOut._make(field[rows] for field in self)

    def threshold(self, unknown: float) -> int:
        """The highest that leaves at most this share of the rows unknown."""
        if not len(self.percent):
            return IndexConfig.threshold
        return max(int(np.sort(self.percent)[int(unknown * len(self.percent))]), 0)


class Calibration(NamedTuple):
    """The log-odds that a label is right are linear in the log-odds of its support, and in its nearness."""

    bias: float = float(_PRIOR[0])
    per_support: float = float(_PRIOR[1])
    per_nearness: float = 0.0
    rival_share: float = 0.5
    """How often the rival is right when the label is wrong."""
    identified: float = 0
    """How many held-out rows were `identified`, and how many of those were `right`."""
    right: float = 0
    taught: float = 1.0
    """How often a taught pattern's label is right. It is below 1 if training taught copies that disagree."""

    def chance(self, support: Floats, nearness: Floats) -> Floats:
        return _logistic(self.bias + self.per_support * _log_odds(support) + self.per_nearness * nearness)

    def confidence(self, found: Results, fulls: Integers, classes: int) -> Floats:
        """The chance that each label is right. `fulls` are the queries' full scores, or 0 for a guess."""
        witnesses = found.config.witnesses
        support = found.agreement / witnesses if witnesses else 1.0 * (found.status == "identified")
        chance = self.chance(support, found.score / np.maximum(fulls, 1)) * (found.score * fulls > 0)
        return np.maximum(np.where(found.taught, self.taught, chance), min(1 / classes + _LEAD, 1))

    def probabilities(self, label: Integers, rival: Integers, confidence: Floats, classes: int) -> Floats:
        """The label has its confidence and the rival most of the rest. Other classes share what is left."""
        rest, rows = 1 - confidence, np.arange(len(label))
        even = rest / max(classes - 1, 1)
        favoured = np.maximum(even, np.minimum(self.rival_share * rest, confidence - _LEAD))
        second = np.where((rival == label) | (classes == 2), even, favoured)
        table = np.repeat((rest - second)[:, None] / max(classes - 2, 1), classes, axis=1)
        table[rows, np.where(rival == label, (label + 1) % classes, rival)] = second
        table[rows, label] = confidence
        return table

    def caution(self) -> str | None:
        """What to tell the user, unless the held-out rows keep the promise by two standard errors."""
        if not self.identified:
            return "too few training rows are alike to tell how often identified rows are right"
        share = self.right / self.identified
        if share - 2 * np.sqrt(share * (1 - share) / self.identified) >= PROMISED_ACCURACY:
            return None
        return (
            f"identified rows {'are' if share < PROMISED_ACCURACY else 'may be'} less than "
            f"{PROMISED_ACCURACY:.0%} right: of {self.identified:,.0f} held out in training, {share:.1%} were"
        )


def shortfall(right: int, identified: int) -> str | None:
    """What to tell the user if this many of the test rows that were `identified` were `right`."""
    if right >= PROMISED_ACCURACY * identified:
        return None
    return f"identified rows are less than {PROMISED_ACCURACY:.0%} right: {right:,} of {identified:,} are"


def with_trust(config: IndexConfig) -> IndexConfig:
    """A classifier's configuration, with what teaching and confidence need of the hardware."""
    return config.changed({"taught_bit": True, "witnesses": int(np.clip(config.top_k, *_WITNESSES))})


def held_out_matches(
    config: IndexConfig,
    features: Array,
    labels: Array,
    stored: Integers,
    queries: Integers,
    *,
    taught: bool = False,
) -> HeldOut:
    """What `matches_among_others` says of each query's label.

    A query is left out if no other row of its class is stored, and so are some if there are very many.
    """
    sizes = (features != GAP).sum(axis=1)
    stored = stored[sizes[stored] > 0]
    members = np.bincount(labels[np.unique(stored)], minlength=labels.max(initial=0) + 1)
    queries = queries[(sizes[queries] > 0) & (members[labels[queries]] > np.isin(queries, stored))]
    most = int(np.clip(_WORK / max(len(stored) * config.regions, 1), *_QUERIES))
    queries = np.random.default_rng(0).permutation(queries)[:most]

    _, matches = matches_among_others(config, features, stored, queries, labels, taught=taught)
    settings = acceptance.Settings(**{setting.name: setting.initial for setting in config.settings})
    label, score, truth = acceptance.label_of(matches, config.top_k), matches.scores[0], labels[queries]
    if config.witnesses:
        agreement, rival = acceptance.testimony(matches, label, config.witnesses)
        support = agreement / config.witnesses
    else:
        accepted = acceptance.accepted(config, matches, config.threshold, config.margin, settings)
        support, rival = (
            1.0 * (accepted & ~acceptance.is_disputed(config, matches, label, settings)),
            label,
        )
    percent = np.where(score > 0, 100 * score // matches.query_full, -1)
    verdicts = label == truth, rival != label, rival == truth, acceptance.is_taught(matches)
    return HeldOut(score / matches.query_full, percent, support, *verdicts)


def calibrated(
    encoder: TableEncoder, config: IndexConfig, held_out: HeldOut
) -> tuple[TableEncoder, IndexConfig]:
    """The two, with the threshold, the quorum and the calibration that these rows call for."""
    threshold = held_out.threshold(_MOST_UNKNOWN)
    config = dataclasses.replace(config, threshold=threshold)
    near = held_out.take((held_out.percent >= threshold) & ~held_out.taught)
    quorum = _quorum(near, _fitted(held_out), config.witnesses)
    config = dataclasses.replace(config, quorum=quorum)
    return dataclasses.replace(encoder, calibration=tuple(calibration_of(config, held_out))), config


def calibration_of(config: IndexConfig, held_out: HeldOut) -> Calibration:
    """For a configuration whose threshold and quorum are settled."""
    needed = config.quorum / config.witnesses if config.witnesses else 1
    agreed = (held_out.percent >= config.threshold) & (held_out.support >= needed)
    right, copies = held_out.right[agreed | held_out.taught], held_out.right[held_out.taught]
    taught = round(float(copies.mean()), 3) if len(copies) else 1.0
    return _fitted(held_out)._replace(identified=len(right), right=int(right.sum()), taught=taught)


def _quorum(near: HeldOut, calibration: Calibration, witnesses: int) -> int:
    """The least majority at which the rows that reach it are right often enough, even those that just do.

    It is never more than some row reached, since a class of three rows has no more witnesses to give.
    """
    if not len(near.right):
        return min(witnesses, 1)
    agreement = np.rint(near.support * witnesses)
    chance = calibration.chance(near.support, near.nearness)  # Steadier than counting, if rows are few.
    quorums = np.arange(agreement.max() + 1)
    reaching = np.array([chance[agreement >= quorum].mean() for quorum in quorums])
    just_reaching = calibration.chance(quorums / max(witnesses, 1), near.nearness.mean())
    enough = reaching >= min(_AIMED_ACCURACY, reaching.max() - _WORTHWHILE_ACCURACY)
    enough &= just_reaching >= min(_LEAST_ACCURACY_AT_QUORUM, just_reaching[-1])
    enough &= 2 * quorums > witnesses
    return int(quorums[enough.argmax() if enough.any() else -1])


def _fitted(held_out: HeldOut) -> Calibration:
    """Logistic regression by Newton's method. Neither more support nor more nearness ever lowers the odds."""
    rows = held_out.take((held_out.percent >= 0) & ~held_out.taught)
    if not len(rows.right):
        return Calibration()
    centre, deviation = rows.nearness.mean(), max(rows.nearness.std(), _LEAST_DEVIATION)
    terms = np.c_[np.ones(len(rows.right)), _log_odds(rows.support), (rows.nearness - centre) / deviation]
    prior, firmness = _PRIOR.copy(), _FIRMNESS.copy()
    while True:
        weights = _regression(terms, rows.right, prior, firmness)
        falling = np.r_[False, weights[1:] < 0] & (prior > 0)
        if not falling.any():
            break
        prior[falling], firmness[falling] = 0, 1e9
    contested = rows.rival_right[rows.has_rival & ~rows.right]
    per_nearness = max(weights[2], 0) / deviation
    fitted = (
        weights[0] - per_nearness * centre,
        weights[1],
        per_nearness,
        (contested.sum() + 1) / (len(contested) + 2),
    )
    # Rounding keeps a saved classifier the same from one machine to the next.
    return Calibration(*(round(float(value), 3) + 0.0 for value in fitted))


def _regression(terms: Floats, right: Flags, prior: Floats, firmness: Floats) -> Floats:
    weights = np.zeros(len(prior))  # From 0, where the curvature is greatest, the steps do not overshoot.
    for _ in range(30):
        chance = _logistic(terms @ weights)
        gradient = terms.T @ (right - chance) - firmness * (weights - prior)
        weights += np.linalg.solve(terms.T * (chance * (1 - chance)) @ terms + np.diag(firmness), gradient)
    return weights


def _log_odds(support: Floats) -> Floats:
    """On this scale, the first witness that disagrees counts for more than the second, as it does in data."""
    return np.asarray(np.log((support + _SMOOTHING) / (1 - support + _SMOOTHING)))


def _logistic(log_odds: Any) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
