"""The corners of the sensor monitor, which `events` adds to its own."""

from collections.abc import Iterator
from typing import Any

from amaranth import Module, Signal

from neural_cortex.golden.monitor.config import USUAL_SENSITIVITY
from neural_cortex.golden.monitor.views import LEVELS
from neural_cortex.hdl.monitor.alarm import Alarm
from neural_cortex.hdl.monitor.control import Control
from neural_cortex.hdl.monitor.layout import Stage
from neural_cortex.hdl.monitor.levels import Leveller
from neural_cortex.hdl.monitor.means import RunningMeans
from neural_cortex.hdl.monitor.memory import PatternMemory
from neural_cortex.hdl.monitor.taps import Taps

from .formal.streams import moves
from .parts import Part

_Named = Iterator[tuple[str, Any]]


def _means(m: Module, means: Part) -> _Named:
    value = means.ports.values.payload
    is_gap = means.ports.values.valid & value.gap
    yield (
        "monitor: a calibration begins with a gap",
        is_gap & (value.stage == Stage.MEASURE) & (value.row == 0),
    )
    yield "monitor: a gap after the calibration", is_gap & (value.stage == Stage.LIVE)


def _leveller(m: Module, leveller: Part) -> _Named:
    out = leveller.ports.out
    yield "monitor: the lowest level", out.valid & (out.payload == 0)
    yield "monitor: the highest level", out.valid & (out.payload == LEVELS - 1)


def _taps(m: Module, taps: Part) -> _Named:
    out = taps.ports.out
    yield "monitor: a pattern is learned late", out.valid & out.payload.is_older
    if not taps.ports._config.frozen:
        yield "monitor: learning is paused", out.valid & out.payload.reports & ~taps.ports.learning


def _memory(m: Module, memory: Part) -> _Named:
    ports, names = memory.ports, memory.ports._config.views[0].names
    stores, stored = ports.store & (ports.view == 0), Signal(range(names + 1))
    with m.If(ports.clear):
        m.d.sync += stored.eq(0)
    with m.Elif(stores & (stored != names)):
        m.d.sync += stored.eq(stored + 1)
    yield "monitor: a pattern is replaced", stores & (stored == names)
    yield (
        "monitor: more is calibrated than can be protected",
        stores & ports.protects & (stored >= names // 2),
    )


def _alarm(m: Module, alarm: Part) -> _Named:
    ports, finding, out = alarm.ports, alarm.ports.findings.payload, alarm.ports.out
    is_weighed = moves(ports.findings) & (ports.sensitivity == USUAL_SENSITIVITY)
    yield "monitor: a distance meets its limit", is_weighed & (finding.distance == finding.limit)
    yield "monitor: a distance is one over its limit", is_weighed & (finding.distance == finding.limit + 1)
    if ports._config.rest:
        yield "monitor: a cause while it rests", out.valid & out.payload.causes.any() & ~out.payload.alarm


def _control(m: Module, control: Part) -> _Named:
    walker, states = control["walker"].ports, control.states
    yield "monitor: a restore is refused", states["RESTORE"] & walker.ready & walker.too_many
    yield "monitor: a restore is abandoned", states["AWAIT_CLEAR"] & control.ports.clear & walker.ready


MONITOR_WATCHERS = {
    RunningMeans: _means,
    Leveller: _leveller,
    Taps: _taps,
    PatternMemory: _memory,
    Alarm: _alarm,
    Control: _control,
}
