"""Far samples, fill values, sorted tables, many categories and labels in another case."""

import dataclasses

import numpy as np
import pytest

from neural_cortex.golden.encoders import CategoryColumn, TableEncoder, encoder_from_json
from neural_cortex.golden.encoders.scales import Numbers
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.sim import Classifier
from neural_cortex.sim.classifier.planning import plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def pressures(rows, columns, seed=0):
    """Readings from 20 to 30 that all follow one cause, and the cause's label."""
    chance = np.random.default_rng(seed)
    cause = chance.uniform(21, 29, rows)
    table = (cause[:, None] + chance.uniform(-1, 1, (rows, columns))).round(2)
    return table, np.where(cause > 25, "high", "low")


def fit(table, labels, **options):
    return Classifier.fit(table, labels, backend="golden", **options)


def statuses(classifier, table):
    """What the index itself says of the encoder's features."""
    data = dict(zip(classifier.encoder.header, np.asarray(table, float).T, strict=False))
    return set(classifier.index.query(Patterns.from_matrix(classifier.encoder.encode(data))).status.tolist())


def with_value(table, column, value):
    changed = table.copy()
    changed[:, column] = value
    return changed


@pytest.mark.parametrize(("columns", "group"), [(1, 1), (3, 1), (40, 1), (4, 2)])
def test_one_far_sample_makes_a_row_unknown_at_any_threshold(columns, group):
    table, labels = pressures(200, columns)
    classifier = fit(table, labels, group=group)
    classifier.index.set(threshold=0)
    for column in range(columns):
        for value in (45, 5, 1e4, -1e30, np.inf):
            assert statuses(classifier, with_value(table[:5], column, value)) == {"unknown"}


def test_a_little_beyond_the_range_still_classifies():
    found = fit(*pressures(300, 2)).predict([[33, 33], [16, 16]])
    assert (found.label.tolist(), set(found.status)) == (["high", "low"], {"identified"})


def test_a_column_left_out_is_watched_unless_it_runs_in_order():
    table, labels = pressures(400, 1)
    table = np.c_[table, np.random.default_rng(5).random((400, 8)), np.arange(400) * 60.5]
    classifier = fit(table, labels)
    encoder = classifier.encoder
    watched = [column.name for column in encoder.watched]
    assert "5" in watched and sorted(encoder.names + watched) == list("123456789")
    assert encoder_from_json(encoder.to_json()) == encoder
    assert statuses(classifier, with_value(table[:5], 4, 50)) == {"unknown"}
    assert "unknown" not in statuses(classifier, with_value(table[:5], 9, 1e7))


@pytest.mark.parametrize("teach", [False, True])
@pytest.mark.parametrize("columns", [2, 12])
def test_new_classes_are_learned_far_outside(columns, teach):
    table, labels = pressures(300, columns)
    classifier = fit(table, labels)
    column = int(classifier.encoder.names[0]) - 1
    before = classifier.predict(table)
    more, kinds = pressures(200, columns, seed=1)
    kinds = np.char.add("burst ", kinds)
    taught = classifier.learn(with_value(more[:150], column, 400), kinds[:150], teach=teach)
    assert "invalid" not in taught.status

    found = classifier.predict(with_value(more[150:], column, 410))
    assert (found.label == kinds[150:]).mean() > 0.8
    assert (found.status != "unknown").mean() > (0.6 if teach else 0.8)  # Few taught rows are stored.
    after = classifier.predict(table)
    assert (after.label == before.label).all() and (after.status == before.status).all()

    # Rows that are far in another way can match by chance, but only where there are very few columns.
    others = [sign * 2.0**octave for sign in (1, -1) for octave in range(10, 30)]
    queries = np.concatenate([with_value(more[:20], column, value) for value in others])
    assert (classifier.predict(queries).status != "unknown").mean() <= (0.1 if columns == 2 else 0)


def test_a_constant_column_is_watched():
    table, labels = pressures(200, 2)
    with pytest.warns(UserWarning, match="only one value"):
        classifier = fit(np.c_[table, np.full(200, 3.3), np.zeros(200)], labels)
    assert "unknown" not in statuses(classifier, [[*table[0], 5, 2]])
    assert statuses(classifier, [[*table[0], 1000, 0], [*table[0], 3.3, -1000]]) == {"unknown"}


def test_an_encoder_saved_without_bounds_takes_them_from_its_edges():
    fields = [
        {"name": "x", "decimals": 0, "edges": list(range(100, 200, 2)), "dates": False},
        {"name": "flag", "decimals": 0, "edges": [1, 1, 1, 1], "dates": False},
    ]
    saved = {"kind": "table", "fields": fields, "group": 1, "label": "y", "classes": ["a"], "header": []}
    encoder = encoder_from_json(saved)
    data = {"x": np.array([101, 260, 900, -900.0]), "flag": np.array([500, 0, 0, 0.0])}
    assert (encoder.columns, encoder.sample_bits) == (51, 32)
    assert encoder.encode(data).tolist() == [[1, 4], [50, 0], [-1, -1], [-1, -1]]
    admitted = encoder.admitting({name: values[:3] for name, values in data.items()})
    assert encoder_from_json(admitted.to_json()).encode(data).tolist() == [[1, 4], [50, 0], [50, 0], [-1, -1]]


@pytest.mark.parametrize("fills", [[1e20], [-9999], [-9999, -8888, 9999, 9.97e36], [np.inf, -1e308]])
@pytest.mark.parametrize("share", [0.005, 0.3])
def test_fill_values_in_training_cost_the_other_rows_nothing(fills, share):
    chance = np.random.default_rng(0)
    table = chance.uniform(0, 10, (600, 2)).round(2)
    labels = (table[:, 0] // 5).astype(int).astype(str)
    spoiled = table[:400].copy()
    spoiled[: int(400 * share), 0] = np.resize(fills, int(400 * share))
    classifier = fit(spoiled, labels[:400])
    assert (classifier.predict(table[400:]).label == labels[400:]).mean() > 0.95
    assert "unknown" not in statuses(classifier, spoiled[:2])
    assert statuses(classifier, [[100, 5], [-100, 5]]) == {"unknown"}


def test_a_fill_value_is_no_neighbour_of_the_end_of_the_range():
    values = np.r_[np.arange(100.0), -9999, 1e20]
    field = Numbers("x", values).field("range", 9, spacing=5)
    assert field.encode([-9999, 0, 99, 1e20]).tolist() == [0, 5, 14, 19]
    assert TableEncoder((field,)).sample_bits == 32


def sorted_table(name, start, other):
    """The labels come in blocks. `other` is how far they set the other column's values apart."""
    labels = np.repeat([0, 1, 2], 80)
    noise = np.random.default_rng(0).normal(size=240)
    return {name: start + np.arange(240), "other": noise + other * labels}, labels


@pytest.mark.parametrize(
    ("name", "start", "other", "kept"),
    [
        ("altitude", -60, 0, True),
        ("altitude", -60, 1.5, True),
        ("year", 1780, 0, True),
        ("Model year", 1780, 1.5, True),
        ("t", 1, 2.5, False),
        ("1", 0, 0, False),
        ("X", 1, 0.8, False),
        ("Patient", 1, 0, False),
        ("ticket", 5001, 2.5, False),
        ("ticket", 7342, 9, False),
        ("Sample no.", 7342, 0, False),
        ("customer_id", 7342, 0, False),
    ],
)
def test_a_sorted_measurement_is_kept_and_a_row_number_is_not(name, start, other, kept):
    assert (name in plan(*sorted_table(name, start, other)).encoder.names) == kept


@pytest.mark.parametrize(("start", "other"), [(1, 0), (0, 0.8), (1780, 1.5)])
def test_a_column_that_may_be_either_is_asked_about(start, other):
    with pytest.raises(InputError, match="column 't' counts along the table"):
        plan(*sorted_table("t", start, other))


def test_labels_that_mingle_follow_a_measurement():
    table, _ = sorted_table("age", 0, 0)
    assert "age" in plan(table, table["age"] + 15 * table["other"] > 120).encoder.names


def test_an_index_of_prices_is_no_row_number():
    prices = np.random.default_rng(0).choice(10**6, 200, replace=False)
    table = {"Cost Index": prices, "index": prices[::-1], "x": prices % 7}
    chosen = plan(table, prices > 400_000)
    assert "Cost Index" in chosen.encoder.names and list(chosen.flaws) == ["index"]


def test_thousands_of_long_codes_stay_apart_beside_a_number():
    chance = np.random.default_rng(0)
    codes, sizes = chance.integers(1500, size=12_300), chance.random(12_300)
    labels = (chance.integers(4, size=1500)[codes]).astype(str)
    table = np.c_[np.array([str(7 * 10**18 + code) for code in codes.tolist()], object), sizes]
    classifier = fit(table[300:], labels[300:])
    assert (classifier.predict(table[:300]).label == labels[:300]).mean() > 0.97


def test_a_label_in_another_case_is_the_same_class_unless_its_case_is_a_code():
    encoder = TableEncoder((CategoryColumn("x", ("y",)),), classes=("oak", "a", "AA"))
    texts = ["OAK", "Elm", "elm", "elm", "A", "Aa"]
    grown = encoder.with_classes(texts)
    assert grown == dataclasses.replace(encoder, classes=("oak", "a", "AA", "elm", "A", "Aa"))
    assert grown.labels(texts).tolist() == [0, 3, 3, 3, 4, 5]


def test_numbers_too_small_to_tell_from_zero_count_as_zero():
    labels = np.arange(40) % 2
    table = {"p": np.random.default_rng(0).random(40) * 1e-310, "size": labels + 0.5}
    with pytest.warns(UserWarning, match="column 'p' is left out"):
        classifier = Classifier.fit(table, labels, backend="golden")
    assert classifier.predict(table).label.tolist() == labels.astype(str).tolist()
