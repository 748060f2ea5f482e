"""Rare classes get an equal say from what is stored."""

import numpy as np
import pytest

from neural_cortex.sim import Classifier, NeuralCortexClassifier, Scores
from neural_cortex.sim.classifier import balance

LABELS = np.random.default_rng(0).permutation(np.repeat([0, 1, 3], [100, 20, 2]))


def classes(sizes, distance, seed):
    """Normal clouds that lie `distance` apart."""
    chance = np.random.default_rng(seed)
    labels = chance.permutation(np.repeat(range(len(sizes)), sizes))
    return np.eye(4)[labels] * distance / 2**0.5 + chance.normal(size=(len(labels), 4)), labels


def mean_recall(classifier, count, distance):
    table, labels = classes([300] * count, distance, 1)
    return Scores.of(labels, classifier.predict(table).label).balanced_accuracy


def test_resampling_thins_and_repeats_evenly():
    places = balance.resampled(LABELS, 50)
    assert np.bincount(LABELS[places]).tolist() == [50, 50, 0, 2 * balance.MOST_COPIES]
    copies = np.bincount(places, minlength=len(LABELS))
    assert [set(copies[label == LABELS]) for label in (0, 1, 3)] == [{0, 1}, {2, 3}, {balance.MOST_COPIES}]
    assert np.bincount(LABELS[places[:30]]).tolist() == [10, 10, 0, 10]


def test_the_sizes_fit_the_room():
    assert balance.class_sizes(LABELS)[:: balance._SIZES_TRIED - 1] == [2, 100]
    assert balance.class_sizes(LABELS, 60)[-1] == 20
    assert balance.class_sizes(np.arange(40) % 4) == [10]


def test_matches_are_repeated_as_the_index_would_rank_them():
    rows, scores = np.array([[2, 0, 1, -1], [1, -1, -1, -1]]), np.array([[9, 7, 5, 0], [4, 0, 0, 0]])
    rows, scores = balance.with_copies(rows, scores, np.array([0, 1, 1, 2, 2]))
    assert rows.tolist() == [[2, 2, 0, 1], [1, 1, -1, -1]]
    assert scores.tolist() == [[9, 9, 7, 5], [4, 4, 0, 0]]


@pytest.mark.parametrize(
    ("sizes", "distance", "least"), [([450, 30], 1.5, 0.68), ([150, 150, 3], 3, 0.7)], ids=["two", "three"]
)
def test_balance_raises_the_mean_recall(sizes, distance, least):
    table, labels = classes(sizes, distance, 0)
    plain, balanced = (
        Classifier.fit(table, labels, backend="golden", balance=each) for each in (False, True)
    )
    assert mean_recall(balanced, len(sizes), distance) > max(least, mean_recall(plain, len(sizes), distance))
    assert set(np.flatnonzero(labels == labels.max())) <= set(balanced.rows)


def test_no_row_is_given_up_if_the_classes_lie_apart_or_are_even():
    for sizes, distance in (([90, 9], 12), ([40, 40], 1)):
        table, labels = classes(sizes, distance, 0)
        assert len(set(Classifier.fit(table, labels, backend="golden", balance=True).rows)) == sum(sizes)


def test_few_names_are_shared_among_the_classes():
    table, labels = classes([200, 60, 5], 3, 0)
    stored = np.bincount(labels[Classifier.fit(table, labels, backend="golden", balance=True, names=30).rows])
    assert 5 <= stored.min() == stored.max() <= 10


def test_the_estimator_balances():
    table, labels = classes([200, 15], 1.5, 0)
    test, actual = classes([200, 200], 1.5, 1)
    plain, balanced = (NeuralCortexClassifier(balance=each).fit(table, labels) for each in (False, True))
    assert balanced.score(test, actual) > plain.score(test, actual) + 0.05
