"""What a search of the external engine reads, and how long that takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import POINTER_WORDS, WORD_BITS
from neural_cortex.golden.index.patterns import Array, Patterns

_RANKED_QUERIES = 16
_FIRST_STRETCH = 32 * WORD_BITS
"""The names that a sweep has tested before the ranking can raise its least score."""


class _Costs(NamedTuple):
    """In clocks, with the simulators' model of each memory."""

    word: float
    chunk: float
    """What a burst of a list or a pointer adds to its words."""
    row: float
    """The same for a burst of entries."""
    latency: float


_COSTS = {"sdram": _Costs(1.03, 3, 2, 28), "axi": _Costs(1, 2, 3, 46)}
_COLUMN_CLOCKS = 10
_SEGMENT_CLOCKS = 40
_QUERY_CLOCKS = 70


class Traffic(NamedTuple):
    """Each has a number for each query."""

    column_words: Array
    chunks: Array
    longest_list: Array
    """In chunks, summed over the segments."""
    touched_rows: Array
    entry_words: Array
    entry_rows: Array

    @classmethod
    def of(cls, config: IndexConfig, stored: Patterns, queries: Patterns) -> "Traffic":
        """The entries depend on the ranking, so they are the mean of a few of the queries."""
        segments, rows = -(-len(stored) // config.segment), -(-len(stored) // WORD_BITS)
        held = config.memory_map.chunk - POINTER_WORDS
        heights = np.bincount(stored.features, minlength=config.columns)[queries.features]
        is_list = ~np.isin(queries.features, config.dense)
        # A list's newest chunk is half full on average, in each segment that has any of its postings.
        lists = segments * -np.expm1(-heights / max(segments, 1))
        chunks = np.where(is_list, np.maximum(lists, heights / held + lists / 2), 0)
        words = np.where(is_list, heights + POINTER_WORDS * (chunks + segments), rows)
        longest = np.zeros(len(queries))
        np.maximum.at(longest, queries.owners, chunks)

        def total(values: Array) -> Array:
            return np.bincount(queries.owners, values, len(queries))

        touched = rows * np.where(total(~is_list), 1, -np.expm1(-total(heights) / max(rows, 1)))
        sample = queries[np.unique(np.linspace(0, len(queries) - 1, _RANKED_QUERIES).astype(np.int64))]
        entries = [np.full(len(queries), mean) for mean in _entries_read(config, stored, sample)]
        return cls(total(words), total(chunks + is_list * segments), longest, touched, *entries)


def _entries_read(config: IndexConfig, stored: Patterns, queries: Patterns) -> tuple[float, float]:
    """The mean words and rows. The least score is renewed each time that the names seen have doubled."""
    asked = np.zeros(config.columns, bool)
    asked[queries.features] = True
    met = asked[stored.features]
    features, owners, sizes = stored.features[met], stored.owners[met], stored.lengths
    words = rows = 0
    for query in np.split(queries.features, queries.offsets[1:-1]):
        asked[:], asked[query] = False, True
        scores = np.bincount(owners[asked[features]], minlength=len(sizes))
        least, start = np.ones(len(sizes) - len(sizes) % -WORD_BITS), _FIRST_STRETCH
        bounds = len(query) * scores / (len(query) + sizes - scores) if config.rank == "jaccard" else scores
        while start < len(sizes):
            least[start:] = max(np.partition(bounds[:start], -config.ranks)[-config.ranks], 1)
            start *= 2
        contends = (np.pad(scores, (0, len(least) - len(scores))) >= least).reshape(-1, WORD_BITS)
        contends = contends[contends.any(axis=1)]
        rows += len(contends)
        words += int((WORD_BITS - contends.argmax(axis=1) - contends[:, ::-1].argmax(axis=1)).sum())
    return words / len(queries), rows / len(queries)


def query_cycles(config: IndexConfig, stored: Patterns, queries: Patterns) -> NDArray[np.float64]:
    """Counting is limited by bandwidth or by latency, and so is the sweep that follows it in each segment."""
    read, cost = Traffic.of(config, stored, queries), _COSTS[config.memory]
    segments = -(-len(stored) // config.segment)
    counting = np.maximum(
        cost.word * read.column_words + cost.chunk * read.chunks,
        _COLUMN_CLOCKS * segments * queries.lengths + cost.latency * read.longest_list / 2,
    )
    fetching = cost.word * read.entry_words + cost.row * read.entry_rows
    # The contenders are mostly among the first names, so they hide only part of the sweep.
    sweeping = np.maximum(fetching, read.touched_rows) + np.minimum(fetching, read.touched_rows) / 2
    waiting = segments * (_SEGMENT_CLOCKS + 2 * cost.latency) + _QUERY_CLOCKS + 2 * queries.lengths
    return np.asarray(counting + sweeping + waiting, np.float64)
