"""The bitmap engine's record."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import BITMAP
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.traffic import columns_and_postings_read
from neural_cortex.hdl.devices.tiling import RamShape

from ..cycles import selector_clocks
from ..record import EngineRecord, bits_for
from .shape import clocks_to_read, recounts, selects

if TYPE_CHECKING:
    from ...engine import Engine

_BITS_PER_POSTING = 64  # A simulator counts about this many bits in the time that it follows one posting.
_SIMULATED_BITS_PER_CLOCK = 256
_MOST_SIMULATED_BITS = 1 << 30


class BitmapRecord(EngineRecord):
    kind = BITMAP
    classifier_lanes = (72, 36, 18)  # These fill the words of block RAMs.

    def rtl(self, config: IndexConfig, contents: Contents | None) -> "Engine":
        from .engine import BitmapEngine

        return BitmapEngine(config, contents)

    def rams(self, config: IndexConfig) -> list[RamShape]:
        depth = min(config.columns << bits_for(config.rows), config.rows << bits_for(config.columns))
        sizes = (1 << config.longest.bit_length()) - 1 if selects(config) else config.longest
        entries = RamShape(max(bits_for(sizes) + config.context_bits, 1), config.rows)
        return [RamShape(config.lanes, depth)] * config.regions + [entries] * config.lanes

    def query_cycles(self, config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
        clocks: float = clocks_to_read(config, (config.ranks - 1) * recounts(config)) + bool(config.radius)
        if selects(config):
            clocks = max(clocks, selector_clocks(config, len(stored)))
        return np.full(len(queries), clocks, np.float64)

    def bits_read(self, config: IndexConfig, stored: Patterns, queries: Patterns, radius: int) -> int:
        columns, _ = columns_and_postings_read(config, stored, queries, radius)
        return columns * config.names

    def simulation_cost(self, config: IndexConfig, searches: int, postings: int) -> float:
        bits = config.regions * config.names
        if bits * config.columns > _MOST_SIMULATED_BITS:
            return math.inf
        return searches * bits * (2 * config.radius + 1) / _BITS_PER_POSTING

    def simulated_lanes(self, config: IndexConfig) -> int:
        if config.radius:
            return 64  # A row then takes many clocks, so the rest of the core costs more than a wider row.
        return min(1 << bits_for(max(_SIMULATED_BITS_PER_CLOCK // config.regions, 1)), 16)

    def worth_copying(self, config: IndexConfig, names: int, queries: int) -> bool:
        # Reading a name back tries every column.
        return 3 * names * config.regions * config.columns <= queries * clocks_to_read(config)
