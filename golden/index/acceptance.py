"""Acceptance: whether the first match identifies a pattern, and which label the matches vote for.

Each rule is written for one query. Given matches with a last axis of queries, it judges them all.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .codes import Status
from .config import ACCEPT_RULES, IndexConfig
from .operations import NO_NAME
from .patterns import Integers
from .selection import jaccard_bits, merit


@dataclass(frozen=True)
class Settings:
    """The run-time settings, in the order of `IndexConfig.settings`. That has no `top_k` if it is 1."""

    threshold: int
    learn_threshold: int
    accept: int
    radius: int
    margin: int
    top_k: int = 1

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
    query_full: Any


def passes(score: Any, query_full: Any, stored_full: Any, threshold: int, two_sided: bool) -> Any:
    """Whether a match reaches `threshold` percent of the query's full score and, if two-sided, of its own."""
    full = np.maximum(query_full, stored_full) if two_sided else query_full
    return (score > 0) & (100 * score >= threshold * full)


def leads(config: IndexConfig, matches: Matches, margin: int) -> Any:
    """Whether the first match is an exact copy, or leads the second by `margin` percent of its own merit."""
    exact = (matches.scores[0] == matches.query_full) & (matches.scores[0] == matches.fulls[0])
    first, second = merit(matches.scores[:2], matches.query_full, matches.fulls[:2], jaccard_bits(config))
    return exact | (100 * second <= (100 - margin) * first)


def accepted(config: IndexConfig, matches: Matches, threshold: int, margin: int, settings: Settings) -> Any:
    verdict = passes(matches.scores[0], matches.query_full, matches.fulls[0], threshold, settings.two_sided)
    return verdict & leads(config, matches, margin) if margin else verdict


def identify(config: IndexConfig, matches: Matches, is_accepted: Any, settings: Settings) -> tuple[Any, Any]:
    """A query's status and name. It is `uncertain` if a match with another label passes the threshold."""
    status = np.where(is_accepted, Status.IDENTIFIED.value, Status.UNKNOWN.value)
    if config.label_bits and settings.top_k > 1:
        passing = passes(
            matches.scores, matches.query_full, matches.fulls, settings.threshold, settings.two_sided
        )
        contested = (passing & (matches.labels != matches.labels[0]))[: settings.top_k].any(axis=0)
        status[is_accepted & contested] = Status.UNCERTAIN.value
    return status, np.where(status == Status.IDENTIFIED.value, matches.names[0], NO_NAME)


def vote(scores: Integers, labels: Integers) -> Any:
    """The heaviest label among the `top_k` matches on the last axis. A tie goes to the better match.

    A match weighs its score less the lowest of the scores, plus 1. An empty place weighs nothing.
    """
    if scores.shape[-1] == 1:
        return labels[..., 0]
    weights = (scores - scores.min(axis=-1, keepdims=True) + 1) * (scores > 0)
    totals = np.einsum("...ij,...j->...i", labels[..., :, None] == labels[..., None, :], weights)
    return np.take_along_axis(labels, totals.argmax(axis=-1, keepdims=True), axis=-1)[..., 0]
