"""With `replace`, a classifier learns without end, and never loses a row that it was trained with."""

import pickle

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.state import State
from neural_cortex.sim import Classifier, NeuralCortexClassifier
from neural_cortex.sim.classifier.planning import plan
from neural_cortex.sim.classifier.tuning import Choices

pytestmark = pytest.mark.filterwarnings("ignore:identified rows")

QUICK = {"backend": "golden", "levels": 32, "radius": 8, "top_k": 3}


def table(rows, seed=0, noise=0.1):
    chance = np.random.default_rng(seed)
    cells = chance.random((rows, 3)).round(3)
    return cells, np.where((cells.sum(axis=1) > 1.5) ^ (chance.random(rows) < noise), "high", "low")


def held(classifier, names):
    return classifier.index.read(np.arange(names)).features


@pytest.mark.parametrize("teach", [False, True])
def test_the_latest_lessons_take_and_the_trained_rows_stay(teach):
    classifier = Classifier.fit(*table(60), replace=True, **QUICK)
    trained, spare = held(classifier, 60), classifier.config.names - 60
    for seed in (1, 2):
        rows, labels = table(100, seed, noise=0.5)
        labels = [*labels[:-2], f"new {seed}", f"newer {seed}"]
        lessons = classifier.learn(rows, labels, teach=teach)
        assert lessons.replaced.sum() > spare and "full" not in lessons.status
        latest = spare if teach else 2
        assert classifier.predict(rows[-latest:]).label.tolist() == labels[-latest:]
        assert classifier.names == len(classifier.index) == classifier.config.names == 76
        classifier = pickle.loads(pickle.dumps(classifier))
    assert held(classifier, 60) == trained
    classifier.protect()
    assert classifier.learn(rows[:1], labels[:1]).status[0] == "full"


def test_a_class_whose_rows_were_replaced_is_rare_again():
    classifier = Classifier.fit(*table(60), replace=True, **QUICK)
    classifier.learn(table(10, 1)[0], ["new"] * 10)
    classifier.learn(*table(16, 2))
    copy = table(60)[0][:1]
    classifier.learn(copy, ["new"])
    assert classifier.predict(copy).label[0] == "new"


@pytest.mark.parametrize("teach", [False, True])
def test_training_that_could_take_every_name_leaves_a_ninth(teach):
    rows, labels = table(150, noise=0.4)
    classifier = Classifier.fit(rows, labels, replace=True, names=27, teach=teach, **QUICK)
    assert classifier.names == len(classifier.index) == 24
    assert held(classifier, 24) == classifier.encode(rows[classifier.rows]).tolist()
    assert classifier.learn(*table(5, 1)).name.tolist() == [24, 25, 26, 24, 25]
    with pytest.raises(InputError, match="names must be a whole number from 2"):
        Classifier.fit(rows, labels, replace=True, names=1, **QUICK)


def test_teaching_with_no_limit_on_names_leaves_out_no_row():
    rows, labels = table(150, noise=0.4)
    chosen = plan(rows, labels, Choices(replace=True, levels=32, radius=8, top_k=3), names=27)
    classifier = Classifier(chosen, backend="golden", grows=True)
    lessons = classifier.train(rows, labels, chosen.lessons(150, teach=True), teach=True)
    assert "full" not in lessons.status and 27 < classifier.names < classifier.config.names


def test_the_estimator_keeps_its_size_however_many_rows_follow():
    estimator = NeuralCortexClassifier(replace=True, **QUICK).fit(*table(40))
    first = estimator.classifier_
    assert estimator.partial_fit(*table(200, 1)).classifier_ is first
    assert first.names == first.config.names == 56


def test_the_commands_train_go_on_and_export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train", 0), ("more", 1)):
        lines = [",".join([*map(str, row), label]) for row, label in zip(*table(40, seed), strict=True)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["a,b,c,kind", *lines]))
    train = "classify train.csv --label kind --backend golden --levels 8 --radius 2 --top-k 1"
    assert main(f"{train} --replace --save replacing".split()) == 0
    assert main(f"{train} --names 40 --save plain".split()) == 0
    assert State.load("replacing").contents["replaceable"].tolist() == []
    assert Classifier.load("plain", backend="golden", replace=True).config.replaces

    go_on = "classify more.csv train.csv --backend golden --save later --load"
    for start, names in (("replacing", 56), ("plain --replace --names 44", 44)):
        assert main(f"{go_on} {start}".split()) == 0
        assert f"learned after training: {80 - names}" in capsys.readouterr().err
        assert sorted(State.load("later").contents["replaceable"]) == list(range(40, names))

    assert main(["verilog", "--load", "plain", "--replace", "--name", "top", "-o", "core"]) == 0
    assert "all 40 names are protected" in capsys.readouterr().err
    assert "| `protect` |" in (tmp_path / "core" / "top.md").read_text()
