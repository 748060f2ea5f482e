"""A chip, with the oscillator and the pins that a board gives it."""

from dataclasses import dataclass
from typing import NamedTuple

from .chips import Chip, Family, Resources

DEFAULT_STANDARD = "LVCMOS33"


class Pin(NamedTuple):
    port: str
    """The top module's port: `oscillator`, `rx`, `tx`, an SDRAM's, or an input that is only pulled up."""
    site: str
    standard: str = DEFAULT_STANDARD
    fast: bool = False
    """Whether its edges are to be steep."""


class Sdram(NamedTuple):
    """A chip of four banks, with 16 data pins."""

    rows: int
    columns: int
    pins: tuple[Pin, ...]

    @property
    def bytes(self) -> int:
        return 4 * self.rows * self.columns * 2


def sdram_port(name: str, bit: int | None = None) -> str:
    """The top module's port for one of an SDRAM's pins."""
    return f"sdram_{name}{'' if bit is None else bit}"


@dataclass(frozen=True)
class Board:
    name: str
    chip: Chip
    clock_mhz: float
    """The rate that a build of a plain index tries first."""
    oscillator_mhz: float = 0
    pins: tuple[Pin, ...] = ()
    oscillator_on_pll_pad: bool = False
    """An iCE40's PLL takes over the input of one pin, and needs another cell if the oscillator is there."""
    nextpnr_device: tuple[str, ...] = ()
    packer_device: tuple[str, ...] = ()
    loader_name: str | None = None
    """What openFPGALoader calls the board."""
    sdram: Sdram | None = None

    @property
    def family(self) -> Family:
        return self.chip.family

    @property
    def capacity(self) -> Resources:
        return self.chip.capacity

    @property
    def has_link(self) -> bool:
        """False for an Artix-7 part, which stands for the core alone: it is estimated, and never built."""
        return bool(self.pins)
