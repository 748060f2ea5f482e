"""The last stage: it weighs each view's finding, and answers for the whole sample."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.codes import Status
from neural_cortex.golden.monitor.config import MAX_SENSITIVITY, USUAL_SENSITIVITY, MonitorConfig
from neural_cortex.golden.monitor.contents import Part

from ..core import struct_of
from ..lib.pipeline import delay, hold, register
from .layout import finding_layout, give_words, saved_number, state_ports

_BITS = MAX_SENSITIVITY.bit_length()


class Alarm(wiring.Component):
    """Compares each distance with its limit at the sensitivity, and raises the alarm unless it is resting.

    A finding takes 13 clocks. After the last view's, the result waits on `out`, and no finding is taken.
    """

    def __init__(self, config: MonitorConfig, contents: Contents | None) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "findings": In(stream.Signature(finding_layout(config))),
                "sensitivity": In(_BITS),
                "out": Out(stream.Signature(struct_of(config.result_layout))),
                **state_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, out = self._config, self.out.payload
        finding = hold(m, self.findings.payload, self.findings.ready, name="finding")
        resting = Signal(range(config.rest + 1), init=saved_number(self._contents, "resting"))
        novelty, causes = register("novelty", len(out.novelty)), register("causes", len(config.views))
        alarm = causes.any() & (resting == 0)
        m.d.comb += [out.last.eq(1), out.status.eq(Mux(alarm, Status.ALARM, Status.NORMAL))]
        m.d.comb += [out.novelty.eq(novelty), out.causes.eq(causes), out.alarm.eq(alarm)]

        # Both products are made together, from the multipliers' highest bits down.
        multiplier = register("multiplier", _BITS)
        usual_multiplier = register("usual_multiplier", _BITS)
        allowed = Mux(usual_multiplier[-1], Cat(Const(1), finding.limit), 0)
        term = delay(m, allowed - Mux(multiplier[-1], finding.distance << 1, 0), name="term")
        slack = register("slack", signed(len(term) + _BITS))
        step = Signal(range(_BITS + 1))
        m.d.sync += [multiplier.eq(multiplier << 1), usual_multiplier.eq(usual_multiplier << 1)]
        m.d.sync += [slack.eq(Mux(step == 0, 0, slack.shift_left(1) + term)), step.eq(0)]

        with m.FSM(name="weighing"):
            with m.State("IDLE"):
                m.d.comb += [self.findings.ready.eq(1), self.idle.eq(1)]
                m.d.sync += [multiplier.eq(self.sensitivity), usual_multiplier.eq(USUAL_SENSITIVITY)]
                with m.If(self.findings.valid):
                    m.next = "MULTIPLY"
            with m.State("MULTIPLY"):
                m.d.sync += step.eq(step + 1)
                with m.If(step == _BITS):
                    m.next = "ADD_UP"
            with m.State("ADD_UP"):
                m.d.sync += [
                    novelty.eq(Mux(finding.view == 0, 0, novelty) + finding.distance),
                    causes.eq(Cat(causes[1:], slack[-1])),
                ]
                m.next = "IDLE"
                with m.If(finding.view == len(config.views) - 1):
                    m.next = "ANSWER"
            with m.State("ANSWER"):
                m.d.comb += self.out.valid.eq(1)
                with m.If(self.out.ready):
                    m.d.sync += resting.eq(Mux(alarm, config.rest, resting - resting.any()))
                    m.next = "IDLE"

        with m.If(self.writes & delay(m, self.place.part == Part.RESTING, name="in_resting")):
            m.d.sync += resting.eq(self.word)
        with m.If(self.clear):
            m.d.sync += resting.eq(0)
        give_words(m, self, {Part.RESTING: resting})
        return m
