"""Sizes that the external engine and its record share. The record may not import Amaranth."""

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import BLOCK_WORDS

from ..record import bits_for

FEWEST_HITS = 32
_SLOWEST_BURST = 256
_SLOWEST_WORD = 8


def most_hits(config: IndexConfig) -> int:
    """`forget` finds all of a name's postings before it removes any."""
    return 1 << bits_for(max(config.longest, FEWEST_HITS))


def longest_job(config: IndexConfig) -> int:
    """No job visits the memory more than once over, besides its edits. This allows for a slow memory."""
    memory = config.memory_map
    per_segment = config.columns + memory.rows + memory.record // BLOCK_WORDS
    bursts = memory.segments * per_segment + memory.chunks + 8 * config.longest
    return _SLOWEST_BURST * bursts + _SLOWEST_WORD * memory.words
