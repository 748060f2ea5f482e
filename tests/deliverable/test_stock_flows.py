"""A trained core's files, in tools that are given no option of ours."""

import re
from pathlib import Path

import numpy as np
import pytest
from pyslang.driver import Driver

from neural_cortex.golden.designs import config_from_tables
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.state import State
from neural_cortex.hdl.boards import tools as fpga_tools
from neural_cortex.hdl.programs import ToolError, run_tool
from neural_cortex.sim import PM, Classifier, Hierarchy, Index, compare
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.toolchain.tools import ICARUS, VERILATOR

DEBIAN_VERILATOR = Path("/usr/bin/verilator")
NEIGHBOURS = {
    "timed.v": "`timescale 1ns/1ps\nmodule timed; endmodule\n",
    "plain.v": "module plain; endmodule\n",
}


def trained_index(count, **keys):
    index = Index(backend="golden", **keys)
    rng, config = np.random.default_rng(0), index.config
    patterns = rng.integers(config.columns, size=(count, max(config.regions, 3))).tolist()
    index.store(patterns, labels=rng.integers(1 << config.label_bits, size=count))
    index.forget([1])
    index.store([[0, None, 1] if config.ordered else [1, 0]], context=config.context_bits)
    return State(config, index.contents())


def passes(folder, core="core.v", bench="core_tb.v"):
    iverilog = ICARUS.install().path
    run_tool([iverilog, "-o", "bench", bench, core], folder)
    return "PASS" in run_tool([iverilog.with_stem("vvp"), "-n", "bench"], folder)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("classifier"), np.random.default_rng(0)
    table = rng.normal(size=(24, 3))
    Classifier.fit(table, table[:, 0] > 0, backend="golden").save(folder / "model.state")
    write_verilog(State.load(folder / "model.state"), folder, name="core", bus="axi")
    for name, bus in (("lite", "axi-lite"), ("wish", "wishbone")):
        write_verilog(
            State.load(folder / "model.state"), folder, name=name, bus=bus, bus_clock=name == "wish"
        )
    for name, text in NEIGHBOURS.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.needs_verilator
@pytest.mark.parametrize("debian", [False, True], ids=["ours", "Debian's"])
def test_verilator_compiles_the_files_beside_others_with_or_without_a_timescale(debian, classifier):
    if debian and not DEBIAN_VERILATOR.exists():
        pytest.skip("Debian's Verilator is not installed")
    verilator = DEBIAN_VERILATOR if debian else VERILATOR.find().path
    for top in ("core_example", "core_encoder", "core_tb"):
        for neighbour in NEIGHBOURS:
            for files in ([neighbour, f"{top}.v", "core.v"], [f"{top}.v", "core.v", neighbour]):
                run_tool([verilator, "--lint-only", "--timing", "--top-module", top, *files], classifier)
    for name in ("core", "lite", "wish"):
        run_tool([verilator, "--lint-only", "-Wall", f"{name}_example.v", f"{name}.v"], classifier)
        run_tool([verilator, "--lint-only", "--timing", f"{name}_tb.v", f"{name}.v"], classifier)


@pytest.mark.parametrize("name", ["core", "lite", "wish"])
def test_a_classifiers_testbench_passes_and_catches_a_fault_in_its_encoder(name, classifier, tmp_path):
    for file in classifier.glob(f"{name}*.v"):
        (tmp_path / file.name).write_text(
            re.sub(r"\.sample_valid\(\w+\)", ".sample_valid(1'b0)", file.read_text())
        )
    assert passes(classifier, f"{name}.v", f"{name}_tb.v")
    bench = tmp_path / f"{name}_tb.v"
    bench.write_text(re.sub(r"PATIENCE = 64'd\d+", "PATIENCE = 64'd3000", bench.read_text()))
    with pytest.raises(ToolError, match=r"FAIL: .* at result word 0 "):
        passes(tmp_path, f"{name}.v", bench.name)


@pytest.mark.skipif(not DEBIAN_VERILATOR.exists(), reason="Debian's Verilator is not installed")
@pytest.mark.parametrize(
    "tables",
    [
        {"pm": {"modules": [3, 2], "inputs": 4, "fold": 2, "feedback": 1, "attention": 5}},
        {"images": {"side": 24, "names": 2}},
    ],
    ids=["pm", "images"],
)
def test_debians_verilator_takes_no_vector_for_a_loop(tables, tmp_path):
    write_verilog(config_from_tables(tables), tmp_path, name="core")
    run_tool([DEBIAN_VERILATOR, "--lint-only", "core.v"], tmp_path)


@pytest.mark.parametrize("neighbours", [[], ["timed.v"]])
def test_slang_compiles_the_files(neighbours, classifier, monkeypatch):
    monkeypatch.chdir(classifier)
    driver = Driver()
    driver.addStandardArgs()
    files = [*neighbours, *(path.name for path in classifier.glob("????_*.v")), "core.v", "lite.v", "wish.v"]
    assert driver.parseCommandLine(f"slang {' '.join(files)}") and driver.processOptions()
    assert driver.parseAllSources() and driver.runFullCompilation()


def test_another_design_in_the_same_folder_leaves_no_encoder_behind(classifier, tmp_path):
    for file in classifier.glob("core*"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / "core_notes.v").write_text("mine")
    files = write_verilog(IndexConfig(regions=2, columns=2, names=2), tmp_path, name="core")
    assert {f.name for f in tmp_path.iterdir()} == {
        "core.sha256",
        "core_notes.v",
        *(file.name for file in files),
    }


@pytest.mark.parametrize(
    "keys",
    [
        dict(regions=3, columns=5, names=12, lanes=3),
        dict(regions=1, columns=9, names=12, lanes=2, max_features=4, postings=40, context_bits=1),
        dict(regions=3, columns=5, names=12, engine="bitmap"),
    ],
    ids=["vectors", "pool", "bitmap"],
)
def test_the_testbench_catches_a_change_to_any_stored_label(keys, tmp_path):
    write_verilog(trained_index(10, label_bits=2, **keys), tmp_path, name="core")
    assert passes(tmp_path)
    head, module, rest = re.split(r"(module \w+__tags\b)", (tmp_path / "core.v").read_text())
    for name in range(10):
        changed = re.sub(rf"(words\[{name}\] = )(\d+)'", r"\1\2'd1 ^ \2'", rest, count=1)
        (tmp_path / "changed.v").write_text(head + module + changed)
        with pytest.raises(ToolError, match="a result is wrong"):
            passes(tmp_path, "changed.v")


def test_trained_hierarchies_and_pm_networks_pass_their_testbenches(tmp_path):
    levels = [
        {"regions": 2, "columns": 3, "names": 6, "lanes": 2},
        {"regions": 1, "names": 4, "max_features": 2},
    ]
    hierarchy = Hierarchy(config_from_tables({"hierarchy": {"levels": levels}}), backend="golden")
    hierarchy.learn([[[0, 1], [2, 2]], [[2, 2], [1, 0]]])
    pm = PM(modules=3, inputs=4, backend="golden")
    pm.learn([[1, 1, -1, -1]] * 9)
    for design in (hierarchy, pm):
        design.save(tmp_path / "state")
        write_verilog(State.load(tmp_path / "state"), tmp_path, name="core")
        assert passes(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        dict(regions=5, columns=37, names=90, lanes=1, label_bits=3),
        dict(regions=3, columns=40, names=90, lanes=11, engine="bitmap"),
    ],
    ids=["list", "bitmap"],
)
def test_trained_contents_survive_a_plain_synth_ice40(keys, tmp_path):
    state = trained_index(80, **keys)
    write_verilog(state, tmp_path, name="core")
    script = "read_verilog core.v; synth_ice40 -top core; splitnets; write_verilog -noattr cells.v"
    fpga_tools.run_fpga_tool(
        "yosys", ["-p", f"{script}; write_file models.v +/ice40/cells_sim.v"], tmp_path, "log"
    )
    cells = (tmp_path / "cells.v").read_text()
    assert "SB_RAM40_4K" in cells
    # A bitstream has 0 for an undefined bit.
    cells = re.sub(r"(\.INIT_\w\(256')(\w+)", lambda init: init[1] + init[2].replace("x", "0"), cells)
    models = (tmp_path / "models.v").read_text()
    (tmp_path / "netlist.v").write_text(f"`define NO_ICE40_DEFAULT_ASSIGNMENTS\n{models}\n{cells}")
    stored = (
        Index(state.config, contents=state.contents, backend="golden").read(state.contents["names"]).features
    )
    options = dict(contents=state.contents, verilog=tmp_path / "netlist.v")
    compare(state.config, query=stored, random=100, **options).assert_equal()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "bus"),
    [
        (np.arange(30) % 7 * 1e12, "wishbone"),
        (np.array(["red", "green", "blue"] * 10), "native"),
        (np.datetime64("2020-01-01") + np.arange(30) % 7 * 40, "axi"),
    ],
    ids=["huge numbers", "text", "dates"],
)
def test_a_classifier_of_one_column_passes_its_testbench(column, bus, tmp_path):
    state = Classifier.fit({"only": column}, column == column[0], backend="golden", radius=1).state()
    write_verilog(state, tmp_path, name="core", bus=bus)
    assert passes(tmp_path)
