"""Places for the block RAMs of a large bitmap on ECP5.

A *strip* is the blocks that hold the same lanes of every region, and so feed the same adders. Left to itself,
nextpnr scatters them, and then the wires of a large design cannot be routed.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..devices.board import Board
from ..devices.ram_forms import REGION, STRIP

FREELY_PLACED = 64
"""nextpnr places up to this many blocks well without a floorplan."""

_GRIDS = {
    "45k": ((10, 34, 58), (4, 13, 22, 31, 42, 51, 60, 69, 78)),
    "85k": ((22, 46, 70, 82), (4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114)),
}
"""For each die, its rows of blocks, and the columns at which their groups of four begin."""


def pin_strips(board: Board, netlist: Path, top: str) -> None:
    """Give each strip's blocks sites side by side, in a netlist that Yosys wrote as JSON."""
    if board.chip.die not in _GRIDS:
        return
    design = json.loads(netlist.read_bytes())
    blocks = [cell for cell in design["modules"][top]["cells"].values() if STRIP in cell["attributes"]]
    if not FREELY_PLACED < len(blocks) <= board.capacity.block_rams:
        return
    strips = defaultdict(list)
    for block in sorted(
        blocks, key=lambda block: [int(block["attributes"][key], 2) for key in (STRIP, REGION)]
    ):
        strips[block["connections"]["DIA0"][0]].append(block)  # a data net identifies the strip
    for block, site in _assign_sites(list(strips.values()), _site_rows(board)):
        block["attributes"]["BEL"] = site
    netlist.write_text(json.dumps(design), encoding="utf-8")


def _site_rows(board: Board) -> list[list[str]]:
    """The block RAM sites. Alternate rows are reversed, so that each begins where the previous one ends."""
    rows, columns = _GRIDS[board.chip.die]
    sites = [[f"X{x + 2 * block}/Y{y}/EBR{block}" for x in columns for block in range(4)] for y in rows]
    return [row[::-1] if index % 2 else row for index, row in enumerate(sites)]


def _assign_sites(strips: Sequence[list[Any]], rows: list[list[str]]) -> Iterator[tuple[Any, str]]:
    """Spread the strips evenly, to leave room for their logic. Each stays within one row if all can."""
    in_a_row = -(-len(strips) // len(rows))
    shares = [strips[first : first + in_a_row] for first in range(0, len(strips), in_a_row)]
    if any(sum(map(len, share)) > len(rows[0]) for share in shares):
        shares, rows = [strips], [[site for row in rows for site in row]]
    for share, row in zip(shares, rows, strict=False):
        spare, taken = len(row) - sum(map(len, share)), 0
        for index, strip in enumerate(share):
            skipped = spare * (2 * index + 1) // (2 * len(share))
            yield from zip(strip, row[taken + skipped :], strict=False)
            taken += len(strip)
