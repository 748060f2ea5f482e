"""The clock rate that a design can be expected to meet."""

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.config import IndexConfig

from ..devices.board import Board
from ..devices.pll import choose_pll
from ..index.engines import engine_record
from ..memory.sdram import FASTEST_MHZ


def first_clock_mhz(config: Config, board: Board) -> float:
    """The rate that a build tries first: the board's own if the index should meet it, or else a lower one."""
    if not board.has_link:
        return board.clock_mhz
    fast = isinstance(config, IndexConfig) and engine_record(config).meets_board_clock(config)
    mhz = board.clock_mhz if fast else board.chip.cautious_mhz
    return choose_pll(board, min(mhz, FASTEST_MHZ) if config.external else mhz).mhz
