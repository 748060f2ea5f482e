"""What `verilog` writes for a core with external memory, put through its users' tools."""

import random
import re
import shlex
import shutil

import pytest
from pyslang.driver import Driver

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.hdl.litex import NeuralCortex
from neural_cortex.hdl.programs import ToolError, run_tool
from neural_cortex.sim import compare
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.index.inspection import inspection
from neural_cortex.sim.toolchain.tools import ICARUS, VERILATOR

KEYS = dict(memory="axi", axi_width=128, axi_base=0x1_0000_2000)


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("external")
    write_verilog(trained(**KEYS), folder, name="core", bus="axi")
    return folder


def passes(folder, *options):
    iverilog = ICARUS.install().path
    run_tool([iverilog, "-g2005", *options, "-o", "bench", "core_tb.v", "core.v"], folder)
    return "PASS" in run_tool([iverilog.with_stem("vvp"), "-n", "bench"], folder)


def test_a_trained_cores_testbench_needs_its_image(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert passes(copy)
    image = (folder / "core_memory.bin").read_bytes()
    for damaged, message in (
        (image[:-1], "image is missing or cut"),
        (bytes(len(image)), "a result is wrong"),
    ):
        (copy / "core_memory.bin").write_bytes(damaged)
        with pytest.raises(ToolError, match=message):
            passes(copy)


def test_the_datasheet_gives_the_addresses_and_the_image(folder):
    text, size = (folder / "core.md").read_text(), (folder / "core_memory.bin").stat().st_size
    assert f"Copy its {size:,} bytes to address 0x100002000" in text
    assert "| `m_axi_araddr` | output | 64 |" in text and "| `m_axi_rdata` | input | 128 |" in text


@pytest.mark.needs_verilator
def test_verilator_and_slang_accept_the_files(folder, monkeypatch):
    verilator = VERILATOR.find().path
    run_tool([verilator, "--lint-only", "-Wall", "core_example.v", "core.v"], folder)
    run_tool([verilator, "--lint-only", "--timing", "core_tb.v", "core.v"], folder)
    monkeypatch.chdir(folder)
    driver = Driver()
    driver.addStandardArgs()
    assert driver.parseCommandLine("slang core_tb.v core.v") and driver.processOptions()
    assert driver.parseAllSources() and driver.runFullCompilation()


def test_compare_runs_the_file_behind_the_model(folder, trained):
    state = trained(**KEYS)
    options = dict(random=6, contents=state.contents, backend="icarus", verilog=folder / "core.v")
    compare(state.config, **options).assert_equal()
    with pytest.raises(InputError, match="m_axi_wdata has 128 bits, not 64"):
        compare(state.config.changed({"axi_width": 64}), **options)


def test_the_testbench_reads_fewer_names_as_the_columns_grow(trained):
    def reads(columns):
        state = trained(**KEYS, columns=columns)
        commands = inspection(IndexModel(state.config, state.contents), state.contents).commands
        return (state.config.command_layout.unpack(commands)["op"] == Op.READ).sum()

    assert [reads(columns) for columns in (12, 2048, 65536)] == [12, 3, 1]


def test_sdram_is_not_exported(trained, tmp_path):
    with pytest.raises(InputError, match='use memory = "axi"'):
        write_verilog(trained(memory="sdram"), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("bus", "keep_on_reset"), [("native", True), ("wishbone", False)])
def test_a_blank_core_passes_from_random_power_up_values(bus, keep_on_reset, trained, tmp_path):
    config = trained(memory="axi", keep_on_reset=keep_on_reset).config
    write_verilog(config, tmp_path, name="core", bus=bus, bus_clock=bus == "wishbone")
    assert not (tmp_path / "core_memory.bin").exists()
    with pytest.raises(InputError, match="AXI4 master" if bus == "wishbone" else "--bus wishbone"):
        NeuralCortex(None, tmp_path / "core.v")
    chance = random.Random(0)
    scrambled, count = re.subn(
        r"(?m)^(  initial \S+ +=) (\d+)'.*",
        lambda line: f"{line[1]} {line[2]}'h{chance.getrandbits(int(line[2])):x};",
        (tmp_path / "core.v").read_text(),
    )
    (tmp_path / "core.v").write_text(scrambled)
    assert count > 100 and passes(tmp_path, "-DSYNTHESIS")


FAILING_HOST = """
#include "core_driver.h"
extern bool failing;
int main() {
    static core_device core;
    static core_result result;
    static uint8_t saved[CORE_SAVE_BYTES];
    const int32_t features[] = {0, 1};
    core_pattern pattern = {};
    size_t length;
    pattern.features = features, pattern.length = 2;
    if (core_init(&core, 0) || core_run(&core, CORE_OP_QUERY, &pattern, &result) || !result.matches) return 1;
    failing = true;
    if (core_save(&core, saved, sizeof saved, &length) != CORE_ERROR_FAULT) return 2;
    failing = false;
    if (core_run(&core, CORE_OP_STORE, &pattern, &result) != CORE_ERROR_FAULT) return 3;
    return core_clear(&core) || core_run(&core, CORE_OP_STORE, &pattern, &result) ? 4 : 0;
}
"""


@pytest.mark.slow
@pytest.mark.needs_verilator
def test_the_driver_runs_its_example_and_reports_a_fault(trained, tmp_path):
    write_verilog(trained(**KEYS), tmp_path, name="core", bus="axi-lite")
    text = (tmp_path / "core_host.c").read_text().replace("\\\n *", "")
    build, program = map(shlex.split, re.findall(r"^ \*     (.*)", text, re.MULTILINE))
    run_tool([VERILATOR.find().path, *build[1:]], tmp_path)
    assert run_tool([tmp_path / program[0]], tmp_path).endswith("PASS\n")

    harness = tmp_path / "core_verilator.cpp"
    erring = harness.read_text().replace(
        "top.m_axi_rlast =", "top.m_axi_rresp = 2 * failing, top.m_axi_rlast ="
    )
    harness.write_text("bool failing;\n" + erring)
    (tmp_path / "core_host.c").write_text(FAILING_HOST)
    run_tool([VERILATOR.find().path, *build[1:]], tmp_path)
    run_tool([tmp_path / program[0]], tmp_path)
