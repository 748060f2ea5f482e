"""What an export has for external memory: an AXI4 master's ports, an image, and a model for the testbench."""

from amaranth.lib.wiring import Out

from neural_cortex.golden.errors import InputError

from ..memory.axi import axi_signature
from ..memory.axi_core import AXI_PORT
from ..memory.port import ExternalMemory
from .ports import Port


def check_exportable(memory: ExternalMemory) -> None:
    if memory.kind != "axi":
        raise InputError(
            f'memory = "{memory.kind}" is for `build`, since its controller is made for a board\'s pads and '
            'clock; for Verilog, use memory = "axi" and a memory controller of your own'
        )


def master_ports(memory: ExternalMemory) -> list[Port]:
    return [
        Port(f"{AXI_PORT}_{name}", "output" if member.flow == Out else "input", member.shape, "")
        for name, member in axi_signature(memory).members.items()
    ]
