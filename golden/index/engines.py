"""One record for each engine: what a configuration needs to know of it. All engines give the same answers.

Its hardware is described by a second record, in `hdl/index/engines/`. Other files ask the records, and never
test an engine's name.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class EngineKind:
    name: str
    holds_sets: bool
    """Every engine in block RAM holds ordered vectors."""
    vector_per_beat: bool
    """Whether a command beat carries a whole vector, or else one feature."""
    has_dump: bool
    """Whether it answers `Op.DUMP`. Without that, its contents are read back one name at a time."""
    has_epochs: bool
    """Whether its counters are tagged with an epoch of `epoch_bits` bits."""
    can_be_level: bool
    """Whether a level of a hierarchy may use it."""
    follows_postings: bool
    """Whether a search takes longer the more postings its columns hold."""
    default_lanes: Callable[[int, bool], int]
    """From the number of names and whether `postings` is given. It is rounded down to a power of two."""
    search_time: str
    """A sentence for the datasheet, in which `{lanes}` is filled in."""


LIST = EngineKind(
    name="list",
    holds_sets=True,
    vector_per_beat=False,
    has_dump=True,
    has_epochs=True,
    can_be_level=True,
    follows_postings=True,
    default_lanes=lambda names, has_postings: 1 if has_postings else min(max(names // 32, 1), 8),
    search_time=(
        "A search follows each posting in the pattern's columns, up to {lanes} a clock, "
        "so it slows as they fill."
    ),
)
BITMAP = EngineKind(
    name="bitmap",
    holds_sets=False,
    vector_per_beat=True,
    has_dump=False,
    has_epochs=False,
    can_be_level=False,
    follows_postings=False,
    default_lanes=lambda names, has_postings: min(names, 64),
    search_time="A search takes a clock for each row of {lanes} names, and a row more for each further rank. "
    "By Jaccard, with few lanes or with a wide radius, the ranking may add a time that depends on the data.",
)
PACKED = EngineKind(
    name="packed",
    holds_sets=False,
    vector_per_beat=True,
    has_dump=False,
    has_epochs=False,
    can_be_level=False,
    follows_postings=False,
    default_lanes=lambda names, has_postings: min(max(names // 64, 1), 16),
    search_time="A search scores {lanes} names a clock. In a large index it skips the rows of names that a "
    "bound rules out, so it is quickest when the names of a row are alike.",
)
EXTERNAL = EngineKind(
    name="external",
    holds_sets=True,
    vector_per_beat=False,
    has_dump=True,
    has_epochs=False,
    can_be_level=False,
    follows_postings=True,
    default_lanes=lambda names, has_postings: 1,
    search_time="A search reads the lists and bitmaps of the pattern's columns from external memory, "
    "at up to 16 bits a clock, so it slows as they fill.",
)

ENGINES = {kind.name: kind for kind in (LIST, BITMAP, PACKED)}
"""The choices of the key `engine`. The key `memory` puts `EXTERNAL` in the list engine's place."""
DEFAULT_ENGINE = LIST
