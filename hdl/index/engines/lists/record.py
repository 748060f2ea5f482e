"""The list engine's record."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import LIST
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.traffic import columns_and_postings_read
from neural_cortex.hdl.devices.tiling import RamShape

from ..cycles import chain_lengths, sweep_clocks
from ..record import EngineRecord, bits_for

if TYPE_CHECKING:
    from ...engine import Engine

SEARCH_CLOCKS = 11
"""Clocks from one search's last posting to the next one's first, without the comparator tree."""


class _Links(NamedTuple):
    """The sizes of `Geometry`, which cannot be imported without Amaranth."""

    pages: int
    words: int
    head_bits: int
    link_bits: int

    @classmethod
    def of(cls, config: IndexConfig) -> "_Links":
        runs, run = config.rows, 1 if config.ordered else 1 << bits_for(config.longest)
        if config.pooled:
            run = 8 if config.lane_postings >= 32 * config.rows else 4
            padded = config.lane_postings + min(config.rows, config.lane_postings) * (run - 1)
            runs = min(padded // run, config.rows * -(-config.longest // run))
        pointer_bits, feature_bits = bits_for(runs * run), bits_for(config.columns + config.ordered)
        return cls(runs, config.regions * runs * run, pointer_bits + 1, max(pointer_bits, feature_bits) + 1)


def _counter_bits(config: IndexConfig) -> int:
    """A counter's epoch, score and size."""
    return config.epoch_bits + config.max_score.bit_length() + config.longest.bit_length()


class ListRecord(EngineRecord):
    kind = LIST
    classifier_lanes = (16, 8, 4, 2, 1)
    pools_postings = True
    lanes_are_copies = True

    def rtl(self, config: IndexConfig, contents: Contents | None) -> "Engine":
        from .engine import ListEngine

        return ListEngine(config, contents)

    def rams(self, config: IndexConfig) -> list[RamShape]:
        links, feature_bits = _Links.of(config), bits_for(config.columns)
        places = config.regions if config.ordered else config.longest
        lane = [
            RamShape(links.link_bits, links.words, spram_able=True),
            RamShape(_counter_bits(config) + config.context_bits, config.rows),
        ]
        shared = [
            RamShape(max(feature_bits + config.ordered, 1), 2 << bits_for(places)),
            RamShape(links.head_bits * config.lanes, config.regions * config.columns),
        ]
        if not config.ordered:
            shared += [RamShape(1, config.columns), RamShape(max(feature_bits, 1), config.longest)]
        if config.pooled:
            page_bits, row_bits = (max(bits_for(count), 1) for count in (links.pages, config.rows))
            shared.append(RamShape(page_bits, config.names))
            lane += [RamShape(page_bits, links.pages), RamShape(row_bits, links.pages)]
        return shared + lane * config.lanes

    def query_cycles(self, config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
        from ...selection import needs_sweep
        from .geometry import CHAINS
        from .scrubber import FREE_SCRUBS, scrubs_per_search

        chains = chain_lengths(config, stored, queries)
        # A lane interleaves several chains, and starts the next in whichever time slot is free first.
        free = np.zeros((len(queries), config.lanes, CHAINS), np.int64)
        for clock, lengths in enumerate(chains.transpose(1, 0, 2)):
            free.sort(axis=2)
            first = free[:, :, 0]
            free[:, :, 0] = np.where(lengths, np.maximum(first, clock) + CHAINS * lengths, first)
        walk = np.maximum(free.max(axis=(1, 2)), queries.lengths * (2 * config.radius + 1))
        scrubs = max(scrubs_per_search(config) - FREE_SCRUBS, 0)
        clocks = walk + SEARCH_CLOCKS + bits_for(config.lanes) + scrubs
        if needs_sweep(config):
            clocks = clocks + sweep_clocks(config, len(stored), chains.sum(axis=(1, 2)))
        # The next query arrives meanwhile. A set passes twice, because the repeat filter must be cleared.
        return np.asarray(np.maximum(clocks, queries.lengths * (1 if config.ordered else 2)), np.float64)

    def bits_read(self, config: IndexConfig, stored: Patterns, queries: Patterns, radius: int) -> int:
        columns, postings = columns_and_postings_read(config, stored, queries, radius)
        links = _Links.of(config)
        return columns * config.lanes * links.head_bits + postings * (links.link_bits + _counter_bits(config))

    def simulation_cost(self, config: IndexConfig, searches: int, postings: int) -> float:
        return postings
