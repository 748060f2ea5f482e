"""The clocks that an index takes for a query, from the patterns that it holds and is asked."""

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import GAP, Patterns

from ..index.engines.lists.geometry import CHAINS
from ..index.engines.lists.scrubber import FREE_SCRUBS, scrubs_per_search
from ..index.selection import needs_sweep

SEARCH_CLOCKS = 11
"""From one search's last posting to the next one's first, without the rounds that depend on the lanes."""
SWEEP_CLOCKS = 40
"""The latency of the selector and the acceptance stage, which searches with a sweep do not overlap."""
_STALE_ROWS = 8
"""Rows that are judged before the first ones have raised the ranking's floor."""
_PROBES_AT_ONCE = 1 << 22


def _probes(config: IndexConfig, queries: Patterns) -> NDArray[np.int64]:
    """The column of each query's each probe, in order; -1 where it reads none."""
    places = np.full((len(queries), max(int(queries.lengths.max()), 1)), GAP, np.int64)
    places[np.repeat(np.arange(len(queries)), queries.lengths), queries.places] = queries.features
    near = places[:, :, None] + np.arange(-config.radius, config.radius + 1)
    read = (places[:, :, None] != GAP) & (near >= 0) & (near < config.columns)
    regions = np.arange(places.shape[1])[:, None] * config.ordered
    return np.where(read, regions * config.columns + near, -1).reshape(len(queries), -1)


def _chain_lengths(config: IndexConfig, stored: Patterns, probes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Shaped (queries, probes, lanes)."""
    wanted, where = np.unique(probes, return_inverse=True)
    columns = stored.places * config.ordered * config.columns + stored.features.astype(np.int64)
    lanes = np.repeat(np.arange(len(stored)) % config.lanes, stored.lengths)
    found = np.minimum(np.searchsorted(wanted, columns), len(wanted) - 1)
    probed = (wanted[found] == columns) & (stored.features != GAP)
    lengths = np.bincount((found * config.lanes + lanes)[probed], minlength=len(wanted) * config.lanes)
    return lengths.reshape(-1, config.lanes)[where.reshape(probes.shape)]


def _list_engine(config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
    chains = _chain_lengths(config, stored, _probes(config, queries))
    # Each lane gives the next chain to whichever of its turns comes free first.
    free = np.zeros((len(queries), config.lanes, CHAINS), np.int64)
    for clock, lengths in enumerate(chains.transpose(1, 0, 2)):
        free.sort(axis=2)
        free[:, :, 0] = np.where(lengths, np.maximum(free[:, :, 0], clock) + CHAINS * lengths, free[:, :, 0])
    probes = queries.lengths * (2 * config.radius + 1)
    walk = np.maximum(free.max(axis=(1, 2)), probes)
    rounds = (config.lanes - 1).bit_length()
    clocks = walk + SEARCH_CLOCKS + rounds + max(scrubs_per_search(config) - FREE_SCRUBS, 0)
    if needs_sweep(config):
        clocks = clocks + _sweep(config, len(stored), chains.sum(axis=(1, 2)))
    # The next query arrives meanwhile; a set is also replayed to clear the repeat filter.
    return np.asarray(np.maximum(clocks, queries.lengths * (1 if config.ordered else 2)), np.float64)


def _sweep(config: IndexConfig, names: int, postings: NDArray[np.int64]) -> NDArray[np.float64]:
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


def _bitmap_engine(config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
    reading = config.rows * (2 * config.radius + 1) + bool(config.radius)
    if not needs_sweep(config):
        return np.full(len(queries), float(reading))
    postings = _chain_lengths(config, stored, _probes(config, queries)).sum(axis=(1, 2))
    # The selector works while rows are read, and every row is read, in use or not.
    return np.maximum(_sweep(config, len(stored), postings), reading + SWEEP_CLOCKS + 2 * config.ranks)


def query_cycles(config: IndexConfig, stored: Patterns, queries: Patterns) -> float:
    """The mean over `queries`, offered back to back, or over an even sample of them if they are many.

    Both hold valid patterns without repeats, and `stored` is in the order of the names.
    """
    work = max(int(queries.lengths.max()), 1) * (2 * config.radius + 1) * config.lanes
    sample = np.linspace(0, len(queries) - 1, min(len(queries), max(_PROBES_AT_ONCE // work, 8), 512))
    engine = _bitmap_engine if config.engine == "bitmap" else _list_engine
    return float(engine(config, stored, queries[sample.astype(np.int64)]).mean())
