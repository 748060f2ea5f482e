"""The search for a design: when it projects, what it drops, and which rows it stores."""

import numpy as np
import pytest
from sklearn.datasets import load_wine

from neural_cortex.sim import Classifier
from neural_cortex.sim.classifier.planning import plan
from neural_cortex.sim.classifier.tuning import Choices, Examples
from neural_cortex.sim.classifier.tuning.condensing import most_needed_first
from neural_cortex.sim.classifier.tuning.folds import Fold, Sample
from neural_cortex.sim.classifier.tuning.recipe import Blend, Recipe
from neural_cortex.sim.classifier.tuning.trial import Part, Trial

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:identified rows")


def sample_of(table, labels):
    examples = Examples({str(place): column for place, column in enumerate(table.T)}, labels)
    return Sample(examples, Choices(), np.arange(len(labels)))


def accuracy(recipe, folds, stored=None):
    labels, parts = folds[0].sample.labels, [Part(fold.encode(recipe), fold.queries) for fold in folds]
    return Trial(
        recipe, (5,), parts, labels, np.arange(len(labels)) if stored is None else stored
    ).right.mean()


def correlated(rows, seed):
    """Every column follows one size, and the label is in a small difference between two of them."""
    chance = np.random.default_rng(seed)
    table = chance.normal(size=(rows, 1)) + 0.05 * chance.normal(size=(rows, 10))
    return table, np.where(table[:, 0] > table[:, 1], "long", "wide")


def test_correlated_columns_get_a_projection_and_always_the_same():
    classifier = Classifier.fit(*correlated(200, 0), backend="golden")
    table, labels = correlated(300, 1)
    assert classifier.encoder.projection
    assert (classifier.predict(table).label == labels).mean() > 0.88
    assert plan(*correlated(200, 0)).encoder == classifier.encoder


def test_no_projection_where_it_gains_nothing():
    labels = np.arange(120) % 3
    table = np.random.default_rng(0).normal(size=(120, 4)) + 9 * labels[:, None]
    assert not plan(table, labels).encoder.projection


def test_a_gap_in_text_can_tell_the_label():
    chance = np.random.default_rng(0)
    labels = chance.integers(2, size=300)
    table = chance.choice(["a", "b", "c"], (300, 6)).astype(object)
    table[labels == 1, 2] = None
    classifier = Classifier.fit(table[:200], labels[:200], backend="golden")
    assert (classifier.predict(table[200:]).label == labels[200:].astype(str)).mean() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_five_rows_a_class_are_too_few_to_drop_a_column(seed):
    table, labels = load_wine(return_X_y=True)
    chance = np.random.default_rng(seed)
    rows = np.concatenate([chance.permutation(np.flatnonzero(labels == kind))[:5] for kind in range(3)])
    assert len(plan(table[rows], labels[rows]).encoder.fields) == 13


def test_a_projection_of_noise_is_judged_no_better_than_chance():
    sample = sample_of(np.random.default_rng(0).normal(size=(80, 60)), np.arange(80) % 2)
    recipe = Recipe("spread", blend=Blend(12, columns=False), width=3.0)
    seen = Fold(sample, np.arange(80))  # With no other rows, it is fitted on its queries.
    assert accuracy(recipe, sample.folds(80)) < 0.65 < 0.9 < accuracy(recipe, [seen])


def test_the_most_needed_rows_vote_better_than_random_ones():
    chance = np.random.default_rng(0)
    table = chance.random((3000, 2))
    labels = ((table * 4).astype(int).sum(axis=1) % 2) ^ (chance.random(3000) < 0.15)
    fold = Fold(sample_of(table, labels), np.arange(1000))
    order = most_needed_first(fold.encode(Recipe()), labels, fold.fitted, 300)
    assert sorted(order) == fold.fitted.tolist()
    assert accuracy(Recipe(), [fold], order[:300]) > accuracy(Recipe(), [fold], fold.fitted[:300]) + 0.03
