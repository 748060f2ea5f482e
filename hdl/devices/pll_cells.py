"""Each family's PLL cell, set to a rate that `pll` has chosen."""

from bisect import bisect
from typing import Any

from amaranth import Const, Instance

from .board import Board
from .pll import Pll

_ICE40_FILTER_RANGES = (0, 17, 26, 44, 66, 101)
"""The phase detector's rate at which each setting of the loop filter begins, as icepll has them."""


def pll_instance(board: Board, pll: Pll, oscillator: Any, clock: Any, locked: Any) -> Instance:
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
        cell,
        p_DEVICE=board.chip.name,
        p_FCLKIN=f"{board.oscillator_mhz:.15g}",
        p_IDIV_SEL=pll.reference - 1,
        p_FBDIV_SEL=pll.feedback - 1,
        p_ODIV_SEL=pll.output,
        i_CLKIN=oscillator,
        i_FDLY=Const(0, 4),
        **{f"i_{port}": Const(0, width) for port, width in unused.items()},
        **({"i_VREN": 1} if cell == "PLLVR" else {}),  # This turns on the cell's own regulator.
        o_CLKOUT=clock,
        o_LOCK=locked,
    )
