"""Picking postings out of a walk through a segment's columns, for `read`, `forget` and a dump."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import WORD_BITS
from neural_cortex.hdl.lib.arithmetic import at_least, several
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, register

from ...engine import job_ports
from ...name_writer import lowest_zero
from .backlog import Backlog
from .fetcher import LANE_BITS, one_hot, word_layout
from .shape import FEWEST_HITS, most_hits


def hit_layout(config: IndexConfig) -> data.StructLayout:
    word = word_layout(config)
    return data.StructLayout({field: word[field].shape for field in ("feature", "address", "row", "names")})


class Finder(wiring.Component):
    """Keeps each `word` that holds the name at `place` of the segment, or any name if it `dumps`.

    If it `erases`, they wait to be taken from `hit`. Otherwise it lists them on `found`, and raises `pause`
    in good time. It is `empty` six clocks after a word at the soonest, and `ends` then closes the list. It is
    `listing` until the last beat has been taken.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        super().__init__(
            {
                "segment": In(range(config.memory_map.segments)),
                "place": In(range(config.segment)),
                "dumps": In(1),
                "erases": In(1),
                "valid": In(1),
                "word": In(word_layout(config)),
                "pause": Out(1),
                "empty": Out(1),
                "hit": Out(stream.Signature(hit_layout(config))),
                "ends": In(1),
                "listing": Out(1),
                "found": job_ports(config)["found"],
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word, layout = self.word, hit_layout(self._config)
        m.submodules.hits = hits = Backlog(layout, most_hits(self._config))
        sought = delay(m, Mux(self.dumps, -1, one_hot(self.place[:LANE_BITS]))[:WORD_BITS], name="sought")
        in_row = delay_flag(
            m, self.valid & (self.dumps | (word.row == self.place[LANE_BITS:])), name="in_row"
        )
        kept = layout(delay(m, Cat(word.feature, word.address, word.row, word.names & sought), name="kept"))
        m.d.comb += [
            hits.push.eq(delay_flag(m, in_row & kept.names.any(), name="is_hit")),
            hits.item.eq(delay(m, kept.as_value())),
        ]
        m.d.sync += self.pause.eq(~self.erases & at_least(hits.level, FEWEST_HITS // 2))

        hit = register("hit", layout)
        claimed = Signal()  # `hit` is valid, or its item is on the way.
        m.d.comb += [hits.pop.eq(hits.waiting & ~claimed), self.hit.payload.eq(hit)]
        m.d.sync += self.empty.eq(~hits.waiting & ~claimed)
        with m.If(hits.pop):
            m.d.sync += claimed.eq(1)
        with m.If(hits.popped):
            m.d.sync += [hit.eq(hits.oldest), self.hit.valid.eq(1)]
        used_up = self._list(m, hit)
        with m.If(self.hit.ready | used_up):
            m.d.sync += [claimed.eq(0), self.hit.valid.eq(0)]
        return m

    def _list(self, m: Module, hit: Any) -> Any:
        """Returns a strobe for when the last name of `hit` has been listed.

        The last feature of a `read` carries `last`, so each is held back until the next one is known.
        """
        found, beat = self.found, self.found.payload
        has_beat = Signal()
        used_up = Signal()
        closing = Signal()
        offered = self.hit.valid & ~self.erases
        others = hit.names & (hit.names - 1)
        m.d.comb += self.listing.eq(closing | found.valid)
        with m.If(self.ends):
            m.d.sync += closing.eq(1)
        with m.If(found.valid):
            with m.If(found.ready):
                m.d.sync += [found.valid.eq(0), has_beat.eq(0)]
        with m.Elif(closing):
            m.d.sync += [closing.eq(0), found.valid.eq(1), beat.last.eq(1), beat.present.eq(has_beat)]
        with m.Elif(offered & has_beat):
            m.d.sync += found.valid.eq(1)
        with m.Elif(offered):
            m.d.comb += used_up.eq(~several(hit.names))
            m.d.sync += [
                has_beat.eq(1),
                found.valid.eq(self.dumps),
                beat.last.eq(0),
                beat.present.eq(1),
                beat.feature.eq(hit.feature),
                beat.name.eq(Cat(lowest_zero(~hit.names), hit.row, self.segment)),
                hit.names.eq(others),
            ]
        return used_up
