"""The sensor monitor: its stages, and the control that gives them commands."""

import itertools
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.codes import Op, Status
from neural_cortex.golden.monitor.config import MonitorConfig

from ..core import Core
from ..lib.arithmetic import at_least
from ..lib.pipeline import delay, delay_flag, register
from .alarm import Alarm
from .contents import Walker
from .cycles import most_cycles
from .feeder import Feeder
from .levels import Leveller
from .means import RunningMeans
from .taps import Taps
from .watcher import Watcher


class MonitorCore(Core):
    """A sensor monitor that calibrates itself, behind the streams that `config` lays out.

    Once it is calibrated, one sample's levels are found while the one before it is searched. Any other
    operation waits for those before it. The last sample of the calibration is answered only after the whole
    buffer has been learned. With `contents` the core starts with them, and belongs inside a `RetainingCore`,
    where `make_core` puts it.
    """

    config: MonitorConfig

    def __init__(self, config: MonitorConfig, contents: Contents | None = None) -> None:
        self._contents = contents
        super().__init__(config, patience=most_cycles(config))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, contents = self.config, self._contents
        m.submodules.feeder = feeder = Feeder(config, contents)
        m.submodules.means = means = RunningMeans(config, contents)
        m.submodules.leveller = leveller = Leveller(config)
        m.submodules.taps = taps = Taps(config, contents)
        m.submodules.watcher = watcher = Watcher(config, contents)
        m.submodules.alarm = alarm = Alarm(config, contents)
        m.submodules.walker = walker = Walker(config)
        chain: tuple[Any, ...] = (feeder, means, leveller, taps, watcher, alarm)
        inputs = (means.values, leveller.offsets, taps.levels, watcher.searches, alarm.findings)
        for stage, following in zip(chain, inputs, strict=False):
            wiring.connect(m, stage.out, following)

        settings = {
            setting.name: Signal(range(setting.maximum + 1), init=value, name=setting.name)
            for setting, value in zip(config.settings, config.starting_settings(contents), strict=True)
        }
        command = self.command.payload
        m.d.comb += [
            alarm.sensitivity.eq(settings["sensitivity"]),
            taps.learning.eq(settings.get("learning", 0)),
        ]
        for kept, value, gap in zip(feeder.sample, command.value, command.gap, strict=True):
            m.d.comb += kept.eq(Cat(value[:-1], ~value[-1], gap))

        stateful = [stage for stage in chain if stage is not leveller]
        clear = Signal()
        writes = Signal()
        word = register("word", config.word_bits)
        for stage in stateful:
            m.d.comb += [stage.clear.eq(clear), stage.place.eq(walker.place), stage.word.eq(word)]
            m.d.comb += [stage.passes.eq(walker.passes), stage.writes.eq(writes)]
        m.d.comb += walker.word.eq(word)
        idles = itertools.chain((stage.idle for stage in stateful), [leveller.offsets.ready, ~feeder.start])
        drained = delay_flag(m, Cat(*idles).all(), name="drained")
        held = reduce(or_, (stage.listed for stage in stateful))
        reply = self._control(m, feeder, walker, settings, drained, held, (clear, writes, word))

        m.d.comb += [
            self.result.valid.eq(alarm.out.valid | reply.valid),
            self.result.payload.eq(Mux(alarm.out.valid, alarm.out.payload, reply.payload)),
            alarm.out.ready.eq(self.result.ready),
            reply.ready.eq(self.result.ready),
        ]
        return m

    def _control(
        self, m: Module, feeder: Feeder, walker: Walker, settings: Any, drained: Any, held: Any, driven: Any
    ) -> Any:
        """Returns the stream of all results but those of calibrated samples."""
        config, command, (clear, writes, word) = self.config, self.command, driven
        reply = self.result.signature.create(path=("reply",))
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
        listed = delay_flag(m, walker.ready, 3, name="listed") & walker.ready
        m.d.sync += Cat(clear, writes, walker.begin, walker.passes, feeder.start).eq(0)

        def answer(outcome: Any) -> None:
            m.d.sync += status.eq(outcome)
            m.next = "REPLY"

        with m.FSM(name="operation"):
            with m.State("IDLE"):
                m.d.comb += [command.ready.eq(1), feeder.loads.eq(1)]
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
                with m.If(watches & feeder.calibrated & ~restoring):
                    m.d.sync += feeder.start.eq(1)
                    m.next = "FEED"
                with m.Elif(drained):
                    # A restore begins with a cleared monitor, and leaves one if it is not finished.
                    m.d.sync += clear.eq(clears | Mux(restoring, watches | reads, restores))
                    m.d.sync += [walker.begin.eq(reads | restores & ~restoring)]
                    m.d.sync += restoring.eq(restores | restoring & ~(watches | reads | clears))
                    m.next = "AWAIT_CLEAR"
            with m.State("FEED"):
                with m.If(feeder.idle & ~feeder.start):
                    m.next = "IDLE"
            with m.State("AWAIT_CLEAR"):
                m.next = "ACT"
            with m.State("ACT"):
                answer(Mux(Cat(clears, *sets.values()).any(), Status.DONE, Status.INVALID))
                for name, is_set in sets.items():
                    with m.If(is_set):
                        m.d.sync += settings[name].eq(word)
                with m.If(watches):
                    m.d.sync += feeder.start.eq(1)
                    m.next = "CALIBRATE"
                with m.If(reads):
                    m.next = "READ"
                with m.If(restores):
                    m.next = "RESTORE"
            with m.State("CALIBRATE"):
                with m.If(drained & ~feeder.start):
                    answer(Status.CALIBRATING)

            with m.State("READ"):
                m.d.sync += word.eq(held)
                with m.If(walker.ended):
                    answer(Status.DONE)
                with m.Elif(listed):
                    m.next = "LIST"
            with m.State("LIST"):
                m.d.comb += [reply.valid.eq(1), reply.payload.word.eq(word)]
                with m.If(reply.ready):
                    m.d.sync += walker.passes.eq(1)
                    m.next = "PASS"
            with m.State("RESTORE"):
                with m.If(walker.ready & walker.too_many):
                    m.d.sync += [clear.eq(1), restoring.eq(0)]
                    answer(Status.INVALID)
                with m.Elif(walker.ready):
                    m.d.sync += [walker.passes.eq(1), writes.eq(1)]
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
        return reply
