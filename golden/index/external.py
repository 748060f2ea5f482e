"""Where an index's columns lie in external memory, and so how many postings it has room for.

All sizes are in 16-bit words. The names are divided into segments, and each segment has a record: a bitmap
for each dense column, then a pointer for each column, then an entry for each name. The rest of the memory is
a pool of chunks. A chunk is a pointer to the chunk before it in its list, followed by postings.
"""

from typing import NamedTuple

from ..errors import InputError

WORD_BITS = 16
WORD_BYTES = WORD_BITS // 8
POINTER_WORDS = 2
BLOCK_WORDS = 64
"""The largest chunk. Each part of the memory starts at a multiple of this."""
SHORTEST_SEGMENT = 2 * WORD_BITS
LONGEST_SEGMENT = 1 << WORD_BITS  # A posting is a name's place in its segment.
DEFAULT_BYTES = {"axi": 256 << 20, "sdram": 32 << 20}
MOST_BYTES = {"axi": 1 << 32, "sdram": 32 << 20}

_USUAL_SEGMENT = 1 << 14
_CHUNK_WORDS = (BLOCK_WORDS, 32, 16, 8, 4)
_ENOUGH_ROOM = 0.85
"""Longer chunks are quicker to read, which is worth the rest of the room that the best size would give."""


def default_segment(names: int, columns: int) -> int:
    """A short segment is quick to forget from, but each has a pointer and a part-filled chunk a column."""
    wanted = min(max(8 * columns, _USUAL_SEGMENT), LONGEST_SEGMENT, max(names, SHORTEST_SEGMENT))
    return 1 << (wanted - 1).bit_length()


def _round_up(words: int, step: int) -> int:
    return -(-words // step) * step


class MemoryMap(NamedTuple):
    segments: int
    rows: int
    """The words of one bitmap. A row is the names of one word."""
    pointers: int
    """Where in a record the columns' pointers start."""
    entries: int
    """Where in a record the names' entries start."""
    record: int
    chunk: int
    chunks: int
    postings: int
    """How many postings outside the dense columns always fit, however they are shared among the lists."""

    @property
    def pool(self) -> int:
        """The address of the first chunk."""
        return self.segments * self.record

    @property
    def words(self) -> int:
        return self.pool + self.chunks * self.chunk

    @classmethod
    def of(
        cls,
        *,
        names: int,
        columns: int,
        dense: int,
        longest: int,
        postings: int | None,
        segment: int,
        memory_bytes: int,
    ) -> "MemoryMap":
        """`dense` is the number of dense columns. Without `postings`, it makes what room it can."""
        segments, rows = -(-names // segment), segment // WORD_BITS
        pointers = _round_up(dense * rows, BLOCK_WORDS)
        entries = _round_up(pointers + POINTER_WORDS * columns, BLOCK_WORDS)
        record = _round_up(entries + segment, max(rows, BLOCK_WORDS))
        spare = memory_bytes // WORD_BYTES - segments * record
        lists = segments * (columns - dense)

        def room(chunk: int) -> int:
            """At worst, the newest chunk of every list holds a single posting."""
            chunks, held = spare // chunk, chunk - POINTER_WORDS
            return max(chunks * held - lists * (held - 1), chunks)

        rooms = {chunk: room(chunk) for chunk in _CHUNK_WORDS if 4 * chunk <= segment}
        wanted = names * longest
        wanted = min(wanted, postings or wanted)
        if (most := max(rooms.values())) < (wanted if postings else 1):
            raise InputError(
                f"[index] memory_bytes = {memory_bytes:,} is too little: the bitmaps, pointers and "
                f"entries of {names:,} names take {segments * record * WORD_BYTES:,} bytes, which "
                f"leaves room for {max(most, 0):,} postings; lower names, columns, dense or postings"
            )
        enough = wanted if wanted <= most else _ENOUGH_ROOM * most
        chunk = max(chunk for chunk in rooms if rooms[chunk] >= enough)
        postings, held = min(wanted, rooms[chunk]), chunk - POINTER_WORDS
        chunks = (postings + min(lists, postings) * (held - 1)) // held
        return cls(segments, rows, pointers, entries, record, chunk, max(chunks, 1), postings)
