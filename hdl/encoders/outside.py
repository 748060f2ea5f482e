"""Samples far outside what was trained: the counterpart of `golden/encoders/outside.py`."""

from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders.outside import KEY_BITS, KEY_FACTOR, ZONES, Fence

from ..lib.pipeline import delay
from ..lib.ram import rom


class FarCheck(wiring.Component):
    """Checks a sample against the fence of its `place`. `far` and `key` are `latency` clocks late."""

    latency = 4

    def __init__(self, fences: list[Fence], sample_bits: int) -> None:
        self.fences = fences
        super().__init__(
            {
                "place": In(range(len(fences))),
                "sample": In(signed(sample_bits)),
                "far": Out(1),
                "key": Out(KEY_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        limit = self.fences[0].limit
        shape = signed(Shape.cast(range(-limit, limit + 1)).width)

        # Clock 1: saturate the sample, and read its fence.
        marks = data.StructLayout(dict.fromkeys(("low", "high", "centre"), shape))
        entries = [[fence.low, fence.high, fence.centre] for fence in self.fences]
        words = [marks.const(dict(zip(marks.members, entry, strict=True))).as_bits() for entry in entries]
        fence = marks(rom(m, "fences", unsigned(marks.size), words, self.place))
        sample = Signal(shape, reset_less=True, name="saturated")
        m.d.sync += sample.eq(Mux(self.sample < -limit, -limit, Mux(self.sample > limit, limit, self.sample)))

        # Clock 2: compare.
        outside = delay(m, (sample < fence.low) | (sample > fence.high), 2, name="outside")
        distance = delay(m, sample - fence.centre, name="distance")

        # Clock 3: the zone is the side and the distance's highest bit.
        below = distance[-1]
        zone = Signal(range(ZONES), reset_less=True)
        m.d.sync += zone.eq(Mux(below, ZONES // 2, 0))
        for bit in range(len(distance) - 1):
            with m.If(distance[bit] != below):
                m.d.sync += zone[:-1].eq(bit + 1)

        # Clock 4: a zone where training had an outlier is not far.
        place = delay(m, self.place, 2)
        trained = [fence.trained_zones for fence in self.fences]
        if any(trained):
            outside &= ~rom(m, "trained_zones", unsigned(ZONES), trained, place).bit_select(zone, 1)
        m.d.sync += [self.far.eq(outside), self.key.eq(Cat(zone, delay(m, place)) * KEY_FACTOR)]
        return m
