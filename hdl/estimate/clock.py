"""The clock rate that a design can be expected to meet."""

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.config import IndexConfig

from ..devices.catalog import Board, Family
from ..devices.pll import choose_pll
from ..index.selection import needs_sweep

PLAIN_LANES = 16
CAUTIOUS_MHZ: dict[Family, float] = {"ice40": 30, "ecp5": 100, "gowin": 54}


def first_clock_mhz(config: Config, board: Board) -> float:
    """What a build tries first: the board's own rate for a plain index, and less for anything else."""
    plain = isinstance(config, IndexConfig) and not (
        needs_sweep(config) or config.radius or config.pooled or config.lanes > PLAIN_LANES
    )
    return choose_pll(board, board.clock_mhz if plain else CAUTIOUS_MHZ[board.family]).mhz
