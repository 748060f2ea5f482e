"""A core routed alone, between registers, to measure its own clock rate and area."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..classifier.core import ClassifierCore
from ..core import Core
from ..devices.catalog import BoardLike, board_named
from ..devices.top import LINK_BLOCKS
from ..memory.controllers import controller_for
from ..memory.port import PORT, memory_of
from .flow import buildable, route, synthesise
from .report import Report


class Harness(wiring.Component):
    """Shifts the core's inputs in from one pin and folds its outputs into another, so none is pruned.

    It adds a flip-flop per port bit and a LUT per output bit. An external memory gets its controller.
    """

    def __init__(self, core: Core) -> None:
        self.core = core
        self.resets_in_logic = isinstance(core, ClassifierCore)
        super().__init__({"oscillator": In(1), "rx": In(1), "tx": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.submodules.core = core = self.core
        from_memory, to_memory = self._add_controller(m)
        inputs = Cat(core.command.payload, core.command.valid, core.result.ready, sync.rst, *from_memory)
        outputs = Cat(core.result.payload, core.result.valid, core.command.ready, *to_memory)
        driven = Signal(len(inputs), reset_less=True)
        folded = Signal(len(outputs), reset_less=True)
        m.d.sync += [driven.eq(Cat(self.rx, driven)), folded.eq(folded << 1 ^ outputs)]
        m.d.comb += [sync.clk.eq(self.oscillator), inputs.eq(driven), self.tx.eq(folded[-1])]
        return m

    def _add_controller(self, m: Module) -> tuple[list[Any], list[Any]]:
        """Returns its inputs from the memory, and its outputs to it."""
        sides: dict[Any, list[Any]] = {In: [], Out: []}
        if memory := memory_of(self.core):
            m.submodules.controller = controller = controller_for(memory)
            wiring.connect(m, getattr(self.core, PORT), controller.port)
            for path, member, signal in controller.signature.flatten(controller):
                if path[0] != "port":
                    sides[member.flow].append(signal)
        return sides[In], sides[Out]


def route_core(
    core: Core,
    board: BoardLike,
    directory: str | Path,
    clock_mhz: float | None = None,
    seed: int = 1,
    nextpnr_options: Sequence[str] = (),
) -> Report:
    """Synthesise and route `core` with no link or PLL, but with room for them.

    The tools' logs stay in `directory`.
    """
    board, directory = buildable(board_named(board)), Path(directory)
    synthesise(Harness(core), board, directory, reserved_blocks=LINK_BLOCKS)
    return route(board, directory, clock_mhz or board.clock_mhz, seed, nextpnr_options)
