"""Winner selection, shared by the engines: the best name as scores arrive, or the top k from a sweep."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig

from ..lib.arithmetic import any_of, divide, exceeds, multiply
from ..lib.pipeline import Pipelined, delay, delay_flag
from ..lib.probes import Probed
from ..lib.queue import Queue
from .engine import full_factor, match_layout, score_shape, size_shape


def needs_sweep(config: IndexConfig) -> bool:
    """Scores only rise, so the best name by frequency can be tracked. Other rankings read all counters."""
    return config.ranks > 1 or config.rank == "jaccard"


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


def name_of(m: Module, config: IndexConfig, row: Any, lane: Any) -> Pipelined:
    """row × lanes + lane."""
    if config.lanes.bit_count() == 1:
        return Pipelined(Cat(lane, row), 0)
    first = multiply(m, config.lanes, row, "first_name")
    return Pipelined(
        delay(m, first.value + delay(m, lane, first.latency, name="lane"), name="name"), first.latency + 1
    )


class Selector(Probed, wiring.Component):
    """Ranks a sweep of the counters: the best `config.ranks` names, by frequency or Jaccard similarity.

    After a pulse on `start`, rows arrive in rising order on `valid`, `row`, `sort_keys` and, with the final
    one, `last`. A row may be requested while `has_space` is high, and arrive up to `read_latency` clocks
    later. By frequency, a row in which no name can enter the ranking takes one clock. Any other takes one for
    each lane. The matches leave as `Engine` describes. `query_size` and `radius` must be stable throughout.
    """

    def __init__(self, config: IndexConfig, read_latency: int) -> None:
        self._config = config
        self._read_latency = read_latency
        super().__init__(
            {
                "start": In(1),
                "query_size": In(size_shape(config)),
                "radius": In(range(config.radius + 1)),
                "has_space": Out(1),
                "valid": In(1),
                "last": In(1),
                "row": In(range(config.rows)),
                "sort_keys": In(data.ArrayLayout(sort_key_layout(config), config.lanes)),
                "ranked": Out(1),
                "match": Out(match_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        slots = [Signal(match_layout(config), name=f"slot{i}", reset_less=True) for i in range(config.ranks)]
        # By Jaccard a low score can still win, so only a score of 0 is ruled out.
        floor = Signal(sort_key_layout(config), reset_less=True)
        m.d.sync += [floor.score.eq(0), floor.not_size.eq(-1)]
        if config.rank == "frequency":
            m.d.sync += floor.score.eq(slots[-1].score)
            with m.If(slots[-1].score != 0):
                m.d.sync += floor.not_size.eq(~slots[-1].size)

        candidate, valid, last = self._serialise(m, self._filter_rows(m, floor))
        if config.rank == "jaccard":
            similarity = self._similarity(m, candidate)
            plain = delay(m, candidate, similarity.latency)
            candidate = Signal.like(plain, name="scored_candidate")
            m.d.comb += [candidate.eq(plain), candidate.similarity.eq(similarity.value)]
            valid, last = (delay_flag(m, flag, similarity.latency) for flag in (valid, last))
        self._insert(m, slots, candidate, valid, last)
        return m

    def _filter_rows(self, m: Module, floor: Any) -> Any:
        """A stream of the rows in which some name beats `floor`, and of the last row."""
        config = self._config
        beats_floor = [delay(m, exceeds(entry, floor), name="beats_floor") for entry in self.sort_keys]
        any_beats_floor = any_of(m, beats_floor, "any_beats_floor")
        first_name = multiply(m, config.lanes, self.row, "first_name")
        clocks = max(any_beats_floor.latency + 1, first_name.latency)
        layout = data.StructLayout(
            {"last": 1, "name": range(config.names), "sort_keys": self.sort_keys.shape()}
        )
        in_flight = self._read_latency + clocks + 2
        capacity = 1 << (in_flight + 2).bit_length()
        m.submodules.rows = rows = Queue(layout, capacity)
        m.d.comb += [
            rows.item.last.eq(delay(m, self.last, clocks)),
            rows.item.name.eq(first_name.at(m, clocks, "first_name")),
            rows.item.sort_keys.eq(delay(m, self.sort_keys, clocks)),
            rows.push.eq(
                delay_flag(m, self.valid, clocks) & (any_beats_floor.at(m, clocks - 1) | rows.item.last)
            ),
        ]
        waiting = Signal(range(capacity + 1))
        m.d.sync += [
            waiting.eq(waiting + rows.push - (rows.out.valid & rows.out.ready)),
            self.has_space.eq(waiting < capacity - in_flight),
        ]
        self.probe(waiting=waiting, capacity=capacity)
        return rows.out

    def _serialise(self, m: Module, rows: Any) -> tuple[Any, Any, Any]:
        """Each name of each row in turn: the candidate, whether it scores, and whether it is the last."""
        config = self._config
        row = Signal.like(rows.payload, name="current_row", reset_less=True)
        remaining = Signal(range(config.lanes), reset_less=True)
        busy = Signal()
        at_last_lane = Signal(init=1)
        m.d.comb += rows.ready.eq(at_last_lane)
        with m.If(at_last_lane):
            m.d.sync += [row.eq(rows.payload), remaining.eq(config.lanes - 1), busy.eq(rows.valid)]
            m.d.sync += at_last_lane.eq(~rows.valid | (config.lanes == 1))
        with m.Else():
            m.d.sync += [
                row.sort_keys.eq(row.sort_keys.as_value()[sort_key_layout(config).size :]),
                row.name.eq(row.name + 1),
                remaining.eq(remaining - 1),
                at_last_lane.eq(remaining == 1),
            ]
        first = row.sort_keys[0]
        candidate = Signal(match_layout(config), reset_less=True)
        m.d.sync += [
            candidate.name.eq(row.name),
            candidate.size.eq(~first.not_size),
            candidate.score.eq(first.score),
        ]
        return (
            candidate,
            delay_flag(m, busy & (first.score != 0), name="candidate_valid"),
            delay_flag(m, busy & at_last_lane & row.last, name="candidate_last"),
        )

    def _similarity(self, m: Module, candidate: Any) -> Pipelined:
        config = self._config
        sizes = delay(m, candidate.size + self.query_size, name="sizes")
        both = multiply(m, full_factor(m, config, self.radius), sizes)
        score = delay(m, candidate.score, both.latency + 1, name="score")
        union = delay(m, (both.value - score)[: config.similarity_bits // 2], name="union")
        dividend = delay(m, score).shift_left(config.similarity_bits)
        quotient, _ = divide(m, dividend, union, config.similarity_bits + 1)
        return Pipelined(quotient.value, quotient.latency + both.latency + 2)

    def _insert(self, m: Module, slots: Sequence[Any], candidate: Any, valid: Any, last: Any) -> None:
        """Keep the slots sorted. Names arrive in rising order, so the lower name wins a tie."""

        def key(match: Any) -> Any:
            return Cat(~match.size, match.similarity if self._config.rank == "jaccard" else match.score)

        shifting_out = Signal()
        above = [Signal(name=f"above{i}") for i in range(len(slots))]
        for rank, slot in enumerate(slots):
            m.d.comb += above[rank].eq(valid & exceeds(key(candidate), key(slot)))
            with m.If(self.start):
                m.d.sync += slot.eq(0)
            with m.Elif(shifting_out):
                m.d.sync += slot.eq(slots[rank + 1] if rank + 1 < len(slots) else 0)
            with m.Elif(above[rank]):
                m.d.sync += slot.eq(Mux(above[rank - 1], slots[rank - 1], candidate) if rank else candidate)
        m.d.sync += [self.ranked.eq(last), shifting_out.eq(last | (shifting_out & ~self.start))]
        self.probe(slots=slots, above=above)
        m.d.comb += self.match.eq(slots[0])
