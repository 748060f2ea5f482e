"""How many names a board can hold."""

import dataclasses
from bisect import bisect
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.config import MAX_NAMES, IndexConfig

from ..devices.catalog import Board, board_named
from .resources import estimate_resources, memory_resources, rams_of

LUT_SHARE = 0.9
"""The share of a device's LUTs and flip-flops that an estimate may fill and still be taken to fit."""


def with_names(config: IndexConfig, names: int, **changes: Any) -> IndexConfig:
    """`config` with a pool and an epoch to suit another number of names."""
    postings = (
        max(-(-config.postings * names // config.names), config.lanes)
        if config.pooled and config.postings
        else None
    )
    table: dict[str, Any] = {"names": names, "postings": postings, "epoch_bits": None}
    return dataclasses.replace(config, **table | changes)


def blocks_needed(config: Config, board: str | Board) -> int:
    """Block RAMs, link included. For an index this takes well under a millisecond."""
    board = board_named(board)
    return memory_resources(rams_of(config, board), board).block_rams


def fits(config: Config, board: str | Board) -> bool:
    """Whether the memories fit, and the estimated logic with room to spare, which takes about a second."""
    board = board_named(board)
    if blocks_needed(config, board) > board.capacity.block_rams:
        return False
    needed, capacity = estimate_resources(config, board), board.capacity
    return needed.luts <= LUT_SHARE * capacity.luts and needed.flip_flops <= LUT_SHARE * capacity.flip_flops


def names_that_fit(config: IndexConfig, board: str | Board) -> int:
    """The most names, in whole rows, that `board`'s memories hold with the rest of `config`; 0 if none.

    `with_names` gives that configuration. Logic grows with lanes and hardly with names: `fits` checks it.
    """
    board = board_named(board)

    def too_many(rows: int) -> bool:
        return blocks_needed(with_names(config, rows * config.lanes), board) > board.capacity.block_rams

    return config.lanes * bisect(range(1, MAX_NAMES // config.lanes + 1), False, key=too_many)
