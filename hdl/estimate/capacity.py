"""How many names a board can hold."""

import dataclasses
from bisect import bisect
from typing import Any

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.config import MAX_NAMES, IndexConfig

from ..devices.catalog import BoardLike, board_named
from .resources import memory_resources, rams_of


def with_names(config: IndexConfig, names: int, **changes: Any) -> IndexConfig:
    """`config` with a pool and an epoch to suit another number of names."""
    postings = (
        max(-(-config.postings * names // config.names), config.lanes)
        if config.pooled and config.postings
        else None
    )
    table: dict[str, Any] = {"names": names, "postings": postings, "epoch_bits": None}
    return dataclasses.replace(config, **table | changes)


def blocks_needed(config: Config, board: BoardLike) -> int:
    """Block RAMs, link included. For an index this takes well under a millisecond."""
    board = board_named(board)
    return memory_resources(rams_of(config, board), board).block_rams


def names_that_fit(config: IndexConfig, board: BoardLike) -> int:
    """The most names, in whole rows, that `board`'s memories hold with the rest of `config`; 0 if none.

    `with_names` gives that configuration. Logic is not checked: it grows with lanes, and hardly with names.
    """
    board = board_named(board)

    def too_many(rows: int) -> bool:
        return blocks_needed(with_names(config, rows * config.lanes), board) > board.capacity.block_rams

    return config.lanes * bisect(range(1, MAX_NAMES // config.lanes + 1), False, key=too_many)
