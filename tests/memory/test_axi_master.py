"""The AXI4 master under cocotbext-axi's RAM: behind a core that drives its port, and behind the index."""

import json

import pytest
from port_core import PortCore

from neural_cortex.hdl.memory.axi_core import with_axi_master
from neural_cortex.hdl.memory.port import ExternalMemory
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.testbench import run_bench
from neural_cortex.sim.toolchain.verilog_source import design_of


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("word_bits", "axi_width", "axi_base"),
    [(16, 32, 0x8000_1000), slow(32, 32, 0), slow(16, 128, 0xFFFF_F000), slow(16, 1024, 1 << 40)],
)
def test_the_master_under_delays_errors_silence_and_resets(word_bits, axi_width, axi_base):
    keys = dict(
        kind="axi", words=10_000, word_bits=word_bits, axi_width=axi_width, axi_base=axi_base, patience=400
    )
    design = design_of(with_axi_master(PortCore(ExternalMemory(**keys))))
    run_bench("memory.master_bench", design, environment={"MEMORY": json.dumps(keys)})


@pytest.mark.slow
@pytest.mark.parametrize(("axi_width", "silence"), [(32, True), (256, False)])
def test_an_exported_index_gives_the_golden_answers_or_a_fault(axi_width, silence, trained, tmp_path):
    state = trained(memory="axi", axi_width=axi_width, axi_base=0x4000_3000)
    state.save(tmp_path / "trained.state")
    write_verilog(state, tmp_path, name="core")
    settings = {"FOLDER": str(tmp_path), "TRIALS": "4", "SILENCE": "1" * silence}
    run_bench("memory.engine_bench", [tmp_path / "core.v"], environment=settings)
