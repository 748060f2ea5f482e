"""The golden model against the rule of docs/pm.md, written out again in plain integers."""

import numpy as np
import pytest

from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.contents import PARTS, seeded_contents
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.sim import PM
from neural_cortex.sim.pm.patterns import pairs


def plain_step(state, x):
    """One input to a network of 8 modules and 4 inputs, with the default constants."""
    u, v = state["weights"], state["predictors"]
    y = [sum(weight * cell for weight, cell in zip(row, x, strict=True)) for row in u]
    fires = [value > 300 for value in y]
    for i in range(8):
        strength = sum(map(abs, u[i]))
        responds = y[i] >= strength - (strength >> 4)
        others = [k for k in range(8) if k != i and fires[k]]
        error = 64 * responds - min(64, sum(v[i][k] for k in others))
        for k in others:
            v[i][k] = min(63, max(0, v[i][k] + (error >> 2)))
        restart = 160 if fires[i] else 31
        state["countdown"][i] = restart if error > 16 else max(0, state["countdown"][i] - 1)
        state["coin"][i] = (5 * state["coin"][i] + 1) % 65536
        if state["countdown"][i] == 0:
            u[i] = [weight - (state["coin"][i] >> 15) * ((weight > 0) - (weight < 0)) for weight in u[i]]
        elif responds:
            step = error >> 2 + max(1, strength >> 4).bit_length() - 1
            u[i] = [min(80, max(-80, weight + cell * step)) for weight, cell in zip(u[i], x, strict=True)]
    return fires


def test_each_seed_follows_the_plain_rule():
    config = PMConfig(modules=8, inputs=4)
    starts = [seeded_contents(config, seed) for seed in range(3)]
    inputs = pairs().reshape(6, 4)[np.random.default_rng(0).integers(6, size=(1200, 3))]
    model = PMModel(config)
    model.load(*starts)
    fires = model.learn(inputs > 0)
    assert fires.any()
    for seed, start in enumerate(starts):
        state = {part: start[part].tolist() for part in PARTS}
        assert [plain_step(state, x) for x in inputs[:, seed].tolist()] == fires[:, seed].tolist()
        assert state == {part: model.contents(seed)[part].tolist() for part in PARTS}


def test_patches_are_four_rows_by_two_columns():
    config = PMConfig(modules=[8, 10, 10, 10], inputs=64, width=8, patch_width=2)
    image = np.arange(64).reshape(8, 8)
    for k, patch in enumerate(config.wiring.reshape(8, 8)):
        assert patch.tolist() == image[4 * (k // 4) :, 2 * (k % 4) :][:4, :2].ravel().tolist()


@pytest.mark.parametrize("backend", ["golden", "amaranth"])
def test_feedback_lowers_only_the_children_of_a_primed_parent(backend):
    pm = PM(modules=[2, 1], inputs=8, feedback=1, backend=backend)
    pm.write_weights([[80] * 4, [80, 80, -80, -80]] * 2, level=0)
    pm.write_weights([[80, -80, 80, -80]], level=1)
    # The right patch is one cell from both of its network's modules; the parent wants the first.
    damaged, both_damaged = [1, 1, 1, 1, 1, 1, 1, -1], [1, 1, 1, -1] * 2
    assert pm.query([damaged, both_damaged], level=0).tolist() == [[1, 0, 1, 0], [0, 0, 0, 0]]
    assert pm.query([damaged, both_damaged]).tolist() == [[1], [0]]
    pm.set(feedback=0)
    assert not pm.query([damaged]).any()


def test_a_reclaimed_module_returns_only_for_a_new_pattern():
    pm = PM(modules=4, inputs=4, attention=400, start_modules=1, backend="golden")
    history = pm.train(pairs()[:2], 600)
    assert history.enabled.sum(axis=1).max() == 3
    assert history.enabled[-100:].sum(axis=1).tolist() == [2] * 100
    history = pm.train(pairs()[:3], 600)
    assert history.enabled[-1].sum() == history.locked[-1].sum() == 3


def test_a_blank_network_learns_too():
    model = PMModel(PMConfig(modules=8, inputs=4))
    patterns = pairs().reshape(6, 1, 4) > 0
    model.learn(np.tile(patterns, (500, 1, 1)))
    fires = model.query(patterns)[:, 0]
    assert fires.sum(axis=1).tolist() == [1] * 6
    assert fires.any(axis=0).sum() == 6
