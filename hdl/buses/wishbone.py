"""Wishbone in front of the registers."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .access import ACCESS, REQUEST
from .register_map import REGISTER_BITS

_WISHBONE = wiring.Signature(
    {
        "cyc": Out(1),
        "stb": Out(1),
        "we": Out(1),
        "adr": Out(REQUEST["word_address"].width),
        "sel": Out(REGISTER_BITS // 8),
        "dat_w": Out(REGISTER_BITS),
        "dat_r": In(REGISTER_BITS),
        "ack": In(1),
        "err": In(1),
    }
)


class WishboneAdapter(wiring.Component):
    """A Wishbone B4 slave for classic cycles, which ends each with `ack` or `err`.

    An access that the master gives up still happens, but its response is never given to a later cycle.
    """

    clock, reset, resets_when, prefix = "clk", "rst", 1, "wb"

    def __init__(self) -> None:
        super().__init__({"bus": In(_WISHBONE), "access": Out(ACCESS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, access, request = self.bus, self.access, self.access.request
        selected = bus.cyc & bus.stb
        awaited = Signal()
        answering = Signal()
        failed = Signal()
        m.d.comb += [bus.ack.eq(answering & selected & ~failed), bus.err.eq(answering & selected & failed)]
        m.d.sync += [answering.eq(0), awaited.eq(awaited & selected)]
        with m.If(access.valid):
            with m.If(access.done):
                m.d.sync += [access.valid.eq(0), answering.eq(awaited & selected)]
                m.d.sync += [failed.eq(access.response.error), bus.dat_r.eq(access.response.data)]
        with m.Elif(selected & ~answering):
            m.d.sync += [access.valid.eq(1), awaited.eq(1)]
            m.d.sync += [request.write.eq(bus.we), request.word_address.eq(bus.adr)]
            with m.If(bus.we):
                m.d.sync += [request.data.eq(bus.dat_w), request.strobes.eq(bus.sel)]
        return m
