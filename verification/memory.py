"""External memory inside the simulated design, so that the bench needs only the two streams."""

from typing import Any

from amaranth import Module
from amaranth.lib import memory, wiring

from neural_cortex.hdl.core import Core
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.memory.models.core import modelled, storage_bits
from neural_cortex.hdl.memory.models.storage import STORAGE, storage_signature
from neural_cortex.hdl.memory.port import ExternalMemory, memory_of

MODEL_PARTS = ("storage", "memory_model", "pads", "chip")
"""The submodules that stand for what is outside the FPGA."""


class Storage(wiring.Component):
    """The bytes of a small external memory."""

    def __init__(self, external: ExternalMemory) -> None:
        self.width = storage_bits(external)
        self.depth = -(-8 * external.size // self.width)
        super().__init__({"port": wiring.In(storage_signature(self.width))})

    def elaborate(self, platform: Any) -> Module:
        m, port = Module(), self.port
        m.submodules.words = words = memory.Memory(shape=self.width, depth=self.depth, init=())
        reader, writer = words.read_port(), words.write_port(granularity=8)
        m.d.comb += [reader.addr.eq(port.address), reader.en.eq(port.enable), port.word.eq(reader.data)]
        m.d.comb += [writer.addr.eq(port.address), writer.data.eq(port.data)]
        with m.If(port.enable):
            m.d.comb += writer.en.eq(port.mask)
        return m


class _WithMemory(Core):
    def __init__(self, core: Core, external: ExternalMemory) -> None:
        self._modelled, self._storage = modelled(core), Storage(external)
        super().__init__(core.config, patience=core.patience)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.modelled, m.submodules.storage = self._modelled, self._storage
        forward(m, self, self._modelled, ("command", "result"))
        wiring.connect(m, getattr(self._modelled, STORAGE), self._storage.port)
        return m


def with_memory(core: Core) -> Core:
    """`core`, with a controller and a memory behind its memory port if it has one."""
    external = memory_of(core)
    return core if external is None else _WithMemory(core, external)
