"""From rows of names to the few that might enter a ranking, one on each clock."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig

from ..lib.arithmetic import any_of, any_of_clocks, exceeds, larger, largest, several
from ..lib.pipeline import Pipelined, delay, delay_flag, high_after, hold, outstanding, register
from ..lib.probes import Probed
from ..lib.queue import Queue
from .engine import ranking_spacing, size_shape
from .selector_shape import has_early_floor, has_few_lanes

_SPARE_ROWS = 6
"""The rows that can wait, at least, before the engine has to pause."""
_ROUNDS_PER_CLOCK = 3
"""A multiplexer of eight inputs fits one clock."""


def _first_of(m: Module, chosen: Any, values: Sequence[Any]) -> Pipelined:
    """The first of `values` whose bit is set in `chosen`, by a tree of multiplexers."""
    entries = [Cat(bit, value) for bit, value in zip(chosen, values, strict=True)]
    rounds = ceil_log2(len(entries))
    clocks = max(-(-rounds // _ROUNDS_PER_CLOCK), 1)
    for clock in range(clocks):
        for _ in range((rounds + clock) // clocks):
            pairs = (entries[start : start + 2] for start in range(0, len(entries), 2))
            entries = [Mux(pair[0][0], pair[0], pair[-1]) for pair in pairs]
        entries = [delay(m, entry, name=f"first_of_{len(entries)}") for entry in entries]
    return Pipelined(entries[0][1:], clocks)


class Contenders(Probed, wiring.Component):
    """Queues rows of names, and offers those whose key beats the floor of their query, one on each clock.

    A row is tested as it arrives, as it leaves the queue, and on each clock while its names are offered. One
    with no contender costs no clock if the first test shows it, and one if the second does. A row may be
    requested while `has_space` is high, and arrive up to `read_latency` clocks later.

    `ended` comes with or after a query's last `contender`, at least `ranking_spacing` clocks after the one
    before. `floor` belongs to the next query from two clocks after `floor_ends`, and `no_floor` is the key
    that every match beats. `input_floor` is the floor of the query that is arriving.

    A row of two lanes that passes the first test has all its names offered, and a row of one is not tested.
    If the queries are `spaced`, so that none can end too soon, two lanes need half the queue and one none.

    If the keys are estimates, a name is worse than one whose key is higher by `tolerance`. If they are exact
    there is none, and a key that equals `floor` beats it from a row below `floor_row`.
    """

    def __init__(
        self,
        config: IndexConfig,
        entry: Any,
        read_latency: int,
        *,
        spaced: bool,
        no_floor: int,
        tolerance: int | None,
    ) -> None:
        self._spaced = spaced
        self._config, self._no_floor, self._tolerance = config, no_floor, tolerance
        self._floor = Signal(entry["key"].shape, name="best_floor")
        self._has_few_lanes = has_few_lanes(config)
        self._filter_clocks = config.lanes - 1 if self._has_few_lanes else 1 + any_of_clocks(config.lanes)
        on_their_way = read_latency + self._filter_clocks + 2
        # While those rows arrive, one of two lanes leaves on every other clock.
        self._overrun = on_their_way // 2 + 1 if spaced and self._has_few_lanes else on_their_way
        self._capacity = 1 << ceil_log2(self._overrun + _SPARE_ROWS)
        if self._has_few_lanes:  # The queue's output register holds one row.
            self._capacity = (1 << ceil_log2(self._overrun + 2)) + 1
        self.most_queries = self._capacity + on_their_way + 16
        place = {"lane": range(config.lanes), "row": range(config.rows), "query_size": size_shape(config)}
        super().__init__(
            {
                "has_space": Out(1),
                "valid": In(1),
                "last": In(1),
                "row": In(range(config.rows)),
                "query_size": In(size_shape(config)),
                "entries": In(data.ArrayLayout(entry, config.lanes)),
                "floor": In(entry["key"].shape),
                "floor_row": In(range(config.rows)),
                "floor_ends": In(1),
                "input_floor": Out(entry["key"].shape),
                "offered": Out(1),
                "ended": Out(1),
                "contender": Out(data.StructLayout({"entry": entry, **place})),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        has_groups = has_early_floor(self._config)
        m.d.comb += self._floor.eq(larger(self._early_floor(m), self.floor) if has_groups else self.floor)
        floor, _ = self._floor_after(m, self.valid & self.last, "arrival")
        m.d.comb += self.input_floor.eq(floor)
        if self._has_few_lanes:
            self._offer_all(m)
            return m
        rows = self._queue_rows(m)
        advance = Signal(init=1)
        m.d.comb += rows.ready.eq(advance)

        # The row that leaves the queue is tested, and then waits for its turn.
        head, head_ends = rows.payload, rows.valid & rows.payload.last
        floor, _ = self._floor_after(m, advance & head_ends, "head")
        next_row = hold(m, head, advance, name="next_row")
        next_pending = Signal(self._config.lanes)
        next_ends = Signal()
        beats = self._beat(head.entries, floor, head.wins_ties)
        with m.If(advance):
            m.d.sync += next_pending.eq(Mux(rows.valid, beats, 0))
            m.d.sync += next_ends.eq(head_ends)
        self._offer(m, advance, next_row, next_pending, next_ends)
        return m

    def _beat(self, entries: Any, floor: Any, wins_ties: Any) -> Any:
        tie = wins_ties if self._tolerance is None else Const(0)
        return Cat(exceeds(Cat(tie, entry.key), Cat(Const(0), floor)) for entry in entries)

    def _early_floor(self, m: Module) -> Any:
        """A floor from the rows that have arrived, which need not wait for their names to be ranked.

        The lanes form a group for each rank, and the best name of each reaches the least of their maxima.
        Neighbouring names are often alike, so they go to different groups.
        """
        keys, ranks = [entry.key for entry in self.entries], self._config.ranks
        groups = [largest(m, keys[group::ranks], "group_best") for group in range(ranks)]
        clocks = groups[0].latency
        valid = delay_flag(m, self.valid, clocks, name="groups_valid")
        restart = delay_flag(m, self.valid & self.last, clocks + 1, name="groups_restart")
        maxima = [Signal.like(keys[0], name=f"group{group}_maximum") for group in range(ranks)]
        for maximum, best in zip(maxima, [group.at(m, clocks) for group in groups], strict=True):
            with m.If(valid & (restart | exceeds(best, maximum))):
                m.d.sync += maximum.eq(best)
            with m.Elif(restart):
                m.d.sync += maximum.eq(0)
        not_least, clocks = largest(m, [~maximum for maximum in maxima], "not_least")

        # Like `floor`, it belongs to the query that is being ranked, so it stays when the next one arrives.
        ended = delay_flag(m, restart, clocks + 1, name="groups_ended")
        moved_on = outstanding(m, ended, self.floor_ends, self.most_queries, "queries_past_groups")
        floor = Signal(len(not_least), name="early_floor")
        lowered = ~not_least - (self._tolerance or 1)
        settled = delay_flag(m, Const(1), clocks, name="settled")  # The tree has no reset.
        with m.If(self.floor_ends | ~settled):
            m.d.sync += floor.eq(0)
        with m.Elif(~moved_on):
            m.d.sync += floor.eq(Mux(lowered[-1], 0, lowered))
        return floor

    def _floor_after(self, m: Module, ends: Any, name: str) -> tuple[Any, Any]:
        """The floor for a stage that each query leaves on `ends`, and whether it has none on the next clock.

        It has none while an earlier query is still being ranked.
        """
        behind = outstanding(m, ends, self.floor_ends, self.most_queries, f"queries_past_{name}")
        floor = Signal(len(self.floor), name=f"{name}_floor", init=self._no_floor)
        m.d.sync += floor.eq(Mux(behind, self._no_floor, self._floor))
        return floor, behind

    def _queue_rows(self, m: Module) -> Any:
        """A stream of the rows in which some name reaches the floor, and of each query's last row."""
        clocks, capacity, ends = self._filter_clocks, self._capacity, self.valid & self.last

        # A row above all earlier ones of its query loses every tie, whichever name is the floor.
        highest_row = Signal.like(self.row)
        is_lower = self.row < highest_row
        with m.If(ends | (self.valid & ~is_lower)):
            m.d.sync += highest_row.eq(Mux(self.last, 0, self.row))

        any_reached = Const(1)
        if clocks:
            reached = delay(m, self._beat(self.entries, self.input_floor, Const(1)), name="reached")
            if self._has_few_lanes:  # No later test will drop the ties.
                passed = delay(m, self._beat(self.entries, self.input_floor, Const(0)), name="passed")
                any_reached = Mux(delay(m, is_lower, name="is_lower"), reached, passed).any()
            else:
                any_reached = any_of(m, list(reached), "any_reached").value

        fields = {name: getattr(self, name) for name in ("last", "row", "query_size", "entries")}
        if not self._has_few_lanes:
            fields["wins_ties"] = is_lower if self._tolerance is None else Cat()
        layout = data.StructLayout({name: value.shape() for name, value in fields.items()})
        m.submodules.rows = rows = Queue(layout, capacity, wide=True)
        m.d.comb += [rows.item[name].eq(delay(m, value, clocks, name=name)) for name, value in fields.items()]
        m.d.comb += rows.push.eq(delay_flag(m, self.valid, clocks) & (any_reached | rows.item.last))
        waiting = Signal(range(capacity + 1))
        m.d.sync += [
            waiting.eq(waiting + rows.push - (rows.out.valid & rows.out.ready)),
            self.has_space.eq(waiting < capacity - self._overrun),
        ]
        self.probe(waiting=waiting, capacity=capacity)
        return rows.out

    def _offer_all(self, m: Module) -> None:
        """Offer every name of each row in turn."""
        config = self._config
        lane = Signal(range(config.lanes), name="offered_lane")
        row, offered, at_last_lane = self, self.valid, lane == config.lanes - 1
        if self._spaced and config.lanes == 1:
            m.d.comb += self.has_space.eq(1)
        else:
            rows = self._queue_rows(m)
            too_soon = high_after(
                m, self.ended, 0 if self._spaced else ranking_spacing(config) - 1, "too_soon"
            )
            row, offered = rows.payload, rows.valid & ~(rows.payload.last & at_last_lane & too_soon)
            m.d.comb += rows.ready.eq(offered & at_last_lane)
            with m.If(offered):
                m.d.sync += lane.eq(lane + 1)
        m.d.comb += [
            self.contender.entry.eq(row.entries[lane]),
            self.contender.lane.eq(lane),
            self.contender.row.eq(row.row),
            self.contender.query_size.eq(row.query_size),
            self.offered.eq(offered),
            self.ended.eq(offered & at_last_lane & row.last),
        ]

    def _offer(self, m: Module, advance: Any, next_row: Any, next_pending: Any, next_ends: Any) -> None:
        """Offer the current row's `pending` lanes in rising order, but none that the floor overtakes."""
        config = self._config
        row = hold(m, next_row, advance, name="current_row")
        pending = Signal(config.lanes)
        ends = Signal()
        ended = advance & ends
        floor, behind = self._floor_after(m, ended, "offer")
        wins_ties = register("wins_ties")
        m.d.sync += wins_ties.eq(~behind & (Mux(advance, next_row.row, row.row) < self.floor_row))

        spacing = ranking_spacing(config)
        too_soon = (ended & (spacing > 1)) | high_after(m, ended, max(spacing - 2, 0), "too_soon")

        # `advance` enables every register of a row, so it is decided a clock ahead. It may rise once at most
        # two lanes are pending. One even and one odd lane are quicker to test for.
        with m.If(advance):
            m.d.sync += [pending.eq(next_pending), ends.eq(next_ends)]
            m.d.sync += advance.eq(~several(next_pending) & ~(next_ends & too_soon))
        with m.Else():
            m.d.sync += pending.eq(pending & (pending - 1) & self._beat(row.entries, floor, wins_ties))
            m.d.sync += advance.eq(~several(pending[::2]) & ~several(pending[1::2]) & ~(ends & too_soon))

        lanes = [Cat(entry, Const(lane, len(self.contender.lane))) for lane, entry in enumerate(row.entries)]
        first, clocks = _first_of(m, pending, lanes)
        m.d.comb += [
            Cat(self.contender.entry, self.contender.lane).eq(first),
            self.contender.row.eq(delay(m, row.row, clocks, name="offered_row")),
            self.contender.query_size.eq(delay(m, row.query_size, clocks, name="offered_size")),
            self.offered.eq(delay_flag(m, pending.any(), clocks, name="offered")),
            self.ended.eq(delay_flag(m, ended, clocks, name="ended")),
        ]
