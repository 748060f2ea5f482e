"""The queries that share a pass over the memory."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.index.engine import match_layout, size_shape
from neural_cortex.hdl.lib.pipeline import hold


class Batch(wiring.Component):
    """Queries join at slot 0 and push the earlier ones up. `swap` makes those that are waiting `active`.

    `ends` keeps their sizes past the next swap, and `finished` sends their `matches` out, oldest first.
    """

    def __init__(self, config, slots, pattern_layout):
        super().__init__(
            {
                "joins": In(1),
                "pattern": In(pattern_layout),
                "size": In(size_shape(config)),
                "waiting": Out(slots),
                "swap": In(1),
                "active": Out(data.ArrayLayout(pattern_layout, slots)),
                "ends": In(1),
                "finished": In(1),
                "matches": In(data.ArrayLayout(match_layout(config), slots)),
                "ranked": Out(1),
                "query_size": Out(size_shape(config)),
                "match": Out(match_layout(config)),
            }
        )

    def elaborate(self, platform):
        m = Module()
        with m.If(self.swap):
            m.d.sync += self.waiting.eq(self.joins)
        with m.Elif(self.joins):
            m.d.sync += self.waiting.eq(Cat(1, self.waiting))

        def kept(value):
            return hold(m, hold(m, value, self.swap), self.ends)

        leaving = Signal.like(self.waiting)
        m.d.sync += leaving.eq(Mux(self.finished, kept(self.waiting), leaving << 1))
        pattern, size, answer = self.pattern, self.size, None
        for active, match in zip(self.active, self.matches, strict=True):
            pattern, size = (hold(m, value, self.joins) for value in (pattern, size))
            m.d.comb += active.eq(hold(m, pattern, self.swap))
            own, below = Cat(kept(size), match), answer
            answer = Signal(len(own), reset_less=True)
            m.d.sync += answer.eq(own if below is None else Mux(self.finished, own, below))
        m.d.comb += [self.ranked.eq(leaving[-1]), Cat(self.query_size, self.match).eq(answer)]
        return m

    def serve(self, engine):
        return [
            engine.ranked.eq(self.ranked),
            engine.query_size.eq(self.query_size),
            engine.match.eq(self.match),
        ]
