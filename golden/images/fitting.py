"""Sizing an image design for the pictures that it will learn."""

import dataclasses
from collections.abc import Sequence

from ..config import Contents
from ..hierarchy.contents import split_levels
from .config import MAX_CODES, ImageConfig
from .window import Pictures


def fitting_config(config: ImageConfig, new: Sequence[Pictures], held: Contents | None = None) -> ImageConfig:
    """`config` with room for the `new` pictures, whatever they show, beside those already `held`."""
    levels = split_levels(held) if held else []
    names = sum(map(len, new)) + (int(levels[-1]["names"].max(initial=-1)) + 1 if levels else 0)
    if config.preset == "compact":
        return dataclasses.replace(config, names=max(config.names, names))
    # A pixel of ink adds at most one code and one posting.
    ink = sum(int(pictures.sum()) for pictures in new)
    codes = ink + (int(levels[0]["names"].max(initial=-1)) + 1 if levels else 0)
    postings = ink + (len(levels[-1]["features"]) if levels else 0)
    return dataclasses.replace(
        config, names=max(names, 1), codes=min(max(codes, 1), MAX_CODES), postings=max(postings, 1)
    )
