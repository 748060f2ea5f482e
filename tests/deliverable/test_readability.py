"""The Verilog and the waveforms, as a team that reviews them sees them."""

import re
from functools import cache

import numpy as np
import pytest
import small_classifier
from amaranth import Fragment, Module, Signal
from amaranth.lib import wiring
from toy_core import ToyConfig

from neural_cortex.golden.designs import config_from_tables
from neural_cortex.hdl.amaranth_internals.fragments import ports_of
from neural_cortex.hdl.axi import AxiCore
from neural_cortex.hdl.buses.mapped import WishboneCore
from neural_cortex.hdl.classifier.core import make_classifier
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.lib.ram import Ram
from neural_cortex.hdl.netlist import to_verilog
from neural_cortex.sim.backends import open_backend

LEVELS = [{"regions": 2, "columns": 3, "names": 6}, {"regions": 1, "names": 4, "max_features": 2}]
DESIGNS = {
    "lists": {"index": {"regions": 3, "columns": 5, "names": 16, "lanes": 4}},
    "bitmap": {"index": {"regions": 3, "columns": 5, "names": 8, "engine": "bitmap"}},
    "packed": {"index": {"regions": 2, "columns": 5, "names": 512, "lanes": 8, "engine": "packed"}},
    "hierarchy": {"hierarchy": {"levels": LEVELS}},
    "monitor": {"monitor": {"channels": 2, "calibration": 32, "window": 4, "names": 8}},
    "pm": {"pm": {"modules": 3, "inputs": 4}},
}
each_design = pytest.mark.parametrize("name", [*DESIGNS, "peripheral", "projection"])


@cache
def verilog(name):
    if name == "projection":
        return to_verilog(AxiCore(make_classifier(small_classifier.trained_on_pictures())), "top")
    if name == "peripheral":
        return to_verilog(WishboneCore(small_classifier.trained(), bus_clock=True), "top")
    return to_verilog(AxiCore(make_core(config_from_tables(DESIGNS[name]))), "top")


def logic_of(text):
    return re.sub(r"//.*", "", text)


def ports_by_module(text):
    return {
        name: re.findall(r"\w+", ports) for name, ports in re.findall(r"(?m)^module (\w+)\(([^)]*)", text)
    }


@each_design
def test_names_are_plain_and_every_register_has_one(name):
    logic = logic_of(verilog(name))
    assert not re.findall(r"\\\S+|\w+\$\w*|full_case", logic)
    assert not re.findall(r"(?m)^  reg (?:\S+ )*(?:_\d+_|signal(?:_\d+)?);", logic)


@each_design
def test_every_module_has_a_comment(name):
    before_modules = re.findall(r"(.*)\nmodule ", verilog(name))
    assert len(before_modules) >= 3 and all(re.match(r"// \w", line) for line in before_modules)
    top = WishboneCore if name == "peripheral" else AxiCore
    assert before_modules[0] == f"// {top.__name__}: {top.__doc__.splitlines()[0]}"


@each_design
def test_states_are_compared_and_set_by_name(name):
    logic = logic_of(verilog(name))
    states = re.findall(r"localparam (?:\S+ )?(\w*STATE_\w+) = ", logic)
    assert states and all(re.search(rf"assign .*\b{state}\b", logic) for state in states)
    assert not re.findall(r"_state == \d|\d'h\w+ : \w+_state;", logic)


def test_a_module_has_the_ports_of_its_signature_in_order():
    ports = ports_by_module(verilog("lists"))
    core, ram = make_core(config_from_tables(DESIGNS["lists"])), Ram(1, 2)
    for component in (core, ram):
        Fragment.get(component, None)  # Amaranth warns of a component that is never elaborated
    assert ports["top__core"] == ["clk", "rst", *ports_of(core)]
    assert ports["top__core__engine__intake__patterns"] == ["clk", "rst", *ports_of(ram)]


def test_equal_lanes_share_a_module():
    modules = re.findall(r"(?m)^  (\w+) lane\d+ \(", verilog("lists"))
    assert modules == ["top__core__engine__lane"] * 4
    assert not [name for name in ports_by_module(verilog("lists")) if re.search(r"lane\d", name)]


def test_initial_values_come_in_blocks_short_enough_for_yosys():
    blocks = re.findall(r"(?s)initial begin\n(.*?)  end\n", to_verilog(Ram(16, 512, init=range(512)), "top"))
    assert [block.count("\n") for block in blocks] == [64] * 8
    assert [int(word, 16) for word in re.findall(r"'h(\w+)", "".join(blocks))] == list(range(512))


class Counter(wiring.Component):
    """Counts */ and
    endmodule "quoted" \\

    This paragraph is left out.
    """

    def __init__(self, step):
        self.step, self.secret, self.poked = step, Signal(4, name="output"), Signal(4, name="a$b")
        super().__init__(
            {"count": wiring.Out(4), "unassigned": wiring.Out(2, init=2), "open": wiring.In(2, init=1)}
        )

    def elaborate(self, platform):
        m = Module()
        m.d.sync += [
            self.count.eq(self.count + self.step + self.open),
            self.secret.eq(self.count ^ self.poked),
        ]
        return m


class Unruly(Core):
    """Reads and drives its parts' inner signals, and has a signal that two modules drive."""

    def __init__(self):
        super().__init__(ToyConfig(bytes=4), patience=4)

    def elaborate(self, platform):
        m, sharer, shared = Module(), Module(), Signal(4)
        counters = [Counter(1), Counter(1), Counter(2)]
        m.submodules += [*counters[:2], sharer]
        sharer.submodules.counter = counters[2]
        sharer.d.comb += shared[:2].eq(counters[2].secret)
        m.d.comb += [shared[2:].eq(counters[0].secret[1:]), counters[2].poked.eq(counters[1].count)]
        with m.FSM():
            for state, following in (("FIRST", "then, 2nd"), ("then, 2nd", "LAST"), ("LAST", "FIRST")):
                with m.State(state):
                    m.d.comb += counters[0].poked.eq(len(state))
                    m.next = following
        m.d.comb += [
            self.result.payload.eq((shared + counters[1].unassigned) << 1 | 1),
            self.result.valid.eq(self.command.valid),
            self.command.ready.eq(self.result.ready),
        ]
        return m


def answers(simulator, **options):
    core = Unruly()
    with open_backend(simulator, core, **options) as backend:
        return backend.exchange(core.config.command_layout.pack(40, {"last": 1}))[0]


def test_a_core_that_ignores_its_parts_signatures_still_works():
    expected = answers("amaranth")
    assert len(np.unique(expected)) > 4 and np.array_equal(answers("icarus"), expected)


def test_a_docstring_stays_a_comment():
    assert '\n// Counter: Counts */ and endmodule "quoted" \\\nmodule ' in to_verilog(Unruly(), "top")


@pytest.mark.parametrize(
    "simulator",
    [
        "amaranth",
        "icarus",
        pytest.param("cxxrtl", marks=pytest.mark.needs_compiler),
        pytest.param("verilator", marks=pytest.mark.needs_verilator),
    ],
)
def test_a_waveform_spells_the_states(simulator, tmp_path):
    answers(simulator, waves=tmp_path / "run.vcd")
    waves = (tmp_path / "run.vcd").read_text()
    if simulator == "amaranth":
        assert "sLAST/2 " in waves
    else:
        code = re.search(r"(\S+) fsm_state_ascii ", waves)[1]
        values = re.findall(rf"(?m)^b([01]+) {re.escape(code)}$", waves)
        assert {b"FIRST    ", b"then, 2nd", b"LAST     "} <= {int(bits, 2).to_bytes(9) for bits in values}
