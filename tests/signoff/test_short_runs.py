"""What `compare --random 500` catches."""

import pytest

from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.netlist import to_verilog
from neural_cortex.sim import compare
from verification.mutants import Mutator
from verification.short_runs import SMALL_INDEXES, measure_short_runs, shipped_rig
from verification.text_mutants import TextMutator

pytestmark = pytest.mark.needs_verilator


def test_a_flipped_comparison_is_caught_on_every_seed(tmp_path):
    config, file = SMALL_INDEXES["list"], tmp_path / "flipped.v"
    verilog = to_verilog(make_core(config), "flipped")
    assert " > " in verilog
    file.write_text(verilog.replace(" > ", " < "))
    for seed in range(10):
        mismatch = compare(config, random=500, seed=seed, verilog=file, backend="verilator").mismatch
        assert mismatch.expected["status"] != mismatch.actual["status"]


@pytest.mark.slow
@pytest.mark.parametrize("make", [Mutator, TextMutator])
@pytest.mark.parametrize("engine", SMALL_INDEXES)
def test_a_short_run_catches_nine_mutants_in_ten(engine, make):
    rig = shipped_rig(SMALL_INDEXES[engine])
    catches = measure_short_runs(rig, make(rig, 150, seed=3))
    assert min(map(len, catches.by_seed)) >= 0.9 * len(catches.changing) > 75
