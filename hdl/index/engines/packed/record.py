"""The packed engine's record."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import PACKED
from neural_cortex.golden.index.patterns import Integers, Patterns
from neural_cortex.hdl.devices.tiling import RamShape

from ..record import EngineRecord, bits_for
from .cycles import bounded_clocks, box_words_in_use, rows_in_use, rows_picked
from .geometry import Geometry
from .order import row_order

if TYPE_CHECKING:
    from ...engine import Engine

_SAMPLED_QUERIES = 128
_SIMULATED_LANES = 16
_LEVELS_PER_POSTING = 24  # A simulator scores about this many levels in the time that it follows one posting.


class PackedRecord(EngineRecord):
    kind = PACKED
    classifier_lanes = (32, 16, 8, 4, 2, 1)

    def rtl(self, config: IndexConfig, contents: Contents | None) -> "Engine":
        from .engine import PackedEngine

        return PackedEngine(Geometry.of(config), contents)

    def rams(self, config: IndexConfig) -> list[RamShape]:
        geometry = Geometry.of(config)
        bound_bits = geometry.boxes_per_word * config.max_score.bit_length()
        bounds = [RamShape(bound_bits, 2 << bits_for(geometry.box_words))] * geometry.bounded
        return [RamShape(geometry.entry_bits, geometry.depth)] * config.lanes + bounds

    def query_cycles(self, config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
        geometry = Geometry.of(config)
        ranking = min(len(stored), config.lanes + 8 + config.ranks * np.log1p(len(stored) / config.lanes))
        if geometry.bounded:
            return np.maximum(bounded_clocks(geometry, stored, queries), ranking)
        return np.full(len(queries), float(max(rows_in_use(geometry, len(stored)), ranking, 2)))

    def storing_order(self, config: IndexConfig, stored: Patterns) -> Integers:
        return row_order(stored.matrix(config.regions), config.lanes)

    def bits_read(self, config: IndexConfig, stored: Patterns, queries: Patterns, radius: int) -> int:
        geometry, sample = Geometry.of(config), queries[:: -(-len(queries) // _SAMPLED_QUERIES)]
        words: float = rows_in_use(geometry, len(stored))
        if geometry.bounded:
            picked = rows_picked(geometry, stored, sample, radius).sum(axis=1).mean()
            words = box_words_in_use(geometry, len(stored)) + geometry.seeds + picked
        return round(len(queries) * words * config.lanes * geometry.entry_bits)

    def meets_board_clock(self, config: IndexConfig) -> bool:
        return False

    def simulation_cost(self, config: IndexConfig, searches: int, postings: int) -> float:
        # Patterns that come in no order leave few rows to skip.
        return searches * config.regions * config.names / _LEVELS_PER_POSTING

    def simulated_lanes(self, config: IndexConfig) -> int:
        return _SIMULATED_LANES
