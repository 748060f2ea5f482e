"""The classifier on awkward data, from Python and through scikit-learn."""

import pickle

import numpy as np
import pandas
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.utils.estimator_checks import check_estimator

from neural_cortex.golden.errors import InputError
from neural_cortex.sim import Classifier, NeuralCortexClassifier
from neural_cortex.sim.classifier.planning import plan
from neural_cortex.sim.classifier.tuning import Choices, Examples, choose_design
from neural_cortex.sim.index import parallel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def blobs(rows, seed=0):
    chance = np.random.default_rng(seed)
    labels = chance.integers(3, size=rows)
    return 4 * np.eye(3)[labels] + chance.normal(size=(rows, 3)), labels


def accuracy(table, labels):
    half = len(labels) // 2
    classifier = Classifier.fit(table[:half], labels[:half], backend="golden")
    return (classifier.predict(table[half:]).label == labels[half:].astype(str)).mean()


NOISE = np.random.default_rng(1).random((600, 100))
AWKWARD = {
    "plain": lambda table: table,
    "heavy tails": lambda table: np.exp(6 * table),
    "unlike units": lambda table: table * [1e-9, 1, 1e12],
    "gaps": lambda table: np.where(NOISE[:, :3] < 0.05, np.nan, table),
    "infinities": lambda table: np.where(NOISE[:, :3] < 0.01, np.inf, table),
    "noise columns": lambda table: np.c_[table, NOISE],
    "constant and empty columns": lambda table: np.c_[table, np.ones(600), np.full(600, np.nan)],
    "text": lambda table: np.c_[table[:, :1].astype(object), np.where(table[:, 1:] > 2, "high", "low")],
}


@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
def test_awkward_columns(spoil):
    table, labels = blobs(600)
    assert accuracy(spoil(table), labels) > 0.93


def test_columns_that_matter_only_together():
    assert accuracy(NOISE[:, :10], 1 * ((NOISE[:, 0] > 0.5) ^ (NOISE[:, 1] > 0.5))) > 0.88


def test_categories_that_matter_only_together_among_many():
    table = np.random.default_rng(0).integers(3, size=(8000, 24))
    assert accuracy(table.astype(str), table[:, 0] == table[:, 1]) > 0.99


def test_sharp_boundaries_get_fine_levels():
    table = np.random.default_rng(0).random((1200, 1))
    assert accuracy(table, (20 * table[:, 0]).astype(int)) > 0.96


@pytest.mark.parametrize("teach", [False, True])
def test_ties_favour_no_class_in_a_sorted_table(teach):
    labels = np.repeat(["first", "second"], 1000)
    table = np.repeat(["x", "y", "x", "y"], [900, 100, 100, 900])[:, None]
    classifier = Classifier.fit(table, labels, teach=teach, backend="golden")
    found = classifier.predict([["x"], ["y"]])
    assert table[classifier.rows[found.name], 0].tolist() == ["x", "y"]
    assert len(set(labels[classifier.rows[:20]])) == 2
    assert found.label.tolist() == ["first", "second"]


def test_dates_are_numbers_unless_they_only_date_the_rows():
    days = np.random.default_rng(0).permutation(200)
    when = pandas.Timestamp("2024-01-01") + pandas.to_timedelta(days, "D")
    frame = pandas.DataFrame(
        {"when": when, "logged": when.sort_values(), "count": pandas.array([1, None] * 100)}
    )
    assert plan(frame, days < 100).flaws["logged"] == "it only dates the rows, in order"
    frame["shop"] = "north"
    estimator = NeuralCortexClassifier().fit(frame, days < 100)
    for dates in (when.as_unit("s"), when.date, when.tz_localize("UTC")):
        assert estimator.score(frame.assign(when=dates), days < 100) > 0.95
    with pytest.raises(InputError, match="held dates in training, but now holds numbers"):
        estimator.predict(frame.assign(when=days + 45292))


def test_settings_may_be_numpy_integers_and_text_must_name_a_column(tmp_path):
    table, labels = blobs(30)
    Classifier.fit(table, labels, backend="golden", group=np.int64(2)).save(tmp_path / "state")
    assert Classifier.load(tmp_path / "state", backend="golden").encoder.group == 2
    with pytest.raises(InputError, match="`text` names 'zip'"):
        plan(table, labels, text="zip")


def test_digits():
    table, labels = load_digits(return_X_y=True)
    assert accuracy(table, labels) > 0.94


def test_row_numbers_and_names_are_left_out():
    table, labels = blobs(90)
    order = labels.argsort()
    columns = {"n": np.arange(90), "who": [f"p{row}" for row in range(90)], "x": table[order, 0]}
    chosen = plan(columns, labels[order])
    assert (list(chosen.flaws), chosen.encoder.names) == (["n", "who"], ["x"])


@pytest.mark.parametrize(
    "table", [[[1.0]], [[1.0], [1.0]], [[np.nan], [np.nan]], [["a"], ["b"]], [[-1e308], [1e308]]]
)
def test_the_least_data(table):
    classifier = Classifier.fit(table, ["x"] * len(table), backend="golden")
    assert classifier.predict(table).label.tolist() == ["x"] * len(table)


def test_a_row_of_gaps_gets_the_commonest_class():
    classifier = Classifier.fit([[1, 1], [2, 2], [9, 9]], ["z", "z", "a"], backend="golden")
    found = classifier.predict([[np.nan, None]])
    assert (found.label[0], found.status[0]) == ("z", "unknown")


def test_the_radius_never_blurs_categories():
    table = {"x": [1, 2, 3, 4], "colour": ["red", "green", "red", "green"]}
    classifier = Classifier.fit(table, ["a", "b", "a", "b"], radius=5, backend="golden")
    scores = classifier.index.scores(classifier.encode({"x": [np.nan], "colour": ["red"]}))
    assert scores[0, classifier.rows.argsort()].tolist() == [6, 0, 6, 0]


def test_given_settings_are_kept():
    encoder, config, *_ = plan(*blobs(60), Choices(levels=20, radius=2, top_k=4))
    assert (encoder.levels, config.radius, config.top_k) == (20, 2, 4)
    encoder, config, *_ = plan(*blobs(60), Choices(levels=5, group=2))
    assert (encoder.near_columns, config.radius, config.regions) == (25, 0, 2)
    with pytest.raises(InputError, match="radius must be 0 for pairs"):
        Choices(group=2, radius=1)


def test_teach_stores_fewer():
    classifier = Classifier.fit(*blobs(300), teach=True, top_k=1, backend="golden")
    table, labels = blobs(300, seed=1)
    assert classifier.names == len(classifier.index) < 60
    assert (classifier.predict(table).label == labels.astype(str)).mean() > 0.9


def test_a_small_capacity_keeps_the_rows_that_matter():
    table, labels = blobs(600)
    design = choose_design(Examples(dict(zip("xyz", table.T, strict=True)), labels), Choices(), lambda *_: 30)
    assert len(set(design.rows)) == design.config.names == 30
    assert set(labels[design.rows]) == {0, 1, 2}


def test_save_load_and_continue_is_like_never_stopping(tmp_path):
    more, labels = blobs(200, seed=1)
    labels = np.where(labels == 0, np.arange(200) % 7, labels)  # new classes, beyond the label bits
    steady = Classifier.fit(*blobs(60), backend="golden")
    steady.save(tmp_path / "state")
    resumed = Classifier.load(tmp_path / "state", backend="golden")
    answers = []
    for classifier in (steady, resumed):
        assert set(classifier.learn(more, labels).status) == {"stored"}
        answers.append([array.tolist() for array in classifier.predict(blobs(100, seed=2)[0])[:4]])
    assert answers[0] == answers[1]
    assert set(resumed.encoder.classes[4:]) & set(answers[0][0])


@pytest.mark.needs_compiler
def test_rtl_and_its_copies_answer_as_the_golden_model(monkeypatch):
    monkeypatch.setattr(parallel, "WORK_PER_COPY", 1)
    monkeypatch.setattr(parallel, "processors", lambda: 3)
    queries = blobs(50, seed=1)[0]
    expected = Classifier.fit(*blobs(60), teach=True, backend="golden").predict(queries)
    with Classifier.fit(*blobs(60), teach=True) as classifier, pickle.loads(pickle.dumps(classifier)) as copy:
        for found in (classifier.predict(queries), copy.predict(queries)):
            assert [array.tolist() for array in found[:4]] == [array.tolist() for array in expected[:4]]
            assert found.cycles.shape == (50,) and found.cycles.min() > 0


def test_check_estimator():
    outcomes = check_estimator(NeuralCortexClassifier(), on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_partial_fit_recovers_from_a_first_batch_of_one_class():
    table, labels = load_iris(return_X_y=True)
    estimator = NeuralCortexClassifier()
    for row in range(0, 150, 2):
        estimator.partial_fit(table[row : row + 1], labels[row : row + 1], classes=[0, 1, 2])
    assert estimator.classifier_.names == 75
    assert estimator.score(table[1::2], labels[1::2]) > 0.9


def test_numbers_beside_text_stay_numbers():
    rows = [[1.0, "x"], [2.0, "x"], [3.0, "y"], [7.0, "y"], [8.0, "x"], [9.0, "y"]]
    estimator = NeuralCortexClassifier().fit(rows, list("aaabbb"))
    assert estimator.predict([[1.1, "z"], [8.9, "z"]]).tolist() == ["a", "b"]


def test_a_data_frame_with_gaps():
    sizes, colours = pandas.array([1, 2, None, 9, 8, 7]), pandas.array(["x", None, "x", "y", "y", "y"])
    frame = pandas.DataFrame({"size": sizes, "colour": colours})
    estimator = NeuralCortexClassifier().fit(frame, list("aaabbb"))
    assert estimator.predict(frame).tolist() == list("aaabbb")
    assert estimator.classifier_.encoder.fields[1].categories == ("y", "x")
