"""From a running mean to its level."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.levels import EVEN_BITS, OCTAVE_BITS

from ..lib.pipeline import register
from .layout import LEVEL_BITS, offset_layout

_EVEN = (1 << EVEN_BITS - OCTAVE_BITS) - 1
"""The upper bits of the last of the even levels. Each octave beyond them adds one."""


class Leveller(wiring.Component):
    """Divides an offset by its step, after halving it until the quotient has only five bits.

    A level takes 8 clocks, and one more for each halving. No offset is taken while it waits on `out`.
    """

    def __init__(self, config: MonitorConfig) -> None:
        self._bits = config.mean_bits
        super().__init__(
            {
                "offsets": In(stream.Signature(offset_layout(config))),
                "out": Out(stream.Signature(LEVEL_BITS)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        offset = self.offsets.payload.offset
        below, step = register("below"), register("step", self._bits)
        remainder = register("remainder", self._bits + EVEN_BITS + 1)
        octave = register("octave", LEVEL_BITS - 1 - OCTAVE_BITS)
        quotient = register("quotient", EVEN_BITS)
        difference = remainder[EVEN_BITS:] - step
        fits = ~difference[-1]
        divided = Signal(range(EVEN_BITS))
        outward = Mux(octave == _EVEN, quotient, Cat(quotient[-1 - OCTAVE_BITS : -1], octave))
        m.d.comb += self.out.payload.eq(Cat(outward ^ below.replicate(len(outward)), ~below))

        with m.FSM(name="levelling"):
            with m.State("IDLE"):
                m.d.comb += self.offsets.ready.eq(1)
                m.d.sync += [
                    below.eq(offset[-1]),
                    remainder.eq(offset[:-1] ^ offset[-1].replicate(self._bits)),
                    step.eq(self.offsets.payload.step),
                    octave.eq(_EVEN),
                    divided.eq(0),
                ]
                with m.If(self.offsets.valid):
                    m.next = "HALVE"
            with m.State("HALVE"):
                m.d.sync += [remainder.eq(Mux(fits, remainder >> 1, remainder << 1)), quotient.eq(-1)]
                with m.If(~fits):
                    m.next = "DIVIDE"
                with m.Elif(octave.all()):
                    m.next = "OFFER"
                with m.Else():
                    m.d.sync += octave.eq(octave + 1)
            with m.State("DIVIDE"):
                m.d.sync += [
                    remainder.eq(Mux(fits, Cat(remainder[:EVEN_BITS], difference), remainder) << 1),
                    quotient.eq(Cat(fits, quotient)),
                    divided.eq(divided + 1),
                ]
                with m.If(divided == EVEN_BITS - 1):
                    m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.out.valid.eq(1)
                with m.If(self.out.ready):
                    m.next = "IDLE"
        return m
