"""What the control asks of an engine, whichever way it keeps its columns."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from amaranth import Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.codes import OP_BITS
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of

Scoring = Callable[[Any], Any]
"""Logic that turns a name's count into its score: see `IndexCore.score`."""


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
            **({"taught": 1} if config.taught_bit else {}),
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


def job_ports(config: IndexConfig) -> dict[str, wiring.Member]:
    """The ports of an engine that face the control."""
    found = data.StructLayout(
        {"last": 1, "present": 1, "feature": range(config.columns), "name": range(config.names)}
    )
    return {
        "enable": In(1),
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
        "found": Out(stream.Signature(found)),
        **({"fault": Out(1)} if config.external else {}),
    }


def ranking_spacing(config: IndexConfig) -> int:
    """The fewest clocks from one ranking to the next.

    Each match takes a clock. The vote takes three for each and the witnesses one, and they need not overlap
    if the rows take as long.
    """
    voting = 3 * config.top_k + 2 if config.label_bits and config.top_k > 1 else 0
    hearing = config.witnesses + 3 if config.witnesses else 0
    return max(config.ranks, min(config.rows, voting + hearing))


def ranking_ports(config: IndexConfig) -> dict[str, wiring.Member]:
    """`ranked` is high for one clock, with `query_size`. From then, `match` gives one rank a clock."""
    return {"ranked": Out(1), "query_size": Out(size_shape(config)), "match": Out(match_layout(config))}


class Engine(wiring.Component):
    """The column memories and frequency counters of an index.

    While `enable` is high it gathers `command` beats into a `request`, and holds that request's pattern. A
    pulse on `start` begins `job`, and is allowed while `idle`. A search may take its request on the clock
    that starts it; a write keeps it until `reading` falls.

    `name`, `lane` and `row` must be stable from `setup_clocks` before a job until it ends. By the start of
    the job, `fits` says whether there is space to write the pattern. A search ends with `config.ranks`
    matches on the `ranking_ports`, which have no back-pressure, so `ranked` comes at most once in
    `ranking_spacing` clocks. At most `in_flight` searches may be between `start` and their result. A read or
    a dump answers on the stream `found`. The core exposes any `extra_ports` as its own.
    """

    overwrites = False
    """Whether a name that is in use may be written without being erased first."""

    def __init__(
        self,
        config: IndexConfig,
        *,
        in_flight: int,
        setup_clocks: int,
        patience: int,
        **extra_ports: wiring.Member,
    ) -> None:
        self.config = config
        self.in_flight = in_flight
        self.setup_clocks = setup_clocks
        self.patience = patience
        self.extra_ports = extra_ports
        self.scoring: Scoring = lambda count: count
        command = In(stream.Signature(struct_of(config.command_layout)))
        super().__init__({"command": command, **job_ports(config), **ranking_ports(config), **extra_ports})


def full_factor(m: Module, config: IndexConfig, radius: Any) -> Any:
    """R + 1, what a feature scores on an exact hit: the integer 1 when there is no radius."""
    if not config.radius:
        return 1
    factor = Signal(range(config.radius + 2), reset_less=True)
    m.d.sync += factor.eq(radius + Const(1))
    return factor
