"""The buses that a core can be delivered with. To add one, write its adapter and give it a record here."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from neural_cortex.golden.config import Contents
from neural_cortex.golden.layout import Layout

from ..axi import AxiClassifier, AxiCore, tdata_bits
from ..buses.mapped import AxiLiteCore, MappedCore, WishboneCore
from ..core import Core
from ..designs import make_core, make_counting_core
from ..memory.axi_core import with_axi_master

Wrapper = Callable[[Any, Contents | None, dict[str, Any] | None], Any]
"""The top module for a core, with the contents and the saved encoder that it was built with."""


class Streams(NamedTuple):
    """How a bus carries a core's two streams on ports of their own."""

    make_core: Callable[..., Core]
    top: Wrapper
    classifier_top: Wrapper
    core_module: str
    """The Verilog module that holds the core alone, which the classifier block instantiates."""
    nets: Mapping[str, str]
    """The Verilog expression, in native signals, that a testbench connects to each port. Others get 0."""
    takes_packets: bool = False
    """Whether the classifier block takes bare samples, a packet of rows at a time."""
    result_last: str = ""
    """An output that marks the end of a result or of a packet."""
    read_fingerprint: Mapping[str, str] = {}
    """More `nets`, with which the testbench reads the register at `{address}` over and over."""
    wrong_fingerprint: str = ""
    """A Verilog condition that is true when such a read returns anything but `{value}`."""

    def port(self, net: str) -> str:
        """This bus's port for the native signal `net`."""
        return next(port for port, joined in self.nets.items() if joined == net)


class Bus(NamedTuple):
    """A bus has either `streams`, or a `mapped` top module that does everything through registers."""

    title: str
    meanings: Mapping[str, str]
    """The datasheet's description of each port, by its name or by its interface's prefix."""
    streams: Streams | None = None
    mapped: type[MappedCore] | None = None
    word_bits: Callable[[Layout], int] = lambda layout: layout.width
    """The width in which a word travels."""
    classifier_meanings: Mapping[str, str] = {}
    """Those of `meanings` that differ in the classifier block."""
    registers: str = ""
    """The protocol that reaches the `RegisterBlock`, if there is one."""
    error: str = ""
    """What that protocol calls its answer to a refused access."""


_NATIVE_PORTS = {
    "clk": "the only clock; everything happens on its rising edge",
    "rst": "synchronous reset, active high; one clock is enough",
    "command_payload": "a command beat",
    "command_valid": "the beat is valid; hold it and the payload until `command_ready`",
    "command_ready": "a valid beat is transferred on this clock",
    "result_payload": "a result beat; defined but meaningless without `result_valid`",
    "result_valid": "the beat is valid, and is held until `result_ready`",
    "result_ready": "a valid beat is transferred on this clock",
}

_AXI_LITE_PORTS = {
    "aresetn": "synchronous reset, active low; one clock is enough",
    "s_axil_awprot": "ignored",
    "s_axil_arprot": "ignored",
    "s_axil_": "AXI4-Lite",
}
_MAPPED_PORTS = {
    "core_clk": "the core's clock, which need not be related to the bus's",
    "core_rst": "from a register on `core_clk`, active high; one clock is enough",
    "irq": "high while a bit of `state` is set that `interrupt_enable` has too; in the bus's clock",
}

BUSES = {
    "native": Bus(
        title="valid/ready",
        meanings=_NATIVE_PORTS,
        streams=Streams(
            make_core,
            top=lambda core, *_: with_axi_master(core),
            classifier_top=lambda core, *_: core,
            core_module="{name}",
            nets={port: port for port in _NATIVE_PORTS},
        ),
        classifier_meanings={"command_payload": "a sample word", "result_payload": "an answer word"},
    ),
    "axi": Bus(
        title="AXI4-Stream and AXI4-Lite",
        meanings={
            "aclk": "the only clock, for all three interfaces",
            "s_axis_tdata": "a command beat; bits above the word are ignored",
            "s_axis_tlast": "ends the operation, as bit 0 of `s_axis_tdata` also does",
            "m_axis_tdata": "a result beat; bits above the word are 0",
            "m_axis_tlast": "ends the result; a copy of bit 0 of `m_axis_tdata`",
            "s_axis_": "AXI4-Stream handshake",
            "m_axis_": "AXI4-Stream handshake",
            **_AXI_LITE_PORTS,
        },
        streams=Streams(
            make_counting_core,
            top=AxiCore,
            classifier_top=AxiClassifier,
            core_module="{name}__core",
            nets={
                "aclk": "clk",
                "aresetn": "!rst",
                "s_axis_tdata": "command_payload",
                "s_axis_tlast": "command_last",
                "s_axis_tvalid": "command_valid",
                "s_axis_tready": "command_ready",
                "m_axis_tdata": "result_payload",
                "m_axis_tvalid": "result_valid",
                "m_axis_tready": "result_ready",
                **{f"s_axil_{port}": "1'b0" for port in ("awvalid", "wvalid", "bready", "arvalid", "rready")},
            },
            takes_packets=True,
            result_last="m_axis_tlast",
            read_fingerprint={
                "s_axil_araddr": "{address}",
                "s_axil_arvalid": "!rst",
                "s_axil_rready": "1'b1",
            },
            wrong_fingerprint="s_axil_rvalid && s_axil_rdata !== {value}",
        ),
        word_bits=tdata_bits,
        classifier_meanings={
            "s_axis_tdata": "a sample, or the argument of an operation that takes no row",
            "s_axis_tuser": "`op` in bits 4:0 and `label` above them, the same for a whole row; 0 is a query",
            "s_axis_tlast": "ends a packet of whole rows",
            "m_axis_tdata": "an answer word",
            "m_axis_tuser": "the name stored or identified, or else the best match",
            "m_axis_tlast": "marks the answer to a packet's last row",
        },
        registers="AXI4-Lite",
        error="SLVERR",
    ),
    "axi-lite": Bus(
        title="AXI4-Lite",
        meanings={"aclk": "the bus's clock", **_AXI_LITE_PORTS, **_MAPPED_PORTS},
        mapped=AxiLiteCore,
        registers="AXI4-Lite",
        error="SLVERR",
    ),
    "wishbone": Bus(
        title="Wishbone",
        meanings={
            "clk": "the bus's clock",
            "rst": _NATIVE_PORTS["rst"],
            "wb_adr": "the address of a 32-bit word: a register's offset divided by 4",
            "wb_err": "ends a refused access, in place of `wb_ack`",
            **{
                f"wb_{port}": "Wishbone B4, classic"
                for port in ("cyc", "stb", "we", "sel", "dat_w", "dat_r", "ack")
            },
            **_MAPPED_PORTS,
        },
        mapped=WishboneCore,
        registers="Wishbone",
        error="`wb_err`",
    ),
}
