"""Between two levels: the answers of one become the features of the next."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.codes import Status
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of

IN_FLIGHT = 4


class LevelLink(wiring.Component):
    """Turns each answer of one level into a feature for the level above.

    A `command` beat follows each `answer` by a clock, and no answer is taken while that beat waits. `sent`
    takes, with each pattern that enters the level below, how many levels' patterns end with it from the level
    above upward. `ends` gives that count back with the pattern's command beat. Beats of `check`, which come
    only while no nested pattern is in flight, are passed on to the level above.
    """

    def __init__(self, below: IndexConfig, above: IndexConfig, levels: int) -> None:
        self._names, self._columns = below.names, above.columns
        super().__init__(
            {
                "sent": In(stream.Signature(range(levels))),
                "answer": In(stream.Signature(struct_of(below.result_layout))),
                "check": In(stream.Signature(struct_of(above.command_layout))),
                "command": Out(stream.Signature(struct_of(above.command_layout))),
                "ends": Out(range(levels)),
                "below_full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.waiting = waiting = fifo.SyncFIFO(width=len(self.ends), depth=IN_FLIGHT)
        wiring.connect(m, wiring.flipped(self.sent), waiting.w_stream)

        answer, beat = self.answer.payload, self.command.payload
        unknown_feature = Signal(range(self._columns), init=self._names)
        m.d.comb += [self.answer.ready.eq(~self.command.valid), self.check.ready.eq(~self.command.valid)]
        with m.If(self.command.ready):
            m.d.sync += self.command.valid.eq(0)
        with m.If(self.check.valid & self.check.ready):
            m.d.sync += [
                self.command.valid.eq(1),
                beat.eq(self.check.payload),
                self.ends.eq(self.check.payload.last),
            ]
        with m.If(self.answer.valid & self.answer.ready & answer.last):
            m.d.comb += [waiting.r_en.eq(1), self.below_full.eq(answer.status == Status.FULL)]
            m.d.sync += [
                self.command.valid.eq(1),
                self.ends.eq(waiting.r_data),
                beat.last.eq(waiting.r_data.any()),
                beat.present.eq(1),
            ]
            with m.Switch(answer.status):
                with m.Case(Status.IDENTIFIED, Status.STORED):
                    m.d.sync += beat.feature[0].eq(answer.name)
                with m.Case(Status.UNKNOWN):
                    m.d.sync += [beat.feature[0].eq(unknown_feature), unknown_feature.eq(unknown_feature + 1)]
                with m.Default():
                    m.d.sync += beat.feature[0].eq(-1)
            wraps = (answer.status == Status.UNKNOWN) & (unknown_feature == self._columns - 1)
            with m.If(wraps | waiting.r_data.any()):
                m.d.sync += unknown_feature.eq(unknown_feature.init)
        return m
