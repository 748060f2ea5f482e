"""The FPGAs that a board can carry: what each holds, and the limits of its PLL."""

from typing import Literal, NamedTuple

Family = Literal["ice40", "ecp5", "gowin", "artix7"]


class Resources(NamedTuple):
    luts: int = 0
    """LUT sites, with those used for carries and LUT RAM; on iCE40, logic cells."""
    flip_flops: int = 0
    block_rams: int = 0
    """Of 4 kbit on iCE40, and otherwise of 18 kbit."""
    sprams: int = 0
    dsps: int = 0


RESOURCE_NAMES = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "sprams": "SPRAMs",
    "dsps": "DSPs",
}


class PllLimits(NamedTuple):
    cell: str
    input_mhz: tuple[float, float]
    """The range of the oscillator, and also of the phase detector."""
    vco_mhz: tuple[float, float]


class Chip(NamedTuple):
    name: str
    family: Family
    die: str
    """What the tools call its database. Several chips can be one die, sold with different capacities."""
    capacity: Resources
    clock_mhz: float
    """The rate that a build of a plain index tries first."""
    cautious_mhz: float
    """The rate that a build of any other design tries first."""
    pll: PllLimits = PllLimits("", (0, 0), (0, 0))
    has_lut_ram: bool = True
    fabric_bits: int = 0
    """The most memory that is moved from block RAM into LUTs to make a design fit."""

    @property
    def multipliers(self) -> int:
        """The DSP blocks that a build uses. nextpnr does not time paths through an iCE40's or a Gowin's."""
        return self.capacity.dsps if self.family in ("ecp5", "artix7") else 0

    @property
    def is_gw5a(self) -> bool:
        """Gowin's newest series has cells of its own."""
        return self.name.startswith("GW5A")


_BITS_IN_FLIP_FLOPS = 512


def _ice40(name: str, die: str, cells: int, block_rams: int, sprams: int = 0, dsps: int = 0) -> Chip:
    clock, cautious = {"iCE40HX": (80, 60), "iCE40LP": (55, 40)}.get(name[:7], (40.5, 30))
    capacity = Resources(cells, cells, block_rams, sprams, dsps)
    pll = PllLimits("SB_PLL40", (10, 133), (533, 1066))
    return Chip(name, "ice40", die, capacity, clock, cautious, pll, False, _BITS_IN_FLIP_FLOPS)


def _ecp5(name: str, die: str, luts: int, block_rams: int, dsps: int, clock_mhz: float) -> Chip:
    capacity, pll = Resources(luts, luts, block_rams, dsps=dsps), PllLimits("EHXPLLL", (10, 400), (400, 800))
    return Chip(name, "ecp5", die, capacity, clock_mhz, 100, pll, fabric_bits=4096)


def _gowin(name: str, die: str, luts: int, block_rams: int, dsps: int, pll: PllLimits, lut_ram: bool) -> Chip:
    clock, cautious = (60.75, 54) if name.startswith("GW1N") else (100, 81)
    capacity = Resources(luts, luts if name.startswith("GW5A") else luts * 3 // 4, block_rams, dsps=dsps)
    return Chip(
        name, "gowin", die, capacity, clock, cautious, pll, lut_ram, 2048 if lut_ram else _BITS_IN_FLIP_FLOPS
    )


def _artix7(size: int, slices: int, tiles_of_36_kbit: int, dsps: int) -> Chip:
    """No packaged tool routes these, so their clock rate is only assumed."""
    capacity = Resources(4 * slices, 8 * slices, 2 * tiles_of_36_kbit, dsps=dsps)
    return Chip(f"xc7a{size}t", "artix7", "xc7", capacity, 100, 100)


# Each is the narrower of the ranges that Apicula and LiteX record.
_GW1N_PLL = PllLimits("rPLL", (3, 400), (400, 900))
_GW1NZ_PLL = PllLimits("rPLL", (3, 400), (400, 800))
_GW1NS_PLL = PllLimits("PLLVR", (3, 400), (600, 1200))
_GW2A_PLL = PllLimits("rPLL", (3, 500), (500, 1250))
_GW5A_PLL = PllLimits("PLLA", (19, 400), (800, 1600))

CHIPS = {
    chip.name: chip
    for chip in (
        *(_ice40(f"iCE40{series}1K", "1k", 1_280, 16) for series in ("LP", "HX")),
        *(_ice40(f"iCE40{series}4K", "8k", 3_520, 20) for series in ("LP", "HX")),
        *(_ice40(f"iCE40{series}8K", "8k", 7_680, 32) for series in ("LP", "HX")),
        _ice40("iCE40UP3K", "5k", 2_800, 20, sprams=4, dsps=4),
        _ice40("iCE40UP5K", "5k", 5_280, 30, sprams=4, dsps=8),
        _ice40("iCE5LP1K", "u4k", 1_100, 16, dsps=2),
        _ice40("iCE5LP2K", "u4k", 2_048, 20, dsps=4),
        _ice40("iCE5LP4K", "u4k", 3_520, 20, dsps=4),
        _ecp5("LFE5U-12F", "25k", 12_144, 32, 28, 140),
        *(_ecp5(f"LFE5{series}-25F", "25k", 24_288, 56, 28, 140) for series in ("U", "UM", "UM5G")),
        *(_ecp5(f"LFE5{series}-45F", "45k", 43_848, 108, 72, 120) for series in ("U", "UM", "UM5G")),
        *(_ecp5(f"LFE5{series}-85F", "85k", 83_640, 208, 156, 100) for series in ("U", "UM", "UM5G")),
        _gowin("GW1N-1", "GW1N-1", 1_152, 4, 0, _GW1N_PLL, lut_ram=False),
        _gowin("GW1NZ-1", "GW1NZ-1", 1_152, 4, 0, _GW1NZ_PLL, lut_ram=True),
        _gowin("GW1N-4", "GW1N-4", 4_608, 10, 16, _GW1N_PLL, lut_ram=False),
        _gowin("GW1NSR-4C", "GW1NS-4", 4_608, 10, 16, _GW1NS_PLL, lut_ram=False),
        *(
            _gowin(f"GW1{series}-{size}", f"GW1N-{size}", 8_640, 26, 20, _GW1N_PLL, lut_ram=True)
            for series in ("N", "NR")
            for size in ("9", "9C")
        ),
        _gowin("GW2A-18", "GW2A-18", 20_736, 46, 48, _GW2A_PLL, lut_ram=True),
        _gowin("GW2A-18C", "GW2A-18C", 20_736, 46, 48, _GW2A_PLL, lut_ram=True),
        _gowin("GW2AR-18C", "GW2A-18C", 20_736, 46, 48, _GW2A_PLL, lut_ram=True),
        _gowin("GW5A-25A", "GW5A-25A", 23_040, 56, 28, _GW5A_PLL, lut_ram=False),
        _artix7(12, 2_000, 20, 40),
        _artix7(15, 2_600, 25, 45),
        _artix7(25, 3_650, 45, 80),
        _artix7(35, 5_200, 50, 90),
        _artix7(50, 8_150, 75, 120),
        _artix7(75, 11_800, 105, 180),
        _artix7(100, 15_850, 135, 240),
        _artix7(200, 33_650, 365, 740),
    )
}
