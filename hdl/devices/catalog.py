"""The supported boards, and what their devices hold."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from neural_cortex.golden.errors import InputError

Family = Literal["ice40", "ecp5", "gowin"]


class Resources(NamedTuple):
    luts: int = 0
    """Four-input LUT sites, with those used for carries and LUT RAM; on iCE40, logic cells."""
    flip_flops: int = 0
    block_rams: int = 0
    sprams: int = 0
    dsps: int = 0


RESOURCE_NAMES = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "sprams": "SPRAMs",
    "dsps": "DSPs",
}


class Pins(NamedTuple):
    oscillator: str
    rx: str
    tx: str
    pulled_up: tuple[str, ...] = ()
    """Pins that the design does not use, and that must not be low."""

    @property
    def by_port(self) -> dict[str, str]:
        """Each port of a board's top module, with its pin."""
        unused = {f"pulled_up_{pin}": pin for pin in self.pulled_up}
        return {"oscillator": self.oscillator, "rx": self.rx, "tx": self.tx, **unused}


@dataclass(frozen=True)
class Board:
    name: str
    family: Family
    device: str
    capacity: Resources
    fabric_bits: int
    """The most memory that is moved from block RAM into LUTs to make a design fit."""
    oscillator_mhz: int
    clock_mhz: float
    """The rate that a build tries first."""
    pins: Pins
    nextpnr_device: tuple[str, ...]
    loader_name: str
    """What openFPGALoader calls the board."""


def _ulx3s(size: int, capacity: Resources, clock_mhz: float) -> Board:
    return Board(
        name=f"ulx3s-{size}f",
        family="ecp5",
        device=f"LFE5U-{size}F",
        capacity=capacity,
        fabric_bits=4096,
        oscillator_mhz=25,
        clock_mhz=clock_mhz,
        # Left low, the ESP32's GPIO0 can make its firmware load another bitstream. It is L2 up to v3.0 and
        # F1 from v3.1. Each pin has another use on the other version, so neither is driven.
        pins=Pins(oscillator="G2", rx="M1", tx="L4", pulled_up=("L2", "F1")),
        nextpnr_device=(f"--{size}k", "--package", "CABGA381", "--speed", "6"),
        loader_name="ulx3s",
    )


BOARDS = {
    board.name: board
    for board in (
        Board(
            name="icebreaker",
            family="ice40",
            device="iCE40UP5K",
            capacity=Resources(luts=5_280, flip_flops=5_280, block_rams=30, sprams=4, dsps=8),
            fabric_bits=512,
            oscillator_mhz=12,
            clock_mhz=40.5,
            pins=Pins(oscillator="35", rx="6", tx="9"),
            nextpnr_device=("--up5k", "--package", "sg48"),
            loader_name="ice40_generic",
        ),
        _ulx3s(25, Resources(luts=24_288, flip_flops=24_288, block_rams=56, dsps=28), 140),
        _ulx3s(45, Resources(luts=43_848, flip_flops=43_848, block_rams=108, dsps=72), 120),
        _ulx3s(85, Resources(luts=83_640, flip_flops=83_640, block_rams=208, dsps=156), 100),
        Board(
            name="tang-nano-9k",
            family="gowin",
            device="GW1NR-9C",
            capacity=Resources(luts=8_640, flip_flops=6_480, block_rams=26, dsps=20),
            fabric_bits=2048,
            oscillator_mhz=27,
            clock_mhz=60.75,
            pins=Pins(oscillator="52", rx="18", tx="17"),
            nextpnr_device=("--device", "GW1NR-LV9QN88PC6/I5", "--vopt", "family=GW1N-9C"),
            loader_name="tangnano9k",
        ),
    )
}


def board_named(board: str | Board) -> Board:
    if isinstance(board, Board):
        return board
    if board not in BOARDS:
        raise InputError(f"there is no board {board!r}; the boards are {', '.join(BOARDS)}")
    return BOARDS[board]


def with_budget(
    board: str | Board | None, *, luts: int | None = None, block_rams: int | None = None
) -> Board:
    """The part of a board that a design may use. With no board, a budget is of an ECP5 of any size."""
    if luts is None and block_rams is None and board is not None:
        return board_named(board)
    whole = board_named(board or "ulx3s-85f")

    def allowed(budget: int | None, available: int) -> int:
        return available if budget is None else min(budget, available) if board else budget

    capacity = whole.capacity._replace(
        luts=allowed(luts, whole.capacity.luts),
        flip_flops=allowed(None if board else luts, whole.capacity.flip_flops),
        block_rams=allowed(block_rams, whole.capacity.block_rams),
    )
    # A build knows nothing of the budget, so it would move no memory to meet it.
    fabric_bits = whole.fabric_bits if capacity.block_rams == whole.capacity.block_rams else 0
    name = f"the budget on {whole.name if board else 'ECP5'}"
    return replace(whole, name=name, capacity=capacity, fabric_bits=fabric_bits)
