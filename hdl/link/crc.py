"""CRC-32, a bit per clock: a byte on the line lasts far longer than eight clocks."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.link.frames import CRC_POLYNOMIAL


class Crc(wiring.Component):
    """Computes a CRC-32 at one bit a clock.

    Pulse `feed` with `data`, and wait for the eight clocks of `busy`. Feeding its own low byte shifts
    `register` down.
    """

    def __init__(self) -> None:
        super().__init__({"clear": In(1), "feed": In(1), "data": In(8), "busy": Out(1), "register": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        register = Signal(32, name="remainder", reset_less=True)
        shifts = Signal(3)
        m.d.comb += self.register.eq(register)
        with m.If(self.busy):
            m.d.sync += [
                register.eq(register[1:] ^ Mux(register[0], CRC_POLYNOMIAL, 0)),
                shifts.eq(shifts + 1),
                self.busy.eq(~shifts.all()),
            ]
        with m.Elif(self.feed):
            m.d.sync += [register[:8].eq(register[:8] ^ self.data), self.busy.eq(1)]
        with m.If(self.clear):
            m.d.sync += register.eq(-1)
        return m
