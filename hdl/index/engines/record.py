"""What the rest of the project knows of an engine's hardware: its RTL, and formulas for its cost."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import EngineKind
from neural_cortex.golden.index.patterns import Integers, Patterns
from neural_cortex.hdl.devices.tiling import RamShape

if TYPE_CHECKING:
    from ..engine import Engine

_FULL_SPEED_LANES = 16
_FEWEST_SAMPLED = 8


def bits_for(count: int) -> int:
    """The width of a number below `count`."""
    return (count - 1).bit_length()


class EngineRecord(ABC):
    """Runs on the golden model read the records too, so only their methods may import Amaranth."""

    kind: EngineKind
    lane_choices: tuple[int, ...] = (1, 2, 4, 8, 16, 32, 64)
    """The lanes that `size` tries, in rising order."""
    classifier_lanes: tuple[int, ...] = lane_choices[::-1]
    """The lanes that a classifier tries on a board, best first."""
    pools_postings = False
    """Whether a pool of `postings` saves memory for sets."""

    @abstractmethod
    def rtl(self, config: IndexConfig, contents: Contents | None) -> "Engine": ...

    @abstractmethod
    def rams(self, config: IndexConfig) -> list[RamShape]:
        """Its memories, without elaborating the RTL. A test checks that the two agree."""

    @abstractmethod
    def query_cycles(self, config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
        """The clocks for each query, when they are offered back to back."""

    @abstractmethod
    def bits_read(self, config: IndexConfig, stored: Patterns, queries: Patterns, radius: int) -> int:
        """The bits of memory that all the `queries` read together."""

    def sampled_cycles(
        self, config: IndexConfig, stored: Patterns, queries: Patterns, *, most_queries: int, most_probes: int
    ) -> float:
        """The mean of `query_cycles` over an even sample of the queries."""
        probes = max(int(queries.lengths.max()), 1) * (2 * config.radius + 1) * config.lanes
        count = min(len(queries), most_queries, max(most_probes // probes, _FEWEST_SAMPLED))
        sample = queries[np.linspace(0, len(queries) - 1, count).astype(np.int64)]
        return float(self.query_cycles(config, stored, sample).mean())

    def shapes(self, config: IndexConfig, stored: Patterns) -> list[IndexConfig]:
        """Copies of `config` that give the same matches, and are worth trying for their speed on `stored`."""
        return [config]

    def storing_order(self, config: IndexConfig, stored: Patterns) -> Integers:
        """The order in which to store patterns so that searches are quickest."""
        return np.arange(len(stored))

    def lanes_are_copies(self, config: IndexConfig) -> bool:
        """Whether each lane adds the same logic, so that the cost of many follows from that of a few."""
        return False

    def meets_board_clock(self, config: IndexConfig) -> bool:
        """Whether it is expected to route at a board's full clock rate."""
        return not (config.needs_sweep or config.radius or config.pooled or config.lanes > _FULL_SPEED_LANES)

    def sprawl(self, config: IndexConfig) -> float:
        """How many times too wide it is for its wires to keep up with the clock, or else 1."""
        return 1

    def simulation_cost(self, config: IndexConfig, searches: int, postings: int) -> float:
        """The time to simulate searches that meet `postings`, where following one posting takes 1."""
        return math.inf

    def simulated_lanes(self, config: IndexConfig) -> int:
        """The lanes with which it simulates fastest."""
        return config.lanes

    def worth_copying(self, config: IndexConfig, names: int, queries: int) -> bool:
        """Whether sharing `queries` among simulators saves more clocks than reading back `names` takes."""
        return True
