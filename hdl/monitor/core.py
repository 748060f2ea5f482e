"""The sensor monitor: its stages, and the control that gives them commands."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.config import MonitorConfig

from ..core import Core
from ..lib.pipeline import delay_flag
from ..lib.ports import forward
from .alarm import Alarm
from .control import Control
from .cycles import most_cycles
from .feeder import Feeder
from .layout import STATE_INPUTS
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
        m.submodules.control = control = Control(config, contents)
        chain: tuple[Any, ...] = (feeder, means, leveller, taps, watcher, alarm)
        inputs = (means.values, leveller.offsets, taps.levels, watcher.searches, alarm.findings)
        for stage, following in zip(chain, inputs, strict=False):
            wiring.connect(m, stage.out, following)

        forward(m, self, control, ("command",))
        command = self.command.payload
        for kept, value, gap in zip(feeder.sample, command.value, command.gap, strict=True):
            m.d.comb += kept.eq(Cat(value[:-1], ~value[-1], gap))
        m.d.comb += [
            feeder.loads.eq(control.loads),
            feeder.start.eq(control.start),
            control.calibrated.eq(feeder.calibrated),
            control.fed.eq(feeder.idle),
            alarm.sensitivity.eq(control.sensitivity),
            taps.learning.eq(0 if config.frozen else control.learning),
        ]

        stateful = [stage for stage in chain if stage is not leveller]
        for stage in stateful:
            m.d.comb += [getattr(stage, port).eq(getattr(control, port)) for port in STATE_INPUTS]
        idles = Cat(*(stage.idle for stage in stateful), leveller.offsets.ready, ~control.start)
        reply = control.reply
        m.d.comb += [
            control.drained.eq(delay_flag(m, idles.all(), name="drained")),
            control.listed.eq(reduce(or_, (stage.listed for stage in stateful))),
            self.result.valid.eq(alarm.out.valid | reply.valid),
            self.result.payload.eq(Mux(alarm.out.valid, alarm.out.payload, reply.payload)),
            alarm.out.ready.eq(self.result.ready),
            reply.ready.eq(self.result.ready),
        ]
        return m
