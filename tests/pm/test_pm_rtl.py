"""The RTL against the golden model, word for word."""

import re
from dataclasses import replace

import numpy as np
import pytest

from neural_cortex.golden.errors import RunError
from neural_cortex.golden.pm.codes import Op
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.words import commands
from neural_cortex.hdl.netlist import to_rtlil
from neural_cortex.hdl.pm.core import PMCore
from neural_cortex.hdl.pm.schedule import Schedule
from neural_cortex.sim import PM, compare
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.designs import vectors
from neural_cortex.sim.pm.experiments import run_experiment
from neural_cortex.sim.pm.operations import checked_by_read
from neural_cortex.sim.pm.patterns import pairs

NETWORK = PMConfig(modules=8, inputs=4)
QUICK = {"weight_limit": 7, "idle_limit": 5, "hold_limit": 12}  # modules lock and decay within a few inputs
EVERYTHING = PMConfig([3, 2], 6, networks=[3, 1], fold=4, feedback=2, attention=20, start_modules=1, **QUICK)
CORNERS = {
    "one of each": PMConfig(1, 1, weight_limit=1, predictor_bits=2, code_shift=0),
    "lanes that end within a network": PMConfig(5, 10, networks=2, fold=4, tolerance=70, **QUICK),
    "parallel with feedback and attention": PMConfig(
        [2, 2], 4, feedback=1, attention=9, start_modules=1, **QUICK
    ),
    "unsigned": PMConfig(3, 18, fold=3, signed=False, threshold=90, tolerance=192, damping=3, idle_limit=6),
    "no predictor": PMConfig(2, 3, fold=2, predictor=False, attention=7, **QUICK),
    "wide numbers": PMConfig(2, 9, weight_limit=2047, predictor_bits=12, code_shift=0, hold_limit=70000),
}
CORNERS |= {
    f"respond, {name}": replace(CORNERS[name], respond=True)
    for name in (
        "one of each",
        "lanes that end within a network",
        "parallel with feedback and attention",
        "unsigned",
    )
}


@pytest.mark.parametrize("name", CORNERS)
def test_corners(name):
    compare(CORNERS[name], random=700, backend="icarus").assert_equal()


@pytest.mark.needs_compiler
@pytest.mark.parametrize("config", [NETWORK, EVERYTHING], ids=["network", "everything"])
def test_many_random_operations(config):
    compare(config, random=20_000).assert_equal()


@pytest.mark.needs_compiler
def test_a_folded_hierarchy_matches_through_learning_and_forgetting():
    (outcome,) = run_experiment("forgetting", backend="rtl", epochs=600, check=True)
    assert outcome.history.locked[599].sum() == 9
    assert outcome.history.locked[749].sum() == 8


@pytest.mark.needs_compiler
def test_the_parallel_network_learns_an_input_every_seven_clocks():
    pm = PM(NETWORK)
    clocks = []
    for repeats in (1, 1, 101):
        before = pm.cycles
        pm.learn(np.tile(pairs(), (repeats, 1, 1)))
        clocks.append(pm.cycles - before)
    assert (clocks[2] - clocks[1]) / 600 == Schedule(NETWORK, NETWORK.top).learn_clocks == 7


def test_there_is_no_multiplier():
    cells = set(re.findall(r"cell \$(\w+)", to_rtlil(PMCore(CORNERS["unsigned"]), "top")))
    assert "add" in cells
    assert not cells & {"mul", "divfloor", "modfloor", "div", "mod"}


@pytest.mark.parametrize(("simulator", "respond"), [("icarus", False), ("icarus", True), ("verilator", True)])
def test_cocotb_bench_with_idles_stalls_and_resets(simulator, respond):
    check_core(replace(EVERYTHING, respond=respond), simulator, operations=200)


@pytest.mark.parametrize("fold", [1, 2])
def test_a_preloaded_core_starts_trained_and_stays_so_through_resets(fold):
    pm = PM(modules=3, inputs=4, fold=fold, backend="golden", **QUICK)
    pm.train(pairs()[:2], 30)
    pm.set(threshold_0=11)
    assert pm.query(pairs()[:2]).any()
    check_core(pm.config, "icarus", operations=60, contents=pm.state().contents)


def test_beats_before_the_last_are_ignored():
    config = CORNERS["one of each"]
    words = np.concatenate([commands(config, Op.CLEAR), vectors(config, 60, 1).commands])
    words[::3, 0] &= ~np.uint32(1)
    compare(config, vectors=[checked_by_read(PMModel(config), [words])], backend="amaranth").assert_equal()


def test_check_catches_a_core_that_differs(monkeypatch):
    monkeypatch.setattr("neural_cortex.hdl.pm.module.PMModule._toss", lambda self, m, old: old.coin[0])
    with pytest.raises(RunError, match=r"differs from the golden model at operation \d+ \(read\)"):
        PM(modules=2, inputs=4, backend="amaranth", check=True).train(pairs(), 1)
