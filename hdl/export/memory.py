"""What an export has for external memory: an AXI4 master's ports, an image, and a model for the testbench."""

from typing import Any

from amaranth.lib.wiring import Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.errors import InputError

from .. import netlist
from ..memory.axi import MOST_BURSTS, axi_signature, timeout_clocks
from ..memory.axi_core import AXI_PORT
from ..memory.models.axi import LATENCY, AxiMemory
from ..memory.models.storage import JUNK
from ..memory.port import ExternalMemory
from .ports import Port

IMAGE_ENDING = "_memory.bin"
MASTER_MEANINGS = {
    f"{AXI_PORT}_aresetn": "the reset of the memory's AXI port: synchronous, active low",
    f"{AXI_PORT}_": "AXI4 master, to the external memory",
}


def check_exportable(kind: str) -> None:
    if kind != "axi":
        raise InputError(
            f'memory = "{kind}" is for `build`, since its controller is made for a board\'s pads and '
            'clock; for Verilog, use memory = "axi" and a memory controller of your own'
        )


def master_ports(memory: ExternalMemory) -> list[Port]:
    return [
        Port(f"{AXI_PORT}_{name}", "output" if member.flow == Out else "input", member.shape, "")
        for name, member in axi_signature(memory).members.items()
    ]


def memory_image(memory: ExternalMemory) -> bytes | None:
    """A trained core's image, padded to whole beats."""
    image = memory.image() if memory.image else None
    return None if image is None else image + bytes(-len(image) % (memory.axi_width // 8))


def memory_values(memory: ExternalMemory, name: str, image: bytes | None) -> dict[str, Any]:
    """What the templates say of the memory of top module `name`."""
    beats = -(-memory.size * 8 // memory.axi_width)
    model = f"{name}_tb_memory"
    return {
        "size": beats * memory.axi_width // 8,
        "base": memory.axi_base,
        "axi_width": memory.axi_width,
        "word_bits": memory.word_bits,
        "most_bursts": MOST_BURSTS,
        "timeout": timeout_clocks(memory),
        "ports": master_ports(memory),
        "image_file": None if image is None else name + IMAGE_ENDING,
        "image_bytes": len(image or b""),
        "model": model,
        "model_verilog": netlist.to_verilog(AxiMemory(memory), model),
        "latency": LATENCY,
        "beats": beats,
        "beat_address_bits": max(ceil_log2(beats), 1),
        "junk": JUNK,
    }
