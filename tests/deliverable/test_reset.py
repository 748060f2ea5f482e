"""A core that retains its contents loses nothing to a reset, and a blank one needs no initial values."""

import dataclasses
import random
import re

import numpy as np
import pytest
from amaranth import Fragment

from neural_cortex.golden.designs import config_from_tables
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations, encode_results
from neural_cortex.hdl.axi import AxiCore
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.netlist import to_rtlil
from neural_cortex.hdl.programs import run_tool
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.backends.clocked import Limits
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.delivery import write_verilog
from neural_cortex.sim.toolchain.tools import ICARUS

ENGINES = {
    "list": IndexConfig(regions=3, columns=5, names=7, lanes=2, top_k=2, label_bits=2),
    "pool": IndexConfig(regions=1, columns=5, names=7, max_features=4, postings=20, label_bits=2),
    "bitmap": IndexConfig(regions=3, columns=5, names=7, lanes=2, engine="bitmap", label_bits=2),
}
DESIGNS = {
    "list": {"index": {"regions": 1, "columns": 9, "names": 5, "max_features": 3, "postings": 9}},
    "bitmap": {"index": {"regions": 3, "columns": 4, "names": 5, "engine": "bitmap", "top_k": 2}},
    "options": {
        "index": {"regions": 3, "columns": 6, "names": 9, "lanes": 3, "rank": "jaccard", "top_k": 2}
        | {"radius": 1, "margin": 10, "label_bits": 2, "context_bits": 1, "epoch_bits": 2}
    },
    "replacing": {
        "index": {"regions": 2, "columns": 3, "names": 3, "engine": "bitmap", "when_full": "replace"}
    },
    "best": {"index": {"regions": 3, "columns": 4, "names": 5, "engine": "bitmap", "lanes": 2, "radius": 1}},
    "pm": {"pm": {"modules": [3, 2], "inputs": 4, "fold": 2, "feedback": 1, "attention": 5}},
    "hierarchy": {
        "hierarchy": {"levels": [{"regions": 2, "columns": 3, "names": 6}, {"regions": 2, "names": 4}]}
    },
    "images": {"images": {"side": 24, "names": 2}},
    "monitor": {"monitor": {"channels": 2, "calibration": 32, "window": 2, "names": 8, "sample_bits": 10}},
}
TRAINED = [[0, 1, 2], [0, 1, 3], [1, 2, 4], [0, 2, 3]]
NEW = [0, 2, 4]


def trained(config):
    model = IndexModel(config)
    model.run(Operations.of(Op.STORE, TRAINED, label=[1, 2, 3, 1]))
    model.run(Operations.of(Op.SET_THRESHOLD, argument=30))
    return model


def design(name, keep_on_reset):
    return dataclasses.replace(config_from_tables(DESIGNS[name]), keep_on_reset=keep_on_reset)


@pytest.mark.needs_compiler
@pytest.mark.parametrize("engine", ENGINES)
def test_a_reset_on_any_clock_of_an_operation_leaves_it_whole_or_absent(engine):
    config = ENGINES[engine]
    model = trained(config)
    reads = Operations.of([Op.READ] * config.names, argument=range(config.names))
    inspection = Operations.concatenate([reads, Operations.of(Op.QUERY, [*TRAINED, NEW, [0, 4, 3]])])
    restore = Operations.of(Op.RESTORE, [TRAINED[1]], argument=1, label=2)
    forget_new = Operations.of(Op.FORGET, argument=len(TRAINED))

    with open_backend("cxxrtl", make_core(config, model.contents())) as rtl:

        def agree(operations):
            words = rtl.exchange(encode_operations(config, operations)).words
            return np.array_equal(words, encode_results(config, model.run(operations)))

        for operation, undo in (
            (Operations.of(Op.STORE, [NEW], label=3), forget_new),
            (Operations.of(Op.LEARN, [NEW], label=3), forget_new),
            (Operations.of(Op.FORGET, argument=1), restore),
            (Operations.of(Op.QUERY, [NEW]), forget_new),
        ):
            commands, outcomes = encode_operations(config, operation), set()
            for clocks in range(1, 10_000):
                stretch = rtl._run(commands, Limits(clocks, 1, clocks + 1, clocks + 1))
                rtl.reset()
                outcomes.add(accepted := stretch.sent == len(commands))
                if accepted:
                    model.run(operation)
                assert agree(inspection), f"after a reset on clock {clocks}"
                assert agree(undo)
                if stretch.clocks < clocks:
                    break
            assert clocks > 10 and outcomes == ({True} if len(commands) == 1 else {False, True})


def test_amaranths_simulator_keeps_contents_too_until_clear():
    config = ENGINES["bitmap"]
    model = trained(config)
    query = Operations.of(Op.QUERY, TRAINED[:2])
    with open_backend("amaranth", make_core(config, model.contents())) as rtl:
        for operations in (query, query, Operations.of(Op.CLEAR), query):
            words = rtl.exchange(encode_operations(config, operations)).words
            assert np.array_equal(words, encode_results(config, model.run(operations)))
            rtl.reset()


@pytest.mark.parametrize("name", ["list", "bitmap", "pm", "hierarchy", "images", "monitor"])
def test_keep_on_reset_holds_for_every_design_under_idles_and_stalls(name):
    check_core(design(name, True), "icarus", operations=32 if name == "images" else 80)


@pytest.mark.slow
@pytest.mark.parametrize("keep_on_reset", [False, True])
@pytest.mark.parametrize("name", DESIGNS)
def test_a_blank_core_works_from_random_power_up_values(name, keep_on_reset, tmp_path):
    bus = {"bitmap": "axi", "pm": "wishbone", "hierarchy": "axi-lite"}.get(name, "native")
    write_verilog(design(name, keep_on_reset), tmp_path, name="core", bus=bus, bus_clock=name == "pm")
    iverilog, chance = ICARUS.install().path, random.Random(0)
    text = (tmp_path / "core.v").read_text()
    # Memories start as junk too, because an X would spread further than any real value does.
    text = re.sub(
        r"^  reg .*words \[(\d+):0\];",
        r"\g<0> integer n; initial for (n = 0; n <= \1; n = n + 1) words[n] = {8{$random}};",
        text,
        flags=re.MULTILINE,
    )
    text, read_registers = re.subn(r"(?m)^  reg .*?(\w+__reg\w*);", r"\g<0> initial \1 = {8{$random}};", text)
    assert read_registers
    randoms = [chance.getrandbits] * (1 if name == "images" else 3)
    for bits in (*randoms, lambda width: (1 << width) - 1):
        scrambled, count = re.subn(
            r"^(  initial \S+ +=) (\d+)'.*",
            lambda line, bits=bits: f"{line[1]} {line[2]}'h{bits(int(line[2])):x};",
            text,
            flags=re.MULTILINE,
        )
        assert count > 20
        (tmp_path / "core.v").write_text(scrambled)
        run_tool([iverilog, "-DSYNTHESIS", "-o", "bench", "core_tb.v", "core.v"], tmp_path)
        assert "PASS" in run_tool([iverilog.with_stem("vvp"), "-n", "bench"], tmp_path)


def test_axi_registers_start_from_a_trained_cores_own_settings():
    config = ENGINES["bitmap"]
    contents = trained(config).contents()
    told, untold = (AxiCore(make_core(config, contents), given) for given in (contents, None))
    assert to_rtlil(told, "top") == to_rtlil(untold, "top")


def test_a_retaining_core_is_the_same_each_time_that_it_is_elaborated():
    core = make_core(design("list", True))
    first = to_rtlil(core, "top")
    Fragment.get(core, None)
    assert to_rtlil(core, "top") == first


def test_keep_on_reset_is_true_or_false_and_belongs_to_a_whole_hierarchy():
    with pytest.raises(InputError, match="keep_on_reset must be true or false, not 1"):
        design("pm", 1)
    level = {"regions": 2, "columns": 3, "names": 6, "keep_on_reset": True}
    with pytest.raises(InputError, match=r"stands under \[hierarchy\]"):
        config_from_tables({"hierarchy": {"levels": [level]}})
    kept = design("hierarchy", True)
    assert config_from_tables({"hierarchy": kept.to_table()}) == kept
