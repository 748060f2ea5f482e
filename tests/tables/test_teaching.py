"""After a row is taught, that very row gets its label."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import small_classifier

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.classifier.words import answer_rows
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.sim import Classifier, NeuralCortexClassifier

pytestmark = pytest.mark.filterwarnings("ignore:identified rows")

FORMAT_1 = Path(__file__).parents[1] / "signoff" / "version-1" / "table.state"
FORMAT_2 = Path(__file__).with_name("version-2.state")


def noisy(rows, seed=0, values=None):
    """Two classes with a tenth of the labels wrong. With few `values`, every row has many copies."""
    chance = np.random.default_rng(seed)
    table = chance.random((rows, 3)) if values is None else chance.integers(values, size=(rows, 3)) / values
    return table, np.where((table.sum(axis=1) > 1.3) ^ (chance.random(rows) < 0.1), "high", "low")


def fitted(values=None, **choices):
    return Classifier.fit(*noisy(300, values=values), backend="golden", **{"top_k": 9} | choices)


@pytest.mark.parametrize("values", [None, 2])
def test_one_teach_takes_and_can_be_taken_back(values, tmp_path):
    classifier = fitted(values)
    rows = noisy(12, 1, values)[0]
    rows[::3, 1], rows[1, 0] = np.nan, 1e6
    for row in rows[:, None]:
        for label in ("new", "low", "high", "newer"):
            classifier.learn(row, [label], teach=True)
            assert classifier.predict(row).label[0] == label
    assert classifier.names == len(classifier.index)
    classifier.save(tmp_path / "state")
    for copy in (
        Classifier.load(tmp_path / "state", backend="golden"),
        pickle.loads(pickle.dumps(classifier)),
    ):
        found = copy.predict(rows)
        assert set(found.label) == {"newer"} and set(found.status) == {"identified"}
        assert set(found.confidence) == {1}


def test_every_row_of_a_batch_takes_and_the_last_word_counts():
    classifier, rows = fitted(), noisy(80, 1)[0]
    labels = np.random.default_rng(2).choice(["low", "high", "new"], 80)
    classifier.learn(np.r_[rows[:20], rows], np.r_[labels[20:40], labels], teach=True)
    patterns = list(map(tuple, classifier.encode(rows).matrix(classifier.index.config.regions).tolist()))
    last_word = dict(zip(patterns, labels.tolist(), strict=True))
    assert len(last_word) > 70
    assert classifier.predict(rows).label.tolist() == [last_word[pattern] for pattern in patterns]
    assert classifier.names == len(classifier.index)


def test_copies_with_noisy_labels_still_vote():
    table, _ = noisy(100, 1, values=3)
    found = fitted(values=3).predict(table)
    assert (found.label == np.where(table.sum(axis=1) > 1.3, "high", "low")).all()


@pytest.mark.parametrize("values", [None, 2])
def test_the_first_rows_of_a_class_take_without_teach_and_a_common_class_is_not_forced(values):
    classifier = fitted(values)
    for row in np.array([[[0, 0, 0]], [[0.5, 0.5, 0.5]]]):
        classifier.learn(row, ["new"])
        assert classifier.predict(row).label[0] == "new"
    assert classifier.names == len(classifier.index) == 302
    classifier.learn([[0, 0, 0.5]], ["high"])
    assert classifier.predict([[0, 0, 0.5]]).label[0] == "low"


@pytest.mark.parametrize("teach", [False, True])
def test_partial_fit_keeps_a_new_class_when_it_starts_afresh(teach):
    estimator = NeuralCortexClassifier(top_k=9, teach=teach).fit(*noisy(100))
    row = np.array([[0.1, 0.2, 0.1]])
    assert estimator.partial_fit(row, ["new"]).predict(row)[0] == "new"
    first = estimator.classifier_
    assert estimator.partial_fit(*noisy(100, 1)).predict(row)[0] == "new"
    assert estimator.classifier_ is not first


def test_training_by_teach_knows_its_rows_when_copies_disagree():
    table, labels = noisy(300, values=3)
    classifier = Classifier.fit(table, labels, teach=True, backend="golden")
    held = classifier.index.read(np.arange(classifier.names))
    assert held.features == classifier.encode(table[classifier.rows]).tolist()
    assert np.array(classifier.encoder.classes)[held.label].tolist() == labels[classifier.rows].tolist()


def test_format_2_answers_as_it_did_and_can_be_taught():
    classifier, rows = Classifier.load(FORMAT_2, backend="golden"), noisy(12, 1, values=4)[0]
    found = classifier.predict(rows)
    assert " ".join(found.label) == "high low high low low low low high high low low low"
    assert np.flatnonzero(found.status != "identified").tolist() == [0, 3, 4, 5, 8, 11]
    classifier.learn(rows, ["new"] * 12, teach=True)
    assert set(classifier.predict(rows).label) == {"new"}


def test_format_1_can_be_taught():
    classifier = Classifier.load(FORMAT_1, backend="golden")
    row = {"sold": np.array(["2024-09-07"], "datetime64[D]"), "weight": [58], "colour": ["blue"]}
    for label in ("apple", "pear", "plum"):
        classifier.learn(row, [label], teach=True)
        assert classifier.predict(row).label[0] == label


@pytest.mark.parametrize("far_columns", [False, True])
def test_the_block_takes_a_lesson(far_columns):
    state = small_classifier.trained(far_columns=far_columns, taught_bit=True, witnesses=5, names=64)
    config, model = ClassifierConfig.of(state.config, state.encoder), IndexModel(state.config, state.contents)
    rows = small_classifier.rows(20, 3)
    for place in range(20):
        row = {name: column[place : place + 1] for name, column in rows.items()}
        for label in (3, 1):
            answer_rows(config, model, row, Op.TEACH, label)
            assert config.result_layout.unpack(answer_rows(config, model, row))["label"][0] == label
