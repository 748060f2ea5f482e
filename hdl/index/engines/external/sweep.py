"""From a segment's counters to the ranking, reading only the entries of the names that might enter it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import at_least, exceeds
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, register
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.lib.queue import Queue

from ...engine import Scoring, ranking_ports
from ...name_writer import lowest_zero
from ...selection import Selector
from ..lists.counters import entry_layout
from .counters import SegmentCounters, counts_layout
from .fetcher import LANE_BITS, word_layout

_CAPACITY = 33
_MOST_PENDING = _CAPACITY - 3


class Sweep(wiring.Component):
    """Counts a segment's words, and then ranks its names among those of the segments before it.

    While `counting`, it counts each `word`. While `sweeping`, it tests a row of counters a clock against the
    least score that can still enter the ranking. For a row that passes, it asks on `wanted` for the entries
    from the first such name to the last, and ranks each name as its entry comes back on `word`. `entries` is
    the address of the segment's first. It is `idle` once no row is left, and `ends` completes the query.
    """

    def __init__(self, config: IndexConfig, scoring: Scoring) -> None:
        self._config, self._scoring = config, scoring
        address = range(config.memory_map.words)
        super().__init__(
            {
                "ready": Out(1),
                "query": In(entry_layout(config)),
                "segment": In(range(config.memory_map.segments)),
                "entries": In(address),
                "counting": In(1),
                "sweeping": In(1),
                "valid": In(1),
                "word": In(word_layout(config)),
                "wanted": Out(stream.Signature(data.StructLayout({"address": address, "extra": LANE_BITS}))),
                "idle": Out(1),
                "ends": In(1),
                **ranking_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, word = self._config, self.word
        m.submodules.counters = counters = SegmentCounters(config)
        m.submodules.selector = selector = Selector(config, 0, spaced=True, rounds_up=True)
        scored_row = data.StructLayout({"row": counters.row.shape(), "scores": counts_layout(config)})
        m.submodules.unasked = unasked = Queue(self.wanted.payload.shape(), _CAPACITY)
        m.submodules.unranked = unranked = Queue(scored_row, _CAPACITY, wide=True)
        wiring.connect(m, unasked.out, wiring.flipped(self.wanted))
        forward(m, self, counters, ("ready",))
        m.d.comb += [
            counters.valid.eq(self.valid & self.counting),
            counters.row.eq(word.row),
            counters.names.eq(word.names),
        ]
        dropped = self._test_rows(m, counters, selector.least_score, unasked, unranked)
        self._rank(m, selector, unranked.out)

        pending = Signal(range(_CAPACITY + 1))
        has_space = Signal()
        popped, ranked = delay_flag(m, counters.pop), delay_flag(m, unranked.out.ready, name="row_ranked")
        m.d.comb += counters.pop.eq(counters.waiting & has_space)
        m.d.sync += [
            pending.eq(pending + popped - dropped - ranked),
            has_space.eq(self.sweeping & ~at_least(pending, _MOST_PENDING)),
            self.idle.eq(~counters.waiting & ~popped & (pending == 0)),
        ]
        return m

    def _test_rows(
        self, m: Module, counters: SegmentCounters, least: Any, unasked: Queue, unranked: Queue
    ) -> Any:
        """Queue each swept row that has a contender. Returns a strobe for each of the others."""
        too_low = delay(m, Mux(least == 0, 0, least - 1)[: len(least)], name="too_low")
        scores = Signal(counts_layout(self._config))
        m.d.comb += [
            score.eq(self._scoring(count)) for score, count in zip(scores, counters.counts, strict=True)
        ]
        contends = delay(m, Cat(exceeds(score, too_low) for score in scores), name="contends")
        first = delay(m, lowest_zero(~contends), name="first_lane")
        last = delay(m, ~lowest_zero(~contends[::-1]), name="last_lane")
        tested = delay_flag(m, counters.swept, name="tested")
        passed = delay_flag(m, tested & contends.any(), name="passed")
        row = delay(m, counters.swept_row)
        wanted = register("wanted", unasked.item.shape())
        m.d.sync += [
            wanted.address.eq(Cat(first, self.entries[LANE_BITS:] + delay(m, row))),
            wanted.extra.eq(last - first),
        ]
        m.d.comb += [
            unasked.push.eq(delay_flag(m, passed)),
            unasked.item.eq(wanted),
            unranked.push.eq(passed),
            unranked.item.row.eq(delay(m, row)),
            unranked.item.scores.eq(delay(m, scores.as_value(), 2, name="scores")),
        ]
        return delay_flag(m, tested & ~contends.any(), name="dropped")

    def _rank(self, m: Module, selector: Selector, rows: Any) -> None:
        word, layout = self.word, entry_layout(self._config)
        arrived = delay_flag(m, self.valid & self.sweeping, name="arrived")
        lane = delay(m, word.address[:LANE_BITS], name="lane")
        m.d.comb += rows.ready.eq(delay_flag(m, self.valid & self.sweeping & word.last, name="row_ends"))

        # A name between two contenders may be free. Its entry is then junk, but its score is 0.
        entry = layout(delay(m, word.data[: layout.size], name="entry"))
        counts = delay_flag(m, arrived & (entry.context == self.query.context), name="in_context")
        score = delay(m, rows.payload.scores[lane], name="score")
        (key,) = selector.sort_keys
        ends = delay_flag(m, self.ends, name="ends")
        forward(m, self, selector, ("ranked", "match"))
        m.d.comb += [
            selector.valid.eq(delay_flag(m, counts | self.ends, name="offered")),
            selector.last.eq(ends),
            selector.row.eq(delay(m, Cat(lane, rows.payload.row, self.segment), 2, name="name")),
            selector.query_size.eq(self.query.size),
            key.score.eq(delay(m, Mux(counts, score, 0), name="counted_score")),
            key.not_size.eq(delay(m, ~entry.size, 2, name="not_size")),
            self.query_size.eq(selector.ranked_size),
        ]
