"""Flipped bits in the memories."""

import numpy as np
import pytest

from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.hdl.lib.ram import Ram
from verification import faults
from verification.bench import Bench, Outcome, Round, Simulator
from verification.rig import Rig
from verification.stimulus import make_vectors
from verification.suite import NO_UPSETS, damage_rounds

pytestmark = pytest.mark.needs_verilator


@pytest.mark.parametrize("design", ["list", "pool", "list-radius"])
def test_damaged_links_never_hang_the_core_and_clear_mends_them(design, built):
    rig, simulator = built(design)
    settings = rig.config.settings
    mending = Operations.of(
        [Op.CLEAR, *(each.op for each in settings)], argument=[0, *(each.initial for each in settings)]
    )
    rounds = [
        *damage_rounds(rig, seed=7, chances=np.tile([0.003, 0.03, 0.2, 0.5, 1], 6)),
        Round("mending", encode_operations(rig.config, mending), None, upsets=NO_UPSETS),
        Round("mended", *make_vectors(rig.config, 200, seed=8), upsets=NO_UPSETS),
    ]
    with Bench(simulator) as bench:
        assert {bench.play(round).outcome for round in rounds} == {Outcome.PASSED}
        assert "never: a sound search runs out of time" in bench.seen, "no chain was made into a loop"


def test_no_damage_to_any_ram_hangs_an_index_of_sets():
    # Forgetting a set steps through its size, which a flipped bit can make 0.
    rig = Rig(
        IndexConfig(regions=1, columns=8, names=4, max_features=4, lanes=1),
        exposed=lambda core: core.all(Ram),
    )
    rounds = damage_rounds(rig, seed=7, chances=np.tile([0.05, 0.2, 0.5], 20))
    with Bench(Simulator.of(rig)) as bench:
        assert {bench.play(round).outcome for round in rounds} == {Outcome.PASSED}


def test_a_pm_network_learns_its_damaged_weights_again():
    damaged, mended = (curve.mean(axis=0) for curve in faults.pm_accuracy(trials=3).values())
    assert damaged[0] == 1
    assert damaged[-1] < 0.5
    assert mended[-1] > 0.9
