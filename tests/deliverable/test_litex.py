"""The LiteX module, and the example SoC in LiteX's simulator and on a ULX3S."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from litex.build.generic_platform import Pins
from litex.build.sim import SimPlatform
from litex.soc.integration import export
from litex.soc.integration.soc_core import SoCCore
from migen import ClockDomain

from neural_cortex.cli.main import main
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.litex import add_core
from neural_cortex.hdl.programs import run_tool
from neural_cortex.sim.delivery import write_verilog

EXAMPLE = Path(__file__).parents[2] / "examples" / "litex_soc"


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("cores"), IndexConfig(regions=2, columns=2, names=2)
    write_verilog(config, folder, name="plain", bus="wishbone")
    write_verilog(config, folder, name="crossed", bus="wishbone", bus_clock=True)
    write_verilog(config, folder, name="bare")
    return folder


@pytest.fixture
def soc():
    soc = SoCCore(
        SimPlatform("SIM", [("sys_clk", 0, Pins(1))]), 1e6, with_uart=False, integrated_rom_size=4096
    )
    soc.cd_sys, soc.cd_fast = ClockDomain("sys"), ClockDomain("fast")
    return soc


def test_two_cores_get_their_own_addresses_and_interrupts(soc, cores):
    add_core(soc, cores / "plain.v")
    add_core(soc, cores / "crossed.v", name="second", origin=0x9000_0000, core_domain="fast")
    soc.finalize()
    header = export.get_mem_header(soc.mem_regions)
    assert "#define PLAIN_BASE 0x80000000L" in header and "#define SECOND_BASE 0x90000000L" in header
    assert soc.constants["PLAIN_INTERRUPT"] != soc.constants["SECOND_INTERRUPT"]
    verilog = str(soc.platform.get_verilog(soc.get_fragment(), name="top"))
    assert re.search(r"\.core_clk\s*\(fast_clk\)", verilog)
    assert re.search(rf"interrupt\[{soc.constants['PLAIN_INTERRUPT']}\] <= \w*plain_irq", verilog)
    for name in ("plain", "crossed"):
        ports = re.search(rf"^module {name}\((.*?)\)", (cores / f"{name}.v").read_text(), re.M | re.S)[1]
        instance = re.search(rf"^{name} \w+\((.*?)^\);", verilog, re.M | re.S)[1]
        assert sorted(re.findall(r"\.(\w+) *\(", instance)) == sorted(re.findall(r"\w+", ports))


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("bare.v", {}, "--bus wishbone"),
        ("plain_tb.v", {}, "--bus wishbone"),
        ("crossed.v", {}, "core_domain"),
        ("plain.v", {"core_domain": "fast"}, "core_domain"),
        ("plain.v", {"name": "cpu"}, "another `name`"),
    ],
)
def test_a_core_that_cannot_work_is_refused(file, options, message, soc, cores):
    with pytest.raises(InputError, match=message):
        add_core(soc, cores / file, **options)


def test_only_this_module_needs_litex():
    root = EXAMPLE.parents[1]
    files = (file for layer in ("golden", "hdl", "sim", "cli") for file in (root / layer).rglob("*.py"))
    users = [
        file for file in files if re.search(r"(from|import) [\w.]*(litex|migen)", file.read_text("utf-8"))
    ]
    assert users == [root / "hdl" / "litex.py"]


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """The commands of docs/litex.md."""
    for tool in ("riscv64-unknown-elf-gcc", "verilator"):
        if not shutil.which(tool):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is missing; see docs/litex.md")
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, EXAMPLE / "make_tables.py"], check=True)
    training = "classify train.csv test.csv --label condition --save pump.state --backend golden"
    assert main(training.split()) == 0
    return lambda *more: run_tool(
        [sys.executable, EXAMPLE / "run.py", "pump.state", "test.csv", *more], tmp_path
    )


@pytest.mark.slow
def test_a_vexriscv_classifies_learns_survives_a_reset_and_restores(run_example):
    printed = run_example()
    new = {stage: int(n) for stage, n in re.findall(r"(\w+) +24 answers as expected, (\d+) of", printed)}
    assert new["trained"] == new["cleared"] == new["original"] == 0
    assert new["taught"] == new["reset"] == new["restored"] > 0
    assert int(re.search(r"13 columns, .* to (\d+) CPU clocks besides", printed)[1]) <= 300


@pytest.mark.slow
def test_the_soc_meets_its_clock_on_a_ulx3s(run_example):
    printed = run_example("--board", "ulx3s-25f")
    assert float(re.search(r"([\d.]+) MHz reached, for a clock of 50.0", printed)[1]) >= 50
    assert b"LFE5U-25F" in Path(printed.splitlines()[-1]).read_bytes()
