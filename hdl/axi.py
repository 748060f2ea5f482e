"""Any core behind AXI4-Stream data ports and AXI4-Lite settings and counters."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, ClockDomain, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.layout import LIMB_BITS, Layout

from .buses.register_map import ADDRESS_BITS, IDENTITY, REGISTER_BITS, fingerprint, register_map
from .core import Core
from .lib.retention import RetainingCore

OKAY, SLVERR = 0, 2
_IN_FLIGHT_BITS = 16


def tdata_bits(layout: Layout) -> int:
    """A power of two from 32 up, which is what DMA engines and width converters take."""
    return LIMB_BITS << (layout.limbs - 1).bit_length()


def _stream(layout: Layout) -> Any:
    return wiring.Signature(
        {"tdata": Out(tdata_bits(layout)), "tlast": Out(1), "tvalid": Out(1), "tready": In(1)}
    )


def _lite() -> Any:
    """As the manager sees it."""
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
    """`core` in the domain of `aclk` and `aresetn`; `contents` are those that it was built with.

    `tdata` is the core's word, padded with zeros, and the streams add no latency. A command beat ends its
    operation if it has `tlast` or its own `last` bit, so that one DMA transfer can carry many operations.

    A write to a setting is answered at once, so the bus never waits on the streams. Before the next
    operation starts, and once earlier results are taken, the core is sent the setting's own command, whose
    result is dropped. The registers also follow setting commands that pass on the stream.
    """

    def __init__(self, core: Core, contents: Contents | None = None) -> None:
        self.config = config = core.config
        self._core = core
        retains = isinstance(core, RetainingCore)
        self._power_on_reset = core.power_on_reset if isinstance(core, RetainingCore) else Const(0)
        self._values = [
            Signal(max(setting.maximum.bit_length(), 1), init=value, reset_less=retains, name=setting.name)
            for setting, value in zip(config.settings, config.starting_settings(contents), strict=True)
        ]
        # A reset may come between a write and its command, so a core that keeps its settings gets all again.
        self._unsent = [Signal(init=retains, name=f"{setting.name}_unsent") for setting in config.settings]
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis": In(_stream(config.command_layout)),
                "m_axis": Out(_stream(config.result_layout)),
                "s_axil": In(_lite()),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(self.aclk), domain.rst.eq(~self.aresetn)]
        m.submodules.core = self._core

        busy = Signal()
        clear = Signal()
        self._add_streams(m, busy)
        readable = {
            "identity": IDENTITY,
            "fingerprint": fingerprint(self.config),
            "busy": busy,
            **self._add_counters(m, busy, clear),
            **{
                f"setting_{s.name}": value
                for s, value in zip(self.config.settings, self._values, strict=True)
            },
        }
        addresses = {register.name: register.address >> 2 for register in register_map(self.config)}
        self._add_reads(m, {addresses[name]: value for name, value in readable.items()})
        self._add_writes(m, addresses, clear)
        with m.If(self._power_on_reset):
            m.d.sync += [value.eq(value.init) for value in self._values]
        return m

    def _add_streams(self, m: Module, busy: Any) -> None:
        command, result, source, sink = self._core.command, self._core.result, self.s_axis, self.m_axis
        settings = list(zip(self.config.settings, self._values, self._unsent, strict=True))
        beat, injected = (Signal(command.payload.shape(), name=name) for name in ("beat", "injected"))
        m.d.comb += [beat.eq(source.tdata), beat.last.eq(source.tlast | source.tdata[0])]

        # An operation is under way from the offer of its first beat, which may not be withdrawn.
        under_way = Signal()
        injecting = Signal()
        dropping = Signal()
        passing = Signal()
        unsent = Cat(self._unsent).any()
        m.d.comb += [
            passing.eq(under_way | ~(unsent | injecting)),
            command.valid.eq(injecting | passing & source.tvalid),
            command.payload.eq(Mux(injecting, injected, beat)),
            source.tready.eq(passing & command.ready),
            sink.tdata.eq(result.payload),
            sink.tlast.eq(result.payload.last),
            sink.tvalid.eq(result.valid & ~dropping),
            result.ready.eq(sink.tready | dropping),
        ]
        taken = source.tvalid & source.tready & beat.last
        answered = result.valid & result.ready & result.payload.last
        with m.If(passing & source.tvalid):
            m.d.sync += under_way.eq(~taken)
        in_flight = Signal(_IN_FLIGHT_BITS)
        m.d.sync += in_flight.eq(in_flight + taken - (answered & ~dropping))
        m.d.comb += busy.eq(under_way | (in_flight != 0) | unsent | dropping)

        # In a hierarchy the registers hold the top level's settings.
        at_top = taken & (beat.depth == 0) if "depth" in beat.shape().members else taken
        for setting, value, is_unsent in settings:
            # A write that is still unsent takes effect after this command, so it stands.
            with m.If(at_top & (beat.op == setting.op) & (beat.argument <= setting.maximum) & ~is_unsent):
                m.d.sync += value.eq(beat.argument)

        with m.If(command.ready):
            m.d.sync += injecting.eq(0)
        with m.If(answered):
            m.d.sync += dropping.eq(0)
        with m.If(unsent & ~under_way & (in_flight == 0) & ~dropping & ~self._power_on_reset):
            m.d.sync += [injecting.eq(1), dropping.eq(1), injected.last.eq(1)]
            for place, (setting, value, is_unsent) in enumerate(settings):
                with (m.Elif if place else m.If)(is_unsent):
                    m.d.sync += [injected.op.eq(setting.op), injected.argument.eq(value), is_unsent.eq(0)]

    def _add_counters(self, m: Module, busy: Any, clear: Any) -> dict[str, Any]:
        source, sink = self.s_axis, self.m_axis
        answered = sink.tvalid & sink.tready & sink.tlast
        status = self._core.result.payload.status
        events = {
            "clocks": Const(1),
            "busy_clocks": busy,
            "operations": source.tvalid & source.tready & (source.tlast | source.tdata[0]),
            "results": answered,
            **{
                f"count_{code.name.lower()}": answered & (status == int(code))
                for code in self.config.statuses
            },
        }
        counters = {}
        for name, event in events.items():
            # A clock late, to keep the handshakes off the carry chains.
            happened, counters[name] = Signal(name=f"{name}_event"), Signal(REGISTER_BITS, name=name)
            m.d.sync += happened.eq(event)
            with m.If(clear):
                m.d.sync += counters[name].eq(0)
            with m.Elif(happened):
                m.d.sync += counters[name].eq(counters[name] + 1)
        return counters

    def _add_reads(self, m: Module, readable: Mapping[int, Any]) -> None:
        bus = self.s_axil
        m.d.comb += bus.arready.eq(~bus.rvalid)
        with m.If(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        with m.If(bus.arvalid & bus.arready):
            m.d.sync += [bus.rvalid.eq(1), bus.rresp.eq(OKAY)]
            with m.Switch(bus.araddr[2:]):
                for address, value in readable.items():
                    with m.Case(address):
                        m.d.sync += bus.rdata.eq(value)
                with m.Default():
                    m.d.sync += [bus.rdata.eq(0), bus.rresp.eq(SLVERR)]

    def _add_writes(self, m: Module, addresses: Mapping[str, int], clear: Any) -> None:
        bus, writing = self.s_axil, Signal(name="writing")
        m.d.sync += [writing.eq(bus.awvalid & bus.wvalid & ~bus.bvalid & ~writing), clear.eq(0)]
        m.d.comb += [bus.awready.eq(writing), bus.wready.eq(writing)]
        strobed = Cat(strobe.replicate(8) for strobe in bus.wstrb)
        with m.If(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        with m.If(writing):
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(SLVERR)]
            with m.Switch(bus.awaddr[2:]):
                with m.Case(addresses["clear_counters"]):
                    m.d.sync += [clear.eq(bus.wdata[0] & bus.wstrb[0]), bus.bresp.eq(OKAY)]
                for setting, value, unsent in zip(
                    self.config.settings, self._values, self._unsent, strict=True
                ):
                    written = bus.wdata & strobed | value & ~strobed
                    with m.Case(addresses[f"setting_{setting.name}"]), m.If(written <= setting.maximum):
                        m.d.sync += [value.eq(written), unsent.eq(1), bus.bresp.eq(OKAY)]
