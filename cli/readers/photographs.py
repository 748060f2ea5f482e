"""Pictures as square patches of grey values, for PM networks."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neural_cortex.golden.errors import InputError

from .pictures import SUFFIXES, decoded

USUAL_SIDE = 8


def holds_pictures(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in SUFFIXES


def read_patches(path: Path, side: int) -> NDArray[np.uint8]:
    """The tiles of a picture, or of each in a folder by order of name, shaped (patches, side, side)."""
    files = [path]
    if path.is_dir():
        files = [each for each in sorted(path.iterdir()) if each.is_file() and not each.name.startswith(".")]
    patches = [tiles(_grey(file), side) for file in files if holds_pictures(file)]
    if not sum(map(len, patches)):
        raise InputError(f"{path} has no picture of at least {side}×{side} pixels")
    return np.concatenate(patches)


def tiles(picture: NDArray[Any], side: int) -> NDArray[Any]:
    """Row by row. What is left over at the right and at the bottom is not used."""
    down, across = (length // side for length in picture.shape)
    grid = picture[: down * side, : across * side].reshape(down, side, across, side)
    return grid.swapaxes(1, 2).reshape(-1, side, side)


def _grey(path: Path) -> NDArray[np.uint8]:
    picture = decoded(path)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("L"))
