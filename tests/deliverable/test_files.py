"""What `neural-cortex verilog` writes, put through the tools that its users have."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import neural_cortex.hdl
from neural_cortex.cli.main import main
from neural_cortex.golden.designs import config_from_tables, config_to_toml
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.boards import tools as fpga_tools
from neural_cortex.hdl.buses.register_map import register_map
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.devices.ram_forms import rams_in
from neural_cortex.hdl.netlist import to_verilog
from neural_cortex.hdl.programs import ToolError, run_tool
from neural_cortex.sim import Index
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.toolchain.tools import ICARUS, VERILATOR, find_compiler

DESIGNS = {
    "sets": ({"index": {"regions": 1, "columns": 9, "names": 5, "max_features": 3, "postings": 9}}, "native"),
    "tiny": ({"index": {"regions": 1, "columns": 1, "names": 1, "max_features": 1}}, "native"),
    "wide": (
        {
            "index": {"regions": 13, "columns": 9, "names": 3, "engine": "bitmap", "rank": "jaccard"}
            | {"top_k": 2, "radius": 1, "margin": 10, "label_bits": 2, "context_bits": 1}
        },
        "axi",
    ),
    "aged": ({"index": {"regions": 2, "columns": 3, "names": 3, "when_full": "replace"}}, "axi"),
    "pm": ({"pm": {"modules": 3, "inputs": 4}}, "axi"),
    "sensors": ({"monitor": {"channels": 3, "calibration": 40, "frozen": True, "names": 8}}, "axi"),
    "mapped": ({"pm": {"modules": 2, "inputs": 30}}, "wishbone"),
}
each_design = pytest.mark.parametrize("name", DESIGNS)

C_PROGRAM = """
#include <stdio.h>
#include "wide.h"
#include "sets.h"
int main(void) {
    uint32_t beat[WIDE_COMMAND_WORDS] = {0};
    const uint32_t result[WIDE_RESULT_WORDS] = {%du};
    wide_set_op(beat, WIDE_OP_CLEAR);
    wide_set_op(beat, WIDE_OP_STORE);
    for (unsigned place = 0; place < WIDE_COMMAND_FEATURE_COUNT; place++)
        wide_set_feature(beat, place, place + 2);
    wide_set_argument(beat, 1000);
    for (unsigned word = 0; word < WIDE_COMMAND_WORDS; word++) printf("%%lu ", (unsigned long)beat[word]);
    printf("%%lu %%u", (unsigned long)wide_get_score(result), WIDE_REG_SETTING_RADIUS);
    return wide_get_status(result) != WIDE_STATUS_FULL;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every design, side by side."""
    folder = tmp_path_factory.mktemp("delivered")
    for name, (tables, bus) in DESIGNS.items():
        write_verilog(config_from_tables(tables), folder, name=name, bus=bus)
    return folder


def run_testbench(folder, name, generation="2005", core=None):
    iverilog = ICARUS.install().path
    run_tool([iverilog, f"-g{generation}", "-o", "bench", f"{name}_tb.v", core or f"{name}.v"], folder)
    return run_tool([iverilog.with_stem("vvp"), "-n", "bench"], folder)


@each_design
@pytest.mark.parametrize("generation", ["2005", "2012"])
def test_the_testbench_passes_with_no_x_on_any_output(name, generation, folder):
    assert "PASS" in run_testbench(folder, name, generation)


@pytest.mark.parametrize(
    ("pattern", "fault", "message"),
    [
        (r"<= words\[", "<= ~words[", "a result is wrong|the core hung|undefined"),
        (r"\.result_valid\(result_valid\)", ".result_valid()", "an output is undefined"),
        (r"\.command_valid\(command_valid\)", ".command_valid(1'b0)", "the core hung"),
    ],
)
def test_the_testbench_can_fail(pattern, fault, message, folder, tmp_path):
    for file in ("sets.v", "sets_tb.v"):
        (tmp_path / file).write_text(re.sub(pattern, fault, (folder / file).read_text()))
    with pytest.raises(ToolError, match=f"FAIL: .*({message})"):
        run_testbench(tmp_path, "sets")


@each_design
@pytest.mark.needs_verilator
def test_lint_is_clean_with_only_the_stated_waivers(name, folder, tmp_path):
    verilator = VERILATOR.find().path
    run_tool([verilator, "--lint-only", "-Wall", f"{name}_example.v", f"{name}.v"], folder)
    waivers = re.findall(r"lint_off (\w+)", (folder / f"{name}.v").read_text())
    assert waivers == ["TIMESCALEMOD", "WIDTH", "UNOPTFLAT", "UNUSEDSIGNAL", "DECLFILENAME"]
    # WIDTH is the name that every version knows, but only its harmless half may be needed.
    strict = (folder / f"{name}.v").read_text().replace("lint_off WIDTH", "lint_off WIDTHEXPAND")
    (tmp_path / f"{name}.v").write_text(strict)
    run_tool([verilator, "--lint-only", "-Wall", f"{name}.v"], tmp_path)


def test_cores_with_different_names_share_a_design(folder):
    for name in DESIGNS:
        modules = re.findall(r"^module (\S+?)\s*\(", (folder / f"{name}.v").read_text(), re.MULTILINE)
        assert len(modules) > 1 and all(re.fullmatch(rf"{name}(__\w+)?", module) for module in modules)
    sources = [f"{name}{ending}" for name in DESIGNS for ending in (".v", "_example.v")]
    assert run_tool([ICARUS.install().path, "-g2005", "-Wall", "-o", "all", *sources], folder) == ""


def test_no_file_names_a_place_on_this_machine(folder):
    places = (folder, Path(neural_cortex.hdl.__file__).resolve().parents[1], Path(sys.prefix))
    for file in folder.glob("*.*"):
        text = file.read_text(encoding="utf-8")
        assert not any(str(place) in text for place in places) and ".py" not in text, file.name


@each_design
def test_the_datasheet_and_core_file_match_the_verilog(name, folder):
    config, datasheet = config_from_tables(DESIGNS[name][0]), (folder / f"{name}.md").read_text()
    top = (folder / f"{name}.v").read_text().partition(f"module {name}(")[2].partition("endmodule")[0]
    ports = re.findall(r"^  (input|output) (?:\[(\d+):0\] )?(\w+);", top, re.MULTILINE)
    assert len(ports) >= 8
    for direction, high, port in ports:
        assert f"| `{port}` | {direction} | {int(high or 0) + 1} |" in datasheet
    assert config_to_toml(config) in datasheet and "| operation | status | clocks |" in datasheet
    listed = re.findall(r'- "(.*)"', (folder / f"{name}.core").read_text())
    assert listed == [f"{name}.v", f"{name}_tb.v"]


@pytest.mark.needs_compiler
@pytest.mark.parametrize("language", [("c", "-std=c99"), ("c++", "-std=c++11")])
def test_the_c_header_packs_words_as_the_golden_model_does(language, folder):
    config = config_from_tables(DESIGNS["wide"][0])
    result = config.result_layout.pack(1, {"status": config.statuses.FULL, "score": 21, "item": 15})
    (folder / "program.c").write_text(C_PROGRAM % result[0, 0])
    strict = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    run_tool([find_compiler().path, "-x", *language, *strict, "program.c", "-o", "program"], folder)
    command = config.command_layout.pack(
        1, {"op": config.ops.STORE, "feature": np.arange(2, 15), "argument": 127}
    )
    radius = next(register.address for register in register_map(config) if register.name == "setting_radius")
    assert list(map(int, run_tool([folder / "program"], folder).split())) == [*command[0], 0, 21, radius]


def test_the_header_has_the_threshold_that_a_trained_core_starts_with(tmp_path):
    index = Index(regions=2, columns=2, names=2, threshold=80, backend="golden")
    index.set(threshold=37)
    write_verilog(index.state(), tmp_path, name="top")
    assert "#define TOP_CONFIG_THRESHOLD 37\n" in (tmp_path / "top.h").read_text()


def test_memories_become_block_ram_under_synth_xilinx(tmp_path):
    config = IndexConfig(regions=16, columns=64, names=4096, lanes=1)
    (tmp_path / "core.v").write_text(to_verilog(make_core(config), "core"))
    script = "read_verilog core.v; synth_xilinx -top core -run :map_ffram; stat"
    fpga_tools.run_fpga_tool("yosys", ["-p", script], tmp_path, "log")
    log = (tmp_path / "log").read_text()
    in_blocks = re.findall(r"mapping memory \S+\.words via \$__XILINX_BLOCKRAM", log)
    large = [ram for ram in rams_in(make_core(config)) if ram.depth >= 1024]
    assert len(in_blocks) >= len(large) >= 3
    assert "emulate_read_first" not in log.rpartition("MEMORY_LIBMAP")[2]


def test_a_preloaded_core_passes_its_testbench_and_an_empty_one_does_not(saved_state, tmp_path, capsys):
    assert main(["verilog", "--load", str(saved_state), "-o", str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines()[0] == str(tmp_path / "neural_cortex.v")
    assert "PASS" in run_testbench(tmp_path, "neural_cortex")
    empty = make_core(IndexConfig(regions=3, columns=5, names=7, lanes=2, top_k=2))
    (tmp_path / "empty.v").write_text(to_verilog(empty, "neural_cortex"))
    with pytest.raises(ToolError, match="a result is wrong"):
        run_testbench(tmp_path, "neural_cortex", core="empty.v")


def test_writing_again_gives_the_same_files_and_keeps_an_edited_one(folder, tmp_path):
    for file in folder.glob("tiny*"):
        shutil.copy(file, tmp_path)
    (tmp_path / "tiny_example.v").write_text("my work")
    notices = []
    files = write_verilog(
        config_from_tables(DESIGNS["tiny"][0]), tmp_path, name="tiny", notice=notices.append
    )
    assert all(file.read_bytes() == (folder / file.name).read_bytes() for file in files)
    assert (tmp_path / "tiny_example.v.1.bak").read_text() == "my work" and len(notices) == 1
    write_verilog(config_from_tables(DESIGNS["sets"][0]), tmp_path, name="tiny", notice=notices.append)
    assert len(notices) == len(list(tmp_path.glob("*.bak"))) == 1


@pytest.mark.parametrize(
    "name", ["", "9lives", "a-b", "../up", "a\n", "café", "x" * 65, "module", "logic", "clk", "TOP"]
)
def test_a_bad_name_is_refused_before_anything_is_written(name, saved_state, tmp_path, capsys):
    assert main(["verilog", "--load", str(saved_state), "-o", str(tmp_path / "out"), "--name", name]) == 2
    assert f"the name {name!r}" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
