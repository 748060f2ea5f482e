"""Acceptance: whether the first match identifies a pattern, and which label the matches vote for.

Each rule is written for one query. Given matches with a last axis of queries, it judges them all.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .codes import Status
from .config import ACCEPT_RULES, IndexConfig
from .operations import NO_NAME
from .patterns import Flags, Integers
from .selection import jaccard_bits, merit


@dataclass(frozen=True)
class Settings:
    """The run-time settings, by their names in `IndexConfig.settings`, which may lack the last two."""

    threshold: int
    learn_threshold: int
    accept: int
    radius: int
    margin: int
    top_k: int = 1
    quorum: int = 0

    @property
    def two_sided(self) -> bool:
        return ACCEPT_RULES[self.accept] == "both"


class Matches(NamedTuple):
    """The ranked names, best first. An empty place has the name -1, and 0 in the other arrays.

    A pattern's full score is its score against itself, (R + 1) × size.
    """

    names: Integers
    scores: Integers
    fulls: Integers
    labels: Integers
    taught: Flags
    query_full: Any


def passes(score: Any, query_full: Any, stored_full: Any, threshold: int, two_sided: bool) -> Any:
    """Whether a match reaches `threshold` percent of the query's full score and, if two-sided, of its own."""
    full = np.maximum(query_full, stored_full) if two_sided else query_full
    return (score > 0) & (100 * score >= threshold * full)


def is_exact(matches: Matches) -> Any:
    """Whether the first match is a copy of the query. If any stored pattern is, it ranks first."""
    score = matches.scores[0]
    return (score > 0) & (score == matches.query_full) & (score == matches.fulls[0])


def is_taught(matches: Matches) -> Any:
    """Whether this very pattern was taught, which settles its label whatever the other matches say."""
    return matches.taught[0] & is_exact(matches)


def leads(config: IndexConfig, matches: Matches, margin: int) -> Any:
    """Whether the first match is an exact copy, or leads the second by `margin` percent of its own merit."""
    first, second = merit(matches.scores[:2], matches.query_full, matches.fulls[:2], jaccard_bits(config))
    return is_exact(matches) | (100 * second <= (100 - margin) * first)


def accepted(config: IndexConfig, matches: Matches, threshold: int, margin: int, settings: Settings) -> Any:
    verdict = passes(matches.scores[0], matches.query_full, matches.fulls[0], threshold, settings.two_sided)
    return verdict & leads(config, matches, margin) if margin else verdict


def identify(
    config: IndexConfig, matches: Matches, is_accepted: Any, label: Any, settings: Settings
) -> tuple[Any, Any]:
    """The status and name of a query that was given this label."""
    status = np.where(is_accepted, Status.IDENTIFIED.value, Status.UNKNOWN.value)
    if config.label_bits:
        doubted = is_disputed(config, matches, label, settings) & ~is_taught(matches)
        status[is_accepted & doubted] = Status.UNCERTAIN.value
    return status, np.where(status == Status.IDENTIFIED.value, matches.names[0], NO_NAME)


def is_disputed(config: IndexConfig, matches: Matches, label: Any, settings: Settings) -> Any:
    """Whether too few witnesses agree or, with none, a match with another label passes the threshold."""
    if config.witnesses:
        return testimony(matches, label, config.witnesses)[0] < settings.quorum
    passing = passes(
        matches.scores, matches.query_full, matches.fulls, settings.threshold, settings.two_sided
    )
    return (passing & (matches.labels != matches.labels[0]))[: settings.top_k].any(axis=0)


def testimony(matches: Matches, label: Any, witnesses: int) -> tuple[Any, Any]:
    """How many of the first matches have `label`, and the best other label among them, or else `label`."""
    labels, present = matches.labels[:witnesses], matches.scores[:witnesses] > 0
    agrees, differs = present & (labels == label), present & (labels != label)
    rival = np.take_along_axis(labels, differs.argmax(axis=0, keepdims=True), axis=0)[0]
    return agrees.sum(axis=0), np.where(differs.any(axis=0), rival, label)


def evidence(config: IndexConfig, matches: Matches, label: Any) -> dict[str, Any]:
    """The fields of a search's result that say how far to trust its label."""
    fields = {"taught": is_taught(matches)} if config.taught_bit else {}
    if config.witnesses:
        fields["agreement"], fields["rival"] = testimony(matches, label, config.witnesses)
    return fields


def label_of(matches: Matches, top_k: int) -> Any:
    """The label that was taught for this very pattern, or else the vote."""
    return np.where(
        is_taught(matches), matches.labels[0], vote(matches.scores[:top_k].T, matches.labels[:top_k].T)
    )


def vote(scores: Integers, labels: Integers) -> Any:
    """The heaviest label among the `top_k` matches on the last axis. A tie goes to the better match.

    A match weighs its score less the lowest of the scores, plus 1. An empty place weighs nothing.
    """
    if scores.shape[-1] == 1:
        return labels[..., 0]
    weights = (scores - scores.min(axis=-1, keepdims=True) + 1) * (scores > 0)
    totals = np.einsum("...ij,...j->...i", labels[..., :, None] == labels[..., None, :], weights)
    return np.take_along_axis(labels, totals.argmax(axis=-1, keepdims=True), axis=-1)[..., 0]
