"""Any core behind AXI4-Stream data ports and AXI4-Lite settings and counters."""

from typing import Any

from amaranth import Cat, ClockDomain, Module, Mux, Signal
from amaranth.lib import data, fifo, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.codes import PATTERN_OPS
from neural_cortex.golden.layout import LIMB_BITS, Layout

from .buses.axi_lite import AxiLiteAdapter, axi_lite_signature
from .buses.registers import RegisterBlock
from .classifier.core import ClassifierCore
from .core import Core
from .memory.axi_core import attach_axi_master, axi_ports

_ROWS_IN_FLIGHT = 16


def tdata_bits(layout: Layout) -> int:
    """The width of `tdata`: a power of two of at least 32, as DMA engines and width converters need."""
    return LIMB_BITS << (layout.limbs - 1).bit_length()


def _stream(bits: int, **more: wiring.Member) -> Any:
    return wiring.Signature({"tdata": Out(bits), **more, "tlast": Out(1), "tvalid": Out(1), "tready": In(1)})


class AxiCore(wiring.Component):
    """A core and its registers behind AXI4-Stream and AXI4-Lite, in the domain of `aclk` and `aresetn`.

    `contents` and `encoder` are from the state that `core` was built with. A core from `make_core` knows its
    contents, and one from `make_counting_core` also has the registers for names used and free.
    `tdata` is the core's word, padded with zeros, and the streams add no latency. A command beat ends its
    operation if it has `tlast` or its own `last` bit, so that one DMA transfer can carry many operations.
    """

    def __init__(
        self, core: Core, contents: Contents | None = None, encoder: dict[str, Any] | None = None
    ) -> None:
        self.config = core.config
        self._registers = RegisterBlock(core, contents, encoder)
        self._core = core
        commands, results = self._stream_signatures()
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis": In(commands),
                "m_axis": Out(results),
                "s_axil": In(axi_lite_signature()),
                **axi_ports(core),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(self.aclk), domain.rst.eq(~self.aresetn)]
        self._registers.attach(m)
        attach_axi_master(m, self, self._core)
        m.submodules.adapter = adapter = AxiLiteAdapter()
        wiring.connect(m, wiring.flipped(self.s_axil), adapter.bus)
        wiring.connect(m, adapter.access, self._registers.access)
        self._add_streams(m, self._registers.command, self._registers.result)
        return m

    def _stream_signatures(self) -> tuple[Any, Any]:
        return _stream(tdata_bits(self.config.command_layout)), _stream(tdata_bits(self.config.result_layout))

    def _add_streams(self, m: Module, command: Any, result: Any) -> None:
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


class AxiClassifier(AxiCore):
    """A classifier block on AXI: a packet of raw samples in, and a packet with a word for each row out.

    A row ends after a sample for each of the encoder's inputs, or at `tlast`. `s_axis.tuser` holds the `op`
    and the `label`, and is 0 for a query. An operation with no pattern is one beat, with its argument in
    `tdata`. The answer to a packet's last row has `tlast`, and `m_axis.tuser` holds each answer's name.
    If the block takes bytes, a further bit of `s_axis.tuser` says that a row comes as `four_bytes`.
    """

    config: ClassifierConfig

    def __init__(
        self, core: ClassifierCore, contents: Contents | None = None, encoder: dict[str, Any] | None = None
    ) -> None:
        super().__init__(core, contents or core.contents, encoder or core.config.encoder.to_json())

    def _stream_signatures(self) -> tuple[Any, Any]:
        names = ("op", "label", "four_bytes") if self.config.packs else ("op", "label")
        user = data.StructLayout({name: self.config.sample_layout[name].width for name in names})
        name_bits = max(self.config.result_layout["name"].width, 1)
        return _stream(self.config.encoder.sample_bits, tuser=Out(user)), _stream(
            LIMB_BITS, tuser=Out(name_bits)
        )

    def _add_streams(self, m: Module, command: Any, result: Any) -> None:
        samples, answers, beat = self.s_axis, self.m_axis, command.payload
        m.submodules.packet_ends = packet_ends = fifo.SyncFIFO(width=1, depth=_ROWS_IN_FLIGHT)
        inputs = len(self.config.encoder.inputs)
        column = Signal(range(inputs))
        with m.If(command.valid & command.ready):
            m.d.sync += column.eq(Mux(beat.last, 0, column + 1))
        ends_row = column == inputs - 1
        if self.config.packs:
            m.d.comb += beat.four_bytes.eq(samples.tuser.four_bytes)
            ends_row |= beat.four_bytes & (column == self.config.row_beats(packed=True) - 1)
        m.d.comb += [
            beat.last.eq(samples.tlast | ends_row | ~samples.tuser.op.matches(*PATTERN_OPS)),
            Cat(beat.op, beat.label).eq(samples.tuser),
            beat.argument.eq(Mux(samples.tdata[len(beat.argument) :].any(), -1, samples.tdata)),
            beat.value.eq(samples.tdata),
            command.valid.eq(samples.tvalid & packet_ends.w_rdy),
            samples.tready.eq(command.ready & packet_ends.w_rdy),
            packet_ends.w_data.eq(samples.tlast),
            packet_ends.w_en.eq(command.valid & command.ready & beat.last),
            packet_ends.r_en.eq(result.valid & result.ready),
            answers.tdata.eq(result.payload.as_value()[: self.config.answer_layout.width]),
            answers.tuser.eq(result.payload.name),
            answers.tlast.eq(packet_ends.r_data),
            answers.tvalid.eq(result.valid),
            result.ready.eq(answers.tready),
        ]
