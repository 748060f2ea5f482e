"""`run_bench` passes only if some test really ran."""

import pytest

from neural_cortex.sim.testbench import run_bench

BENCH = """
import cocotb

@cocotb.test(skip=True)
async def skipped(top):
    pass

@cocotb.test(skip={skip})
async def other(top):
    assert top.one.value is not None
"""


def test_a_bench_whose_tests_are_all_skipped_fails(tmp_path, monkeypatch):
    source = tmp_path / "top.v"
    source.write_text("module top(output one); assign one = 1; endmodule\n")
    for skip in (False, True):
        (tmp_path / f"bench_{skip}.py").write_text(BENCH.format(skip=skip))
    monkeypatch.syspath_prepend(tmp_path)
    assert "PASS=1" in run_bench("bench_False", [source])
    with pytest.raises(AssertionError, match="no test ran"):
        run_bench("bench_True", [source])
