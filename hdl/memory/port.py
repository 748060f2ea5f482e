"""The port through which a core reads and writes a memory outside the FPGA."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

PORT = "memory"
"""Its name among a core's `extra_ports`."""
LONGEST_REQUEST = 1024
"""In words."""


@dataclass(frozen=True)
class ExternalMemory:
    """What a core needs of its memory. Word 0 is at the lowest address, and a word's low byte comes first."""

    kind: str
    """`axi` or `sdram`."""
    words: int
    word_bits: int = 16
    """A power of two up to `axi_width`, or 16 for SDRAM."""
    axi_width: int = 64
    axi_base: int = 0
    """The byte address of word 0, a multiple of 4,096."""
    image: Callable[[], bytes] | None = None
    """Makes what the memory must hold, from word 0 on, when a core that was built with contents starts."""
    patience: int = 1 << 16
    """The most clocks that the port keeps a core waiting for its next beat, from power-on too."""

    @property
    def word_bytes(self) -> int:
        return self.word_bits // 8

    @property
    def size(self) -> int:
        """In bytes."""
        return self.words * self.word_bytes


class MemoryPort(wiring.Signature):
    """Bursts of words, with the directions that the core sees.

    A `request` is for 1 to `LONGEST_REQUEST` words from any word address. Several may be outstanding, and
    they take effect in order. A write takes its words from `write`, where each bit of `mask` enables a byte.
    A read gives its words on `read`, the final one with `last`. Either stream may pause at any time, but
    holds up all later requests, so it must never wait for one of them.

    `settled` says that the memory has started up, and that every request taken on an earlier clock is done.

    `fault` rises no later than the first wrong word, and before `settled` does after a write that failed.
    From then on every request still ends, but reads give zeros and writes are dropped.

    `restart` abandons all requests and clears `fault`. The core's reset does not reach the far side of the
    port, so it must raise `restart`: drive that from a register whose initial value is 1. No beat counts
    while it is high, and from the next clock on there is no word of an abandoned read.
    """

    def __init__(self, memory: ExternalMemory) -> None:
        self.memory = memory
        request = {"write": 1, "address": range(memory.words), "length": range(LONGEST_REQUEST + 1)}
        written = {"data": memory.word_bits, "mask": memory.word_bytes}
        super().__init__(
            {
                "request": Out(stream.Signature(data.StructLayout(request))),
                "write": Out(stream.Signature(data.StructLayout(written))),
                "read": In(stream.Signature(data.StructLayout({"data": memory.word_bits, "last": 1}))),
                "settled": In(1),
                "fault": In(1),
                "restart": Out(1, init=1),
            }
        )


def memory_ports(component: Any) -> dict[str, wiring.Member]:
    """The component's memory port, if it has one, for the signature of whatever holds the component."""
    member = dict(component.signature.members).get(PORT)
    return (
        {PORT: member} if member and member.is_signature and isinstance(member.signature, MemoryPort) else {}
    )


def memory_of(component: Any) -> ExternalMemory | None:
    """What is to be behind the component's memory port, if it has one."""
    return next((member.signature.memory for member in memory_ports(component).values()), None)
