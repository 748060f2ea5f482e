"""Where postings live in a lane's link memory, and what a link holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Cat
from amaranth.lib import data
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig


@dataclass(frozen=True)
class Blocks:
    """`count` blocks of `length` words, end to end, addressed without a multiplier.

    A block's `base` is its first address without the low bits that are 0 in all of them. It grows by `step`
    from block to block, and when `length` is a power of two an address is only wiring.
    """

    count: int
    length: int

    @property
    def words(self) -> int:
        return self.count * self.length

    @property
    def shift(self) -> int:
        return (self.length & -self.length).bit_length() - 1

    @property
    def step(self) -> int:
        return self.length >> self.shift

    @property
    def base_shape(self) -> range:
        return range((self.count - 1) * self.step + 1)

    def address(self, base: Any, offset: Any) -> Any:
        offset = offset[: ceil_log2(self.length)]
        return Cat(offset[: self.shift], base + offset[self.shift :])[: ceil_log2(self.words)]


@dataclass(frozen=True)
class Geometry:
    """A posting is one slot of link memory, and its link points to the column's next older posting.

    A pointer implies the posting's name, so links hold none:

    - ordered vectors have a block of slots per region, and the pointer is the name's row;
    - sets have a run of slots per name, and the pointer's high bits are the row;
    - a pool hands out pages of slots, and a table gives each page's row.

    A chain's last link holds its column's feature instead, which is how a name's pattern is read back.
    """

    config: IndexConfig

    @cached_property
    def run_bits(self) -> int:
        """The low bits of a pointer that count through one name's run or page."""
        config = self.config
        if config.pooled:
            return 3 if config.lane_postings >= 32 * config.rows else 2
        return 0 if config.ordered else ceil_log2(config.longest)

    @cached_property
    def pages(self) -> int:
        """Enough that a lane's `lane_postings` always fit, however they are shared among its names."""
        config, page = self.config, 1 << self.run_bits
        part_filled = min(config.rows, config.lane_postings)
        return min(
            (config.lane_postings + part_filled * (page - 1)) // page,
            config.rows * -(-config.longest // page),
        )

    @cached_property
    def links(self) -> Blocks:
        runs = self.pages if self.config.pooled else self.config.rows
        return Blocks(self.config.regions, runs << self.run_bits)

    @cached_property
    def heads(self) -> Blocks:
        return Blocks(self.config.regions, self.config.columns)

    @cached_property
    def pointer_bits(self) -> int:
        return (self.links.length - 1).bit_length()

    @cached_property
    def head(self) -> data.StructLayout:
        return data.StructLayout({"target": self.pointer_bits, "end": 1})

    @cached_property
    def link(self) -> data.StructLayout:
        """With `end`, `target` is the feature, or all ones in the slot of an ordered pattern's gap."""
        feature_bits = ceil_log2(self.config.columns + self.config.ordered)
        return data.StructLayout({"target": max(self.pointer_bits, feature_bits), "end": 1})

    @cached_property
    def places(self) -> int:
        """The most places in a pattern."""
        return self.config.regions if self.config.ordered else self.config.longest

    @cached_property
    def weight_shape(self) -> range:
        """A posting's weight less one, so that without a radius it takes no bits."""
        return range(self.config.radius + 1)

    @cached_property
    def access(self) -> data.StructLayout:
        """One clock's use of the column memories, sent to every lane."""
        return data.StructLayout(
            {
                "base": self.links.base_shape,  # with `pointer`, the slot to read or write
                "pointer": self.pointer_bits,
                "probe": 1,  # follow the column's chain
                "weight": self.weight_shape,
                "word": self.link,  # what to write; an empty column's head yields its target in any case
                "replace": 1,  # the selected lane writes `word`, not the head that it read
                "write_link": 1,
                "write_head": 1,
                "prepend": 1,  # the head then points at the slot
            }
        )
