"""The packed engine's record."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import PACKED
from neural_cortex.golden.index.patterns import Integers, Patterns
from neural_cortex.hdl.devices.tiling import RamShape

from ..cycles import selector_clocks
from ..record import EngineRecord, bits_for
from .cycles import bounded_searches, rows_in_use
from .geometry import Geometry
from .order import row_order

if TYPE_CHECKING:
    from ...engine import Engine

_COPYING_CLOCKS = 64  # to read a name back and store it again, besides its regions and lanes
_INTAKE_CLOCKS = 2.0
_SAMPLED_QUERIES = 128
_SIMULATED_LANES = 16
_EASY_SCORERS = 384  # Lanes x regions, in about 28,000 LUTs, that still route at 100 MHz on an ECP5.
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
        if geometry.bounded:
            return np.array(
                [each.clocks for each in bounded_searches(geometry, stored, queries, config.radius)], float
            )
        return np.full(len(queries), max(selector_clocks(config, len(stored)), _INTAKE_CLOCKS))

    def storing_order(self, config: IndexConfig, stored: Patterns) -> Integers:
        return row_order(stored.matrix(config.regions), config.lanes)

    def bits_read(self, config: IndexConfig, stored: Patterns, queries: Patterns, radius: int) -> int:
        geometry, sample = Geometry.of(config), queries[:: -(-len(queries) // _SAMPLED_QUERIES)]
        words: float = rows_in_use(geometry, len(stored))
        if geometry.bounded:
            words = sum(each.words for each in bounded_searches(geometry, stored, sample, radius)) / len(
                sample
            )
        return round(len(queries) * words * config.lanes * geometry.entry_bits)

    def meets_board_clock(self, config: IndexConfig) -> bool:
        return False

    def sprawl(self, config: IndexConfig) -> float:
        return max(config.lanes * config.regions / _EASY_SCORERS, 1)

    def simulation_cost(self, config: IndexConfig, searches: int, postings: int) -> float:
        # Patterns that come in no order leave few rows to skip.
        return searches * config.regions * config.names / _LEVELS_PER_POSTING

    def simulated_lanes(self, config: IndexConfig) -> int:
        return _SIMULATED_LANES

    def worth_copying(self, config: IndexConfig, names: int, queries: int) -> bool:
        # A search reads about a fifth of the rows, and each of two simulators takes half the searches.
        return names * (5 * config.regions + config.lanes + _COPYING_CLOCKS) <= queries * config.rows // 10
