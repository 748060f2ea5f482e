"""The simulator that suits the tools on this machine."""

from .tools import VERILATOR, find_compiler


def fastest_simulator(*, for_verilog: bool = False) -> str:
    """What the back end `rtl` stands for."""
    if find_compiler() is None:
        return "icarus" if for_verilog else "amaranth"
    if VERILATOR.find():
        return "verilator"
    return "icarus" if for_verilog else "cxxrtl"
