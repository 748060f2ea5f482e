"""The rates that each family's PLL makes, within its maker's limits."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from neural_cortex.golden.errors import InputError

from .board import Board
from .chips import Chip, PllLimits

SLOWEST_MHZ = 16
_GOWIN_OUTPUT_DIVIDERS = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)


class Pll(NamedTuple):
    """The three dividers, each as the number that it divides by."""

    mhz: float
    vco_mhz: float
    reference: int
    feedback: int
    output: int


def _ice40(oscillator: float, references: range, slowest_vco: float, fastest_vco: float) -> Iterator[Pll]:
    for reference, feedback in product(references, range(1, 129)):
        vco = oscillator * feedback / reference
        if slowest_vco <= vco <= fastest_vco:
            for output in (2, 4, 8, 16, 32, 64):
                if vco / output <= 275:
                    yield Pll(vco / output, vco, reference, feedback, output)


def _any_output(
    oscillator: float, references: range, slowest_vco: float, fastest_vco: float
) -> Iterator[Pll]:
    """The clock's divider is outside the loop. On an ECP5, that takes a second output to feed back."""
    for reference, feedback in product(references, range(1, 129)):
        vco = oscillator * feedback / reference
        if slowest_vco <= vco <= fastest_vco:
            for output in range(2, int(vco / SLOWEST_MHZ) + 1):
                yield Pll(vco / output, vco, reference, feedback, output)


def _gowin(oscillator: float, references: range, slowest_vco: float, fastest_vco: float) -> Iterator[Pll]:
    for reference, feedback in product(references[:64], range(1, 65)):
        mhz = oscillator * feedback / reference
        for output in _GOWIN_OUTPUT_DIVIDERS:
            if slowest_vco < mhz * output < fastest_vco and mhz <= 400:
                yield Pll(mhz, mhz * output, reference, feedback, output)


_SETTINGS = {"SB_PLL40": _ice40, "EHXPLLL": _any_output, "rPLL": _gowin, "PLLVR": _gowin, "PLLA": _any_output}


def rates_of(chip: Chip, oscillator_mhz: float) -> list[Pll]:
    """Every setting of the chip's PLL, by rising rate. Among equal rates, the best is last."""
    return _rates(chip.pll, oscillator_mhz)


@cache
def _rates(limits: PllLimits, oscillator_mhz: float) -> list[Pll]:
    references = range(1, int(oscillator_mhz // limits.input_mhz[0]) + 1)
    options = _SETTINGS[limits.cell]
    # The best has the fastest phase detector, and then a VCO near 600 MHz.
    return sorted(
        (pll for pll in options(oscillator_mhz, references, *limits.vco_mhz) if pll.mhz >= SLOWEST_MHZ),
        key=lambda pll: (round(pll.mhz, 9), -pll.reference, -abs(pll.vco_mhz - 600)),
    )


def choose_pll(board: Board, mhz: float) -> Pll:
    """The fastest clock that the board can make and that is no faster than `mhz`."""
    usable = rates_of(board.chip, board.oscillator_mhz)
    if not usable[0].mhz <= mhz <= usable[-1].mhz:
        raise InputError(
            f"the clock of {board.name} is from {usable[0].mhz:g} to {usable[-1].mhz:g} MHz, not {mhz:g}"
        )
    return [pll for pll in usable if pll.mhz <= mhz][-1]
