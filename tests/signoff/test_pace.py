"""Faults that change no result and only waste clocks, which the suite must notice all the same."""

import pytest

from neural_cortex.hdl.index import contenders, selection
from neural_cortex.hdl.index.engines.packed import bounds
from verification.bench import Bench, Simulator
from verification.suite import rig_for, suite

pytestmark = [pytest.mark.needs_verilator, pytest.mark.slow]


@pytest.mark.parametrize(
    ("module", "name", "planted", "design", "fault"),
    [
        (
            contenders,
            "larger",
            lambda early, ranked: ranked,
            "packed",
            "the floor is not the k-th best so far",
        ),
        (bounds, "URGENT_WORDS", 3, "packed", "the boxes that are urgent are not the last"),
        (
            selection,
            "_BOUND_BITS",
            2,
            "packed-jaccard",
            "the rows picked are not those whose bounds reach the floor",
        ),
    ],
)
def test_a_fault_that_only_costs_time_is_noticed(module, name, planted, design, fault, monkeypatch):
    monkeypatch.setattr(module, name, planted)
    rig = rig_for(design)
    with Bench(Simulator.of(rig)) as bench:
        assert not bench.play(suite(rig)[0]).failed
        assert f"never: {fault}" in bench.seen
