"""What the list engine's memories hold when it starts with saved contents."""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Contents

from ..record import bits_for
from .geometry import Geometry
from .shape import SweepShape

Numbers = NDArray[np.int64]


def _packed(words: NDArray[np.integer], bits: int) -> list[int]:
    """Each row as one number, with its first field lowest."""
    return [sum(field << index * bits for index, field in enumerate(word)) for word in words.tolist()]


@final
@dataclass(frozen=True)
class LaneImage:
    links: list[int]
    owners: list[int]


@final
@dataclass(frozen=True)
class PoolImage:
    first: list[int]
    following: list[int]
    free: list[int]
    taken: list[int]


@final
class Image:
    """The memories as if the names had been written one after another."""

    def __init__(self, geometry: Geometry, contents: Contents) -> None:
        self._geometry = geometry
        config = geometry.config
        names, offsets, features = (
            contents[key].astype(np.int64) for key in ("names", "offsets", "features")
        )
        rows, lanes = np.divmod(names, config.lanes)
        self.top_row = int(rows.max(initial=0))

        # From here on, arrays have an element per posting.
        (where,) = np.nonzero(features >= 0)
        pattern = np.searchsorted(offsets, where, side="right") - 1
        place, feature, lane = where - offsets[pattern], features[where], lanes[pattern]
        sizes = np.bincount(pattern, minlength=len(names))
        self.pool = None
        runs = rows
        if config.pooled:
            runs, self.pool = self._hand_out_pages(names, lanes, sizes)
        region = place if config.ordered else np.zeros_like(place)
        pointer = (runs[pattern] << geometry.run_bits) + (0 if config.ordered else place)

        links, heads = self._chain(lane, region, feature, pointer)
        self.heads = _packed(heads, geometry.head.size)

        self._postings = names[pattern], feature
        self._entries = np.zeros((config.lanes, config.rows), np.int64)
        self._entries[lanes, rows] = (
            sizes | contents["contexts"].astype(np.int64) << config.longest.bit_length()
        )
        owners = np.zeros((config.lanes, geometry.links.length >> geometry.run_bits), np.int64)
        owners[lane, pointer >> geometry.run_bits] = rows[pattern]
        self.lanes = [LaneImage(*parts) for parts in zip(links.tolist(), owners.tolist(), strict=True)]

    def lane_entries(self, lane: int) -> list[int]:
        return list(self._entries[lane].tolist())

    def entry_words(self, shape: SweepShape) -> list[int]:
        config, by_name = self._geometry.config, self._entries.T.ravel()
        entries = np.pad(by_name, (0, shape.words * shape.width - len(by_name))).reshape(-1, shape.width)
        return _packed(entries, config.longest.bit_length() + config.context_bits)

    def bitmaps(self, shape: SweepShape) -> list[list[int]]:
        """Each slice's words."""
        dense = self._geometry.config.dense
        names, features = (values[np.isin(self._postings[1], dense)] for values in self._postings)
        word, bit = np.divmod(names, shape.width)
        burst, part = np.divmod(word, shape.slices)
        bits = np.zeros((shape.slices, shape.bitmap_words, shape.width), np.int8)
        bits[part, (burst << bits_for(len(dense))) + np.searchsorted(dense, features), bit] = 1
        return [_packed(words, 1) for words in bits]

    def _chain(
        self, lane: Numbers, region: Numbers, feature: Numbers, pointer: Numbers
    ) -> tuple[Numbers, Numbers]:
        """Links by lane and slot, and heads by column and lane."""
        geometry, config = self._geometry, self._geometry.config
        column = region * config.columns + feature
        order = np.lexsort((column, lane))
        lane, column, region, feature, pointer = (a[order] for a in (lane, column, region, feature, pointer))
        chain = lane * geometry.heads.words + column
        oldest, newest = np.diff(chain, prepend=-1) != 0, np.diff(chain, append=-1) != 0

        links = np.full((config.lanes, geometry.links.words), (1 << geometry.link.size) - 1)
        end = 1 << geometry.link.size - 1
        links[lane, region * geometry.links.length + pointer] = np.where(
            oldest, end | feature, np.roll(pointer, 1)
        )
        heads = np.full((geometry.heads.words, config.lanes), 1 << geometry.pointer_bits)
        heads[column[newest], lane[newest]] = pointer[newest]
        return links, heads

    def _hand_out_pages(self, names: Numbers, lanes: Numbers, sizes: Numbers) -> tuple[Numbers, PoolImage]:
        """Each pattern's first page, with its others straight after, and the pool's tables."""
        geometry, config = self._geometry, self._geometry.config
        wanted = -(-sizes >> geometry.run_bits)
        first_pages, free, taken = np.zeros_like(names), [], []
        wrap = 1 << (geometry.pages - 1).bit_length()
        for lane in range(config.lanes):
            own = lanes == lane
            first_pages[own] = np.cumsum(wanted[own]) - wanted[own]
            free.append(int(wanted[own].sum()) % wrap)
            taken.append(int(sizes[own].sum()))
        first = np.zeros(config.names, np.int64)
        first[names] = first_pages
        following = np.repeat((np.arange(geometry.pages)[:, None] + 1) % wrap, config.lanes, axis=1)
        return first_pages, PoolImage(
            first.tolist(), _packed(following, bits_for(geometry.pages)), free, taken
        )
