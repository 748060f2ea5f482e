"""The buses that a core can be delivered with. To add one, write its adapter and give it a record here."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from neural_cortex.golden.config import Contents
from neural_cortex.golden.layout import Layout

from ..axi import AxiCore, tdata_bits
from ..core import Core


class Bus(NamedTuple):
    title: str
    top: Callable[[Core, Contents | None], Any]
    """The top module for a core and the contents that it was built with."""
    word_bits: Callable[[Layout], int]
    """The width of the port that carries a word."""
    nets: Mapping[str, str]
    """The Verilog expression, in native signals, that a testbench connects to each port. Others get 0."""
    meanings: Mapping[str, str]
    """The datasheet's description of each port, by its name or by its interface's prefix."""
    registers: str = ""
    """The protocol that reaches the `RegisterBlock`, if there is one."""
    result_last: str = ""
    """An output that repeats a result's `last` bit."""
    read_fingerprint: Mapping[str, str] = {}
    """More `nets`, with which the testbench reads the register at `{address}` over and over."""
    wrong_fingerprint: str = ""
    """A Verilog condition that is true when such a read returns anything but `{value}`."""

    def port(self, net: str) -> str:
        """This bus's port for the native signal `net`."""
        return next(port for port, joined in self.nets.items() if joined == net)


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

BUSES = {
    "native": Bus(
        title="valid/ready",
        top=lambda core, _: core,
        word_bits=lambda layout: layout.width,
        nets={port: port for port in _NATIVE_PORTS},
        meanings=_NATIVE_PORTS,
    ),
    "axi": Bus(
        title="AXI4-Stream and AXI4-Lite",
        top=AxiCore,
        word_bits=tdata_bits,
        nets={
            "aclk": "clk",
            "aresetn": "!rst",
            "s_axis_tdata": "command_payload",
            "s_axis_tlast": "command_payload[0]",
            "s_axis_tvalid": "command_valid",
            "s_axis_tready": "command_ready",
            "m_axis_tdata": "result_payload",
            "m_axis_tvalid": "result_valid",
            "m_axis_tready": "result_ready",
            **{f"s_axil_{port}": "1'b0" for port in ("awvalid", "wvalid", "bready", "arvalid", "rready")},
        },
        meanings={
            "aclk": "the only clock, for all three interfaces",
            "aresetn": "synchronous reset, active low; one clock is enough",
            "s_axis_tdata": "a command beat; bits above the word are ignored",
            "s_axis_tlast": "ends the operation, as bit 0 of `s_axis_tdata` also does",
            "m_axis_tdata": "a result beat; bits above the word are 0",
            "m_axis_tlast": "ends the result; a copy of bit 0 of `m_axis_tdata`",
            "s_axil_awprot": "ignored",
            "s_axil_arprot": "ignored",
            "s_axis_": "AXI4-Stream handshake",
            "m_axis_": "AXI4-Stream handshake",
            "s_axil_": "AXI4-Lite",
        },
        registers="AXI4-Lite",
        result_last="m_axis_tlast",
        read_fingerprint={"s_axil_araddr": "{address}", "s_axil_arvalid": "!rst", "s_axil_rready": "1'b1"},
        wrong_fingerprint="s_axil_rvalid && s_axil_rdata !== {value}",
    ),
}
