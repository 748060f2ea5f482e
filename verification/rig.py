"""A core in a simulator's test rig: strict RAMs, events to watch, and a port that flips stored bits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Field, Layout
from neural_cortex.hdl.core import Core, struct_of
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.lib.ram import Ram
from neural_cortex.hdl.netlist import rtlil_to_verilog
from neural_cortex.sim.toolchain.cache import cached
from neural_cortex.sim.toolchain.verilog_source import TOP, netlist_inputs

from .memory import Storage, with_memory
from .parts import Part
from .rams import StrictRams, strict_rtlil

Events = dict[str, Any]
UPSET = Layout(
    Field("ram", 7, "which target"), Field("address", 16, "which word"), Field("bit", 8, "which bit")
)
"""It strikes if `last` is set."""


class Rig(wiring.Component):
    """`watch` names the bits of `events`. An `upset` flips one bit in one of the `targets`, by number.

    The targets are the RAMs that `exposed` picks from the core. A result's payload is 0 unless it is valid.
    Without `strict` the RAMs are those that ship.
    """

    def __init__(
        self,
        config: Config,
        watch: Callable[[Module, Part], Events] = lambda m, core: {},
        exposed: Callable[[Part], list[Part]] = lambda core: [],
        *,
        strict: bool = True,
    ) -> None:
        self.config, self._m = config, Module()
        m, core = self._m, with_memory(make_core(config))
        part = Part.of(core, StrictRams() if strict else None)
        m.submodules.core = part.fragment
        # A memory's controller has a reset of its own, which the watchers know nothing of.
        events = watch(m, part.all(Core)[-1])
        self.patience, self.event_names = core.patience, list(events)
        self.ram_paths = [ram.path for ram in part.all(Ram)]
        self.targets, self.has_external_memory = exposed(part), bool(part.all(Storage))
        super().__init__(
            {**core.signature.members, "upset": In(struct_of(UPSET)), "events": Out(max(len(events), 1))}
        )

        wiring.connect(m, wiring.flipped(self.command), core.command)
        m.d.comb += [
            self.result.valid.eq(core.result.valid),
            self.result.payload.eq(Mux(core.result.valid, core.result.payload, 0)),
            core.result.ready.eq(self.result.ready),
            self.events.eq(Cat(event.bool() for event in events.values())),
        ]
        upset = Signal.like(self.upset, reset_less=True)
        m.d.sync += upset.eq(self.upset)
        for number, ram in enumerate(self.targets):
            bits = Cat(upset.bit == bit for bit in range(ram.ports.width))
            ram.flip(upset.address, bits, upset.last & (upset.ram == number))

    def rtlil(self, *, sources: bool = False) -> str:
        return strict_rtlil(self, TOP, sources=sources)

    def verilog(self) -> str:
        rtlil = self.rtlil()

        def convert(folder: Path) -> None:
            (folder / "rig.v").write_text(rtlil_to_verilog(rtlil), encoding="utf-8")

        return (cached("rig", netlist_inputs(rtlil), convert) / "rig.v").read_text(encoding="utf-8")

    def elaborate(self, platform: Any) -> Module:
        return self._m
