"""A board's SDRAM: its file, its pads and clock, the build, and the index behind the link."""

import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from amaranth import Module, Signal
from amaranth.lib import wiring
from boards.lines import plugged_in

from neural_cortex.cli.main import main
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.hdl.boards.build import build
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices import catalog
from neural_cortex.hdl.devices.catalog import BOARDS, board_named
from neural_cortex.hdl.devices.pll import choose_pll
from neural_cortex.hdl.devices.pll_cells import pll_instance
from neural_cortex.hdl.devices.sdram import CLOCK_LEAD_NS, SdramPads, geometry_of
from neural_cortex.hdl.estimate.clock import first_clock_mhz
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.memory.port import memory_of
from neural_cortex.hdl.memory.sdram import Geometry, SdramController
from neural_cortex.hdl.netlist import rtlil_to_verilog, to_rtlil
from neural_cortex.sim import Index
from neural_cortex.sim.backends.serial.simulated import SimulatedBoard
from neural_cortex.sim.testbench import run_bench
from neural_cortex.sim.toolchain.verilog_source import Design

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")

ULX3S = BOARDS["ulx3s-25f"]
FILE = tomllib.loads(Path(catalog.__file__).with_name("built_in").joinpath("ulx3s-25f.toml").read_text())


def board_file(folder, top=None, **changes):
    """A change to None removes the key."""
    sdram = {key: value for key, value in (FILE["sdram"] | changes).items() if value is not None}
    (folder / "mine.toml").write_text(tomli_w.dumps(FILE | {"sdram": sdram} | (top or {})))
    return folder / "mine.toml"


@pytest.mark.parametrize("size", [25, 45, 85])
def test_the_ulx3s_pins_are_those_of_litex_boards(size):
    from litex_boards.platforms import radiona_ulx3s

    resources = {name: rest for name, _, *rest in radiona_ulx3s._io_common}
    buses = {each.name: each.constraints[0] for each in resources["sdram"] if hasattr(each, "constraints")}
    buses["clk"], buses["dqm"] = resources["sdram_clock"][0], buses.pop("dm")
    expected = {
        f"sdram_{name}{bit if len(pins.identifiers) > 1 else ''}": site
        for name, pins in buses.items()
        for bit, site in enumerate(pins.identifiers)
    }
    board = BOARDS[f"ulx3s-{size}f"]
    assert {pin.port: pin.site for pin in board.sdram.pins} == expected
    assert board.sdram.bytes == 32 << 20 and geometry_of(board) == Geometry()


@pytest.mark.parametrize(
    ("top", "changes", "message"),
    [
        (None, {"rows": None}, "needs the key 'sdram.rows'"),
        (None, {"dq": None}, "needs the key 'sdram.dq'"),
        (None, {"we_n": None}, "needs the key 'sdram.we_n'"),
        (None, {"rows": 13}, "sdram.rows must be 2048 or 4096 or 8192, not 13"),
        (None, {"columns": 512.0}, "sdram.columns must be"),
        (None, {"rows": 4096}, "sdram.a must be a list of 12 pins"),
        (None, {"dqm": "U19 E20"}, "sdram.dqm must be a list of 2 pins"),
        (None, {"clk": "Z99"}, "sdram.clk is 'Z99', but .* has no such pin"),
        (None, {"ba": ["P19", "G2"]}, "sdram.ba is 'G2', but that pin is already pins.oscillator"),
        (None, {"dm": ["U19", "E20"]}, "no key 'sdram.dm'; did you mean 'sdram.dqm'"),
        ({"sdram": True}, {}, r"\[sdram\] is a table"),
        ({"sdram": {}}, {}, "needs the key 'sdram.rows'"),
        ({"part": "iCE40HX8K-CT256", "pins": dict(oscillator="J3", rx="B10", tx="B12")}, {}, "only for ECP5"),
    ],
)
def test_a_wrong_sdram_table_is_refused_by_its_key(top, changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        board_named(board_file(tmp_path, top, **changes))


def test_a_build_refuses_a_memory_that_the_board_cannot_give(trained, tmp_path):
    small = board_file(tmp_path, rows=4096, columns=256, a=FILE["sdram"]["a"][:12], cke=None, cs_n=None)
    for memory, board, clock, message in (
        ("sdram", "icebreaker", None, "icebreaker has none"),
        ("axi", ULX3S, None, "neural-cortex verilog"),
        ("sdram", small, None, "mine has 8,388,608 bytes"),
        ("sdram", ULX3S, 120, "at most 100 MHz"),
    ):
        with pytest.raises(InputError, match=message):
            build(trained(memory=memory).config, board, tmp_path / "out", clock_mhz=clock)
    assert not (tmp_path / "out").exists()
    assert first_clock_mhz(trained(memory="sdram", top_k=1).config, ULX3S) == 100


def lead_ns(pll):
    """By LiteX's reading of the ECP5's PLL: a coarse phase of the divider less one is no shift."""
    given = pll_instance(ULX3S, pll, Signal(), Signal(), Signal(), (Signal(), CLOCK_LEAD_NS)).parameters
    assert given["CLKOS2_DIV"] == given["CLKOP_DIV"] and given["CLKOS2_CPHASE"] < 128
    lag = given["CLKOS2_CPHASE"] + given["CLKOS2_FPHASE"] / 8 - given["CLKOP_CPHASE"]
    return 1000 / pll.mhz - lag * 1000 / pll.vco_mhz


def test_the_chips_clock_leads_by_the_same_time_at_every_rate():
    assert all(abs(lead_ns(choose_pll(ULX3S, mhz)) - CLOCK_LEAD_NS) < 0.16 for mhz in range(17, 101))


class OnPads(Core):
    def __init__(self, config, mhz):
        self.index, self.mhz = make_core(config), mhz
        super().__init__(config, patience=self.index.patience, chip_clock=wiring.In(1))

    def elaborate(self, platform):
        m = Module()
        m.submodules.index = self.index
        m.submodules.controller = controller = SdramController(memory_of(self.index), Geometry(), self.mhz)
        m.submodules.pads = pads = SdramPads(ULX3S)
        forward(m, self, self.index, ("command", "result"))
        forward(m, self, pads, ("chip_clock",))
        wiring.connect(m, self.index.memory, controller.port)
        wiring.connect(m, controller.pins, pads.pins)
        return m


def wired(config):
    """A module with the chip's pins as buses. A weak driver shows the bench when the FPGA drives the data."""
    ports = {name: name for name in ("clk", "rst", "chip_clock")}
    ports |= {
        f"{s}_{part}": f"{s}_{part}" for s in ("command", "result") for part in ("payload", "valid", "ready")
    }
    ports |= {pin.port: re.sub(r"(\d+)$", r"[\1]", pin.port) for pin in ULX3S.sdram.pins}
    released = ", ".join(
        f"fpga.pads.sdram_dq{bit}_pad.T ? 1'bz : sdram_dq[{bit}]" for bit in range(15, -1, -1)
    )
    return f"""
    module wired (input clk, rst, chip_clock, command_valid, result_ready, input [15:0] from_chip,
                  input [{config.command_layout.width - 1}:0] command_payload);
      wire [{config.result_layout.width - 1}:0] result_payload;
      wire [12:0] sdram_a;
      wire [1:0] sdram_ba, sdram_dqm;
      wire [15:0] sdram_dq;
      wire [15:0] to_chip = {{{released}}};
      assign (weak0, weak1) sdram_dq = from_chip;
      on_pads fpga ({", ".join(f".{port}({net})" for port, net in ports.items())});
    endmodule
    """


def run_on_pads(config, mhz, round_trip_ns, lead=None):
    texts = [rtlil_to_verilog(to_rtlil(OnPads(config, mhz), "on_pads")), wired(config)]
    design = Design("\n".join([*texts, Path(__file__).with_name("pad_cells.v").read_text()]), "wired")
    plan = [config.to_table(), mhz, lead or round(lead_ns(choose_pll(ULX3S, mhz)), 3), round_trip_ns]
    run_bench("memory.pads_bench", design, environment={"PLAN": json.dumps(plan)})


@pytest.mark.parametrize(
    ("mhz", "round_trip_ns"),
    [
        (100, 5),
        *(pytest.param(*each, marks=pytest.mark.slow) for each in [(100, 2.6), (100, 8.9), (50, 2.7)]),
    ],
)
def test_the_index_works_through_the_pads_and_obeys_the_checker(mhz, round_trip_ns, trained):
    run_on_pads(trained(memory="sdram").config, mhz, round_trip_ns)


@pytest.mark.slow
def test_an_inverted_clock_would_miss_the_words_at_50_mhz(trained):
    with pytest.raises(AssertionError, match=r"undefined|hung|non-0/1"):
        run_on_pads(trained(memory="sdram").config, 50, 5, lead=10)


@pytest.mark.slow
@pytest.mark.needs_compiler
def test_a_state_reaches_a_board_over_the_link_and_a_simulated_one_as_an_image(
    trained, tmp_path, monkeypatch
):
    state = trained(memory="sdram")
    state.save(tmp_path / "trained.state")
    cable = plugged_in(SimulatedBoard(make_core(state.config)), monkeypatch, tmp_path)
    answers = []
    for backend in ("golden", "serial:sim", cable.name):
        with Index.load(tmp_path / "trained.state", backend=backend) as index:
            found = index.query(patterns_of(state.contents)[::5])
            answers.append([{**record, "cycles": None} for record in found.records()])
            assert np.array_equal(index.contents()["features"], state.contents["features"])
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.slow
def test_a_build_puts_each_pin_behind_its_pads_register_and_says_how_to_load(trained, tmp_path, capsys):
    trained(memory="sdram", memory_bytes=1 << 20).save(state := tmp_path / "trained.state")
    board = board_file(tmp_path, rows=4096, a=FILE["sdram"]["a"][:12], cke=None)
    assert main(["build", "--load", str(state), "--board", str(board), "-o", str(tmp_path)]) == 0
    assert re.search(r"SDRAM.*starts empty.*run --load", capsys.readouterr().err, re.S)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["clock_mhz"] == 100 and not report["preloaded"]
    routed = (tmp_path / "work/routed.config").read_text()
    counts = [routed.count(f"{kind}REGMODE FF") for kind in ("OUTREG.OUT", "TSREG.OUT", "FF.IN")]
    assert counts == [3 + 2 + 12 + 2 + 16, 16, 16] and routed.count("IDDRX1_ODDRX1") == 1
