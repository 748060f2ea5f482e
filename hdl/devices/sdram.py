"""A board's SDRAM: whether it can hold a design, and the ECP5's cells at its pins."""

from typing import Any

from amaranth import ClockSignal, Instance, Module, Signal
from amaranth.hdl import IOPort
from amaranth.lib import wiring

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError

from ..memory.sdram import FASTEST_MHZ, Geometry, pins_signature
from .board import Board, sdram_port

CLOCK_LEAD_NS = 5
"""How long before each edge of the design's clock the chip's comes, at every rate.

Commands are then held that long. A word that the chip sends on one of its edges is caught a period and this
lead later, if the pads and wires take from 2.5 to 9 ns out and back. An inverted clock would lead by half a
period, and miss the word at some rates.
"""


def check_memory(config: Config, board: Board, clock_mhz: float | None = None) -> None:
    """Refuse a design whose external memory a bitstream for `board` cannot have."""
    if not config.external:
        return
    index: Any = config.parts[-1]
    if index.memory != "sdram":
        raise InputError(
            f'memory = "{index.memory}" needs a memory controller of your own, so there is no bitstream. '
            'Write the core with `neural-cortex verilog`, or use memory = "sdram" on a board that has one'
        )
    if board.sdram is None:
        raise InputError(
            f'memory = "sdram" needs a board with SDRAM, and {board.name} has none that a build can use. '
            "The ULX3S boards have it, and the file of another ECP5 board can describe it under [sdram]"
        )
    if index.memory_bytes > board.sdram.bytes:
        raise InputError(
            f"the SDRAM of {board.name} has {board.sdram.bytes:,} bytes, "
            f"so memory_bytes can be at most that, not {index.memory_bytes:,}"
        )
    if clock_mhz is not None and clock_mhz > FASTEST_MHZ:
        raise InputError(f"with SDRAM the clock can be at most {FASTEST_MHZ} MHz, not {clock_mhz:g}")


def geometry_of(board: Board) -> Geometry:
    assert board.sdram
    return Geometry(board.sdram.rows.bit_length() - 1, board.sdram.columns.bit_length() - 1)


class SdramPads(wiring.Component):
    """The SDRAM's pins, each behind the register in its own pad, so that routing cannot change their timing.

    The chip's clock is a copy of `chip_clock`, and leaves through a pad's register too.
    """

    def __init__(self, board: Board) -> None:
        assert board.sdram
        self._wired = {pin.port for pin in board.sdram.pins}
        super().__init__({"pins": wiring.In(pins_signature(geometry_of(board))), "chip_clock": wiring.In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pins = self.pins

        def drive(port: str, level: Any) -> None:
            if port in self._wired:  # A board may tie CKE and CS# itself.
                m.submodules[f"{port}_pad"] = Instance("OB", i_I=level, o_O=IOPort(1, name=port))

        def registered(name: str, level: Any, cell: str = "OFS1P3BX") -> Any:
            """These cells start at 1, which is no command, a masked byte, and a pin that is not driven."""
            later = Signal(name=f"{name}_q")
            ports = {"i_SCLK": ClockSignal(), "i_SP": 1, "i_PD": 0, "i_D": level, "o_Q": later}
            m.submodules[f"{name}_register"] = Instance(cell, **ports)
            return later

        clock = Signal()
        m.submodules.clock_register = Instance(
            "ODDRX1F", i_SCLK=self.chip_clock, i_RST=0, i_D0=1, i_D1=0, o_Q=clock
        )
        for name, level in (("clk", clock), ("cke", 1), ("cs_n", 0)):
            drive(sdram_port(name), level)
        for name in ("ras_n", "cas_n", "we_n", "ba", "a", "dqm"):
            for bit, level in enumerate(lines := getattr(pins, name)):
                port = sdram_port(name, bit if len(lines) > 1 else None)
                drive(port, registered(port, level))
        for bit, level in enumerate(pins.dq_o):
            port, seen = sdram_port("dq", bit), Signal(name=f"dq{bit}_seen")
            m.submodules[f"{port}_pad"] = Instance(
                "BB",
                i_I=registered(port, level),
                i_T=registered(f"{port}_released", ~pins.dq_oe),
                o_O=seen,
                io_B=IOPort(1, name=port),
            )
            m.d.comb += pins.dq_i[bit].eq(registered(f"{port}_in", seen, "IFS1P3BX"))
        return m
