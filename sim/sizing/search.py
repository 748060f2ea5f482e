"""The search for a configuration that fits a board, and the margins that it keeps.

A caller lists its candidates from the engines' records, best first. Every choice has room to be built with
`--load`.
"""

from collections.abc import Iterable

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.devices.catalog import Board
from neural_cortex.hdl.estimate.capacity import blocks_needed
from neural_cortex.hdl.estimate.resources import MOST_LOGIC, logic_share

from .speed import width

EASILY_ROUTED = 0.9
"""Routing becomes slow once more than this share of the block RAMs is in use."""
EASILY_PLACED = 0.815
"""A classifier's votes, lanes and spare columns stay within this share of the logic, to place easily."""
_CROWDED = 0.95
"""A design that uses more than this share of the block RAMs is likely to route at a lower clock rate."""
_PRICE_OF_CROWDING = 1.5
_LEAST_LUTS_PER_BIT = 2.5
"""No engine was found to need fewer LUTs for each bit of its width."""
_SAVED_BY_FEWER_NAMES = 0.1
"""The most logic that smaller memories are expected to save."""


def routes_easily(config: IndexConfig, board: Board) -> bool:
    return blocks_needed(config, board) <= EASILY_ROUTED * board.capacity.block_rams


def price_of_crowding(config: IndexConfig, board: Board) -> float:
    """The factor by which a design counts as slower than it is."""
    return _PRICE_OF_CROWDING if blocks_needed(config, board) > _CROWDED * board.capacity.block_rams else 1


def memories_fit(config: IndexConfig, board: Board) -> bool:
    return blocks_needed(config, board) <= board.capacity.block_rams


class FitTest:
    """Counting logic takes seconds, so a candidate that is too large also rules out others of its kind."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._too_large: list[tuple[IndexConfig, float]] = []

    def first(self, candidates: Iterable[IndexConfig], limit: float = MOST_LOGIC) -> IndexConfig | None:
        """The first candidate whose memories fit, and whose logic fills at most `limit` of the board's."""
        for config in candidates:
            if self._least_share(config) <= limit and memories_fit(config, self._board):
                if (share := logic_share(config, self._board)) <= limit:
                    return config
                self._too_large.append((config, share))
        return None

    def _least_share(self, config: IndexConfig) -> float:
        shares = (
            share * min(config.lanes / other.lanes, width(config) / width(other), 1)
            for other, share in self._too_large
            if (other.engine, other.pooled) == (config.engine, config.pooled) and other.ranks <= config.ranks
        )
        by_width = _LEAST_LUTS_PER_BIT * width(config) / max(self._board.capacity.luts, 1)
        return max(by_width, (1 - _SAVED_BY_FEWER_NAMES) * max(shares, default=0))


def first_that_fits(
    candidates: Iterable[IndexConfig], board: Board, limit: float = MOST_LOGIC
) -> IndexConfig | None:
    return FitTest(board).first(candidates, limit)
