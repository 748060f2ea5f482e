"""Folds, recall, and labels that are measurements."""

import numpy as np
import pandas as pd
import pytest

from neural_cortex.golden.errors import InputError
from neural_cortex.sim import Classifier, Scores, cross_validate
from neural_cortex.sim.classifier import folds, interface
from neural_cortex.sim.classifier.planning import plan, training_columns, training_labels
from neural_cortex.sim.classifier.tuning import Choices


def blobs(rows=60):
    chance = np.random.default_rng(0)
    labels = chance.integers(3, size=rows)
    return labels[:, None] + chance.normal(size=(rows, 3)) * [0.4, 0.7, 3], labels


def test_scores_count_each_class():
    scores = Scores.of([10, 10, 10, 2, 2, None, "Fig"], ["10", "10", "2", "10", "10", "7", "fig"])
    assert list(scores.recall.items()) == [("2", 0), ("10", 2 / 3), ("fig", 1)]
    assert (scores.accuracy, scores.balanced_accuracy) == (0.5, pytest.approx(5 / 9))
    assert scores.never_predicted == []
    assert Scores.of(["a", "b"], ["a", "a"]).never_predicted == ["b"]
    assert Scores.of([""], ["a"]).accuracy is None
    with pytest.raises(InputError, match="2 labels and 1 predictions"):
        Scores.of(["a", "b"], ["a"])


def test_every_class_is_spread_over_the_folds():
    labels = np.repeat([0, 1, 2, 3], [40, 13, 3, 1])
    fold = folds.stratified(labels, 5, 0)
    for part in (fold, *(fold[labels == label] for label in range(4))):
        assert np.ptp(np.bincount(part, minlength=5)) <= 1
    assert (fold == folds.stratified(labels, 5, 0)).all()
    assert (fold != folds.stratified(labels, 5, 1)).any()


def test_a_fold_is_planned_and_learned_without_its_own_rows():
    table, labels = blobs()
    done = cross_validate(table, labels, 3, backend="golden")
    assert done.actual.tolist() == [str(label) for label in labels]
    assert done.scores.accuracy == (done.predictions.label == done.actual).mean() > 0.65
    for number, fold in enumerate(done.folds):
        others = done.fold != number
        alone = plan(table[others], labels[others])
        assert (fold.plan.encoder.fields, fold.plan.config) == (alone.encoder.fields, alone.config)
        assert fold.names == 40


def test_labels_that_nothing_predicts_score_as_chance():
    chance = np.random.default_rng(1)
    done = cross_validate(chance.normal(size=(120, 6)), chance.integers(2, size=120), 3, backend="golden")
    assert done.scores.accuracy < 0.63


def test_the_folds_share_one_core_that_answers_as_their_own(monkeypatch):
    table, labels = blobs()
    opened, index = [], interface.Index
    monkeypatch.setattr(
        interface, "Index", lambda config, **more: opened.append(config) or index(config, **more)
    )
    shared = cross_validate(table, labels, 3, backend="golden", top_k=3)
    assert len({fold.plan.config for fold in shared.folds}) > len(set(opened)) == 1
    monkeypatch.setattr(folds, "_shared", lambda config, _: config)
    own = cross_validate(table, labels, 3, backend="golden", top_k=3)
    assert (shared.predictions.score == own.predictions.score).all()
    for key in ("label", "status", "confidence"):  # Other lanes may break a tie the other way.
        assert (getattr(shared.predictions, key) != getattr(own.predictions, key)).sum() <= 1


@pytest.mark.slow
def test_the_rtl_gives_the_folds_the_same_answers():
    table, labels = blobs()
    golden, rtl = (cross_validate(table, labels, 3, backend=each, balance=True) for each in ("golden", "rtl"))
    assert rtl.predictions.cycles.min() > 0
    np.testing.assert_equal(tuple(rtl.predictions._replace(cycles=None)), tuple(golden.predictions))


@pytest.mark.parametrize(
    ("labels", "keywords", "message"),
    [
        ("aabb", {"folds": 1}, "folds must be"),
        ("aabb", {"folds": 5}, "at least 5 rows, but the table has 4"),
        ("abcd", {"folds": 2}, "every class has only one row"),
        ("aabb", {"folds": 2, "backend": "serial:no-such-port"}, "a board holds one"),
    ],
)
def test_folds_that_cannot_be_made(labels, keywords, message):
    with pytest.raises(InputError, match=message):
        cross_validate([[1], [2], [3], [4]], list(labels), **keywords)


CHANCE = np.random.default_rng(2)
SIZE, NOISE = CHANCE.normal(size=(2, 400))
HUNDRED = np.sort(CHANCE.integers(100, size=400))


def check(labels, column):
    table = {"size": column[: len(labels)], "noise": NOISE[: len(labels)]}
    training_labels(training_columns(table, ()), labels, Choices())


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        (CHANCE.normal(size=400), "400 of them occur only once"),
        (CHANCE.normal(size=12).round(2), "occur only once"),
        ([f"{value:.2f} kg".replace(".", ",") for value in 50 + 9 * SIZE], "occur only once"),
        ((20 + CHANCE.normal(size=400)).round(1), "in fine steps"),
        ((9000 + 900 * SIZE + 500 * NOISE).round(), "with column 'size'"),
        ((50 - 9 * SIZE).round(), "equally common"),
        (CHANCE.integers(-40, 40, size=400), "negative"),
        (pd.Series(HUNDRED, name="Age (years)"), "its name"),
    ],
    ids=["floats", "few", "units", "tenths", "prices", "ages", "signed", "named"],
)
def test_a_measurement_is_no_label(labels, reason):
    with pytest.raises(InputError, match=f"is a measurement, not a class: .*{reason}"):
        check(labels, SIZE)


@pytest.mark.parametrize(
    "labels",
    [
        CHANCE.integers(1, 8, size=400),
        CHANCE.integers(1, 21, size=400) / 2,
        np.arange(1, 11) / 2,
        HUNDRED,
        HUNDRED + 1001,
        np.repeat(CHANCE.choice(10**6, 100), 3),
        np.arange(200),
        1000 + 7 * np.arange(200),
        CHANCE.choice([1.1, 1.2, 1.3, 2.1, 2.2, 3.1, 3.2, 3.3, 4.1], 400),
        pd.Series(CHANCE.choice(10**6, 200), name="person_id"),
    ],
    ids=[
        "few",
        "halves",
        "steps",
        "hundred",
        "thousands",
        "triples",
        "enrolled",
        "spaced",
        "sections",
        "named",
    ],
)
def test_codes_are_labels_even_if_a_column_follows_them(labels):
    check(labels, np.asarray(labels) + NOISE[: len(labels)] / 9)


def test_arbitrary_codes_and_words_are_labels():
    check(CHANCE.choice(10**6, 300), SIZE)
    check(CHANCE.choice(CHANCE.choice(10**5, 60) / 100, 400), SIZE)
    check([f"{number}{letter}" for number in range(50) for letter in "abc"], SIZE)


def test_the_user_may_insist_on_codes():
    table, labels = SIZE[:30, None], SIZE[:30].round(3)
    for fit in (Classifier.fit, cross_validate):
        with pytest.raises(InputError, match="give codes=True"):
            fit(table, labels, backend="golden")
    assert Classifier.fit(table, labels, backend="golden", codes=True).names == 30
