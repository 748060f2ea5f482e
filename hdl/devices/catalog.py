"""The boards that are built in, and what else can stand for a board."""

import os
from dataclasses import replace
from pathlib import Path

from neural_cortex.golden.errors import InputError

from .board import Board
from .board_file import core_alone, load_board
from .chips import CHIPS, RESOURCE_NAMES, Resources
from .parts import artix7_chip

__all__ = [
    "BOARDS",
    "BOARD_HELP",
    "RESOURCE_NAMES",
    "Board",
    "BoardLike",
    "Resources",
    "board_named",
    "with_budget",
]

BoardLike = str | os.PathLike[str] | Board

BOARDS = {path.stem: load_board(path) for path in sorted(Path(__file__).with_name("built_in").glob("*.toml"))}
BOARD_HELP = f"{', '.join(BOARDS)}, a board's TOML file, or an Artix-7 part such as xc7a35t"


def board_named(board: BoardLike, folder: Path = Path()) -> Board:
    """A built-in board, an Artix-7 part, or the board in a file, whose path may be relative to `folder`."""
    if isinstance(board, Board):
        return board
    if isinstance(board, str):
        if board in BOARDS:
            return BOARDS[board]
        if chip := artix7_chip(board):
            return core_alone(chip.name, chip)
    if (path := folder / board).exists() and not path.is_dir():
        return load_board(path)
    parts = [chip.name for chip in CHIPS.values() if chip.family == "artix7"]
    raise InputError(
        f"there is no board or file {str(board)!r}; give a board's TOML file, one of the boards "
        f"{', '.join(BOARDS)}, or one of the Artix-7 parts {', '.join(parts)}"
    )


def with_budget(board: BoardLike | None, *, luts: int | None = None, block_rams: int | None = None) -> Board:
    """The part of a board that a design may use. With no board, a budget is of an ECP5 of any size."""
    if luts is None and block_rams is None and board is not None:
        return board_named(board)
    whole = board_named(board or "ulx3s-85f")

    def allowed(budget: int | None, available: int) -> int:
        return available if budget is None else min(budget, available) if board else budget

    capacity = whole.capacity._replace(
        luts=allowed(luts, whole.capacity.luts),
        flip_flops=allowed(None if board else luts, whole.capacity.flip_flops),
        block_rams=allowed(block_rams, whole.capacity.block_rams),
    )
    # A build knows nothing of the budget, so it would move no memory to meet it.
    fabric_bits = whole.chip.fabric_bits if capacity.block_rams == whole.capacity.block_rams else 0
    name = f"the budget on {whole.name if board else 'ECP5'}"
    return replace(whole, name=name, chip=whole.chip._replace(capacity=capacity, fabric_bits=fabric_bits))
