"""PM on data sets: the cut, the keys that the data chooses, the sums, and `pm learn` and `pm respond`."""

import copy
import json
from pathlib import Path

import numpy as np
import pandas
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
    with pytest.warns(SilenceWarning, match=r"Nothing fires.* tolerance = 16") as caught:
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


def test_a_nearly_constant_column_keeps_its_exceptions():
    rare = np.arange(len(GREY)) < 2
    values = np.column_stack([GREY[:, :3], rare, ~rare, np.full(len(GREY), 0.1)])
    assert np.array_equal(Cut.choose(values)(values)[:, 3:].T, [rare, ~rare, rare & ~rare])


def test_rows_are_cut_as_pictures_if_their_width_is_given():
    framed = np.pad(GREY.reshape(-1, 6, 6), [(0, 0), (2, 2), (2, 2)], constant_values=50)
    pm = network(inputs=100, width=10, tolerance=90)
    pm.learn(framed.reshape(-1, 100))
    assert pm.cut == Cut.choose(framed) and 70 < pm.cut.at < 130


@pytest.mark.parametrize(
    ("patterns", "message"),
    [(GREY[:1], "must not all be the same"), (np.arange(2100**2).reshape(1, 2100, 2100), "not 2100×2100")],
)
def test_patterns_that_cannot_choose_a_cut_leave_it_open(patterns, message):
    pm = network(tolerance=90)
    with pytest.raises(InputError, match=message):
        pm.learn(patterns)
    pm.learn(GREY)
    assert pm.cut == Cut.choose(GREY)


def test_a_given_cut_holds_at_once_and_a_saved_one_is_not_replaced(tmp_path):
    pm = network(cut=100)
    pm.write_weights(80 * TEMPLATES)
    pm.save(tmp_path / "state")
    for each in (pm, copy.copy(pm), PM.load(tmp_path / "state", backend="golden")):
        assert np.array_equal(each.respond(GREY), 80 * COPIES.astype(int) @ TEMPLATES.T)
    for other in (7, "pattern", "column"):
        with pytest.raises(InputError, match=r"keeps its cut.* above 100"):
            PM.load(tmp_path / "state", backend="golden", cut=other)


def test_silence_over_many_short_calls_is_told():
    pm = network()
    with pytest.warns(SilenceWarning, match="fair sample"):
        for few in np.split(np.tile(COPIES, (2, 1)), 100):
            pm.learn(few)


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


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("prefix", ["", "p"])
def test_the_numbering_that_pandas_writes_is_not_learned(command, prefix, index):
    frame = pandas.DataFrame(COPIES).add_prefix(prefix)
    frame.to_csv("train.csv", index=index)
    frame[:1].to_csv("new.csv", index=not index)
    command("pm learn --tolerance 90 --epochs 1 train.csv --backend golden --save state --report report")
    report = json.loads(Path("report").read_text())
    assert (report["patterns"], report["config"]["inputs"], report["cut"]) == (300, 36, None)
    answer = json.loads(command("pm respond new.csv --load state --backend golden --format jsonl").out)
    assert answer["sums"] == (4 * np.array(report["weights"]) @ COPIES[0]).tolist()


def test_a_saved_network_remembers_what_was_dropped(command):
    np.save("labelled.npy", np.column_stack([GREY, np.arange(len(GREY))]))
    np.save("bare.npy", GREY)
    command("pm learn labelled.npy --drop 37 --tolerance 90 --epochs 1 --backend golden --save state")
    respond = "pm respond --load state --backend golden"
    assert command(f"{respond} labelled.npy").out == command(f"{respond} bare.npy").out
    assert "is an input" in command(f"{respond} bare.npy --drop 3", 2).err


@pytest.mark.parametrize(
    ("cut", "level"), [(2, "2.0."), ("column", "is 2.0, 4.0."), ("pattern", "its pattern.")]
)
def test_a_datasheet_gives_the_cut(command, cut, level):
    pm = network(1, 2, cut=cut)
    pm.learn([[1, 3], [3, 5]])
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
        ("learn gap.npy", "gap.npy: patterns must hold finite"),
        ("learn pairs.npy --drop 1", "no column for --drop"),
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
    np.save("gap.npy", [[1, np.nan]])
    np.save("wide.npy", np.ones((2, 5)))
    assert message in command(f"pm {line} --backend none", 2).err
