"""The parts of a cycle estimate that engines share."""

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import GAP, Patterns

SWEEP_CLOCKS = 40
"""The latency of the selector and the acceptance test, which a search with a sweep does not overlap."""
_STALE_ROWS = 8
"""Rows that enter the selector before the first ones have raised the k-th score."""


def _probes(config: IndexConfig, queries: Patterns) -> NDArray[np.int64]:
    """For each query, the column that each probe reads, or -1 if it reads none."""
    places = np.full((len(queries), max(int(queries.lengths.max()), 1)), GAP, np.int64)
    places[np.repeat(np.arange(len(queries)), queries.lengths), queries.places] = queries.features
    near = places[:, :, None] + np.arange(-config.radius, config.radius + 1)
    read = (places[:, :, None] != GAP) & (near >= 0) & (near < config.columns)
    regions = np.arange(places.shape[1])[:, None] * config.ordered
    return np.where(read, regions * config.columns + near, -1).reshape(len(queries), -1)


def chain_lengths(config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.int64]:
    """The postings that each probe finds in each lane, shaped (queries, probes, lanes)."""
    probes = _probes(config, queries)
    wanted, where = np.unique(probes, return_inverse=True)
    columns = stored.places * config.ordered * config.columns + stored.features.astype(np.int64)
    lanes = np.repeat(np.arange(len(stored)) % config.lanes, stored.lengths)
    found = np.minimum(np.searchsorted(wanted, columns), len(wanted) - 1)
    probed = (wanted[found] == columns) & (stored.features != GAP)
    lengths = np.bincount((found * config.lanes + lanes)[probed], minlength=len(wanted) * config.lanes)
    return lengths.reshape(-1, config.lanes)[where.reshape(probes.shape)]


def sweep_clocks(config: IndexConfig, names: int, postings: NDArray[np.int64]) -> NDArray[np.float64]:
    """A row takes a clock, or a clock a lane if one of its names might enter the ranking."""
    rows = max(-(-names // config.lanes), 1)
    contenders = rows * -np.expm1(-postings / rows)
    if config.rank == "jaccard":
        # Any name that scores contends. Such rows are spread out, so a queue hides the others among them.
        clocks = np.maximum(rows, contenders * config.lanes) + config.similarity_bits
    else:
        # In random order, the n-th name enters a top k with probability k / n.
        entering = np.minimum(config.ranks / np.arange(1, rows + 1), 1).sum()
        clocks = rows + np.minimum(contenders, entering + _STALE_ROWS) * (config.lanes - 1)
    return np.asarray(clocks + SWEEP_CLOCKS + 2 * config.ranks, np.float64)
