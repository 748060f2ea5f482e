"""The running means, with the range and the moves that calibration measures of each."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.contents import Part

from ..lib.arithmetic import at_least, exceeds
from ..lib.pipeline import delay, register
from ..lib.ram import READ_LATENCY, Ram
from .layout import Stage, give_words, of_view, offset_layout, saved, state_ports, value_layout
from .scale import ScaleFinder, travel_bits

_CLOCKS = READ_LATENCY + 4


class RunningMeans(wiring.Component):
    """Moves one running mean for each value, and offers its offset from its origin.

    A value waits on `values` until it has been dealt with, which takes 7 clocks if `out` is ready. Until the
    scale is found, the RAMs of the origins and of the steps hold the lowest and the highest means.
    """

    def __init__(self, config: MonitorConfig, contents: Contents | None) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "values": In(stream.Signature(value_layout(config))),
                "out": Out(stream.Signature(offset_layout(config))),
                **state_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, given, place = self._config, self.values.payload, self.place
        rams = {part: self._ram(part) for part in (Part.MEANS, Part.ORIGINS, Part.STEPS)}
        means, origins, steps = rams.values()
        travels = Ram(travel_bits(config), means.depth)
        m.submodules.finder = finder = ScaleFinder(config)
        address = Mux(self.values.valid, Cat(given.view, given.channel), Cat(place.view, place.column))
        for name, ram in (("means", means), ("origins", origins), ("steps", steps), ("travels", travels)):
            m.submodules[name] = ram
            m.d.comb += [ram.read_address.eq(address), ram.write_address.eq(address)]

        # Every register below settles while the value waits, and none is written back until then.
        value = given.value.shift_left(config.fraction_bits)
        difference = delay(m, value - means.read_data, name="difference")
        move = of_view(
            m, config, given.view, "move", lambda view: Mux(given.gap, 0, difference >> view.shift)
        )
        starts = delay(m, (given.row == 0) & (given.stage != Stage.LIVE), name="starts")
        mean = register("mean", config.mean_bits)
        m.d.sync += mean.eq(Mux(self.values.valid, Mux(starts, value, means.read_data + move), self.word))
        offset = delay(m, mean - origins.read_data, name="offset")
        is_highest = delay(m, exceeds(mean, steps.read_data), name="is_highest")
        settled = of_view(
            m, config, given.view, "settled", lambda view: at_least(given.row, view.settling + 1)
        )
        moved = delay(m, abs(move), name="distance_moved")
        travelled = travels.read_data + moved
        measures, scales = (
            delay(m, self.values.valid & (given.stage == stage), name=f"is_{stage.name.lower()}")
            for stage in (Stage.MEASURE, Stage.SCALE)
        )

        waited = Signal(range(_CLOCKS))
        due = Signal()
        ends = Signal()
        m.d.comb += [
            self.idle.eq(~self.values.valid),
            self.out.valid.eq(due & ~measures & ~scales),
            self.out.payload.offset.eq(offset),
            self.out.payload.step.eq(steps.read_data),
            ends.eq(due & Mux(scales, finder.done, measures | self.out.ready)),
            self.values.ready.eq(ends),
            finder.start.eq(due & scales),
            finder.view.eq(given.view),
            finder.low.eq(origins.read_data),
            finder.high.eq(steps.read_data),
            finder.travel.eq(travels.read_data),
        ]
        with m.If(ends):
            m.d.sync += [waited.eq(0), due.eq(0)]
        with m.Elif(self.values.valid & ~due):
            m.d.sync += [waited.eq(waited + 1), due.eq(waited == _CLOCKS - 1)]

        measured, found = due & measures, due & finder.done
        restores = {
            part: self.writes & delay(m, place.part == part, name=f"in_{part.name.lower()}") for part in rams
        }
        m.d.comb += [
            means.write_data.eq(mean),
            means.write_enable.eq(ends | restores[Part.MEANS]),
            origins.write_data.eq(Mux(scales, finder.origin, mean)),
            origins.write_enable.eq(measured & (~settled | offset[-1]) | found | restores[Part.ORIGINS]),
            steps.write_data.eq(Mux(scales, finder.step, mean)),
            steps.write_enable.eq(measured & (~settled | is_highest) | found | restores[Part.STEPS]),
            travels.write_data.eq(delay(m, Mux(settled, travelled, 0)[: travels.width], name="travel")),
            travels.write_enable.eq(measured),
        ]
        if config.frozen:
            m.submodules.leaps = leaps = Ram(config.mean_bits, means.depth)
            is_longest = delay(m, exceeds(moved, leaps.read_data), name="is_longest")
            m.d.comb += [
                leaps.read_address.eq(address),
                leaps.write_address.eq(address),
                leaps.write_data.eq(Mux(settled, moved, 0)),
                leaps.write_enable.eq(measured & (~settled | is_longest)),
                finder.leap.eq(leaps.read_data),
            ]
        give_words(m, self, {part: ram.read_data for part, ram in rams.items()})
        return m

    def _ram(self, part: Part) -> Ram:
        config, spacing = self._config, 1 << len(self.place.view)
        init = None
        for number, view in enumerate(config.views):
            if (words := saved(self._contents, f"{view.name}_{part.name.lower()}")) is not None:
                init = init or [0] * spacing * config.channels
                init[number::spacing] = words[0].tolist()
        return Ram(config.mean_bits, spacing * config.channels, init=init)
