"""`PM` and its configuration, as a script uses them."""

import tomllib

import numpy as np
import pytest

from neural_cortex.golden.designs import config_from_tables, config_to_toml
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.sim import PM
from neural_cortex.sim.pm.patterns import pairs


def same_state(one, other):
    first, second = one.state().contents, other.state().contents
    return first.keys() == second.keys() and all(np.array_equal(first[key], second[key]) for key in first)


def test_train_gives_weights_by_epoch_in_the_papers_units():
    history = PM(modules=8, inputs=4, seed=1, backend="golden").train(pairs(), epochs=500)
    assert np.asarray(history).shape == history.weights.shape == (500, 8, 4)
    assert (history.fires @ history[-1] == 20 * pairs().reshape(6, 4)).all()


@pytest.mark.parametrize("backend", ["golden", "amaranth", "icarus", "serial:sim"])
def test_saving_and_going_on_elsewhere_is_never_stopping(backend, tmp_path):
    keys = {"modules": [2, 2], "inputs": 4, "fold": 2, "weight_limit": 7, "seed": 3, "backend": "golden"}
    unbroken, first = PM(**keys), PM(**keys)
    for pm in (unbroken, first):
        pm.set(idle_limit=4)
    whole = unbroken.train(pairs()[:3], 12)
    first.train(pairs()[:3], 5)
    first.save(tmp_path / "first")
    with PM.load(tmp_path / "first", backend=backend) as second:
        middle = second.train(pairs()[:3], 3)
        second.save(tmp_path / "second")
    third = PM.load(tmp_path / "second", backend="golden")
    third.train(pairs()[:3], 4)
    assert np.array_equal(middle.at(0).steps, whole.at(0).steps[5:8])
    assert same_state(third, unbroken)


def test_freezing_thresholds_and_enabling():
    pm = PM(modules=8, inputs=4, backend="golden")
    own = pm.train(pairs()).fires[0].argmax()
    weights = pm.read_weights()
    pm.set(learning=False)
    pm.learn(-np.ones((500, 4)))
    assert np.array_equal(pm.read_weights(), weights)
    pm.set(learning=True)
    pm.enable(own, False)
    assert not pm.learn(pairs()[[0] * 5])[:, own].any()
    pm.learn(pairs()[[1] * 200])
    pm.enable(own)
    assert pm.query(pairs()[:1])[0, own]
    pm.set(threshold_0=320)
    assert not pm.query(pairs()).any()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda pm: pm.train(np.ones((3, 3, 3))), "4 cells, not 3×3"),
        (lambda pm: pm.train(np.ones(4)), "shaped"),
        (lambda pm: pm.train([[1, 1, 1, 1], [1]]), "same size"),
        (lambda pm: pm.train(np.ones((0, 4))), "no patterns"),
        (lambda pm: pm.query(np.eye(4)), r"2 \* patterns - 1"),
        (lambda pm: pm.query([[1, 1, np.nan, 1]]), "pattern 0 has nan"),
        (lambda pm: pm.query([list("abcd")]), "numbers"),
        (lambda pm: pm.train(pairs(), epochs=0), "epochs"),
        (lambda pm: pm.train(pairs(), epochs=10**12), "epochs"),
        (lambda pm: pm.train(pairs(), order="sorted"), "order"),
        (lambda pm: pm.set(threshold_0=321), "0 to 320"),
        (lambda pm: pm.set(speed=1), "'speed' is no run-time setting"),
        (lambda pm: pm.enable(8), "module"),
        (lambda pm: pm.query(pairs(), level=1), "level"),
        (lambda pm: pm.write_weights(np.full((8, 4), 81)), "-80 to 80"),
        (lambda pm: PM(pm.config, seed=-1), "seed"),
        (lambda pm: PM(pm.config, rule="printed", backend="icarus"), "only the golden"),
        (lambda pm: PM(modules=9, inputs=4, contents=pm.state().contents), "shaped"),
        (lambda pm: PM(modules=8, inputs=4, weight_limit=2, contents=pm.state().contents), "-2 to 2"),
    ],
)
def test_misuse_is_named_and_changes_nothing(act, message):
    pm = PM(modules=8, inputs=4, backend="golden")
    with pytest.raises(InputError, match=message):
        act(pm)
    assert same_state(pm, PM(modules=8, inputs=4, backend="golden"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modules": 0}, "modules must be"),
        ({"modules": []}, "1 to 8 levels"),
        ({"modules": [8, "x"]}, "modules must be"),
        ({"modules": [8, 8], "networks": [3, 1]}, "3 does not divide 4"),
        ({"modules": [8, 8], "threshold": [1]}, "each of 2 levels"),
        ({"modules": 1024, "inputs": 4096}, "the limit is"),
        ({"width": 3}, "do not tile"),
        ({"patch_width": 2}, "width must be"),
        ({"threshold": 321}, "0 to 320"),
        ({"signed": 1}, "true or false"),
        ({"feedback": 1}, "two levels"),
        ({"attention": 5, "signed": False}, "signed"),
        ({"folds": 2}, "did you mean 'fold'"),
    ],
)
def test_bad_configurations(keys, message):
    with pytest.raises(InputError, match=message):
        PMConfig.from_table({"modules": 8, "inputs": 4} | keys)


@pytest.mark.parametrize(
    "config", [PMConfig(8, 4), PMConfig([8, 10], 16, width=4, patch_width=2, feedback=2)]
)
def test_a_configuration_survives_toml(config):
    assert config_from_tables(tomllib.loads(config_to_toml(config))) == config


def test_a_configuration_may_be_a_file(tmp_path):
    (tmp_path / "pm.toml").write_text("[pm]\nmodules = 3\ninputs = 5\n")
    assert PM(tmp_path / "pm.toml", backend="golden").read_weights().shape == (3, 5)
