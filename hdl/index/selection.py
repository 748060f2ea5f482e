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
    """Scores only rise, so the one best by frequency can be tracked as they do. Nothing else can."""
    return config.ranks > 1 or config.rank == "jaccard"


def standing_layout(config: IndexConfig, rows: int = 1) -> data.StructLayout:
    """Read as one number, the larger standing is the better match: by score, then size, then row."""
    return data.StructLayout(
        {"not_row": range(rows), "not_size": size_shape(config), "score": score_shape(config)}
    )


def lead(m: Module, candidate: Any, valid: Any, clear: Any) -> Any:
    """The largest `candidate` since `clear`, one clock after it."""
    leader = Signal(candidate.shape())
    with m.If(clear):
        m.d.sync += leader.eq(0)
    with m.Elif(valid & exceeds(candidate, leader)):
        m.d.sync += leader.eq(candidate)
    return leader


def tournament_clocks(entries: int, budget: int) -> int:
    """What a `tournament` takes when it is given `budget` as its `clocks`."""
    rounds = ceil_log2(entries)
    return min(max(budget, rounds), 2 * rounds)


def tournament(
    m: Module, entries: Sequence[Any], *, clocks: int | None = None
) -> tuple[Pipelined, Pipelined]:
    """The largest entry and its position, the first of equals.

    Given `clocks`, it takes new entries on every clock. A round takes one, and the last rounds two as far
    as `clocks` allows. Without, every round compares on one clock and chooses on the next, with no register
    between, so the entries must stand still for one clock more than there are rounds.
    """
    field = [(entry, Cat()) for entry in entries]
    rounds, spent = ceil_log2(len(entries)), 0
    for finished in range(rounds):
        slow = clocks is None or rounds - finished <= clocks - rounds
        winners = []
        for left, right in zip_longest(field[::2], field[1::2]):
            upset = delay(m, exceeds(right[0], left[0]), slow, name="upset") if right else Const(0)
            sides = [
                [delay(m, part, slow and clocks is not None) for part in side]
                for side in (left, right or left)
            ]
            entry, position = (Mux(upset, second, first) for first, second in zip(*sides, strict=True))
            winners.append((delay(m, entry, name="winner"), delay(m, Cat(position, upset), name="position")))
        field, spent = winners, spent + 1 + slow
    return Pipelined(field[0][0], spent), Pipelined(field[0][1], spent)


def name_of(m: Module, config: IndexConfig, row: Any, lane: Any) -> Pipelined:
    """row × lanes + lane."""
    if config.lanes.bit_count() == 1:
        return Pipelined(Cat(lane, row), 0)
    first = multiply(m, config.lanes, row)
    return Pipelined(delay(m, first.value + delay(m, lane, first.latency), name="name"), first.latency + 1)


class Selector(Probed, wiring.Component):
    """Ranks a sweep of the counters: the best `config.ranks` names, by frequency or Jaccard similarity.

    After a pulse on `begin`, rows arrive in rising order on `valid`, `row`, `standings` and, with the final
    one, `last`; a row may be asked for while `room` is high, and arrive up to `lead_time` clocks later. By
    frequency, a row in which no name can enter the ranking costs one clock. Any other costs one a lane.
    The matches leave as `Engine` describes. `query_size` and `radius` stand still throughout.
    """

    def __init__(self, config: IndexConfig, lead_time: int) -> None:
        self._config = config
        self._lead_time = lead_time
        super().__init__(
            {
                "begin": In(1),
                "query_size": In(size_shape(config)),
                "radius": In(range(config.radius + 1)),
                "room": Out(1),
                "valid": In(1),
                "last": In(1),
                "row": In(range(config.rows)),
                "standings": In(data.ArrayLayout(standing_layout(config), config.lanes)),
                "ranked": Out(1),
                "match": Out(match_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        slots = [Signal(match_layout(config), name=f"slot{i}", reset_less=True) for i in range(config.ranks)]
        # By Jaccard a low score can still win, so only a score of 0 is ruled out.
        floor = Signal(standing_layout(config), reset_less=True)
        m.d.sync += [floor.score.eq(0), floor.not_size.eq(-1)]
        if config.rank == "frequency":
            m.d.sync += floor.score.eq(slots[-1].score)
            with m.If(slots[-1].score != 0):
                m.d.sync += floor.not_size.eq(~slots[-1].size)

        candidate, valid, last = self._one_by_one(m, self._contenders(m, floor))
        if config.rank == "jaccard":
            similarity = self._similarity(m, candidate)
            plain = delay(m, candidate, similarity.latency)
            candidate = Signal.like(plain)
            m.d.comb += [candidate.eq(plain), candidate.similarity.eq(similarity.value)]
            valid, last = (delay_flag(m, flag, similarity.latency) for flag in (valid, last))
        self._insert(m, slots, candidate, valid, last)
        return m

    def _contenders(self, m: Module, floor: Any) -> Any:
        """A stream of the rows in which some name beats `floor`, and of the last row."""
        config = self._config
        beats = [delay(m, exceeds(entry, floor), name="beats") for entry in self.standings]
        contends = any_of(m, beats)
        first_name = multiply(m, config.lanes, self.row)
        clocks = max(contends.latency + 1, first_name.latency)
        layout = data.StructLayout(
            {"last": 1, "name": range(config.names), "standings": self.standings.shape()}
        )
        under_way = self._lead_time + clocks + 2
        capacity = 1 << (under_way + 2).bit_length()
        m.submodules.rows = rows = Queue(layout, capacity)
        m.d.comb += [
            rows.item.last.eq(delay(m, self.last, clocks)),
            rows.item.name.eq(first_name.at(m, clocks)),
            rows.item.standings.eq(delay(m, self.standings, clocks)),
            rows.push.eq(delay_flag(m, self.valid, clocks) & (contends.at(m, clocks - 1) | rows.item.last)),
        ]
        waiting = Signal(range(capacity + 1))
        m.d.sync += [
            waiting.eq(waiting + rows.push - (rows.out.valid & rows.out.ready)),
            self.room.eq(waiting < capacity - under_way),
        ]
        self.probe(waiting=waiting, capacity=capacity)
        return rows.out

    def _one_by_one(self, m: Module, rows: Any) -> tuple[Any, Any, Any]:
        """Each name of each row in turn: the candidate, whether it scores, and whether it is the last."""
        config = self._config
        row = Signal.like(rows.payload, reset_less=True)
        remaining = Signal(range(config.lanes), reset_less=True)
        busy = Signal()
        final = Signal(init=1)
        m.d.comb += rows.ready.eq(final)
        with m.If(final):
            m.d.sync += [row.eq(rows.payload), remaining.eq(config.lanes - 1), busy.eq(rows.valid)]
            m.d.sync += final.eq(~rows.valid | (config.lanes == 1))
        with m.Else():
            m.d.sync += [
                row.standings.eq(row.standings.as_value()[standing_layout(config).size :]),
                row.name.eq(row.name + 1),
                remaining.eq(remaining - 1),
                final.eq(remaining == 1),
            ]
        first = row.standings[0]
        candidate = Signal(match_layout(config), reset_less=True)
        m.d.sync += [
            candidate.name.eq(row.name),
            candidate.size.eq(~first.not_size),
            candidate.score.eq(first.score),
        ]
        return candidate, delay_flag(m, busy & (first.score != 0)), delay_flag(m, busy & final & row.last)

    def _similarity(self, m: Module, candidate: Any) -> Pipelined:
        config = self._config
        sizes = delay(m, candidate.size + self.query_size, name="sizes")
        both = multiply(m, full_factor(m, config, self.radius), sizes)
        score = delay(m, candidate.score, both.latency + 1)
        union = delay(m, (both.value - score)[: config.similarity_bits // 2], name="union")
        dividend = delay(m, score).shift_left(config.similarity_bits)
        quotient, _ = divide(m, dividend, union, config.similarity_bits + 1)
        return Pipelined(quotient.value, quotient.latency + both.latency + 2)

    def _insert(self, m: Module, slots: Sequence[Any], candidate: Any, valid: Any, last: Any) -> None:
        """Keep the slots sorted. Names arrive in rising order, so an equal key rightly stays below."""

        def key(match: Any) -> Any:
            return Cat(~match.size, match.similarity if self._config.rank == "jaccard" else match.score)

        leaving = Signal()
        above = [Signal(name=f"above{i}") for i in range(len(slots))]
        for rank, slot in enumerate(slots):
            m.d.comb += above[rank].eq(valid & exceeds(key(candidate), key(slot)))
            with m.If(self.begin):
                m.d.sync += slot.eq(0)
            with m.Elif(leaving):
                m.d.sync += slot.eq(slots[rank + 1] if rank + 1 < len(slots) else 0)
            with m.Elif(above[rank]):
                m.d.sync += slot.eq(Mux(above[rank - 1], slots[rank - 1], candidate) if rank else candidate)
        m.d.sync += [self.ranked.eq(last), leaving.eq(last | (leaving & ~self.begin))]
        self.probe(slots=slots, above=above)
        m.d.comb += self.match.eq(slots[0])
