"""Any core behind AXI4-Stream data ports and AXI4-Lite settings and counters."""

from typing import Any

from amaranth import ClockDomain, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.layout import LIMB_BITS, Layout

from .buses.register_map import ADDRESS_BITS, REGISTER_BITS
from .buses.registers import RegisterBlock
from .core import Core
from .lib.retention import RetainingCore

OKAY, SLVERR = 0, 2


def tdata_bits(layout: Layout) -> int:
    """The width of `tdata`: a power of two of at least 32, as DMA engines and width converters need."""
    return LIMB_BITS << (layout.limbs - 1).bit_length()


def _stream(layout: Layout) -> Any:
    return wiring.Signature(
        {"tdata": Out(tdata_bits(layout)), "tlast": Out(1), "tvalid": Out(1), "tready": In(1)}
    )


def _lite() -> Any:
    """The AXI4-Lite signature, with the directions that the manager sees."""
    channels = {
        "aw": (Out, In, {"addr": ADDRESS_BITS, "prot": 3}),
        "w": (Out, In, {"data": REGISTER_BITS, "strb": REGISTER_BITS // 8}),
        "b": (In, Out, {"resp": 2}),
        "ar": (Out, In, {"addr": ADDRESS_BITS, "prot": 3}),
        "r": (In, Out, {"data": REGISTER_BITS, "resp": 2}),
    }
    members: dict[str, Any] = {}
    for channel, (forward, backward, widths) in channels.items():
        members |= {channel + name: forward(width) for name, width in {**widths, "valid": 1}.items()}
        members[f"{channel}ready"] = backward(1)
    return wiring.Signature(members)


class AxiCore(wiring.Component):
    """A core and its registers behind AXI4-Stream and AXI4-Lite, in the domain of `aclk` and `aresetn`.

    `contents` are those that `core` was built with. A core from `make_core` knows its own.
    `tdata` is the core's word, padded with zeros, and the streams add no latency. A command beat ends its
    operation if it has `tlast` or its own `last` bit, so that one DMA transfer can carry many operations.
    """

    def __init__(self, core: Core, contents: Contents | None = None) -> None:
        self.config = core.config
        self._retains = isinstance(core, RetainingCore)
        self._registers = RegisterBlock(core, contents)
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis": In(_stream(core.config.command_layout)),
                "m_axis": Out(_stream(core.config.result_layout)),
                "s_axil": In(_lite()),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(self.aclk), domain.rst.eq(~self.aresetn)]
        self._registers.attach(m)

        command, result = self._registers.command, self._registers.result
        m.d.comb += [
            command.payload.eq(self.s_axis.tdata),
            command.payload.last.eq(self.s_axis.tlast | self.s_axis.tdata[0]),
            command.valid.eq(self.s_axis.tvalid),
            self.s_axis.tready.eq(command.ready),
            self.m_axis.tdata.eq(result.payload),
            self.m_axis.tlast.eq(result.payload.last),
            self.m_axis.tvalid.eq(result.valid),
            result.ready.eq(self.m_axis.tready),
        ]

        bus, read, write = self.s_axil, self._registers.read, self._registers.write
        m.d.comb += [bus.arready.eq(~bus.rvalid), read.address.eq(bus.araddr)]
        with m.If(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        with m.If(bus.arvalid & bus.arready):
            m.d.sync += [
                bus.rvalid.eq(1),
                bus.rdata.eq(read.data),
                bus.rresp.eq(Mux(read.error, SLVERR, OKAY)),
            ]

        # The manager's data is undefined during reset, and must not reach a setting that outlasts it.
        strobes = Mux(self.aresetn, bus.wstrb, 0) if self._retains else bus.wstrb
        m.d.comb += [write.address.eq(bus.awaddr), write.data.eq(bus.wdata), write.strobes.eq(strobes)]
        m.d.sync += write.enable.eq(bus.awvalid & bus.wvalid & ~bus.bvalid & ~write.enable)
        m.d.comb += [bus.awready.eq(write.enable), bus.wready.eq(write.enable)]
        with m.If(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        with m.If(write.enable):
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(Mux(write.error, SLVERR, OKAY))]
        return m
