"""The memory-mapped buses, under bus models that others wrote."""

from pathlib import Path

import pytest
import small_classifier
from amaranth.sim import Simulator

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import config_from_tables, make_model
from neural_cortex.golden.state import State
from neural_cortex.hdl.buses.mapped import WishboneCore
from neural_cortex.hdl.export.buses import BUSES
from neural_cortex.hdl.netlist import to_verilog
from neural_cortex.sim.testbench import run_bench

LEVELS = [{"regions": 2, "columns": 3, "names": 3}, {"regions": 1, "names": 6, "max_features": 2}]
BLANK = {
    "sets": {"index": {"regions": 1, "columns": 200, "names": 5, "max_features": 3}},
    "wide": {"index": {"regions": 13, "columns": 9, "names": 3, "engine": "bitmap", "label_bits": 16}},
    "pm": {"pm": {"modules": 3, "inputs": 20}},
    "hierarchy": {"hierarchy": {"levels": LEVELS}},
    "images": {"images": {"side": 24, "names": 2}},
    "monitor": {"monitor": {"channels": 2, "calibration": 32, "names": 8}},
}
TRAINED = {
    "lists": {},
    "64 bits": {"engine": "bitmap", "huge": 10**15, "group": 2},
    "projected": {"outputs": 4},
}
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("design", "bus", "core_picoseconds"),
    [
        ("lists", "wishbone", 0),
        ("pm", "axi-lite", 23_302),
        pytest.param("lists", "axi-lite", 3_706, marks=slow),
        pytest.param("64 bits", "wishbone", 31_094, marks=slow),
        pytest.param("64 bits", "axi-lite", 0, marks=slow),
        pytest.param("projected", "wishbone", 0, marks=slow),
        pytest.param("sets", "wishbone", 9_998, marks=slow),
        pytest.param("wide", "axi-lite", 0, marks=slow),
        pytest.param("hierarchy", "wishbone", 0, marks=slow),
        pytest.param("monitor", "axi-lite", 7_202, marks=slow),
        pytest.param("images", "axi-lite", 1_302, marks=slow),
    ],
)
def test_a_bus_model_gets_the_golden_models_answers(design, bus, core_picoseconds, tmp_path, monkeypatch):
    """The bus's clock has a period of 10 ns. A core's period of 0 stands for that same clock."""
    if design in TRAINED:
        source = state = small_classifier.trained(**TRAINED[design])
    else:
        source = config_from_tables(BLANK[design])
        state = State(source, make_model(source).contents())
    state.save(tmp_path / "state")
    (tmp_path / "top.v").write_text(
        to_verilog(BUSES[bus].mapped(source, bus_clock=bool(core_picoseconds)), "top")
    )
    environment = {
        "STATE": str(tmp_path / "state"),
        "TRAINED": "1" * (design in TRAINED),
        "CORE_PICOSECONDS": str(core_picoseconds),
        "OPERATIONS": str(6 if design == "images" else 40),
    }
    monkeypatch.syspath_prepend(Path(__file__).parent)
    log = run_bench("mapped_bench", [tmp_path / "top.v"], environment=environment)
    assert f"PASS={6 + bool(core_picoseconds) if design in TRAINED else 3} FAIL=0" in log


@pytest.mark.parametrize(
    "tables", [BLANK["sets"], BLANK["hierarchy"], BLANK["pm"]], ids=lambda tables: next(iter(tables))
)
def test_a_command_is_taken_at_once_when_busy_has_fallen(tables):
    """So `busy` covers the wipe, in which a core takes none."""
    top = WishboneCore(config_from_tables(tables))
    core, seen = top._registers._core, []

    async def tick(context):
        for level in (1, 0):
            context.set(top.clk, level)
            await context.delay(1e-9)

    async def bench(context):
        context.set(top.wb.adr, 2)
        context.set(top.wb.cyc, 1)
        context.set(top.wb.stb, 1)
        while not seen or seen[-1][0]:
            await tick(context)
            if context.get(top.wb.ack):
                seen.append((context.get(top.wb.dat_r), context.get(core.command.ready)))

    simulator = Simulator(top)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen[0] == (1, 0) and seen[-1] == (0, 1)


def test_a_second_clock_needs_a_memory_mapped_bus(saved_state, tmp_path, capsys):
    assert main(["verilog", "--load", str(saved_state), "-o", str(tmp_path / "out"), "--bus-clock"]) == 2
    assert "axi-lite or wishbone" in capsys.readouterr().err and not list(tmp_path.iterdir())
