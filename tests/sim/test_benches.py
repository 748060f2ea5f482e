"""The emitted Verilog against the golden model under cocotb, and proof that these benches can fail."""

from pathlib import Path

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from toy_core import ToyConfig, ToyCore, toy_vectors

from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.netlist import to_verilog
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.testbench import run_bench

CONFIGS = {
    "vectors": IndexConfig(regions=3, columns=5, names=7, lanes=2, epoch_bits=2),
    "pooled sets": IndexConfig(regions=1, columns=11, names=6, max_features=4, postings=14, top_k=2),
    "bitmap": IndexConfig(regions=3, columns=6, names=7, engine="bitmap", lanes=2, radius=1, label_bits=2),
    "classifier": IndexConfig(
        regions=3,
        columns=6,
        names=7,
        engine="packed",
        radius=2,
        label_bits=2,
        top_k=2,
        taught_bit=True,
        witnesses=4,
    ),
}
NESTED = CONFIGS["vectors"]

WRAPPER = """
// Holds each command beat in a register, and XORs its bit 8 with `twist`.
module wrapper(input clk, input rst, input twist,
               input [{command}:0] in_payload, input in_valid, output in_ready,
               output [{result}:0] out_payload, output out_valid, input out_ready);
  reg [{command}:0] beat;
  reg full;
  wire taken;
  assign in_ready = !full;
  always @(posedge clk)
    if (rst) full <= 0;
    else if (!full) {{full, beat}} <= {{in_valid, in_payload ^ {{twist, 8'd0}}}};
    else if (taken) full <= 0;
  inner memory(.clk(clk), .rst(rst), .command_payload(beat), .command_valid(full), .command_ready(taken),
               .result_payload(out_payload), .result_valid(out_valid), .result_ready(out_ready));
endmodule
"""


@pytest.mark.parametrize(
    ("kind", "name"),
    [*((kind, "icarus") for kind in CONFIGS), ("pooled sets", "verilator"), ("bitmap", "verilator")],
)
def test_an_index_matches_under_idles_stalls_and_resets(kind, name):
    check_core(CONFIGS[kind], name)


def test_a_preloaded_index_keeps_its_contents_through_resets():
    model = IndexModel(NESTED)
    model.run(Operations.of(Op.STORE, [[0, 1, 2], [4, None, 2], [3, 3]]))
    model.run(Operations.of(Op.SET_THRESHOLD, argument=30))
    check_core(NESTED, contents=model.contents(), operations=60)


class Faulty(Core):
    """A toy core with a fault that only one kind of stress can show."""

    def __init__(self, fault):
        super().__init__(ToyConfig(), patience=20)
        self.fault = fault

    def elaborate(self, platform):
        m = Module()
        m.submodules.toy = toy = ToyCore(wipes=self.fault != "never wipes")
        wiring.connect(m, wiring.flipped(self.command), toy.command)
        wiring.connect(m, toy.result, wiring.flipped(self.result))
        within = Signal(reset_less=self.fault == "remembers")
        with m.If(self.command.valid & self.command.ready):
            m.d.sync += within.eq(~self.command.payload.last)
        started = Signal()
        m.d.sync += started.eq(started | self.command.valid & self.command.ready)
        with m.If(within & ~started):
            m.d.comb += toy.command.payload.data.eq(0)
        if self.fault == "ignores stalls":
            m.d.comb += toy.result.ready.eq(1)
        if self.fault == "ignores idles":
            m.d.comb += toy.command.valid.eq(self.command.valid | within)
        return m


def check_toy(fault):
    def make_vectors(config, count, seed, contents):
        return toy_vectors(config, count, seed)

    check_core(ToyConfig(), core=Faulty(fault), make_vectors=make_vectors)


def test_the_bench_passes_a_sound_core():
    check_toy(None)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("ignores stalls", "changed before it was taken"),
        ("ignores idles", "differs|undefined|hung"),
        ("remembers", "differs"),
        ("never wipes", "result_payload is undefined"),
    ],
)
def test_the_bench_finds_a_fault(fault, message):
    with pytest.raises(AssertionError, match=message):
        check_toy(fault)


@pytest.fixture
def run_nested(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    sources = [tmp_path / "wrapper.v", tmp_path / "inner.v"]
    widths = {"command": NESTED.command_layout.width - 1, "result": NESTED.result_layout.width - 1}
    sources[0].write_text(WRAPPER.format(**widths))
    sources[1].write_text(to_verilog(make_core(NESTED), "inner"))

    def run(simulator, test):
        run_bench("nested_bench", sources, simulator=simulator, environment={"COCOTB_TEST_FILTER": test})

    return run


@pytest.mark.parametrize("name", ["icarus", "verilator"])
def test_the_scoreboard_follows_a_core_nested_in_another_design(name, run_nested):
    run_nested(name, "follows")


def test_a_bench_fails_if_the_nested_core_differs_or_no_test_runs(run_nested):
    with pytest.raises(AssertionError, match=r"differs\s+the core gave last=1 status=0"):
        run_nested("icarus", "expects_another_threshold")
    with pytest.raises(AssertionError, match="nested_bench failed on icarus"):
        run_nested("icarus", "no_such_test")
