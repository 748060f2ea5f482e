"""How much of a search the list engine does at once. The record reads this too, so it needs no Amaranth."""

from typing import NamedTuple

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.devices.tiling import RamShape

from ...selector_shape import has_few_lanes
from ..record import bits_for

CHAINS = 4
"""Chains that a lane follows in turn: the clocks from reading one link to reading the next."""
FREE_SCRUBS = 8
"""The counters are idle for this many clocks before a search's first posting reaches them."""
SEARCH_CLOCKS = 11
"""Clocks from one search's last posting to the next one's first, without the comparator tree."""
_MOST_GROUPED = 4
_WIDEST = {"frequency": 32, "jaccard": 16}
"""The names that a sweep reads at once, unless there are more lanes. By Jaccard each takes more logic."""
_MOST_SLICES = 32
_UNFOLDED_BITS = 11
_BITS_PER_SLICE = 1 << 14  # what one block RAM holds


class SweepShape(NamedTuple):
    """A sweep reads one word of every lane's counters a clock, which is `width` consecutive names."""

    group: int
    """Rows in a word, a power of two."""
    width: int
    words: int
    banks: int
    """Copies of the counters. With two, one is swept while the next search counts in the other."""
    slices: int
    """Words whose dense columns are counted together, a power of two. They are swept in one burst."""
    bursts: int
    bitmap_words: int
    """The depth of a slice's memory, which has every dense column for each burst."""

    @property
    def in_flight(self) -> int:
        """With two banks, a search in each, one being ranked and one being answered."""
        return 4 if self.banks > 1 else 1

    @classmethod
    def of(cls, config: IndexConfig) -> "SweepShape":
        counting, dense, group = _usual_counting_clocks(config), len(config.dense), 1
        is_small = has_few_lanes(config) and not dense
        most_grouped = 1 if is_small else min(_MOST_GROUPED, _WIDEST[config.rank] // config.lanes)
        while config.rows > group * counting and 2 * group <= most_grouped:
            group *= 2
        words = -(-config.rows // group)
        # A second bank is not worth its memory if counting takes much longer than the sweep.
        is_brief = config.ordered and counting > 4 * (words + SEARCH_CLOCKS)
        banks = 1 if is_small or is_brief else 2
        # More slices than a query has dense features would only wait for the sweep.
        blocks = max(dense * config.names // _BITS_PER_SLICE, 2)
        slices = 1 << bits_for(min(_MOST_SLICES, blocks, words, max(most_dense_features(config), 1)))
        bursts = -(-words // slices)
        bitmap_words = (bursts - 1 << bits_for(dense)) + dense if dense else 0
        return cls(group, group * config.lanes, words, banks, slices, bursts, bitmap_words)


def is_swept(config: IndexConfig) -> bool:
    """Whether a search ends with a sweep. Otherwise the best name is tracked as postings are counted."""
    return config.needs_sweep or bool(config.dense)


def scrubs_per_search(config: IndexConfig) -> int:
    """Without a sweep: enough that every row is scrubbed before the epoch that it carries is used again."""
    return -(-config.rows // ((1 << config.epoch_bits) - 1))


def repeat_filters(config: IndexConfig) -> int:
    """Clearing a filter takes a second pass over a set, which dense columns would leave the slowest step."""
    return 2 if config.dense and not config.external else 1


def dense_index_bits(config: IndexConfig) -> int:
    """The low bits of a feature that address the table of dense columns. Its entry holds any others.

    External memory allows so many columns that the table is folded until two dense ones would collide.
    """
    dense, bits = config.dense, config.dense[-1].bit_length()
    while (
        config.external
        and bits > _UNFOLDED_BITS
        and len({column % (1 << bits - 1) for column in dense}) == len(dense)
    ):
        bits -= 1
    return bits


def dense_table(config: IndexConfig) -> RamShape:
    index_bits, highest = dense_index_bits(config), config.dense[-1]
    width = bits_for(len(config.dense)) + (highest >> index_bits).bit_length() + 1
    return RamShape(width, min(highest + 1, 1 << index_bits))


def most_dense_features(config: IndexConfig) -> int:
    return min(config.longest, len(config.dense))


def _usual_counting_clocks(config: IndexConfig) -> int:
    """For a set of half the largest size with few postings, or for vectors with evenly spread features."""
    if not config.ordered:
        return SEARCH_CLOCKS + config.longest // 2
    probes = config.regions * (2 * config.radius + 1)
    return SEARCH_CLOCKS + max(probes, probes * config.rows // config.columns)
