"""Confidence, probabilities, and statuses that mean the same whatever k is."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from neural_cortex.sim import Classifier, NeuralCortexClassifier
from neural_cortex.sim.classifier.tuning.trust import Calibration, shortfall

pytestmark = pytest.mark.filterwarnings("error", "ignore:column")


def clouds(rows, seed, apart=3.0):
    chance = np.random.default_rng(seed)
    labels = chance.integers(3, size=rows)
    return apart * np.eye(3)[labels] + chance.normal(size=(rows, 3)), np.array(list("abc"))[labels]


@pytest.mark.parametrize("top_k", [1, 5, 32])
def test_statuses_and_confidence_mean_the_same_whatever_k(top_k):
    classifier = Classifier.fit(*clouds(1000, 0), top_k=top_k, backend="golden")
    table, labels = clouds(3000, 1)
    found = classifier.predict(table)
    right, identified, uncertain = (
        found.label == labels,
        found.status == "identified",
        found.status == "uncertain",
    )
    assert identified.mean() > 0.75 and right[identified].mean() > 0.96
    assert uncertain.mean() > 0.02 and right[uncertain].mean() < 0.85
    assert (found.status == "unknown").mean() < 0.07
    for rows in (identified, uncertain):
        assert abs(found.confidence[rows].mean() - right[rows].mean()) < 0.1
    assert classifier.caution() is None


def test_a_hard_table_says_so_also_after_loading(tmp_path):
    with pytest.warns(UserWarning, match="identified rows are less than 93% right"):
        classifier = Classifier.fit(*clouds(600, 0, apart=0.5), backend="golden")
    classifier.save(tmp_path / "state")
    loaded, table = Classifier.load(tmp_path / "state", backend="golden"), clouds(50, 1)[0]
    assert loaded.caution() == classifier.caution()
    assert np.array_equal(loaded.predict_proba(table), classifier.predict_proba(table))
    assert shortfall(93, 100) is shortfall(0, 0) is None and "92 of 100" in shortfall(92, 100)


def test_one_row_of_each_class_is_identified_with_a_caution():
    table = [[1, 1], [5, 9], [9, 2]]
    with pytest.warns(UserWarning, match="too few training rows"):
        classifier = Classifier.fit(table, list("abc"), backend="golden")
    assert set(classifier.predict(table).status) == {"identified"}


def test_a_digit_that_was_never_learned_is_mostly_unknown():
    table, labels = load_digits(return_X_y=True)
    known = np.random.default_rng(0).permutation(np.flatnonzero(labels != 4))
    classifier = Classifier.fit(table[known[:1000]], labels[known[:1000]], backend="golden")
    assert (classifier.predict(table[labels == 4]).status == "unknown").mean() > 0.7
    assert (classifier.predict(table[known[1000:]]).status == "unknown").mean() < 0.07


def test_probabilities_follow_the_labels_and_name_the_second_guess():
    table, labels = clouds(600, 0)
    estimator = NeuralCortexClassifier(top_k=1).partial_fit(table, labels, classes=list("abcd"))
    asked, truth = clouds(1000, 1)
    asked[0], asked[1, 0] = np.nan, 1e9
    probabilities = estimator.predict_proba(asked)
    assert (estimator.classes_[probabilities.argmax(axis=1)] == estimator.predict(asked)).all()
    assert np.array_equal(probabilities.max(axis=1), estimator.classifier_.predict(asked).confidence)
    assert np.allclose(probabilities[:2], [1 / 3, 1 / 3, 1 / 3, 0], atol=1e-5)
    wrong = estimator.predict(asked) != truth
    assert (estimator.classes_[probabilities.argsort(axis=1)[:, -2]] == truth)[wrong].mean() > 0.7


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 40), st.floats(0, 1), st.floats(0, 1), st.integers(0, 39), st.integers(0, 39))
def test_the_label_always_has_the_largest_probability(classes, chance, rival_share, label, rival):
    confidence = np.array([max(chance, min(1 / classes + 1e-6, 1))])
    label, rival = np.array([label % classes]), np.array([rival % classes])
    (row,) = Calibration(rival_share=rival_share).probabilities(label, rival, confidence, classes)
    assert row.min() >= 0 and np.isclose(row.sum(), 1)
    assert np.flatnonzero(row == row.max()).tolist() == label.tolist()


def test_a_classifier_that_was_saved_without_a_calibration_gets_one():
    classifier = Classifier.load(Path(__file__).with_name("version-2.state"), backend="golden")
    found = classifier.predict(np.random.default_rng(1).integers(4, size=(200, 3)) / 4)
    sure, unsure = (found.confidence[found.status == status].mean() for status in ("identified", "uncertain"))
    assert 0.5 < unsure < sure < 0.97  # A tenth of its labels are wrong.


@pytest.mark.needs_compiler
def test_the_rtl_gives_the_same_confidence_and_takes_a_lesson():
    asked, answers = clouds(60, 1, apart=4)[0], []
    for backend in ("golden", "rtl"):
        with Classifier.fit(*clouds(150, 0, apart=4), top_k=1, backend=backend) as classifier:
            classifier.learn(asked[:3], ["a", "b", "new"], teach=True)
            found = classifier.predict(asked)
            assert found.label[:3].tolist() == ["a", "b", "new"]
            answers.append((found.status.tolist(), classifier.predict_proba(asked).tolist()))
    assert answers[0] == answers[1]


def test_training_by_teach_is_not_sure_of_copies_that_disagree():
    chance = np.random.default_rng(0)
    table = chance.integers(3, size=(1300, 3))
    labels = np.where((table.sum(axis=1) > 2) ^ (chance.random(1300) < 0.2), "a", "b")
    with pytest.warns(UserWarning, match="are less than 93%"):
        classifier = Classifier.fit(table[:300], labels[:300], teach=True, backend="golden")
    found = classifier.predict(table[300:])
    assert abs(found.confidence.mean() - (found.label == labels[300:]).mean()) < 0.07
    assert classifier.calibration.identified > 200


def test_training_by_teach_is_not_flattered_by_a_projection_that_saw_the_labels():
    chance = np.random.default_rng(1)
    labels = chance.integers(2, size=1060)
    table = chance.normal(size=(1060, 60)) + 0.25 * labels[:, None]
    with pytest.warns(UserWarning, match="identified rows"):
        classifier = Classifier.fit(table[:60], labels[:60], teach=True, backend="golden")
    found = classifier.predict(table[60:])
    assert classifier.encoder.projection
    assert found.confidence.mean() < (found.label == labels[60:].astype(str)).mean() + 0.1
