"""A delivered top module's ports, in reading order and with their meanings."""

from typing import Any, NamedTuple

from amaranth.hdl._ir import PortDirection

from ..netlist import ports_of

_MEANINGS = {
    "clk": "the only clock; everything happens on its rising edge",
    "rst": "synchronous reset, active high; one clock is enough",
    "command_payload": "a command beat",
    "command_valid": "the beat is on offer; hold both until it is taken",
    "command_ready": "the beat is taken on this clock",
    "result_payload": "a result beat; defined but meaningless without `result_valid`",
    "result_valid": "the beat is on offer, and stays so until it is taken",
    "result_ready": "the beat is taken on this clock",
    "aclk": "the only clock, for all three interfaces",
    "aresetn": "synchronous reset, active low; one clock is enough",
    "s_axis_tdata": "a command beat; bits above the word are ignored",
    "s_axis_tlast": "ends the operation, as bit 0 of `s_axis_tdata` also does",
    "m_axis_tdata": "a result beat; bits above the word are 0",
    "m_axis_tlast": "ends the result; a copy of bit 0 of `m_axis_tdata`",
    "s_axil_awprot": "ignored",
    "s_axil_arprot": "ignored",
}
_BY_INTERFACE = {"s_axis": "AXI4-Stream handshake", "m_axis": "AXI4-Stream handshake", "s_axil": "AXI4-Lite"}


class Port(NamedTuple):
    name: str
    direction: str
    width: int

    @property
    def meaning(self) -> str:
        return _MEANINGS.get(self.name) or _BY_INTERFACE.get(self.name.rpartition("_")[0], "")

    @property
    def range(self) -> str:
        return f"[{self.width - 1}:0] " if self.width > 1 else ""


def is_port_name(name: str) -> bool:
    return bool(Port(name, "", 0).meaning)


def list_ports(top: Any) -> list[Port]:
    ports = [
        Port(name, "input" if direction == PortDirection.Input else "output", len(value))
        for name, (value, direction) in ports_of(top).items()
    ]
    return ports if hasattr(top, "aclk") else [Port("clk", "input", 1), Port("rst", "input", 1), *ports]
