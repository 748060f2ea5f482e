"""Winner selection, shared by the engines: the best name as scores arrive, or the top k from a sweep."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig

from ..lib.arithmetic import exceeds, multiply
from ..lib.pipeline import Pipelined, delay, delay_flag, hold, outstanding
from ..lib.ports import forward
from ..lib.sorted_slots import SortedSlots
from .contenders import Contenders
from .engine import full_factor, match_layout, score_shape, size_shape
from .jaccard import ESTIMATE_CLOCKS, estimate, estimate_tolerance, similarity
from .ranking import Ranking
from .selector_shape import has_few_lanes

_BOUND_BITS = 8
"""The leading bits of a similarity from which the least score is found."""


def sort_key_layout(config: IndexConfig, rows: int = 1) -> data.StructLayout:
    """Read as one number, the larger key is the better match: higher score, smaller size, then lower row."""
    return data.StructLayout(
        {"not_row": range(rows), "not_size": size_shape(config), "score": score_shape(config)}
    )


def running_maximum(m: Module, candidate: Any, valid: Any, clear: Any, name: str) -> Any:
    """The largest `candidate` since `clear`, one clock after it."""
    maximum = Signal(candidate.shape(), name=name)
    with m.If(clear):
        m.d.sync += maximum.eq(0)
    with m.Elif(valid & exceeds(candidate, maximum)):
        m.d.sync += maximum.eq(candidate)
    return maximum


def tournament_clocks(entries: int, budget: int) -> int:
    """The latency of a `tournament` that is given `budget` as its `clocks`."""
    rounds = ceil_log2(entries)
    return min(max(budget, rounds), 2 * rounds)


def tournament(
    m: Module, entries: Sequence[Any], *, clocks: int | None = None
) -> tuple[Pipelined, Pipelined]:
    """A comparator tree: the largest entry and its position. The first of equal entries wins.

    Given `clocks`, it is fully pipelined. Each round takes one clock, and as many of the last rounds as
    `clocks` allows take two. Without, every round compares on one clock and selects on the next, with no
    register for the entries between. They must then be stable for one clock more than there are rounds.
    """
    survivors = [(entry, Cat()) for entry in entries]
    rounds, latency = ceil_log2(len(entries)), 0
    for finished in range(rounds):
        two_clocks = clocks is None or rounds - finished <= clocks - rounds
        winners = []
        for number, (left, right) in enumerate(zip_longest(survivors[::2], survivors[1::2])):
            pair = f"round{finished}_pair{number}"
            right_wins = (
                delay(m, exceeds(right[0], left[0]), two_clocks, name=f"{pair}_right_wins")
                if right
                else Const(0)
            )
            sides = [
                [delay(m, part, two_clocks and clocks is not None, name=f"{pair}_input") for part in side]
                for side in (left, right or left)
            ]
            entry, position = (Mux(right_wins, second, first) for first, second in zip(*sides, strict=True))
            winners.append(
                (
                    delay(m, entry, name=f"{pair}_winner"),
                    delay(m, Cat(position, right_wins), name=f"{pair}_position"),
                )
            )
        survivors, latency = winners, latency + 1 + two_clocks
    return Pipelined(survivors[0][0], latency), Pipelined(survivors[0][1], latency)


class Selector(wiring.Component):
    """Ranks rows of scores: each query's best `config.ranks` names, by frequency or Jaccard similarity.

    A query's rows arrive on `valid`, `row`, `sort_keys` and `query_size`, in any order and each at most once.
    `last` marks the final one, whose scores may all be 0, and the next query may follow at once. A row may be
    requested while `has_space` is high, and arrive up to `read_latency` clocks later. Each name that might
    enter the ranking takes a clock. `ranked` comes with `ranked_size`, and the matches leave as `Engine`
    describes. `radius` must be stable. Logic is saved at one or two lanes if the queries are `spaced`: they
    are ranked one at a time, or have one lane and `last` rows that are `ranking_spacing` clocks apart.

    No name of the query that is now arriving can enter its ranking with a score below `least_score`. By
    Jaccard that is rounded down unless it `rounds_up`, which is worth its adder if the sets are small.
    """

    def __init__(
        self, config: IndexConfig, read_latency: int, *, spaced: bool = False, rounds_up: bool = False
    ) -> None:
        self._config, self._read_latency, self._spaced = config, read_latency, spaced
        self._rounds_up = rounds_up
        super().__init__(
            {
                "radius": In(range(config.radius + 1)),
                "has_space": Out(1),
                "valid": In(1),
                "last": In(1),
                "row": In(range(config.rows)),
                "sort_keys": In(data.ArrayLayout(sort_key_layout(config), config.lanes)),
                "query_size": In(size_shape(config)),
                "ranked": Out(1),
                "ranked_size": Out(size_shape(config)),
                "match": Out(match_layout(config)),
                "least_score": Out(score_shape(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ranking = ranking = Ranking(self._config)
        rank = self._by_jaccard if self._config.rank == "jaccard" else self._by_frequency
        m.d.comb += self.has_space.eq(rank(m, ranking).has_space)
        forward(m, self, ranking, ("ranked", "match"))
        m.d.comb += self.ranked_size.eq(ranking.query_size)
        return m

    def _add_contenders(
        self, m: Module, entries: list[dict[str, Any]], clocks: int, **rule: Any
    ) -> Contenders:
        """Feed it each lane's entry, which follows the row by `clocks`."""
        entry = data.StructLayout({name: len(value) for name, value in entries[0].items()})
        m.submodules.contenders = contenders = Contenders(
            self._config, entry, self._read_latency + clocks, spaced=self._spaced, **rule
        )
        m.d.comb += [
            contenders.entries.eq(Cat(value for entry in entries for value in entry.values())),
            contenders.valid.eq(delay_flag(m, self.valid, clocks)),
            contenders.last.eq(delay(m, self.last, clocks)),
            contenders.row.eq(delay(m, self.row, clocks)),
            contenders.query_size.eq(delay(m, self.query_size, clocks)),
        ]
        return contenders

    def _rank(self, m: Module, ranking: Ranking, contenders: Contenders, key: Any, clocks: int) -> None:
        """Make each contender a candidate, `clocks` later."""
        contender, candidate = contenders.contender, ranking.candidate
        m.d.comb += [
            ranking.valid.eq(delay_flag(m, contenders.offered & (key.score != 0), clocks, name="scores")),
            ranking.last.eq(delay_flag(m, contenders.ended, clocks)),
            ranking.size.eq(delay(m, contender.query_size, clocks, name="contender_query_size")),
            candidate.not_lane.eq(~delay(m, contender.lane, clocks, name="contender_lane")),
            candidate.not_row.eq(~delay(m, contender.row, clocks, name="contender_row")),
            candidate.not_size.eq(delay(m, key.not_size, clocks, name="contender_not_size")),
            candidate.score.eq(delay(m, key.score, clocks, name="contender_score")),
        ]

    def _by_frequency(self, m: Module, ranking: Ranking) -> Contenders:
        """The floor is the ranking's last place."""
        layout, worst = sort_key_layout(self._config), ranking.worst
        entries = [{"key": key.as_value()} for key in self.sort_keys]
        no_floor = layout.const({"not_size": -1}).as_bits()
        contenders = self._add_contenders(m, entries, 0, no_floor=no_floor, tolerance=None)
        self._rank(m, ranking, contenders, layout(contenders.contender.entry.key), 0)
        m.d.comb += [
            contenders.floor.eq(Cat(worst.not_size, worst.score)),
            contenders.floor_row.eq(~worst.not_row),
            contenders.floor_ends.eq(delay_flag(m, contenders.ended, name="floor_ends")),
            self.least_score.eq(layout(contenders.input_floor).score),
        ]
        return contenders

    def _by_jaccard(self, m: Module, ranking: Ranking) -> Contenders:
        config = self._config
        if not has_few_lanes(config):
            contenders = self._by_estimates(m)
        else:  # Every name that scores is a contender.
            entries = [{"key": key.score != 0, "sort_key": key.as_value()} for key in self.sort_keys]
            contenders = self._add_contenders(m, entries, 0, no_floor=0, tolerance=1)
        contender = contenders.contender
        key, factor = sort_key_layout(config)(contender.entry.sort_key), full_factor(m, config, self.radius)
        exact = similarity(m, config, key.score, ~key.not_size + contender.query_size, factor)
        self._rank(m, ranking, contenders, key, exact.latency)
        m.d.comb += ranking.candidate.similarity.eq(exact.value)
        self._bound_score(m, ranking, factor, contenders.most_queries + exact.latency)
        return contenders

    def _by_estimates(self, m: Module) -> Contenders:
        """The floor comes from the best estimates, since the exact similarity takes a clock for each bit."""
        config = self._config
        entries = [
            {
                "key": estimate(m, key.score, ~key.not_size + self.query_size),
                "sort_key": delay(m, key.as_value(), ESTIMATE_CLOCKS, name="sort_key"),
            }
            for key in self.sort_keys
        ]
        tolerance = estimate_tolerance(config)
        contenders = self._add_contenders(m, entries, ESTIMATE_CLOCKS, no_floor=0, tolerance=tolerance)
        contender = contenders.contender
        m.submodules.estimates = estimates = SortedSlots(len(contenders.floor), config.ranks, empty=tolerance)
        m.d.comb += [
            estimates.valid.eq(contenders.offered),
            estimates.last.eq(contenders.ended),
            estimates.item.eq(contender.entry.key),
            contenders.floor.eq(delay(m, estimates.slots[-1] - tolerance, name="floor")),
            contenders.floor_ends.eq(delay_flag(m, contenders.ended, 2, name="floor_ends")),
        ]
        return contenders

    def _bound_score(self, m: Module, ranking: Ranking, factor: Any, most_queries: int) -> None:
        """No union is smaller than the query, so a score is at least its similarity times the query's own."""
        size = hold(m, ranking.size, ranking.valid, name="ranking_size")
        full = multiply(m, factor, delay(m, size), "full")
        leading = ranking.worst.similarity[-_BOUND_BITS:]
        bound = multiply(m, delay(m, leading, full.latency, name="least_similarity"), full.value, "bound")
        bound_ends = delay_flag(m, ranking.last, 1 + full.latency + bound.latency, name="bound_ends")
        behind = outstanding(m, self.valid & self.last, bound_ends, most_queries, "queries_unranked")
        fraction, least = bound.value[: len(leading) - 1], bound.value[len(leading) - 1 :]
        m.d.sync += self.least_score.eq(Mux(behind, 0, least + fraction.any() if self._rounds_up else least))
