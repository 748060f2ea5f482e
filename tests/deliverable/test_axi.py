from pathlib import Path

import pytest

from neural_cortex.cli.main import main
from neural_cortex.sim.testbench import run_bench


@pytest.fixture(scope="module")
def verilog(saved_state, tmp_path_factory):
    folder = tmp_path_factory.mktemp("axi")
    assert main(["verilog", "--load", str(saved_state), "--bus", "axi", "-o", str(folder)]) == 0
    return folder / "neural_cortex.v"


@pytest.mark.parametrize("name", ["icarus", "verilator"])
def test_streams_settings_and_counters_with_cocotbext_axi(name, verilog, saved_state, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    log = run_bench("axi_bench", [verilog], simulator=name, environment={"STATE": str(saved_state)})
    assert "TESTS=5 PASS=5" in log
