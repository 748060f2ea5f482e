"""What goes into a bitstream: a PLL, a power-on reset, the link, a core, and any SDRAM's controller."""

import math
from typing import Any

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.link.frames import BAUD

from ..core import Core
from ..link import Link
from ..memory.port import PORT, ExternalMemory, memory_of
from ..memory.sdram import SdramController
from .board import Board
from .pll import Pll
from .pll_cells import pll_instance
from .sdram import CLOCK_LEAD_NS, SdramPads, geometry_of
from .tiling import block_shapes

RESET_MICROSECONDS = 15
"""An iCE40's block RAM reads as zeros for about 3 µs after configuration. This leaves a fivefold margin."""
LINK_BLOCKS = 2


def link_buffer_bytes(board: Board) -> int:
    """What one block RAM holds."""
    return max(depth for width, depth in block_shapes(board.chip) if width >= 8)


class PowerOnReset(wiring.Component):
    """`reset` is high until the PLL has been `locked` for at least `RESET_MICROSECONDS`."""

    def __init__(self, clock_mhz: float) -> None:
        self._clocks = math.ceil(RESET_MICROSECONDS * clock_mhz)
        super().__init__({"locked": In(1), "reset": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        synchroniser = Signal(2, reset_less=True)
        waited = Signal(self._clocks.bit_length() + 1, reset_less=True)
        waiting = Signal(init=1, reset_less=True)
        m.d.sync += [synchroniser.eq(Cat(self.locked, synchroniser)), waiting.eq(~waited[-1])]
        with m.If(~synchroniser[-1]):
            m.d.sync += waited.eq(0)
        with m.Elif(~waited[-1]):
            m.d.sync += waited.eq(waited + 1)
        m.d.comb += self.reset.eq(waiting)
        return m


class BoardTop(wiring.Component):
    def __init__(
        self, core: Core, board: Board, pll: Pll, *, baud: int = BAUD, contents: Contents | None = None
    ) -> None:
        self.board = board
        self.pll = pll
        self.link = Link(
            core, clock_mhz=pll.mhz, baud=baud, buffer_bytes=link_buffer_bytes(board), contents=contents
        )
        inputs = {pin.port: In(1) for pin in board.pins}
        super().__init__(inputs | {"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.submodules.power_on = power_on = PowerOnReset(self.pll.mhz)
        memory, link = memory_of(self.link), self.link
        early = (self._add_sdram(m, memory), CLOCK_LEAD_NS) if memory else None
        m.submodules.pll = pll_instance(
            self.board, self.pll, self.oscillator, sync.clk, power_on.locked, early
        )
        m.submodules.link = link
        m.d.comb += [sync.rst.eq(power_on.reset), link.rx.eq(self.rx), self.tx.eq(link.tx)]
        return m

    def _add_sdram(self, m: Module, memory: ExternalMemory) -> Any:
        """Returns the chip's clock, for the PLL to drive."""
        m.submodules.sdram = controller = SdramController(memory, geometry_of(self.board), self.pll.mhz)
        m.submodules.sdram_pads = pads = SdramPads(self.board)
        wiring.connect(m, getattr(self.link, PORT), controller.port)
        wiring.connect(m, controller.pins, pads.pins)
        return pads.chip_clock
