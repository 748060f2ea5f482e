"""What the control asks of an engine, whichever way it keeps its columns."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.codes import DUMP_OP, OP_BITS, PATTERN_OPS, Op
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of
from ..lib.arithmetic import at_least
from ..lib.pipeline import hold

NAMED_OPS = (Op.RESTORE, Op.FORGET, Op.READ)
WRITING_OPS = (Op.STORE, Op.LEARN, Op.TEACH, Op.RESTORE)


class Job(IntEnum):
    SEARCH = 0  # rank the names against the request's pattern
    WRITE = 1  # write `name` into the pattern's columns
    ERASE = 2  # take `name` out of its columns
    READ = 3  # list the features of `name`
    DUMP = 4  # list the postings of `lane`
    WIPE = 5  # empty every column


def size_shape(config: IndexConfig) -> range:
    return range(config.longest + 1)


def score_shape(config: IndexConfig) -> range:
    return range(config.max_score + 1)


def request_layout(config: IndexConfig) -> data.StructLayout:
    """A whole operation, whose pattern the engine holds. `query` marks a valid query."""
    return data.StructLayout(
        {
            "op": OP_BITS,
            "invalid": 1,
            "query": 1,
            "argument": config.command_layout["argument"].width,
            "label": config.label_bits,
            "context": config.context_bits,
            "size": size_shape(config),
        }
    )


def match_layout(config: IndexConfig) -> data.StructLayout:
    """A ranked name; a score of 0 means that there is none. `similarity` is there for a Jaccard margin."""
    return data.StructLayout(
        {
            "name": range(config.names),
            "size": size_shape(config),
            "score": score_shape(config),
            "similarity": config.similarity_bits + 1 if config.rank == "jaccard" else 0,
        }
    )


class Screen:
    """Checks the last beat of a command, in two pipeline stages, for all that makes it `invalid`."""

    def __init__(self, m: Module, config: IndexConfig, beat: Any, when: Any = 1) -> None:
        named = NAMED_OPS + ((DUMP_OP,) if config.engine_kind.has_dump else ())
        known = [op for op in Op if op != Op.TEACH or config.label_bits]

        def flag(ops: Any) -> Any:
            return hold(m, beat.op.matches(*ops), when, name="op_flag")

        def beyond(value: Any, bound: int) -> Any:
            return hold(m, at_least(value, bound), when, name="beyond")

        self._has_pattern, self._writes, self._query = flag(PATTERN_OPS), flag(WRITING_OPS), flag([Op.QUERY])
        self._faults = [
            ~flag([*known, *named]),
            flag(named) & beyond(beat.argument, config.names),
            self._writes & beyond(beat.label, 1 << config.label_bits),
            *(flag([s.op]) & beyond(beat.argument, s.maximum + 1) for s in config.settings),
        ]
        self._bad_context = beyond(beat.context, 1 << config.context_bits)

    def fill(self, request: Any, beat: Any, size: Any, featureless: Any, malformed: Any) -> list[Any]:
        """Assignments to `request`, for the beat that was seen on the last clock with `when`."""
        bad_pattern = malformed | self._bad_context
        faults = Cat(*self._faults, self._has_pattern & bad_pattern, self._writes & featureless)
        return [
            request.op.eq(beat.op),
            request.invalid.eq(faults.any()),
            request.query.eq(self._query & ~bad_pattern),
            request.argument.eq(beat.argument),
            request.label.eq(beat.label),
            request.context.eq(beat.context),
            request.size.eq(size),
        ]


class Engine(wiring.Component):
    """Column memories and frequency counters.

    While `enable` is high it gathers `command` beats into a `request`, and holds that request's pattern.
    A pulse on `start` begins `job`, and is allowed while `idle`. A search may take its request on the clock
    that starts it; a write keeps it until `reading` falls.

    `name`, with its `lane` and `row`, stands still from `settle` clocks before a job until it ends, and by
    then `fits` says whether there is room to write the pattern. A search ends, without back-pressure, in
    a pulse on `ranked` with `query_size`, and `config.ranks` matches on `match` from that clock on. At most
    `in_flight` searches are between `start` and their result. A read or a dump answers on `found`.
    """

    def __init__(self, config: IndexConfig, *, in_flight: int, settle: int, patience: int) -> None:
        self.config = config
        self.in_flight = in_flight
        self.settle = settle
        self.patience = patience
        found = data.StructLayout(
            {"last": 1, "present": 1, "feature": range(config.columns), "name": range(config.names)}
        )
        super().__init__(
            {
                "enable": In(1),
                "command": In(stream.Signature(struct_of(config.command_layout))),
                "request": Out(stream.Signature(request_layout(config))),
                "start": In(1),
                "job": In(Job),
                "idle": Out(1),
                "reading": Out(1),
                "name": In(range(config.names)),
                "lane": In(range(config.lanes)),
                "row": In(range(config.rows)),
                "radius": In(range(config.radius + 1)),
                "fits": Out(1, init=1),
                "ranked": Out(1),
                "query_size": Out(size_shape(config)),
                "match": Out(match_layout(config)),
                "found": Out(stream.Signature(found)),
            }
        )


def full_factor(m: Module, config: IndexConfig, radius: Any) -> Any:
    """R + 1, what a feature scores on an exact hit: the integer 1 when there is no radius."""
    if not config.radius:
        return 1
    factor = Signal(range(config.radius + 2), reset_less=True)
    m.d.sync += factor.eq(radius + Const(1))
    return factor
