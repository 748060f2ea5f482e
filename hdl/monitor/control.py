"""The monitor's control: it hands samples to the feeder, and carries out every other operation."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.codes import Op, Status
from neural_cortex.golden.monitor.config import MonitorConfig

from ..core import struct_of
from ..lib.arithmetic import at_least
from ..lib.pipeline import delay, delay_flag, register
from .contents import Walker
from .layout import place_layout


class Control(wiring.Component):
    """Takes one command at a time, and answers on `reply` for all but the samples that follow calibration.

    Those need only wait until the feeder has `fed` the one before. Any other operation waits until the stages
    have `drained`. Each run-time setting is an output, and the others drive the stages' `state_ports`.
    """

    def __init__(self, config: MonitorConfig, contents: Contents | None) -> None:
        self._config = config
        settings = zip(config.settings, config.starting_settings(contents), strict=True)
        super().__init__(
            {
                "command": In(stream.Signature(struct_of(config.command_layout))),
                "reply": Out(stream.Signature(struct_of(config.result_layout))),
                **{each.name: Out(range(each.maximum + 1), init=value) for each, value in settings},
                "loads": Out(1),
                "start": Out(1),
                "calibrated": In(1),
                "fed": In(1),
                "drained": In(1),
                "clear": Out(1),
                "place": Out(place_layout(config)),
                "passes": Out(1),
                "writes": Out(1),
                "word": Out(config.word_bits),
                "listed": In(config.word_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, command, reply = self._config, self.command, self.reply
        m.submodules.walker = walker = Walker(config)
        word = register("present_word", config.word_bits)
        m.d.comb += [self.word.eq(word), self.place.eq(walker.place)]
        m.d.comb += [walker.word.eq(word), walker.passes.eq(self.passes)]
        status = register("status", len(reply.payload.status))
        op = register("op", len(command.payload.op))
        has_more_beats = Signal()
        restoring = Signal()

        def is_op(wanted: int, name: str) -> Any:
            return delay(m, (op == wanted) & ~has_more_beats, name=f"is_{name}")

        watches, reads, restores, clears = (
            is_op(each, each.name.lower()) for each in (Op.WATCH, Op.READ, Op.RESTORE, Op.CLEAR)
        )
        sets = {
            each.name: is_op(each.op, f"set_{each.name}")
            & delay(m, ~at_least(word, each.maximum + 1), name=f"{each.name}_is_allowed")
            for each in config.settings
        }
        has_word = delay_flag(m, walker.ready, 3, name="has_word") & walker.ready
        m.d.sync += Cat(self.clear, self.writes, walker.restart, self.passes, self.start).eq(0)

        def answer(outcome: Any) -> None:
            m.d.sync += status.eq(outcome)
            m.next = "REPLY"

        with m.FSM(name="operation"):
            with m.State("IDLE"):
                m.d.comb += [command.ready.eq(1), self.loads.eq(1)]
                m.d.sync += [op.eq(command.payload.op), word.eq(command.payload.argument)]
                with m.If(command.valid & command.payload.last):
                    m.next = "DECODE"
                with m.Elif(command.valid):
                    m.d.sync += has_more_beats.eq(1)
            with m.State("DECODE"):
                m.d.sync += has_more_beats.eq(0)
                m.next = "DISPATCH"
                with m.If(has_more_beats):
                    m.d.sync += op.eq(-1)
            with m.State("DISPATCH"):
                with m.If(watches & self.calibrated & ~restoring):
                    m.d.sync += self.start.eq(1)
                    m.next = "FEED"
                with m.Elif(self.drained):
                    # A restore begins with a cleared monitor, and leaves one if it is not finished.
                    m.d.sync += self.clear.eq(clears | Mux(restoring, watches | reads, restores))
                    m.d.sync += walker.restart.eq(reads | restores & ~restoring)
                    m.d.sync += restoring.eq(restores | restoring & ~(watches | reads | clears))
                    m.next = "AWAIT_CLEAR"
            with m.State("FEED"):
                with m.If(self.fed & ~self.start):
                    m.next = "IDLE"
            with m.State("AWAIT_CLEAR"):
                m.next = "ACT"
            with m.State("ACT"):
                answer(Mux(Cat(clears, *sets.values()).any(), Status.DONE, Status.INVALID))
                for name, is_set in sets.items():
                    with m.If(is_set):
                        m.d.sync += getattr(self, name).eq(word)
                with m.If(watches):
                    m.d.sync += self.start.eq(1)
                    m.next = "CALIBRATE"
                with m.If(reads):
                    m.next = "READ"
                with m.If(restores):
                    m.next = "RESTORE"
            with m.State("CALIBRATE"):
                with m.If(self.drained & ~self.start):
                    answer(Status.CALIBRATING)

            with m.State("READ"):
                m.d.sync += word.eq(self.listed)
                with m.If(walker.ended):
                    answer(Status.DONE)
                with m.Elif(has_word):
                    m.next = "LIST"
            with m.State("LIST"):
                m.d.comb += [reply.valid.eq(1), reply.payload.word.eq(word)]
                with m.If(reply.ready):
                    m.d.sync += self.passes.eq(1)
                    m.next = "PASS"
            with m.State("RESTORE"):
                with m.If(walker.ready & walker.too_many):
                    m.d.sync += [self.clear.eq(1), restoring.eq(0)]
                    answer(Status.INVALID)
                with m.Elif(walker.ready):
                    m.d.sync += [self.passes.eq(1), self.writes.eq(1)]
                    m.next = "PASS"
            with m.State("PASS"):
                m.next = "READ"
                with m.If(restores):
                    m.next = "RESTORED"
            with m.State("RESTORED"):
                with m.If(walker.ready | walker.ended):
                    m.d.sync += restoring.eq(walker.ready)
                    answer(Mux(walker.ready, Status.RESTORING, Status.DONE))

            with m.State("REPLY"):
                m.d.comb += [reply.valid.eq(1), reply.payload.last.eq(1), reply.payload.status.eq(status)]
                with m.If(reply.ready):
                    m.next = "IDLE"
        return m
