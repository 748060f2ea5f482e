"""The walk through a monitor's state, word by word, for `read` and `restore`."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import sections

from ..lib.arithmetic import exceeds
from ..lib.pipeline import delay, register
from .layout import ACCESS_CLOCKS, place_layout


class Walker(wiring.Component):
    """Gives the `place` of each word of the state in turn, from a pulse on `restart`.

    Once a place has been steady for `ACCESS_CLOCKS`, it is `ready`, and `passes` moves on. The place's `word`
    must be steady for two clocks by then, since a count sets the length of its section; `too_many` says that
    it is beyond the section's room. After the last word, `ended` is high instead of `ready`.
    """

    def __init__(self, config: MonitorConfig) -> None:
        self._config = config
        super().__init__(
            {
                "restart": In(1),
                "passes": In(1),
                "word": In(config.word_bits),
                "place": Out(place_layout(config)),
                "ready": Out(1),
                "too_many": Out(1),
                "ended": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, place, listed = self._config, self.place, sections(self._config)
        section = Signal(range(len(listed)))
        room, rows = register("room", len(place.index)), register("rows", len(place.index))
        last_column, counted = register("last_column", len(place.column)), register("counted")
        with m.Switch(section):
            for number, each in enumerate(listed):
                with m.Case(number):
                    m.d.sync += [place.part.eq(each.part), place.view.eq(each.view), room.eq(each.rows)]
                    m.d.sync += [last_column.eq(each.columns - 1), counted.eq(each.counted)]
        m.d.sync += [
            place.ends_row.eq(place.column == last_column),
            self.too_many.eq(place.is_count & exceeds(self.word, room)),
        ]
        calibrated = register("calibrated")
        skips_buffer = delay(m, (section == 0) & (self.word == config.calibration), name="skips_buffer")
        waited = Signal(range(ACCESS_CLOCKS + 1))
        m.d.sync += waited.eq(0)

        with m.FSM(name="walk"):

            def obey_restart() -> None:
                with m.If(self.restart):
                    m.d.sync += section.eq(0)
                    m.next = "LOOK_UP"

            with m.State("ENDED"):
                m.d.comb += self.ended.eq(1)
                obey_restart()
            with m.State("LOOK_UP"):
                m.d.sync += [place.index.eq(0), place.column.eq(0)]
                m.next = "ENTER"
            with m.State("ENTER"):
                m.d.sync += [rows.eq(room), place.is_count.eq(counted)]
                m.next = "CHECK"
            with m.State("CHECK"):
                with m.If(place.is_count | (place.index != rows)):
                    m.next = "SETTLE"
                with m.Elif((section == len(listed) - 1) | ~calibrated):
                    m.next = "ENDED"
                with m.Else():
                    m.d.sync += section.eq(section + 1)
                    m.next = "LOOK_UP"
            with m.State("SETTLE"):
                m.d.sync += waited.eq(waited + 1)
                with m.If(waited == ACCESS_CLOCKS):
                    m.next = "READY"
            with m.State("READY"):
                m.d.comb += self.ready.eq(1)
                obey_restart()
                with m.If(self.passes):
                    with m.If(place.is_count):
                        m.d.sync += [rows.eq(Mux(skips_buffer, 0, self.word)), place.is_count.eq(0)]
                        m.d.sync += calibrated.eq(skips_buffer | (section != 0))
                    with m.Elif(place.ends_row):
                        m.d.sync += [place.column.eq(0), place.index.eq(place.index + 1)]
                    with m.Else():
                        m.d.sync += place.column.eq(place.column + 1)
                    m.next = "CHECK"
        return m
