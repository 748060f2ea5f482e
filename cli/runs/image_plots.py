"""A contact sheet of queries, each beside its best matches."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..plots import figure

MOST_ROWS = 24
_LONGEST_CAPTION = 22
_COLOURS = {"identified": "tab:green", "unknown": "tab:orange"}


class Tile(NamedTuple):
    picture: NDArray[np.bool_] | None
    """None if the file that a name was learned from can no longer be read."""
    file: str
    note: str


def plot_matches(path: Path, rows: Sequence[Sequence[Tile]]) -> None:
    """A row is a query, whose note is its status, and then its matches."""
    width = max(map(len, rows))
    blocks = 1 if len(rows) <= 4 else 2
    height = -(-len(rows) // blocks)
    with figure(path, 1.35 * width * blocks + 0.3, 1.55 * height) as drawing:
        sheets = drawing.subfigures(1, blocks, squeeze=False, wspace=0.06)[0]
        grid = np.concatenate([sheet.subplots(height, width, squeeze=False) for sheet in sheets])
        for axes in grid.flat:
            axes.set(xticks=[], yticks=[], visible=False)
        for row, tiles in zip(grid, rows, strict=False):
            for axes, tile in zip(row, tiles, strict=False):
                _draw(axes, tile)
            for spine in row[0].spines.values():
                spine.set(color=_COLOURS.get(tiles[0].note, "tab:red"), linewidth=2.5)


def _draw(axes: Any, tile: Tile) -> None:
    picture = np.zeros((1, 1)) if tile.picture is None else tile.picture
    axes.imshow(picture, cmap="gray_r", vmin=0, vmax=1)
    name = ascii(tile.file)[1:-1] if not tile.file.isprintable() else tile.file
    if len(name) > _LONGEST_CAPTION:
        name = f"{name[: _LONGEST_CAPTION // 2]}…{name[1 - _LONGEST_CAPTION // 2 :]}"
    axes.set_title(f"{name}\n{tile.note}", fontsize=7)
    axes.set_visible(True)
    for spine in axes.spines.values():
        spine.set_color("0.8")
