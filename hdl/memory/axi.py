"""The AXI4 port to an external memory, and its limits."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ..lib.axi_channels import channel_members
from .port import ExternalMemory

LONGEST_BURST = 256
PAGE_BYTES = 4096
"""No burst may cross a multiple of this."""
MOST_BURSTS = 8
"""How many may be outstanding."""

_TIMEOUT_SLACK = 32
"""A timeout comes this much before the port's patience ends, which leaves time to finish the request."""


def address_bits(memory: ExternalMemory) -> int:
    return 32 if memory.axi_base + memory.size <= 1 << 32 else 64


def timeout_clocks(memory: ExternalMemory) -> int:
    return memory.patience - _TIMEOUT_SLACK


def axi_signature(memory: ExternalMemory) -> wiring.Signature:
    """It has the directions that the master sees. `aresetn` is the reset of the memory's side."""
    request = {"id": 1, "addr": address_bits(memory), "len": 8, "size": 3, "burst": 2}
    request |= {"lock": 1, "cache": 4, "prot": 3}
    members = channel_members(
        aw=request,
        w={"data": memory.axi_width, "strb": memory.axi_width // 8, "last": 1},
        b={"id": 1, "resp": 2},
        ar=request,
        r={"id": 1, "data": memory.axi_width, "resp": 2, "last": 1},
    )
    return wiring.Signature({"aresetn": In(1), **members})
