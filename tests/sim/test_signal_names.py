"""Every signal of every design has a name that Verilog and a waveform can show unchanged."""

import re
from collections import Counter

import numpy as np
import pytest
import small_classifier
from amaranth import Fragment, Module, Signal, Value
from amaranth.lib import wiring
from port_core import PortCore

from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.hdl.buses.mapped import WishboneCore
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.encoders.table import SampleEncoder
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold
from neural_cortex.hdl.link import Link
from neural_cortex.hdl.memory.models.core import modelled
from neural_cortex.hdl.memory.port import ExternalMemory
from neural_cortex.hdl.verilog_style import RESERVED
from neural_cortex.sim import Classifier
from verification.designs import DESIGNS

MEANINGLESS = re.compile(r"(unnamed|delayed|pulse|held|fsm_state)(_[dq]\w*|_\d+)?|.*\$.*")
CONFIGS = {
    **DESIGNS,
    "external": IndexConfig(1, 9000, 99, 8, 50, dense=(3, 8000), segment=32, rank="jaccard", memory="axi"),
    "sensors": MonitorConfig(3, 64, frozen=True, window=9),
    "sketch": ImageConfig(side=24, names=4),
    "rings": ImageConfig("paper", side=24, names=4, codes=700),
}


def ports(fragment):
    component = next((each for each in fragment.origins or () if isinstance(each, wiring.Component)), None)
    flat = component.signature.flatten(component) if component else ()
    return {id(Value.cast(port)) for _, _, port in flat}


def bad_names(design):
    """In each module, its own signals and its submodules. A submodule's ports take its name in Verilog."""
    found, fragments = [], Fragment.get(design, None).prepare(ports=()).fragments
    for fragment, info in fragments.items():
        children = [child for child, _, _ in fragment.subfragments]
        if type(fragment) is not Fragment or not any(
            type(each).__module__.startswith(("neural_cortex", __name__)) for each in fragment.origins
        ):
            continue
        theirs = {id(signal) for child in children for signal in fragments[child].used_signals}.union(
            *map(ports, children)
        )
        own = [signal for signal in info.used_signals if id(signal) not in theirs - ports(fragment)]
        names = Counter(signal.name for signal in own if signal.name and len(signal))
        names.update(name for _, name, _ in fragment.subfragments)
        found += [
            ".".join([*info.name[1:], name])
            for name, count in names.items()
            if count > 1 or name in RESERVED or MEANINGLESS.fullmatch(name)
        ]
        for machine in fragment.generated.values():
            found += [state for state in machine.encoding if not state.isupper()]
    return found


@pytest.mark.parametrize("name", CONFIGS)
def test_a_design_has_no_repeated_reserved_or_meaningless_name(name):
    assert bad_names(make_core(CONFIGS[name])) == []


def test_nor_has_the_serial_link():
    assert bad_names(Link(make_core(DESIGNS["pm"]), clock_mhz=12, baud=1e6, buffer_bytes=512)) == []


@pytest.mark.parametrize("kind", ["axi", "sdram"])
def test_nor_has_a_memorys_controller_or_model(kind):
    assert bad_names(modelled(PortCore(ExternalMemory(kind, 1 << 20)))) == []


def test_each_kind_of_bad_name_is_found():
    class Careless(wiring.Component):
        row: wiring.In(4)

        def elaborate(self, platform):
            m = Module()
            m.d.sync += [Signal(name="row").eq(delay(m, self.row + 1)), Signal(name="before").eq(1)]
            return m

    assert sorted(bad_names(Careless())) == ["before", "row", "unnamed_d1"]


def test_pipeline_registers_are_named_by_source_and_depth():
    m, row, valid = Module(), Signal(4, name="row"), Signal(name="valid")
    assert delay(m, delay(m, row), 2).name == "row_d3"
    assert delay(m, row).name == "row_d1_1"
    assert delay(m, row + 1, 2, name="next_row").name == "next_row_d2"
    assert delay_flag(m, valid).name == "valid_d1"
    assert hold(m, row, valid).name == "row_q"
    Fragment.get(m, None)


def test_nor_has_a_table_encoder():
    table = np.random.default_rng(0).normal(size=(24, 3))
    classifier = Classifier.fit(table, table[:, 0] > 0, backend="golden")
    assert bad_names(SampleEncoder(classifier.encoder, classifier.index.config)) == []


def test_nor_has_a_peripheral():
    assert bad_names(WishboneCore(small_classifier.trained(top_k=1), bus_clock=True)) == []
