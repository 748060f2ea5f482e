"""What the external engine's memory holds when it starts with saved contents."""

from typing import final

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.external import POINTER_WORDS, WORD_BITS
from neural_cortex.golden.index.patterns import Array, offsets_of


@final
class Image:
    """The memory as if the names had been written one after another, and the registers that go with it.

    Only the places of the chunks differ: those of one list lie side by side.
    """

    def __init__(self, config: IndexConfig, contents: Contents) -> None:
        self._config = config
        memory, patterns = config.memory_map, patterns_of(contents)
        names = contents["names"].astype(np.int64)
        self.top = int(names.max(initial=0))
        self.segments = self.top // config.segment + 1 if len(names) else 0
        segment, place = np.divmod(names, config.segment)
        self.entry_addresses = segment * memory.record + memory.entries + place
        self.entries = patterns.lengths | contents["contexts"].astype(int) << config.longest.bit_length()

        numbers = np.full(config.columns, -1, np.int32)
        numbers[list(config.dense)] = np.arange(len(config.dense))
        owners, number = np.repeat(names, patterns.lengths), numbers[patterns.features]
        dense = number >= 0
        self._bits = owners[dense], number[dense]

        # Sorting this key puts the postings list by list.
        segment, place = np.divmod(owners[~dense], config.segment)
        keys = np.sort((segment * config.columns + patterns.features[~dense]) << WORD_BITS | place)
        firsts = np.flatnonzero(np.diff(keys >> WORD_BITS, prepend=-1))
        self._places, self._lists = keys.astype(np.uint16), keys[firsts] >> WORD_BITS
        self._heights = np.diff(firsts, append=len(keys))
        self._first_chunks = offsets_of(-(-self._heights // (memory.chunk - POINTER_WORDS)))
        self.postings, self.chunks = len(keys), int(self._first_chunks[-1])

    def to_bytes(self) -> bytes:
        """From word 0 to the last chunk in use."""
        config, memory = self._config, self._config.memory_map
        words = np.zeros(memory.pool + self.chunks * memory.chunk, "<u2")
        words[self.entry_addresses] = self.entries

        names, number = self._bits
        segment, place = np.divmod(names, config.segment)
        addresses = segment * memory.record + number.astype(np.int64) * memory.rows + place // WORD_BITS
        np.add.at(words, addresses, (1 << place % WORD_BITS).astype(words.dtype))
        self._write_lists(words)
        return words.tobytes()

    def _write_lists(self, words: Array) -> None:
        memory, heights, first_chunks = self._config.memory_map, self._heights, self._first_chunks[:-1]
        held, ends = memory.chunk - POINTER_WORDS, np.cumsum(heights)
        chunk, slot = np.divmod(
            np.repeat(first_chunks * held - ends + heights, heights) + np.arange(self.postings), held
        )
        addresses = memory.pool + chunk * memory.chunk + POINTER_WORDS + slot
        words[addresses] = self._places

        pointers = words.view("<u4")
        starts = memory.pool + np.delete(np.arange(self.chunks), first_chunks) * memory.chunk
        pointers[starts // POINTER_WORDS] = starts - 1
        segment, feature = np.divmod(self._lists, self._config.columns)
        pointers[(segment * memory.record + memory.pointers) // POINTER_WORDS + feature] = addresses[ends - 1]
