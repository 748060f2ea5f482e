"""Replays the request's pattern as column addresses, for a search or a write."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.ram import READ_LATENCY

from .geometry import Geometry


class Prober(wiring.Component):
    """Replays the request's pattern as column probes: one for each place, or 2 × `radius` + 1.

    After `start` it issues a probe on every clock without `almost_full`. `issued` is high for each, while the
    pattern buffer reads `place`. After `latency` clocks `valid` is high, with `hit` if there is a column to
    use, its `column_feature`, and its `weight` less one. `step` comes with the last probe of every place but
    the final one.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._config = config = geometry.config
        self.latency = READ_LATENCY + (2 if config.radius else 0)
        super().__init__(
            {
                "start": In(1),
                "radius": In(range(config.radius + 1)),
                "last_place": In(range(geometry.places)),
                "almost_full": In(1),
                "active": Out(1),
                "place": Out(range(geometry.places)),
                "present": In(1),
                "feature": In(range(config.columns)),
                "issued": Out(1),
                "valid": Out(1),
                "hit": Out(1),
                "column_feature": Out(range(config.columns)),
                "weight": Out(geometry.weight_shape),
                "step": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        offset = Signal(range(-config.radius, config.radius + 1))
        place_ends = offset == self.radius
        pattern_ends = self.place == self.last_place
        m.d.comb += self.issued.eq(self.active & ~self.almost_full)
        with m.If(~self.active):
            m.d.sync += [self.active.eq(self.start), self.place.eq(0), offset.eq(-self.radius)]
        with m.Elif(~self.almost_full):
            m.d.sync += offset.eq(Mux(place_ends, -self.radius, offset + 1))
            with m.If(place_ends):
                m.d.sync += [self.place.eq(self.place + 1), self.active.eq(~pattern_ends)]

        m.d.comb += [
            self.valid.eq(delay_flag(m, self.issued, self.latency, name="valid")),
            self.step.eq(delay_flag(m, self.issued & place_ends & ~pattern_ends, self.latency, name="step")),
        ]
        present, feature = self.present, self.feature
        if config.radius:
            near = delay(m, feature + delay(m, offset, READ_LATENCY), name="near")
            in_range = ~near[-1] & ~at_least(near[:-1], config.columns)
            present, feature = delay(m, delay(m, present) & in_range, name="in_range"), delay(m, near)
            weight = delay(
                m, self.radius - delay(m, abs(offset), name="distance"), self.latency - 1, name="weight"
            )
            m.d.comb += self.weight.eq(weight)
        m.d.comb += [self.hit.eq(self.valid & present), self.column_feature.eq(feature)]
        return m
