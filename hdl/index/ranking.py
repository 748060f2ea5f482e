"""The best matches of one query after another, from candidates that come in any order."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig

from ..lib.arithmetic import multiply
from ..lib.pipeline import Pipelined, delay, delay_flag
from ..lib.sorted_slots import SortedSlots
from .engine import match_layout, ranking_ports, score_shape, size_shape


def name_of(m: Module, config: IndexConfig, row: Any, lane: Any) -> Pipelined:
    """row × lanes + lane."""
    if config.lanes.bit_count() == 1:
        return Pipelined(Cat(lane, row), 0)
    first = multiply(m, config.lanes, row, "first_name")
    return Pipelined(
        delay(m, first.value + delay(m, lane, first.latency, name="lane"), name="name"), first.latency + 1
    )


def candidate_layout(config: IndexConfig, largest_size: int | None = None) -> data.StructLayout:
    """Read as one number, the larger candidate is the better match. By Jaccard the score is only carried.

    `not_size` is the size's complement, or `largest_size` less the size.
    """
    sizes = size_shape(config) if largest_size is None else range(largest_size)
    ties = {"not_lane": range(config.lanes), "not_row": range(config.rows), "not_size": sizes}
    if config.rank == "jaccard":
        similarity = match_layout(config)["similarity"].shape
        return data.StructLayout({"score": score_shape(config), **ties, "similarity": similarity})
    return data.StructLayout({**ties, "score": score_shape(config)})


def no_candidate(config: IndexConfig) -> int:
    """What an empty place holds: name 0, of size 0 and score 0. Only a name that scores is better."""
    return int(candidate_layout(config).const({"not_lane": -1, "not_row": -1, "not_size": -1}).as_bits())


def hand_on(
    m: Module, config: IndexConfig, ports: Any, complete: Any, best: Any, size: Any, largest_size: int
) -> None:
    """Drive the `ranking_ports` with the `best` candidates and the query's `size`, once `complete`."""
    leaving = Signal.like(best, name="leaving", reset_less=True)
    m.d.sync += leaving.eq(Mux(complete, best, leaving[1:]))
    first = leaving[0]
    name = name_of(m, config, ~first.not_row, ~first.not_lane)
    clocks = max(name.latency, 1)
    m.d.comb += [
        ports.ranked.eq(delay_flag(m, complete, 1 + clocks, name="ranked")),
        ports.query_size.eq(delay(m, size, 1 + clocks, name="query_size")),
        ports.match.name.eq(name.at(m, clocks, "match_name")),
        ports.match.size.eq(
            delay(m, (largest_size - first.not_size)[: len(size)], clocks, name="match_size")
        ),
        ports.match.score.eq(delay(m, first.score, clocks, name="match_score")),
    ]
    if config.rank == "jaccard":
        m.d.comb += ports.match.similarity.eq(delay(m, first.similarity, clocks, name="match_similarity"))


class Ranking(wiring.Component):
    """Keeps a query's best `config.ranks` candidates, and hands them on while it ranks the next query's.

    It takes a `candidate` that scores on every clock with `valid`, and never stalls. `last` ends a query,
    with or without a candidate, and gives its `size`. It may come every `config.ranks` clocks. `worst` is the
    last place of the ranking, two clocks after a candidate. The matches leave as `Engine` describes.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        super().__init__(
            {
                "valid": In(1),
                "last": In(1),
                "candidate": In(candidate_layout(config)),
                "size": In(size_shape(config)),
                "worst": Out(candidate_layout(config)),
                **ranking_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, layout = self._config, self.candidate.shape()
        m.submodules.best = best = SortedSlots(
            layout, config.ranks, empty=no_candidate(config), payload_bits=layout["not_lane"].offset
        )
        m.d.comb += [best.valid.eq(self.valid), best.last.eq(self.last), best.item.eq(self.candidate)]
        m.d.comb += self.worst.eq(best.slots[-1])

        complete = delay_flag(m, self.last, best.LATENCY, name="complete")
        size = delay(m, self.size, best.LATENCY)
        hand_on(m, config, self, complete, best.slots, size, (1 << len(size)) - 1)
        return m
