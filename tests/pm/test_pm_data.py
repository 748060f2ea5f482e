"""PM on data sets: the cut, the keys that the data chooses, the sums, and `pm learn` and `pm respond`."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_sample_image
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import shuffle

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.state import State
from neural_cortex.sim import PM
from neural_cortex.sim.pm import fitting
from neural_cortex.sim.pm.cut import Cut
from neural_cortex.sim.pm.patterns import noisy_templates, pairs
from neural_cortex.sim.pm.verdicts import SilenceWarning

TEMPLATES, COPIES = noisy_templates(36, 0.5, 300, seed=0)
GREY = 100 + 50 * COPIES.astype(int) + np.random.default_rng(0).integers(-20, 21, COPIES.shape)


def network(modules=8, inputs=36, backend="golden", **keys):
    return PM(modules=modules, inputs=inputs, backend=backend, **keys)


def recovered(pm, templates):
    return (np.sign(pm.read_weights()) == templates[:, None]).all(axis=2).any(axis=1).sum()


@pytest.mark.parametrize(("inputs", "density", "modules"), [(25, 0.5, 8), (64, 0.2, 12), (200, 0.7, 8)])
def test_noisy_templates_are_recovered(inputs, density, modules):
    templates, copies = noisy_templates(inputs, density, 600, seed=1)
    pm = network(modules, inputs)
    pm.train(copies, 10)
    assert recovered(pm, templates) == 8


def test_a_rare_template_is_waited_for():
    templates, copies = noisy_templates(64, 0.5, 2000, seed=0, rarest=0.01)
    pm = network(12, 64)
    pm.train(copies)
    assert recovered(pm, templates) == 8 and pm.config.idle_limit > 100


def test_a_rare_exact_pattern_is_waited_for():
    history = network(inputs=4).train(pairs()[[0] * 40 + [1, 2, 3]])
    assert history.locked[-1].sum() == 4 and history.config.tolerance == 16


def test_the_sums_of_digits_beat_random_projections():
    pixels, labels = shuffle(*load_digits(return_X_y=True), random_state=0)
    pm = network(16, 64)
    pm.train(pixels[:1200])
    sums = pm.respond(pixels)
    assert KNeighborsClassifier().fit(sums[:1200], labels[:1200]).score(sums[1200:], labels[1200:]) > 0.84


def test_a_hierarchy_is_tolerant_only_at_level_0():
    templates, copies = noisy_templates(128, 0.5, 400, seed=0)
    pm = network([10, 10], 128)
    pm.train(copies, 25)
    assert pm.config.tolerance[0] > 64 and pm.config.tolerance[1] == 16
    assert len({tuple(fires) for fires in pm.query(templates) if fires.any()}) == 8


@pytest.mark.parametrize("order", ["shuffled", "random", "given"])
def test_the_rehearsal_is_the_training(order, monkeypatch):
    rehearsed, merits = [], fitting._merits
    monkeypatch.setattr(
        fitting, "_merits", lambda level, rows: rehearsed.append(level) or merits(level, rows)
    )
    pm = network(seed=5)
    pm.train(COPIES, 8, order=order)
    assert (pm.read_weights() == rehearsed[0].weights[:, 0].T).all(axis=(1, 2)).any()


def test_the_papers_patterns_keep_the_papers_keys():
    pm = network(inputs=4)
    pm.train(pairs())
    assert pm.config == PMConfig(8, 4)


def test_what_is_given_or_saved_is_kept(tmp_path):
    given = network(tolerance=16)
    with pytest.warns(SilenceWarning, match="Nothing fires: none of the 300 .* tolerance = 16") as caught:
        given.train(COPIES, 1)
    assert given.config == PMConfig(8, 36) and caught[0].filename == __file__
    with pytest.warns(SilenceWarning):
        PM(PMConfig(8, 36, tolerance=16), fold=2, backend="golden").learn(np.tile(COPIES, (2, 1)))

    network().save(tmp_path / "state")
    loaded = PM.load(tmp_path / "state", backend="golden")
    loaded.learn(COPIES[:50])
    assert loaded.config.tolerance == 16

    partly = network(idle_limit=500, respond=False)
    partly.set(threshold_0=2000)
    partly = copy.deepcopy(partly)
    partly.learn(COPIES)
    assert partly.config.tolerance > 16 and not partly.config.respond
    assert (partly.settings["idle_limit"], partly.settings["threshold_0"]) == (500, 2000)


def test_only_the_first_patterns_choose():
    pm = network()
    pm.learn(TEMPLATES)
    pm.learn(COPIES[:50])
    assert pm.config.tolerance == 16
    with pytest.raises(InputError, match="only"):
        pm.learn(GREY)


def test_each_kind_of_values_gets_its_cut():
    random = np.random.default_rng(0)
    for values in (COPIES, COPIES > 0, (COPIES > 0) * 1, (COPIES > 0) * np.uint8(255), GREY):
        assert np.array_equal(Cut.choose(values)(values), COPIES > 0)
    unevenly_lit = GREY + random.integers(1000, size=(len(GREY), 1))
    assert np.array_equal(Cut.choose(unevenly_lit)(unevenly_lit), GREY.mean(axis=1, keepdims=True) < GREY)
    in_many_units = GREY * 1.5 ** np.arange(36)
    assert (Cut.choose(in_many_units)(in_many_units) == (COPIES > 0)).mean() > 0.95
    assert not Cut("pattern")(np.full((2, 49), 0.1)).any()
    assert Cut.choose(GREY, 7).at == 7 and len(Cut.choose(GREY, "column").at) == 36
    for wrong in ("median", np.nan, None):
        with pytest.raises(InputError, match="the cut must be"):
            network(cut=wrong)


def test_the_cut_is_saved(tmp_path):
    pm = network()
    pm.train(GREY, 10)
    pm.save(tmp_path / "state")
    sums = PM.load(tmp_path / "state", backend="golden").respond(GREY[:1])
    assert np.array_equal(sums, COPIES[:1] @ pm.read_weights().T)


@pytest.mark.parametrize("backend", ["golden", "amaranth", "icarus", "serial:sim"])
def test_respond_gives_the_sums_and_changes_nothing(backend):
    random = np.random.default_rng(0)
    weights, patterns = random.integers(-80, 81, (3, 5)), random.choice([-1, 1], (4, 5))
    weights[:2] = 80 * patterns[0], -80 * patterns[0]
    with network(3, 5, backend) as pm:
        pm.write_weights(weights)
        pm.set(threshold_0=7)
        before = pm.contents()
        assert np.array_equal(pm.respond(patterns), patterns @ weights.T)
        assert all(np.array_equal(before[key], values) for key, values in pm.contents().items())
        assert pm.respond(patterns[:0]).shape == (0, 3)


def test_the_rtl_is_built_for_the_chosen_keys():
    patterns = noisy_templates(12, 0.5, 40, seed=0)[1]
    golden, rtl = network(3, 12), network(3, 12, "icarus", check=True)
    assert np.array_equal(golden.train(patterns, 8).steps, rtl.train(patterns, 8).steps)
    assert rtl.config == golden.config and rtl.config.tolerance > 16
    assert np.array_equal(rtl.respond(patterns), golden.respond(patterns))


def write_table(name, columns, rows):
    Path(name).write_text("\n".join(";".join(map(str, row)) for row in [columns, *rows]))


def test_a_table_is_learned_and_answered(command):
    names = [f"p{n}" for n in range(36)]
    write_table("train.csv", ["kind", *names], [["x", *row] for row in GREY])
    write_table("new.csv", names[::-1], GREY[:3, ::-1])
    learn = "pm learn train.csv --modules 8 --epochs 15 --backend golden"
    assert "column 'kind'" in (refusal := command(learn, 2).err) and "--drop" in refusal
    assert "above 100.0" in command(f"{learn} --drop kind --save state --plot plot.png --report report").out
    weights = np.array(json.loads(Path("report").read_text())["weights"])
    assert {tuple(row) for row in np.sign(weights)} == set(map(tuple, TEMPLATES))

    lines = command("pm respond new.csv --load state --backend golden --format jsonl").out.splitlines()
    assert [json.loads(line)["sums"] for line in lines] == (COPIES[:3] @ weights.T * 4).tolist()
    assert "sum_7" in command("pm respond new.csv --load state --backend golden --format csv").out
    asked = command("run --load state --query new.csv --backend golden --format jsonl").out.splitlines()
    assert [json.loads(line)["fires"] for line in asked] == [json.loads(line)["fires"] for line in lines]
    assert "Nothing fires" in command(f"{learn} --drop kind --tolerance 0 --epochs 1").err


@pytest.mark.parametrize(
    ("cut", "level"), [(2, "2.0."), ("column", "is 2.0, 4.0."), ("pattern", "its pattern.")]
)
def test_a_datasheet_gives_the_cut(command, cut, level):
    pm = network(1, 2, cut=cut)
    pm.learn([[2, 4]])
    pm.save("state")
    command("verilog --load state -o out")
    assert f"{level}\n" in Path("out/neural_cortex.md").read_text()


def test_run_chooses_too_and_a_configuration_follows_its_state(command):
    np.save("grey.npy", np.tile(GREY, (10, 1)))
    Path("pm.toml").write_text("[pm]\nmodules = 8\ninputs = 36\n")
    assert "Chosen from the data" in command("run pm.toml --learn grey.npy --save first --backend golden").err
    assert not command("run pm.toml --load first --query grey.npy --save second --backend golden").err
    first, second = State.load("first"), State.load("second")
    assert first.config.tolerance > 16 and (second.config, second.encoder) == (first.config, first.encoder)
    Path("pm.toml").write_text("[pm]\nmodules = 8\ninputs = 36\ntolerance = 16\n")
    assert "Nothing fires" in command("run pm.toml --learn grey.npy --backend golden").err


def test_a_photograph_gives_edges(command):
    Image.fromarray(load_sample_image("flower.jpg")).save("flower.png")
    command("pm learn flower.png --modules 6 --epochs 2 --backend golden --report report")
    report = json.loads(Path("report").read_text())
    signs = np.sign(report["weights"]).reshape(6, 64)
    places = np.indices((8, 8)).reshape(2, 64) - 3.5
    # A straight edge through the middle has a moment of about 128, and random signs have one of about 23.
    assert (np.linalg.norm(signs @ places.T, axis=1) > 100).sum() >= 5
    assert (report["cut"], report["patterns"]) == ("pattern", 53 * 80)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn", "needs a FILE"),
        ("learn gap.csv", "line 3, column 'b'"),
        ("learn pairs.npy --cut middle", "the cut must be"),
        ("learn pairs.npy --modules 0", "modules must be"),
        ("learn pairs.npy --seeds 2", "for the experiments"),
        ("learn pairs.npy --save pairs.npy", "would overwrite"),
        ("learn wide.npy --config small.toml", "4 cells, not 5"),
        ("learn .", "has no picture"),
        ("respond pairs.npy", "--load"),
        ("features --modules 3", "not for an experiment"),
    ],
)
def test_misuse_is_refused_before_a_simulator_starts(command, line, message):
    Path("gap.csv").write_text("a,b\n1,2\n3,\n5,6\n")
    np.save("wide.npy", np.ones((2, 5)))
    assert message in command(f"pm {line} --backend none", 2).err
