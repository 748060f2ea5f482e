"""Each search's distance, the limit that it is held to, and whether its pattern is learned."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import Part

from ..lib.arithmetic import exceeds
from ..lib.pipeline import delay, delay_flag, hold
from ..lib.ports import forward
from .layout import (
    STATE_INPUTS,
    finding_layout,
    give_words,
    of_view,
    saved_number,
    search_layout,
    state_ports,
)
from .memory import PatternMemory


class Watcher(wiring.Component):
    """Runs one search at a time, stores its pattern if that is new, and follows the usual distance.

    A search takes a clock for each row of names in use, and about 25 more. A finding waits on `out`, and the
    next search with it.
    """

    def __init__(self, config: MonitorConfig, contents: Contents | None) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "searches": In(stream.Signature(search_layout(config))),
                "out": Out(stream.Signature(finding_layout(config))),
                **state_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, searches, out = self._config, self.searches, self.out.payload
        m.submodules.memory = memory = PatternMemory(config, self._contents)
        forward(m, self, memory, STATE_INPUTS)
        search = hold(m, searches.payload, searches.ready, name="search")
        view = hold(
            m, Mux(searches.valid, searches.payload.view, self.place.view), searches.ready, name="view"
        )
        adapts = Signal()
        usual, latest_limit = self._follow_usual(m, view, memory.distance, search.calibrating, adapts)
        limit = hold(m, latest_limit, memory.measuring & ~search.is_older, name="limit")
        is_new = memory.is_empty | Mux(search.is_due, memory.distance != 0, exceeds(memory.distance, limit))
        stores = delay(m, search.learns & is_new, name="stores")
        m.d.comb += [
            memory.view.eq(view),
            memory.pattern.eq(search.pattern),
            memory.protects.eq(search.protects),
            memory.search.eq(delay_flag(m, searches.valid & searches.ready, 2, name="search_taken")),
            out.distance.eq(memory.distance),
            out.limit.eq(limit),
            out.view.eq(view),
        ]
        m.d.sync += [memory.store.eq(0), adapts.eq(0)]
        with m.FSM(name="watching"):
            with m.State("IDLE"):
                m.d.comb += [searches.ready.eq(1), self.idle.eq(1)]
                with m.If(searches.valid):
                    m.next = "SEARCH"
            with m.State("SEARCH"):
                with m.If(memory.found):
                    m.next = "REPORT"
            with m.State("REPORT"):
                m.d.comb += self.out.valid.eq(search.reports)
                with m.If(self.out.ready | ~search.reports):
                    m.d.sync += memory.store.eq(stores)
                    m.next = "ADAPT"
            with m.State("ADAPT"):
                m.d.sync += adapts.eq(search.adapts)
                m.next = "FINISH"
            with m.State("FINISH"):
                with m.If(memory.idle):
                    m.next = "IDLE"
        give_words(
            m,
            self,
            {Part.USUAL: usual} | dict.fromkeys((Part.PATTERNS, Part.PROTECTED, Part.NEXT), memory.listed),
        )
        return m

    def _follow_usual(
        self, m: Module, view: Any, distance: Any, calibrating: Any, adapts: Any
    ) -> tuple[Any, Any]:
        """The usual distance of `view`, and its limit. `adapts` comes 3 clocks or more after `distance`."""
        config, fraction_bits = self._config, self._config.usual_fraction_bits
        usuals = {
            each: Signal(
                config.distance_bits + fraction_bits,
                name=f"{each.name}_usual",
                init=saved_number(self._contents, f"{each.name}_usual"),
            )
            for each in config.views
        }
        usual = of_view(m, config, view, "usual", usuals.get)
        surprise = delay(m, distance.shift_left(fraction_bits) - usual, name="surprise")
        move = of_view(
            m,
            config,
            view,
            "move",
            lambda each: Mux(calibrating, *(surprise >> by for by in each.usual_shifts)),
        )
        in_usual = delay(m, self.place.part == Part.USUAL, name="in_usual")
        renewed = delay(m, Mux(self.idle, self.word, usual + move)[: len(usual)], name="renewed")
        for number, each in enumerate(usuals.values()):
            with m.If(self.clear):
                m.d.sync += each.eq(0)
            with m.Elif((view == number) & (adapts | self.writes & in_usual)):
                m.d.sync += each.eq(renewed)

        multiples = {
            gain: delay(m, _times(usual, gain), name=f"usual_times_{gain}")
            for gain in sorted({each.gain for each in config.views})
        }
        margin = of_view(m, config, view, "margin", lambda each: multiples[each.gain][fraction_bits + 1 :])
        floor = of_view(m, config, view, "least_limit", lambda each: each.floor)
        return usual, delay(m, margin + floor, name="latest_limit")


def _times(value: Any, factor: int) -> Any:
    """By shifts and sums, which spend no multiplier."""
    first, *others = (value.shift_left(bit) for bit in range(factor.bit_length()) if factor >> bit & 1)
    return sum(others, first)
