"""The first pass of a search: a bound on the scores in each row."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.hdl.lib.arithmetic import at_least, exceeds
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.ram import Ram

from ...engine import Scoring, score_shape
from ...selection import tournament
from .geometry import URGENT_WORDS, Geometry
from .layout import bounds_layout, seeds_layout
from .scorer import count_shape


def bounds_ports(geometry: Geometry) -> dict[str, wiring.Member]:
    """The ports of `RowBounds` that face the `RowPicker`."""
    return {
        "urgent": Out(1),
        "done": Out(1),
        "seeds": Out(seeds_layout(geometry)),
        "taken": In(1),
        "asked_word": In(range(geometry.box_words)),
        "bounds": Out(bounds_layout(geometry)),
    }


class RowBounds(wiring.Component):
    """Scores the rows' boxes, a word a clock, and keeps the bounds of two searches.

    After `start` it is `busy` reading each `word` from `top_word` down, on the clocks without `yields`, and
    is `urgent` for the last few. The lanes' `counts` must follow by `count_latency` clocks, and `full` is the
    query's full score. Then `done` is high, and `seeds` valid, until a pulse on `taken`. From that pulse to
    the next, `bounds` is that search's `asked_word`, two clocks later.
    """

    def __init__(self, geometry: Geometry, count_latency: int, scoring: Scoring) -> None:
        self._geometry = geometry
        self._count_latency = count_latency
        self._scoring = scoring
        super().__init__(
            {
                "start": In(1),
                "top_word": In(range(geometry.box_words)),
                "yields": In(1),
                "busy": Out(1),
                "word": Out(range(geometry.box_words)),
                "counts": In(data.ArrayLayout(count_shape(geometry), 2 * geometry.boxes_per_word)),
                "full": In(score_shape(geometry.config)),
                **bounds_ports(geometry),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry = self._geometry
        reads, last = self.busy & ~self.yields, self.word == 0
        with m.If(self.start):
            m.d.sync += [self.busy.eq(1), self.word.eq(self.top_word)]
        with m.Elif(reads & last):
            m.d.sync += self.busy.eq(0)
        with m.Elif(reads):
            m.d.sync += self.word.eq(self.word - 1)
        m.d.sync += self.urgent.eq(self.busy & ~at_least(self.word, URGENT_WORDS))

        # In each region the query is beyond at most one corner, so the two corners' losses add up.
        bounds = Signal(bounds_layout(geometry), name="word_bounds", reset_less=True)
        for place, bound in enumerate(bounds):
            both = delay(m, self.counts[2 * place] + self.counts[2 * place + 1], name=f"corners{place}")
            count = both - self.full
            m.d.sync += bound.eq(self._scoring(Mux(count[-1], 0, count[: len(bound)])))
        latency = self._count_latency + 2
        valid, word = delay_flag(m, reads, latency, name="bounded"), delay(m, self.word, latency)

        bank = Signal()
        m.submodules.banks = banks = Ram(bounds.shape().size, 2 << ceil_log2(geometry.box_words))
        m.d.comb += [
            banks.write_enable.eq(valid),
            banks.write_address.eq(Cat(word, bank)),
            banks.write_data.eq(bounds),
            banks.read_address.eq(Cat(self.asked_word, ~bank)),
            self.bounds.eq(banks.read_data),
        ]
        latency += self._find_seeds(m, valid, word, bounds)
        ends = delay_flag(m, reads & last, latency, name="ends")
        m.d.sync += [self.done.eq(ends | (self.done & ~self.taken)), bank.eq(bank ^ self.taken)]
        return m

    def _find_seeds(self, m: Module, valid: Any, word: Any, bounds: Any) -> int:
        """Keep the row with the highest bound for each seed, and return the clocks that this takes.

        Neighbouring rows are alike, so the best few rows tend to fall to different seeds.
        """
        seeds = self._geometry.seeds
        winners = [tournament(m, list(bounds)[seed::seeds], clocks=0) for seed in range(seeds)]
        latency = winners[0][0].latency
        valid, word = delay_flag(m, valid, latency, name="compared"), delay(m, word, latency)
        for number, (seed, (bound, position)) in enumerate(zip(self.seeds, winners, strict=True)):
            highest = Signal.like(bound.value, name=f"highest{number}", reset_less=True)
            with m.If(self.start):
                m.d.sync += [highest.eq(0), seed.eq(0)]
            with m.Elif(valid & exceeds(bound.value, highest)):
                m.d.sync += [highest.eq(bound.value), seed.eq(Cat(position.value, word))]
        return latency
