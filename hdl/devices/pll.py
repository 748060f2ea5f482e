"""Each family's PLL, within its maker's limits as icepll, LiteX and Apicula record them."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from amaranth import Const, Instance

from neural_cortex.golden.errors import InputError

from .catalog import Board

SLOWEST_MHZ = 16
_GOWIN_OUTPUT_DIVIDERS = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)


class Pll(NamedTuple):
    """The three dividers, each as the number that it divides by."""

    mhz: float
    vco_mhz: float
    reference: int
    feedback: int
    output: int


def _ice40(oscillator: int) -> Iterator[Pll]:
    for feedback, shift in product(range(1, 129), range(1, 7)):
        vco = oscillator * feedback
        if 533 <= vco <= 1066 and vco / (1 << shift) <= 275:
            yield Pll(vco / (1 << shift), vco, 1, feedback, 1 << shift)


def _ecp5(oscillator: int) -> Iterator[Pll]:
    """The phase detector needs 10 MHz. A second output feeds back, so the clock has a divider of its own."""
    for reference, feedback in product(range(1, oscillator // 10 + 1), range(1, 129)):
        vco = oscillator * feedback / reference
        if 400 <= vco <= 800:
            for output in range(2, int(vco / SLOWEST_MHZ) + 1):
                yield Pll(vco / output, vco, reference, feedback, output)


def _gowin(oscillator: int) -> Iterator[Pll]:
    """The phase detector needs 3 MHz. Apicula allows the VCO 1,200 MHz, and LiteX only 900."""
    for reference, feedback in product(range(1, oscillator // 3 + 1), range(1, 65)):
        mhz = oscillator * feedback / reference
        for output in _GOWIN_OUTPUT_DIVIDERS:
            if 400 < mhz * output < 900 and mhz <= 400:
                yield Pll(mhz, mhz * output, reference, feedback, output)


def choose_pll(board: Board, mhz: float) -> Pll:
    """The fastest clock that the board can make and that is no faster than `mhz`."""
    options = {"ice40": _ice40, "ecp5": _ecp5, "gowin": _gowin}[board.family](board.oscillator_mhz)
    # Among equal rates, the best has the fastest phase detector, and then a VCO in the middle of its range.
    usable = sorted(
        (pll for pll in options if pll.mhz >= SLOWEST_MHZ),
        key=lambda pll: (pll.mhz, -pll.reference, -abs(pll.vco_mhz - 600)),
    )
    if not usable[0].mhz <= mhz <= usable[-1].mhz:
        raise InputError(
            f"the clock of {board.name} is from {usable[0].mhz:g} to {usable[-1].mhz:g} MHz, not {mhz:g}"
        )
    return [pll for pll in usable if pll.mhz <= mhz][-1]


def pll_instance(board: Board, pll: Pll, oscillator: Any, clock: Any, locked: Any) -> Instance:
    if board.family == "ice40":
        return Instance(
            "SB_PLL40_PAD",
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(pll.reference - 1, 4),
            p_DIVF=Const(pll.feedback - 1, 7),
            p_DIVQ=Const(pll.output.bit_length() - 1, 3),
            p_FILTER_RANGE=Const(1, 3),  # for a reference below 17 MHz
            i_PACKAGEPIN=oscillator,
            i_RESETB=1,
            i_BYPASS=0,
            o_PLLOUTGLOBAL=clock,
            o_LOCK=locked,
        )
    if board.family == "ecp5":
        return Instance(
            "EHXPLLL",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=pll.reference,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOP_DIV=pll.output,
            p_CLKOP_CPHASE=pll.output - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_CLKOS_DIV=pll.feedback,
            p_CLKOS_CPHASE=pll.feedback - 1,
            p_FEEDBK_PATH="INT_OS",
            p_CLKFB_DIV=1,
            i_CLKI=oscillator,
            i_RST=0,
            i_STDBY=0,
            o_CLKOP=clock,
            o_LOCK=locked,
        )
    unused = {
        "RESET": 1,
        "RESET_P": 1,
        "CLKFB": 1,
        "FBDSEL": 6,
        "IDSEL": 6,
        "ODSEL": 6,
        "PSDA": 4,
        "DUTYDA": 4,
    }
    return Instance(
        "rPLL",
        p_DEVICE=board.device,
        p_FCLKIN=str(board.oscillator_mhz),
        p_IDIV_SEL=pll.reference - 1,
        p_FBDIV_SEL=pll.feedback - 1,
        p_ODIV_SEL=pll.output,
        i_CLKIN=oscillator,
        i_FDLY=Const(0, 4),
        **{f"i_{port}": Const(0, width) for port, width in unused.items()},
        o_CLKOUT=clock,
        o_LOCK=locked,
    )
