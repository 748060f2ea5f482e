"""The best few names by frequency, in a time that does not depend on the data.

The comparator tree finds one name in a row. The best of all rows' winners is the first match. Its row is then
counted again without it, and that row's new winner joins the others. The best of them is the second match,
and so on. So k matches take k − 1 more rows than one does.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import any_of, any_of_clocks, exceeds
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, high_after, hold
from neural_cortex.hdl.lib.queue import Queue
from neural_cortex.hdl.lib.sorted_slots import SortedSlots, with_item

from ...engine import ranking_ports, ranking_spacing, size_shape
from ...ranking import candidate_layout, hand_on
from ...selection import tournament, tournament_clocks
from ..lane_select import choose_lanes
from .selection import TOURNAMENT_CLOCKS, row_key_layout


def _masking_clocks(config: IndexConfig, key_latency: int) -> int:
    """From the end of a row until both its keys and the lanes to leave out are known."""
    return max(key_latency, 3 + any_of_clocks(config.ranks - 1))


def round_clocks(config: IndexConfig, key_latency: int) -> int:
    """From the end of a query's row until its next recount can begin."""
    return _masking_clocks(config, key_latency) + 1 + tournament_clocks(config.lanes, TOURNAMENT_CLOCKS) + 6


class Recounter(wiring.Component):
    """Ranks `config.ranks` names with one comparator tree, by having the row of each match counted again.

    The engine counts a query's rows in rising order. `row_ends` is high on a row's last clock, with `row`,
    `query` and `size`, and `sort_keys` follow by `key_latency`. On a clock with `between_rows`, the next
    clock may begin a row. While `recounting`, that row must be `recounted_row` of `recounted_query`, and
    `will_recount` says so a clock ahead. Other queries' rows fill the clocks between one query's recounts.
    At most `in_flight` queries may be unranked. The matches leave as `Engine` describes.
    """

    def __init__(self, config: IndexConfig, query: Any, key_latency: int, in_flight: int) -> None:
        self._config, self._key_latency, self._in_flight = config, key_latency, in_flight
        self._winners = data.ArrayLayout(candidate_layout(config, config.longest), config.ranks)
        # The winners before `rank` are matches, and the one at `rank` is the match whose row is next.
        self._progress = data.StructLayout(
            {"winners": self._winners, "rank": range(config.ranks), "size": size_shape(config)}
        )
        super().__init__(
            {
                "row_ends": In(1),
                "between_rows": In(1),
                "row": In(range(config.rows)),
                "query": In(query),
                "size": In(size_shape(config)),
                "sort_keys": In(data.ArrayLayout(row_key_layout(config, config.longest), config.lanes)),
                "will_recount": Out(1),
                "recounting": Out(1),
                "recounted_row": Out(range(config.rows)),
                "recounted_query": Out(query),
                **ranking_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        recount_layout = data.StructLayout(
            {"progress": self._progress, "row": range(config.rows), "is_final": 1}
        )
        m.submodules.recounts = recounts = Queue(recount_layout, self._in_flight, wide=True)
        recount = self._schedule(m, recounts.out)
        recount_ends = self.row_ends & self.recounting
        search_ends = self.row_ends & ~self.recounting & (self.row == config.rows - 1)

        # Queries take their turns in order, so each waits for its next recount in a queue.
        m.submodules.queries = queries = Queue(self.query.shape(), self._in_flight, wide=True)
        m.d.comb += [
            queries.push.eq(delay_flag(m, search_ends | (recount_ends & ~recount.is_final), name="goes_on")),
            queries.item.eq(delay(m, self.query)),
            queries.out.ready.eq(recount_ends),
            self.recounted_query.eq(queries.out.payload),
        ]

        winner, clocks = self._winner_of_row(m, recount.progress.winners)
        m.submodules.row_winners = row_winners = SortedSlots(winner.shape(), config.ranks)
        m.d.comb += [
            row_winners.item.eq(winner),
            row_winners.valid.eq(delay_flag(m, self.row_ends & ~self.recounting, clocks, name="counted")),
            row_winners.last.eq(delay_flag(m, search_ends, clocks, name="searched")),
        ]
        recounted = delay_flag(m, recount_ends, clocks, name="recounted")
        advanced = self._advance(m, recount.progress, recount_ends, recounted, winner)

        # A query's last row and a recount never end on the same clock, so they share what follows.
        searched = delay_flag(m, row_winners.last, row_winners.LATENCY, name="searched")
        size = delay(m, self.size, clocks + row_winners.LATENCY)
        progress = Signal(self._progress, reset_less=True)
        with m.If(searched):
            m.d.sync += [progress.winners.eq(row_winners.slots), progress.rank.eq(0), progress.size.eq(size)]
        with m.Else():
            m.d.sync += progress.eq(advanced)
        recounted = delay_flag(m, recounted, row_winners.LATENCY, name="recounted")
        finishes = recounted & (advanced.rank == config.ranks - 1)
        m.d.comb += [
            recounts.push.eq(delay_flag(m, searched | (recounted & ~finishes), name="unfinished")),
            recounts.item.progress.eq(progress),
            recounts.item.row.eq(~progress.winners[progress.rank].not_row),
            recounts.item.is_final.eq(progress.rank == config.ranks - 2),
        ]
        complete = delay_flag(m, finishes, name="complete")
        hand_on(m, config, self, complete, progress.winners, progress.size, config.longest)
        return m

    def _schedule(self, m: Module, recounts: Any) -> Any:
        """Start each recount as soon as the counters are free, and return the one under way."""
        # A ranking follows its final recount by a fixed latency, so this keeps the rankings apart.
        begins, is_final = recounts.valid & recounts.ready, recounts.payload.is_final
        too_soon = high_after(m, begins & is_final, ranking_spacing(self._config) - 1, "too_soon")
        m.d.comb += recounts.ready.eq(self.between_rows & ~(is_final & too_soon))
        m.d.comb += self.will_recount.eq(Mux(self.between_rows, begins, self.recounting))
        m.d.sync += self.recounting.eq(self.will_recount)
        recount = hold(m, recounts.payload, self.between_rows, name="recount")
        m.d.comb += self.recounted_row.eq(recount.row)
        return recount

    def _winner_of_row(self, m: Module, winners: Any) -> tuple[Any, int]:
        """The row's best name, and its latency. A recount leaves out the `winners` from that row."""
        config, clocks = self._config, _masking_clocks(self._config, self._key_latency)
        wait = clocks - 2 - any_of_clocks(config.ranks - 1)
        chosen = []
        for earlier in winners[:-1]:
            in_row = self.recounting & (earlier.score != 0) & (~earlier.not_row == self.recounted_row)
            lane = ~delay(m, earlier.not_lane, wait, name="taken_not_lane")
            chosen.append(choose_lanes(m, lane, config.lanes, one=delay(m, in_row, wait, name="in_row")))
        taken = any_of(m, chosen, "taken").value

        sort_keys = delay(m, self.sort_keys, clocks - self._key_latency)
        # A multiplexer would map to a reset for each lane's flip-flops, which makes them hard to place.
        remaining = [
            delay(
                m,
                Cat(key.inverted_size, key.score & ~is_taken.replicate(len(key.score))),
                name="remaining_key",
            )
            for key, is_taken in zip(sort_keys, taken, strict=True)
        ]
        key, lane = tournament(m, remaining, clocks=TOURNAMENT_CLOCKS)
        clocks += 1 + key.latency
        winner = Signal(self._winners.elem_shape)
        m.d.comb += [
            Cat(winner.not_size, winner.score).eq(key.value),
            winner.not_row.eq(~delay(m, self.row, clocks)),
            winner.not_lane.eq(~lane.value),
        ]
        return winner, clocks

    def _advance(self, m: Module, progress: Any, recount_ends: Any, recounted: Any, winner: Any) -> Any:
        """A query's progress with the `winner` of its recount, as late as `SortedSlots` would show it."""
        m.submodules.counting = counting = Queue(self._progress, self._in_flight, wide=True)
        m.d.comb += [
            counting.push.eq(delay_flag(m, recount_ends, name="recount_ends")),
            counting.item.eq(delay(m, progress, name="counted_progress")),
            counting.out.ready.eq(recounted),
        ]
        before = counting.out.payload
        above = delay(m, Cat(exceeds(winner, other) for other in before.winners), name="above")
        before, winner = delay(m, before, name="progress_before"), delay(m, winner)
        advanced = Signal(self._progress, reset_less=True)
        m.d.sync += [
            advanced.winners.eq(Cat(with_item(list(before.winners), winner, above))),
            advanced.rank.eq(before.rank + 1),
            advanced.size.eq(before.size),
        ]
        return advanced
