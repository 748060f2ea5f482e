"""Each family's PLL cell, set to a rate that `pll` has chosen."""

from bisect import bisect
from typing import Any

from amaranth import Const, Instance

from .board import Board
from .pll import Pll

_ICE40_FILTER_RANGES = (0, 17, 26, 44, 66, 101)
"""The phase detector's rate at which each setting of the loop filter begins, as icepll has them."""


def pll_instance(
    board: Board, pll: Pll, oscillator: Any, clock: Any, locked: Any, early: tuple[Any, float] | None = None
) -> Instance:
    """`early` is a second clock of the same rate, and the nanoseconds by which it leads. It needs an ECP5."""
    cell = board.chip.pll.cell
    if board.family == "ice40":
        kind, port = ("PAD", "PACKAGEPIN") if board.oscillator_on_pll_pad else ("CORE", "REFERENCECLK")
        return Instance(
            f"{cell}_{kind}",
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(pll.reference - 1, 4),
            p_DIVF=Const(pll.feedback - 1, 7),
            p_DIVQ=Const(pll.output.bit_length() - 1, 3),
            p_FILTER_RANGE=Const(bisect(_ICE40_FILTER_RANGES, board.oscillator_mhz / pll.reference), 3),
            **{f"i_{port}": oscillator},
            i_RESETB=1,
            i_BYPASS=0,
            o_PLLOUTGLOBAL=clock,
            o_LOCK=locked,
        )
    if board.family == "ecp5":
        return Instance(
            cell,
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
            **(_early_output(pll, *early) if early else {}),
            o_LOCK=locked,
        )
    rate = f"{board.oscillator_mhz:.15g}"
    if cell == "PLLA":
        return Instance(
            cell,
            p_FCLKIN=rate,
            p_CLKFB_SEL="INTERNAL",
            p_IDIV_SEL=pll.reference,
            p_FBDIV_SEL=1,
            p_MDIV_SEL=pll.feedback,
            # Apicula cannot read its own default for an unused divider.
            **{f"p_ODIV{output}_SEL": pll.output for output in range(7)},
            **{f"p_CLKOUT{output}_EN": "FALSE" if output else "TRUE" for output in range(7)},
            i_CLKIN=oscillator,
            **_tied_low(CLKFB=1, RESET=1, PLLPWD=1, RESET_I=1, RESET_O=1, PSSEL=3, PSDIR=1, PSPULSE=1),
            **_tied_low(SSCPOL=1, SSCON=1, SSCMDSEL=7, SSCMDSEL_FRAC=3, MDCLK=1, MDOPC=2, MDAINC=1, MDWDI=8),
            o_CLKOUT0=clock,
            o_LOCK=locked,
        )
    return Instance(
        cell,
        p_DEVICE=board.chip.name,
        p_FCLKIN=rate,
        p_IDIV_SEL=pll.reference - 1,
        p_FBDIV_SEL=pll.feedback - 1,
        p_ODIV_SEL=pll.output,
        i_CLKIN=oscillator,
        **_tied_low(FDLY=4, RESET=1, RESET_P=1, CLKFB=1, FBDSEL=6, IDSEL=6, ODSEL=6, PSDA=4, DUTYDA=4),
        **({"i_VREN": 1} if cell == "PLLVR" else {}),  # This turns on the cell's own regulator.
        o_CLKOUT=clock,
        o_LOCK=locked,
    )


def _early_output(pll: Pll, clock: Any, lead_ns: float) -> dict[str, Any]:
    """A lead is a lag of nearly a period, in whole periods of the VCO and in eighths of one."""
    periods, eighths = divmod(8 * pll.output - round(8 * lead_ns * pll.vco_mhz / 1000), 8)
    return {
        "p_CLKOS2_ENABLE": "ENABLED",
        "p_CLKOS2_DIV": pll.output,
        "p_CLKOS2_CPHASE": pll.output - 1 + periods,
        "p_CLKOS2_FPHASE": eighths,
        "o_CLKOS2": clock,
    }


def _tied_low(**widths: int) -> dict[str, Any]:
    return {f"i_{port}": Const(0, width) for port, width in widths.items()}
