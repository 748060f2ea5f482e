"""The index's opcodes and statuses, numbered as they travel on its streams."""

from enum import Flag, IntEnum, auto, nonmember
from typing import Self

OP_BITS = 5
STATUS_BITS = 3


class Trait(Flag):
    NONE = 0
    PATTERN = auto()  # It takes a pattern and a context.
    SEARCHES = auto()  # It answers with the best matches.
    WRITES = auto()  # It may store its pattern, with a label.
    NAMED = auto()  # Its argument is a name.
    SETS = auto()  # Its argument is the value of a run-time setting.
    QUEUE = auto()  # It acts on the queue of names that may be replaced, and is unknown where there is none.


class Op(IntEnum):
    """The table of operations. A released number never changes, and no meaning follows from their order."""

    traits: Trait

    def __new__(cls, number: int, traits: Trait = Trait.NONE) -> Self:
        op = int.__new__(cls, number)
        op._value_, op.traits = number, traits
        return op

    QUERY = 0, Trait.PATTERN | Trait.SEARCHES
    STORE = 1, Trait.PATTERN | Trait.WRITES
    LEARN = 2, Trait.PATTERN | Trait.SEARCHES | Trait.WRITES
    TEACH = 3, Trait.PATTERN | Trait.SEARCHES | Trait.WRITES
    RESTORE = 4, Trait.PATTERN | Trait.WRITES | Trait.NAMED
    FORGET = 5, Trait.NAMED
    READ = 6, Trait.NAMED
    CLEAR = 7, Trait.NONE
    SET_THRESHOLD = 8, Trait.SETS
    SET_LEARN_THRESHOLD = 9, Trait.SETS
    SET_ACCEPT = 10, Trait.SETS
    SET_RADIUS = 11, Trait.SETS
    SET_MARGIN = 12, Trait.SETS
    DUMP = nonmember(13)
    """The list engine's service command: every posting in the lane of name `argument`, to save state quickly.

    It answers with a beat per posting (`name`, the feature in `item`, `label`, `context`), column by column,
    and a beat with no posting after each region. The order within a column is no part of the index's rules,
    so users cannot send it, the golden model has no counterpart, and a loop over `Op` leaves it out.
    """
    SET_TOP_K = 14, Trait.SETS
    SET_QUORUM = 15, Trait.SETS
    PROTECT = 16, Trait.QUEUE
    OLDEST = 17, Trait.QUEUE


class Status(IntEnum):
    UNKNOWN = 0
    IDENTIFIED = 1
    UNCERTAIN = 2
    STORED = 3
    DONE = 4
    FULL = 5
    INVALID = 6
    FAULT = 7
    """External memory has failed. The golden model has none, so only a core answers this."""


def ops_with(trait: Trait) -> tuple[Op, ...]:
    return tuple(op for op in Op if trait in op.traits)


PATTERN_OPS = ops_with(Trait.PATTERN)
SEARCH_OPS = ops_with(Trait.SEARCHES)
WRITING_OPS = ops_with(Trait.WRITES)
NAMED_OPS = ops_with(Trait.NAMED)
SETTING_OPS = ops_with(Trait.SETS)
QUEUE_OPS = ops_with(Trait.QUEUE)
BARE_OPS = (Op.CLEAR, Op.PROTECT)
"""They take neither a pattern nor an argument."""
UNUSED_OPCODES = tuple(code for code in range(1 << OP_BITS) if code not in (*Op, Op.DUMP))
