"""The parts of a cycle estimate that engines share."""

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import GAP, Patterns

from ..selector_shape import has_early_floor

_STALE_CLOCKS = 6
"""From a selector's taking a name until that name has raised its floor."""
_CATCHING_UP_ROWS = 40
"""After this many rows of a query, a selector with an early floor gains a clock for each."""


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


def selector_clocks(config: IndexConfig, names: int) -> float:
    """The clocks from one query to the next in a `Selector` that is offered a row of `names` on each.

    A row takes a clock, and more if it holds several contenders, as mostly the first rows do. In random
    order, the n-th name enters a top k with probability k / n.
    """
    rows, ranks = max(-(-names // config.lanes), 1), config.ranks
    crowded = min(rows, ranks + _STALE_CLOCKS)
    entering = np.minimum(ranks / np.arange(1, crowded * config.lanes + 1), 1).sum()
    more = min(float(entering) + _STALE_CLOCKS, crowded * (config.lanes - 1))
    slowed = min(rows, _CATCHING_UP_ROWS) if has_early_floor(config) else rows
    return max(rows, slowed + more, ranks)
