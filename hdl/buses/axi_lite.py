"""AXI4-Lite in front of the registers."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.axi_channels import channel_members
from .access import ACCESS
from .register_map import ADDRESS_BITS, REGISTER_BITS

OKAY, SLVERR = 0, 2


def axi_lite_signature() -> Any:
    """It has the directions that the manager sees."""
    request = {"addr": ADDRESS_BITS, "prot": 3}
    members = channel_members(
        aw=request,
        w={"data": REGISTER_BITS, "strb": REGISTER_BITS // 8},
        b={"resp": 2},
        ar=request,
        r={"data": REGISTER_BITS, "resp": 2},
    )
    return wiring.Signature(members)


class AxiLiteAdapter(wiring.Component):
    """An AXI4-Lite subordinate that makes one register access at a time, with every output registered.

    A response that is not taken holds up only its own channel, so reads and writes take turns.
    """

    clock, reset, resets_when, prefix = "aclk", "aresetn", 0, "s_axil"

    def __init__(self) -> None:
        super().__init__({"bus": In(axi_lite_signature()), "access": Out(ACCESS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, access, request = self.bus, self.access, self.access.request
        m.d.comb += bus.wready.eq(bus.awready)
        m.d.sync += [bus.awready.eq(0), bus.arready.eq(0)]
        with m.If(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        with m.If(bus.rready):
            m.d.sync += bus.rvalid.eq(0)

        with m.If(~access.valid):
            with m.If(bus.awvalid & bus.wvalid & ~bus.bvalid):
                m.d.sync += [access.valid.eq(1), bus.awready.eq(1), request.write.eq(1)]
                m.d.sync += [
                    request.word_address.eq(bus.awaddr[2:]),
                    request.data.eq(bus.wdata),
                    request.strobes.eq(bus.wstrb),
                ]
            with m.Elif(bus.arvalid & ~bus.rvalid):
                m.d.sync += [access.valid.eq(1), bus.arready.eq(1), request.write.eq(0)]
                m.d.sync += request.word_address.eq(bus.araddr[2:])
        with m.Elif(access.done):
            m.d.sync += access.valid.eq(0)
            code = Mux(access.response.error, SLVERR, OKAY)
            with m.If(request.write):
                m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(code)]
            with m.Else():
                m.d.sync += [bus.rvalid.eq(1), bus.rresp.eq(code), bus.rdata.eq(access.response.data)]
        return m
