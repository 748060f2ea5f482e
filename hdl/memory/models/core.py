"""A core with its memory's controller and a model of the memory, which is what simulators run."""

from typing import Any

from amaranth import Cat, Const, Module
from amaranth.lib import wiring

from ...amaranth_internals.resets import ResetReplacer
from ...core import Core
from ...lib.ports import forward, subset
from ..axi_core import AXI_PORT, with_axi_master
from ..port import PORT, ExternalMemory, memory_of
from ..sdram import DATA_BITS, FASTEST_MHZ, Geometry, SdramController
from .axi import AxiMemory
from .sdram import PadRegisters, SdramChip
from .storage import JUNK, STORAGE, storage_signature


def storage_bits(memory: ExternalMemory) -> int:
    return memory.axi_width if memory.kind == "axi" else DATA_BITS


class ModelledCore(Core):
    """A core with a model of its external memory, which the core's reset does not reach.

    `core` has a memory port for SDRAM, or an AXI4 master. The storage holds each byte XORed with `JUNK`, so
    that one that starts as zeros, which costs nothing, reads as junk.
    """

    def __init__(self, core: Core, memory: ExternalMemory) -> None:
        self._core, self._memory = core, memory
        storage = wiring.Out(storage_signature(storage_bits(memory)))
        super().__init__(core.config, patience=core.patience, **{STORAGE: storage})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = self._core
        forward(m, self, self._core, ("command", "result"))
        model = self._add_axi(m) if self._memory.kind == "axi" else self._add_sdram(m)
        junk = Cat(Const(JUNK, 8) for _ in self.storage.mask)
        m.d.comb += [
            self.storage.enable.eq(model.enable),
            self.storage.address.eq(model.address),
            self.storage.data.eq(model.data ^ junk),
            self.storage.mask.eq(model.mask),
            model.word.eq(self.storage.word ^ junk),
        ]
        return m

    def _add_axi(self, m: Module) -> Any:
        m.submodules.memory_model = _never_reset(model := AxiMemory(self._memory))
        axi = getattr(self._core, AXI_PORT)
        wiring.connect(m, subset(axi, model.axi.signature.members), model.axi)
        m.d.comb += axi.aresetn.eq(1)
        return model.storage

    def _add_sdram(self, m: Module) -> Any:
        # The wait at power-on would only slow each start: no operation's clocks include it.
        controller = SdramController(self._memory, Geometry(), FASTEST_MHZ, power_up_ns=0)
        m.submodules.sdram_controller = _never_reset(controller)
        m.submodules.pads = _never_reset(pads := PadRegisters(Geometry()))
        m.submodules.chip = _never_reset(chip := SdramChip(Geometry()))
        wiring.connect(m, getattr(self._core, PORT), controller.port)
        wiring.connect(m, controller.pins, pads.inner)
        wiring.connect(m, pads.outer, chip.pins)
        return chip.storage


def _never_reset(part: Any) -> Any:
    return ResetReplacer(part, Const(0))


def modelled(core: Core) -> Core:
    """`core`, with a model behind its memory port if it has one."""
    if (memory := memory_of(core)) is None:
        return core
    return ModelledCore(with_axi_master(core) if memory.kind == "axi" else core, memory)
