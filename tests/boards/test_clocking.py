"""Each family's PLL against its maker's limits, and the reset that follows it."""

import math
from functools import partial

import pytest
from amaranth import Signal
from amaranth.sim import Simulator

from neural_cortex.golden.errors import InputError
from neural_cortex.hdl.devices.catalog import BOARDS, Board
from neural_cortex.hdl.devices.parts import part_numbered
from neural_cortex.hdl.devices.pll import choose_pll
from neural_cortex.hdl.devices.pll_cells import pll_instance
from neural_cortex.hdl.devices.top import PowerOnReset

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


def ice40_mhz(oscillator, given):
    detector = oscillator / (given["DIVR"] + 1)
    vco = detector * (given["DIVF"] + 1)
    low, high = [(10, 17), (17, 26), (26, 44), (44, 66), (66, 101), (101, 133.1)][given["FILTER_RANGE"] - 1]
    assert low <= detector < high and given["DIVR"] < 16 and given["DIVF"] < 128
    assert 533 <= vco <= 1066 and 1 <= given["DIVQ"] <= 6
    return vco / 2 ** given["DIVQ"]


def ecp5_mhz(oscillator, given):
    assert given["FEEDBK_PATH"] == "INT_OS" and given["CLKOS_ENABLE"] == "ENABLED"
    detector = oscillator / given["CLKI_DIV"]
    fed_back = detector * given["CLKFB_DIV"]
    vco = fed_back * given["CLKOS_DIV"]
    assert 10 <= detector <= 400 and 3.125 <= fed_back <= 400 and 400 <= vco <= 800
    assert all(1 <= value <= 128 for name, value in given.items() if name.endswith("_DIV"))
    return vco / given["CLKOP_DIV"]


def gowin_mhz(oscillator, given, vco_range=(400, 900)):
    assert float(given["FCLKIN"]) == oscillator and given["IDIV_SEL"] < 64
    detector = oscillator / (given["IDIV_SEL"] + 1)
    mhz = detector * (given["FBDIV_SEL"] + 1)
    assert 3 <= detector <= 400 and vco_range[0] <= mhz * given["ODIV_SEL"] <= vco_range[1]
    assert given["FBDIV_SEL"] < 64 and given["ODIV_SEL"] in (2, 4, 8, *range(16, 129, 16))
    return mhz


def gw5a_mhz(oscillator, given):
    detector = oscillator / given["IDIV_SEL"]
    vco = detector * given["FBDIV_SEL"] * given["MDIV_SEL"]
    assert 19 <= detector <= 400 and 800 <= vco <= 1600 and given["CLKOUT0_EN"] == "TRUE"
    assert 2 <= given["MDIV_SEL"] <= 128 and given["ODIV0_SEL"] <= 128 and given["IDIV_SEL"] <= 64
    return vco / given["ODIV0_SEL"]


def parameters(board, pll):
    cell = pll_instance(board, pll, Signal(), Signal(), Signal())
    return {key: getattr(value, "value", value) for key, value in cell.parameters.items()}


@pytest.mark.parametrize(
    ("part", "oscillators", "output_mhz"),
    [
        ("iCE40HX8K-CT256", (10, 16, 25, 48, 66.666, 100, 133), ice40_mhz),
        ("LFE5U-12F-6BG256C", (10, 12, 14.7456, 48, 100, 156.25, 400), ecp5_mhz),
        ("GW1N-LV4LQ100C5/I4", (3, 24, 50, 320), partial(gowin_mhz, vco_range=(400, 800))),
        ("GW1NSR-LV4CQN48PC6/I5", (3, 24.576, 27, 400), partial(gowin_mhz, vco_range=(600, 1200))),
        ("GW2AR-LV18QN88C8/I7", (3, 28.63636, 50, 125), partial(gowin_mhz, vco_range=(500, 1250))),
        ("GW5A-LV25MG121NC1/I0", (19.2, 27, 50, 400), gw5a_mhz),
        ("GW2AR-LV18QN88C7/I6", (12, 27), partial(gowin_mhz, vco_range=(500, 1000))),
    ],
)
def test_other_oscillators_and_parts_stay_within_the_makers_limits(part, oscillators, output_mhz):
    for oscillator in oscillators:
        board = Board("mine", part_numbered(part).chip, 0, oscillator)
        for wanted in range(30, 150, 7):
            pll = choose_pll(board, wanted)
            assert output_mhz(oscillator, parameters(board, pll)) == pytest.approx(pll.mhz)
            assert 0.8 * wanted <= pll.mhz <= wanted


@pytest.mark.parametrize(
    ("name", "fastest", "output_mhz"),
    [
        ("icebreaker", 270, ice40_mhz),
        ("ulx3s-25f", 400, ecp5_mhz),
        ("tang-nano-9k", 398, gowin_mhz),
    ],
)
def test_every_whole_rate_is_within_the_makers_limits(name, fastest, output_mhz):
    board = BOARDS[name]
    for wanted in range(17, fastest + 1):
        pll = choose_pll(board, wanted)
        assert output_mhz(board.oscillator_mhz, parameters(board, pll)) == pytest.approx(pll.mhz)
        assert 0.89 * wanted <= pll.mhz <= wanted
    for wanted in (15, fastest + 5):
        with pytest.raises(InputError, match="clock"):
            choose_pll(board, wanted)


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_each_board_makes_its_usual_clock_exactly(board):
    assert choose_pll(board, board.clock_mhz).mhz == board.clock_mhz


@pytest.mark.parametrize("mhz", [16.875, 40.5, 140])
def test_reset_lasts_15_microseconds_after_each_lock(mhz):
    power_on, clocks = PowerOnReset(mhz), math.ceil(15 * mhz)

    async def bench(context):
        assert context.get(power_on.reset)
        for _ in range(2):
            context.set(power_on.locked, 0)
            await context.tick().repeat(4)
            context.set(power_on.locked, 1)
            for _ in range(clocks):
                assert context.get(power_on.reset)
                await context.tick()
            await context.tick().repeat(clocks + 4)
            assert not context.get(power_on.reset)

    simulator = Simulator(power_on)
    simulator.add_clock(1e-6 / mhz)
    simulator.add_testbench(bench)
    simulator.run()
