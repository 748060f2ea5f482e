"""One small bitstream for each family, the synthesised netlist, and every way for a build to be refused."""

import json
import os
import re
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import config_from_tables, config_to_toml, load_config
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.boards import build as building
from neural_cortex.hdl.boards.flow import NETLIST, count_resources, synthesise
from neural_cortex.hdl.boards.report import Report, Step
from neural_cortex.hdl.boards.tools import find_tool
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices.catalog import BOARDS, Resources
from neural_cortex.hdl.devices.pll import choose_pll
from neural_cortex.hdl.devices.ram_forms import rams_in
from neural_cortex.hdl.devices.top import BoardTop
from neural_cortex.hdl.estimate import check_fit, estimate_resources
from neural_cortex.hdl.lib.ram import Ram
from neural_cortex.sim import Index, compare
from verification.gate_level import ice40_netlist

SMALL = IndexConfig(regions=3, columns=20, names=100, lanes=1)
EXAMPLES = Path(__file__).parents[2] / "examples"


def build(tmp_path, config, board, *options):
    (tmp_path / "config.toml").write_text(config_to_toml(config))
    arguments = [tmp_path / "config.toml", "--board", board, "-o", tmp_path / "out dir", *options]
    return main(["build", *map(str, arguments)])


def report_in(tmp_path):
    return json.loads((tmp_path / "out dir" / "report.json").read_text())


def trained(config):
    index = Index(config, backend="golden")
    index.store(
        [[(name + 7 * region) % config.columns for region in range(config.regions)] for name in range(15)]
    )
    return index


@pytest.mark.parametrize(
    ("board", "signature"),
    [("icebreaker", b"\x7e\xaa\x99\x7e"), ("ulx3s-25f", b"LFE5U-25F"), ("tang-nano-9k", b"1010010111000011")],
)
def test_a_trained_bitstream_for_each_family_is_as_estimated(board, signature, tmp_path, capsys):
    trained(SMALL).save(tmp_path / "state")
    assert build(tmp_path, SMALL, board, "--load", tmp_path / "state") == 0
    report, estimate = report_in(tmp_path), estimate_resources(SMALL, board)
    assert signature in (tmp_path / "out dir" / report["bitstream"]).read_bytes()[:1000]
    assert report["preloaded"]
    assert report["fmax_mhz"] >= report["clock_mhz"] == BOARDS[board].clock_mhz
    assert report["block_rams"] == estimate.block_rams
    assert estimate.luts == pytest.approx(report["luts"], rel=0.25)
    assert estimate.flip_flops == pytest.approx(report["flip_flops"], rel=0.25)
    assert report["critical_path"][-1]["arrival_ns"] == pytest.approx(1000 / report["fmax_mhz"], rel=0.1)
    assert "link." in capsys.readouterr().out.partition("critical path")[2]
    if board == "ulx3s-25f":
        routed = json.loads((tmp_path / "out dir/work/routed.json").read_text())["modules"]["top"]["cells"]
        pads = {cell["attributes"].get("LOC"): cell for cell in routed.values()}
        for pad in (pads["L2"], pads["F1"]):  # the ESP32's GPIO0, on each version of the board
            assert (pad["parameters"]["DIR"], pad["attributes"]["PULLMODE"]) == ("INPUT", "UP")


def test_the_synthesised_ice40_netlist_matches_the_golden_model(tmp_path):
    config = IndexConfig(regions=5, columns=12, names=300, lanes=2)
    contents = trained(config).contents()
    netlist = ice40_netlist(make_core(config, contents), tmp_path)
    assert (tmp_path / "cells.v").read_text().count("SB_RAM40_4K #") >= 6
    compare(config, random=40, contents=contents, backend="icarus", verilog=netlist).assert_equal()


def test_a_synthesised_pm_network_matches_the_golden_model(tmp_path):
    config = config_from_tables({"pm": {"modules": 4, "inputs": 4, "fold": 4}})
    netlist = ice40_netlist(make_core(config), tmp_path)
    compare(config, random=150, backend="icarus", verilog=netlist).assert_equal()


def test_the_papers_pm_network_synthesises_with_its_link(tmp_path):
    """Its arrays' elements are named like bits of the whole, which can crash Yosys or join two nets."""
    config, board = load_config(EXAMPLES / "pm-network.toml"), BOARDS["ulx3s-25f"]
    synthesise(BoardTop(make_core(config), board, choose_pll(board, 100)), board, tmp_path)
    assert not re.findall(r"wire .*\]$", (tmp_path / "design.il").read_text(), re.MULTILINE)
    assert estimate_resources(config, board).luts == pytest.approx(
        count_resources(board, tmp_path).luts, rel=0.25
    )


@pytest.mark.parametrize("board", ["ulx3s-25f", "tang-nano-9k"])
def test_a_small_table_that_is_never_written_synthesises(board, tmp_path):
    class Table(wiring.Component):
        address: In(5)
        word: Out(5)

        def elaborate(self, platform):
            m = Module()
            m.submodules.table = table = Ram(5, 32, init=[7 * word % 32 for word in range(32)])
            m.d.comb += [table.read_address.eq(self.address), self.word.eq(table.read_data)]
            return m

    synthesise(Table(), BOARDS[board], tmp_path)
    cells = json.loads((tmp_path / NETLIST).read_bytes())["modules"]["top"]["cells"].values()
    assert any(cell["type"].startswith("LUT") for cell in cells)


def test_a_failure_late_in_synthesis_gives_its_cause(tmp_path):
    with pytest.raises(RunError, match=r"ERROR.*no_such_pass"):
        synthesise(Ram(2, 4), BOARDS["ulx3s-25f"], tmp_path, afterwards=["no_such_pass"])


@pytest.fixture
def tools(monkeypatch):
    """In place of minutes of synthesis and routing: a design that reaches `fmax_mhz`."""

    class Tools:
        fmax_mhz, luts = 500.0, 2000

        def __init__(self):
            self.clocks, self.rams = [], []

        def synthesise(self, top, board, directory):
            self.rams, self.config = rams_in(top), top.link.description.config

        def count_resources(self, board, directory):
            return Resources(luts=self.luts)

        def route(self, board, directory, clock_mhz, seed):
            self.clocks.append(clock_mhz)
            return Report(board, clock_mhz, self.fmax_mhz, Resources(), (Step(9.9, "slow.signal"),))

        def pack(self, board, directory):
            (directory / building.TOOLCHAINS[board.family].bitstream).write_bytes(b"bits")
            return building.TOOLCHAINS[board.family].bitstream

    tools = Tools()
    for step in ("synthesise", "count_resources", "route", "pack"):
        monkeypatch.setattr(building, step, getattr(tools, step))
    return tools


def test_a_missed_clock_fails_and_leaves_no_older_bitstream(tools, tmp_path, capsys):
    assert build(tmp_path, SMALL, "ulx3s-25f") == 0
    tools.fmax_mhz = 149.9
    assert build(tmp_path, SMALL, "ulx3s-25f", "--clock", 150) == 1
    assert "slow.signal" in capsys.readouterr().err
    assert report_in(tmp_path)["bitstream"] is None
    assert not list((tmp_path / "out dir").glob("*.bit"))


def test_without_a_clock_a_slow_design_is_built_again_at_one_that_it_meets(tools, tmp_path):
    tools.fmax_mhz = 101.0
    assert build(tmp_path, SMALL, "ulx3s-25f") == 0
    assert len(tools.clocks) == 2
    assert 90 < report_in(tmp_path)["clock_mhz"] < 101


def test_a_state_that_needs_spram_is_left_for_the_host_to_load(tools, tmp_path, capsys):
    config = IndexConfig(regions=16, columns=16, names=2048, lanes=2)
    trained(config).save(tmp_path / "state")
    assert build(tmp_path, config, "icebreaker", "--load", tmp_path / "state") == 0
    assert "cannot fill" in (message := capsys.readouterr().err)
    assert f"neural-cortex run --load {tmp_path / 'state'} --backend serial:PORT" in message
    assert not report_in(tmp_path)["preloaded"]
    assert any(ram.spram_able for ram in tools.rams)
    assert tools.config == replace(config, keep_on_reset=True)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in loader is a shell script")
@pytest.mark.parametrize(
    ("printed", "loader_status", "status"),
    [
        ("CRC check: Success", 0, 0),
        ("no cable", 1, 1),
        ("Wait for CDONE \x1b[31mFAIL\x1b[0m", 0, 1),
        ("CRC check : FAIL", 0, 1),
        ("Error: block protection is set", 0, 1),
    ],
)
def test_program_shows_what_the_loader_prints_and_fails_when_it_does(
    printed, loader_status, status, tools, tmp_path, monkeypatch, capsys
):
    loader = tmp_path / "openFPGALoader"
    loader.write_text(
        f'#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\necho "{printed}"\nexit {loader_status}\n'
    )
    loader.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert build(tmp_path, SMALL, "tang-nano-9k", "--program") == status
    bitstream = str(tmp_path / "out dir" / "neural_cortex.fs")
    assert loader.with_suffix(".arguments").read_text().splitlines() == ["--board", "tangnano9k", bitstream]
    assert printed in (message := capsys.readouterr().err)
    assert ("is programmed" in message) == (status == 0)


@pytest.mark.parametrize(
    "baud", [9_600, 115_200, 460_800, 921_600, 1_000_000, 1_500_000, 2_000_000, 3_000_000]
)
def test_a_baud_rate_that_the_bridge_makes_is_built(baud, tools, tmp_path):
    assert build(tmp_path, SMALL, "icebreaker", "--baud", baud) == 0
    assert report_in(tmp_path)["baud"] == baud


@pytest.mark.parametrize(
    ("baud", "nearest"),
    [(1_460_000, 1_500_000), (1_843_200, 2_000_000), (2_400_000, 2_000_000), (12_000_000, 3_000_000)],
)
def test_a_baud_rate_that_the_bridge_cannot_make_is_refused(baud, nearest, tools, tmp_path, capsys):
    assert build(tmp_path, SMALL, "icebreaker", "--baud", baud) == 2
    assert f"the nearest rate is {nearest:,}" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in programs have no suffix")
def test_the_pinned_tools_are_one_set_and_path_is_another(tmp_path, monkeypatch):
    names = ["yosys", "nextpnr-ice40", "icepack", "ecppack", "gowin_pack"]
    native, scripts = tmp_path / "bin", tmp_path / "scripts"
    pinned = [scripts / (name if name == "gowin_pack" else f"yowasp-{name}") for name in names]

    def install(programs):
        programs[0].parent.mkdir()
        for program in programs:
            program.touch(0o755)

    monkeypatch.setenv("PATH", str(native))
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(scripts))
    install([native / name for name in names])
    assert [Path(find_tool(name)) for name in names] == [native / name for name in names]
    install(pinned)
    assert [Path(find_tool(name)) for name in names] == pinned
    (scripts / "yowasp-icepack").unlink()
    assert find_tool("icepack") is None


def test_program_without_a_loader_fails_before_building(tools, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert build(tmp_path, SMALL, "icebreaker", "--program") == 1
    assert "openFPGALoader is not on PATH" in capsys.readouterr().err
    assert not tools.clocks


@pytest.mark.parametrize(
    ("config", "resource", "key"),
    [
        (IndexConfig(16, 64, 1_000_000), "block RAMs", "names"),
        (IndexConfig(4096, 4096, 1 << 24, lanes=1024), "block RAMs", "names"),
        (replace(SMALL, top_k=64, rank="jaccard"), "LUTs", "top_k"),
    ],
)
def test_a_design_that_cannot_fit_is_refused_before_any_tool_runs(config, resource, key, tmp_path, capsys):
    assert build(tmp_path, config, "icebreaker") == 1
    assert resource in (message := capsys.readouterr().err)
    assert key in message
    assert not (tmp_path / "out dir").exists()


@pytest.mark.parametrize(
    ("luts", "message"), [(5400, "there are 5,280; use fewer"), (5200, "too full to place")]
)
def test_a_near_miss_is_refused_after_synthesis_and_not_routed(luts, message, tools, tmp_path):
    tools.luts = luts
    with pytest.raises(RunError, match=f"needs {luts:,} LUTs.*{message}"):
        building.build(SMALL, "icebreaker", tmp_path)
    assert not tools.clocks


@pytest.mark.parametrize(
    "options",
    [["--clock", "nan"], ["--clock", "5"], ["--clock", "1000"], ["--baud", "0"], ["--seed", 1 << 70]],
)
def test_an_impossible_option_is_unusable(options, tmp_path):
    assert build(tmp_path, SMALL, "icebreaker", *options) == 2


@pytest.mark.parametrize("board", BOARDS)
def test_each_example_fits_its_board(board):
    check_fit(load_config(EXAMPLES / f"{board}.toml"), board)


def test_the_pins_are_those_of_amaranth_boards():
    from amaranth_boards import icebreaker, tang_nano_9k, ulx3s

    platforms = {
        "icebreaker": icebreaker.ICEBreakerPlatform,
        "ulx3s-25f": ulx3s.ULX3S_25F_Platform,
        "tang-nano-9k": tang_nano_9k.TangNano9kPlatform,
    }
    for name, platform in platforms.items():
        resources = {resource.name: resource for resource in platform.resources}
        clock, uart = resources[platform.default_clk], {part.name: part for part in resources["uart"].ios}
        assert tuple(pin.site for pin in BOARDS[name].pins[:3]) == tuple(
            part.ios[0].names[0] for part in (clock, uart["rx"], uart["tx"])
        )
        assert BOARDS[name].oscillator_mhz * 1e6 == clock.clock.frequency
