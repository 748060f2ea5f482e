"""Giving a design's memory port an AXI4 master."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from ..core import Core
from ..lib.ports import forward
from .axi import axi_signature
from .axi_master import AxiMaster
from .port import PORT, memory_of

AXI_PORT = "m_axi"


def axi_ports(core: Core) -> dict[str, wiring.Member]:
    """The further ports of a top module around `core`: none, unless it has a memory port."""
    memory = memory_of(core)
    return {} if memory is None else {AXI_PORT: wiring.Out(axi_signature(memory))}


def attach_axi_master(m: Module, top: Any, core: Core) -> None:
    """Join the memory port of `core`, if it has one, to the `axi_ports` of `top`."""
    if memory := memory_of(core):
        m.submodules.memory_master = master = AxiMaster(memory)
        wiring.connect(m, getattr(core, PORT), master.port)
        wiring.connect(m, master.axi, wiring.flipped(getattr(top, AXI_PORT)))


class AxiMemoryCore(Core):
    """A core with an AXI4 master for its memory."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._others = {name: member for name, member in core.extra_ports.items() if name != PORT}
        super().__init__(core.config, patience=core.patience, **self._others, **axi_ports(core))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = self._core
        forward(m, self, self._core, ("command", "result", *self._others))
        attach_axi_master(m, self, self._core)
        return m


def with_axi_master(core: Core) -> Core:
    return AxiMemoryCore(core) if memory_of(core) else core
