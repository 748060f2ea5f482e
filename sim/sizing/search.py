"""The search for a configuration that fits a board, and the margins that it keeps.

A caller lists its candidates from the engines' records, best first. Every choice has room to be built with
`--load`.
"""

from collections import defaultdict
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
_SAVED_BY_FEWER_NAMES = 0.1
"""The most logic that smaller memories are expected to save."""


def routes_easily(config: IndexConfig, board: Board) -> bool:
    return blocks_needed(config, board) <= EASILY_ROUTED * board.capacity.block_rams


def memories_fit(config: IndexConfig, board: Board) -> bool:
    return blocks_needed(config, board) <= board.capacity.block_rams


def first_that_fits(
    candidates: Iterable[IndexConfig], board: Board, limit: float = MOST_LOGIC
) -> IndexConfig | None:
    """The first candidate whose memories fit, and whose logic fills at most `limit` of the board's."""
    # Counting logic takes a second, so a candidate that is too large also rules out others of its kind.
    too_large: dict[tuple[object, ...], list[tuple[IndexConfig, float]]] = defaultdict(list)
    for config in candidates:
        alike = too_large[config.engine, config.pooled, config.top_k]
        least_share = (1 - _SAVED_BY_FEWER_NAMES) * max(
            (
                share * min(config.lanes / other.lanes, width(config) / width(other), 1)
                for other, share in alike
            ),
            default=0,
        )
        if least_share <= limit and memories_fit(config, board):
            if (share := logic_share(config, board)) <= limit:
                return config
            alike.append((config, share))
    return None
