"""An index in external memory whose on-chip part also fits a board."""

from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import MOST_BYTES
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.devices.catalog import Board
from neural_cortex.hdl.devices.sdram import check_memory
from neural_cortex.hdl.estimate.capacity import with_names
from neural_cortex.hdl.estimate.resources import as_loaded, check_fit
from neural_cortex.hdl.limits import MAX_RTL_NAMES

from .room import Table, first_with_room, postings_per_name, with_room
from .search import memories_fit, routes_easily

_SHORTEST_CHOSEN_SEGMENT = 1 << 13
"""The counters of a shorter one would only leave their block RAMs part empty."""


def most_names(config: IndexConfig, stored: Patterns | None, board: Board) -> int:
    """How many sets like those `stored` the memory and the block RAMs hold, with the rest of `config`."""
    per_name = postings_per_name(config, stored)

    def too_many(names: int) -> bool:
        with suppress(InputError):
            larger = with_room(with_names(config, names, postings=None), per_name)
            return not (larger and memories_fit(larger, board))
        return True

    return bisect(range(1, MAX_RTL_NAMES + 1), False, key=too_many)


def keys_on(board: Board, keys: Table) -> Table:
    """The `keys`, with the size of the board's SDRAM if that is the memory."""
    if keys["memory"] == "sdram" and board.sdram:
        return {"memory_bytes": min(board.sdram.bytes, MOST_BYTES["sdram"]), **keys}
    return keys


def check_board(config: IndexConfig, board: Board) -> None:
    """An AXI4 master goes in the user's own system, and so does a design for a bare budget."""
    if config.memory == "sdram" and board.has_link:
        check_memory(config, board)
    check_fit(as_loaded(config), board)


def choose_external(
    tables: Sequence[Table], stored: Patterns | None, board: Board, keys: Table
) -> IndexConfig:
    """The first of the `tables` with room in the memory and on the board, and as long a segment as fits."""
    keys = keys_on(board, keys)
    for rest in range(len(tables)):
        config = first_with_room(tables[rest:], stored, keys)
        per_name = postings_per_name(config, stored)
        while not ("segment" in keys or routes_easily(config, board)) and (
            shorter := _halved(config, per_name)
        ):
            config = shorter
        if routes_easily(config, board):
            break
    check_board(config, board)
    if not ("postings" in keys or with_room(config, per_name)):
        larger = "--memory axi" if config.memory == "sdram" else "a larger memory_bytes"
        raise RunError(
            f"the data does not fit {config.memory_bytes:,} bytes of external memory, which hold "
            f"{most_names(config, stored, board):,} such names, not {config.names:,}; "
            f"store fewer, or use {larger}"
        )
    return config


def _halved(config: IndexConfig, per_name: float) -> IndexConfig | None:
    """With segments of half the length, which need half the counters, if the memory still has room then."""
    if config.segment > _SHORTEST_CHOSEN_SEGMENT:
        with suppress(InputError):
            return with_room(replace(config, segment=config.segment // 2), per_name)
    return None
