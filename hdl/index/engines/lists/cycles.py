"""The clocks that the list engine takes for queries that are offered back to back."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import GAP, Integers, Patterns

from ..cycles import chain_lengths, selector_clocks
from ..record import bits_for
from .shape import CHAINS, FREE_SCRUBS, SEARCH_CLOCKS, SweepShape, is_swept, repeat_filters, scrubs_per_search

_INTAKE_CLOCKS = 7
"""From one pattern's last beat to the next one's first."""
_ANSWER_CLOCKS = 17
"""From the end of a sweep to the start of the next search, if the two do not overlap."""
_JACCARD_CLOCKS = 8


def query_cycles(config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
    sparse = Patterns(stored.offsets, np.where(np.isin(stored.features, config.dense), GAP, stored.features))
    chains = chain_lengths(config, sparse, queries)
    probes = queries.lengths * (2 * config.radius + 1)
    counting = np.maximum(_walk_clocks(chains), probes) + SEARCH_CLOCKS + bits_for(config.lanes)
    # The next query arrives meanwhile. With one repeat filter, a set must also wait for it to be cleared.
    passes = 1 if config.ordered else 2 // repeat_filters(config)
    arriving = passes * queries.lengths + _INTAKE_CLOCKS
    if is_swept(config):
        return _with_sweep(config, stored, queries, counting + 1 + bool(config.dense), arriving)
    scrubs = max(scrubs_per_search(config) - FREE_SCRUBS, 0)
    return np.asarray(np.maximum(counting + scrubs, arriving), np.float64)


def _walk_clocks(chains: Integers) -> Integers:
    """A lane interleaves several chains, and starts the next in whichever time slot is free first."""
    queries, _, lanes = chains.shape
    free = np.zeros((queries, lanes, CHAINS), np.int64)
    for clock, lengths in enumerate(chains.transpose(1, 0, 2)):
        free.sort(axis=2)
        first = free[:, :, 0]
        free[:, :, 0] = np.where(lengths, np.maximum(first, clock) + CHAINS * lengths, first)
    clocks: Integers = free.max(axis=(1, 2))
    return clocks


def _with_sweep(
    config: IndexConfig, stored: Patterns, queries: Patterns, counting: Integers, arriving: Integers
) -> NDArray[np.float64]:
    """Follow the queries through the stages, each of which waits for the one before it and for a bank."""
    shape = SweepShape.of(config)
    words = max(-(-len(stored) // shape.width), 1)
    later_bursts, last_words = divmod(words - 1, shape.slices)
    dense = np.bincount(queries.owners, np.isin(queries.features, config.dense), len(queries))
    reading = later_bursts * np.maximum(dense, shape.slices) + last_words + 1
    sweeping = reading
    if config.needs_sweep:
        as_rows = replace(config, lanes=shape.width, postings=None)
        if config.dense and later_bursts:
            # The first burst has most of the contenders, and the second waits for about half of them.
            crowded = selector_clocks(as_rows, shape.slices * shape.width)
            sweeping = reading + np.maximum(crowded - np.maximum(dense, shape.slices), 0) / 2
        sweeping = np.maximum(sweeping, selector_clocks(as_rows, len(stored)))
    if shape.in_flight == 1:
        dividing = config.similarity_bits + _JACCARD_CLOCKS if config.rank == "jaccard" else 0
        answering = _ANSWER_CLOCKS + dividing + 2 * config.ranks
        return np.asarray(np.maximum(counting + sweeping + answering, arriving), np.float64)

    ends, arrived, start, counted = [0.0, 0.0], 0.0, 0.0, 0.0
    # The queries pass twice, so that the time to fill the pipeline is left out.
    for arrival, count, columns, sweep in 2 * np.c_[arriving, counting, dense, sweeping].tolist():
        arrived = max(arrived + arrival, start)
        start = max(arrived, counted, ends[-2] + 1)
        counted = start + count
        # The first burst's dense columns are added while the last burst of the query before is read.
        ends.append(max(counted - 1, ends[-1] + max(columns - last_words, 0)) + sweep)
    return np.diff(ends)[-len(queries) :]
