"""The shortcut for searches. Queries change nothing, so a run of them is counted and ranked together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .acceptance import Matches, Settings, evidence, label_of
from .config import IndexConfig
from .intake import Requests
from .loops import sweep
from .memory import Memory
from .operations import Results
from .patterns import Array, Flags, Integers
from .selection import jaccard_bits

_CACHED_SCORES = 1 << 18  # This many stay in the processor's cache from counting to ranking.
_MOST_SCORES = 1 << 23
_SHARING_QUERIES = 8  # In a large index, this many queries share each pass over the memory.

Visible = Callable[[slice], Flags]
"""For some of the queries, which names each may find."""


def search(
    config: IndexConfig,
    memory: Memory,
    radius: int,
    patterns: Array,
    sizes: Integers,
    contexts: Array,
    visible: Visible | None = None,
) -> tuple[Integers, Integers]:
    """The best names and their scores, each shaped (ranks, queries)."""
    held, ranks = len(memory.sizes), config.ranks
    step = max(_CACHED_SCORES // held, min(_SHARING_QUERIES, _MOST_SCORES // held), 1)
    ranking = memory.sizes, memory.smallest, radius + 1, jaccard_bits(config), ranks
    names, best = np.empty((2, ranks, len(patterns)), np.int64)
    for first in range(0, len(patterns), step):
        rows = slice(first, first + step)
        scores = memory.count(patterns[rows], radius)
        if config.context_bits:
            scores *= memory.contexts == contexts[rows, None].astype(np.uint8)
        if visible:
            scores *= visible(rows)
        names[:, rows] = ranked = sweep(scores, sizes[rows], *ranking)
        best[:, rows] = scores[np.arange(len(scores)), ranked]
    return names, best


def report(
    memory: Memory, settings: Settings, queries: Requests, results: Results, visible: Visible | None = None
) -> tuple[Matches, Any]:
    """Search, and enter the matches and their labels in `results`."""
    config, radius, top_k = results.config, settings.radius, settings.top_k
    names, scores = search(config, memory, radius, queries.patterns, queries.sizes, queries.contexts, visible)
    matches = memory.matches(names, scores, queries.sizes, radius)
    results.set_matches(queries.rows, names[:top_k].T, scores[:top_k].T)
    if not config.label_bits:
        return matches, 0
    labels = label_of(matches, top_k)
    results.set_labels(queries.rows, labels, **evidence(config, matches, labels))
    return matches, labels
