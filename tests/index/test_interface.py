"""`Index` and `compare`: one behaviour on the golden model and in the RTL."""

import numpy as np
import pytest
from amaranth import Module

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.sim import Index, compare
from neural_cortex.sim.index.stimulus import random_operations

SETS = IndexConfig(regions=1, columns=8, names=300, max_features=8, lanes=2, top_k=2, label_bits=2)
VECTORS = IndexConfig(regions=3, columns=6, names=7, lanes=2, radius=1, label_bits=1, context_bits=1)
BACKENDS = ["golden", "icarus"]


def without_cycles(results):
    return [record | {"cycles": None} for record in results.records()]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_papers_first_example_inverts_a_collection_of_sets(backend):
    sets = {"z": "ac", "y": "bcd", "u": "ab", "x": "ad", "v": "d"}
    with Index(SETS, backend=backend) as index:
        index.store([{"abcd".index(element) for element in elements} for elements in sets.values()])
        inverse = {
            element: "".join(list(sets)[name] for name in index.column(feature=feature))
            for feature, element in enumerate("abcd")
        }
        assert inverse == {"a": "zux", "b": "yu", "c": "zy", "d": "yxv"}
        assert index.query([{0, 3}, {3}]).name.tolist() == [3, 4]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_papers_second_example_finds_life_and_cycle_on_page_46(backend):
    book = {
        "behaviorism": [15, 27],
        "cats": [17, 89, 131, 169, 189, 201, 286],
        "cycle": [17, 21, 32, 33, 40, 46],
        "learning": [66, 78, 98, 118],
        "life": [34, 46, 55, 89, 101, 121],
        "memory": [22, 66, 67, 68, 70, 186, 286],
        "monkey": [27, 33, 111, 225, 233],
    }
    words, pages = list(book), sorted({page for listed in book.values() for page in listed})
    query = {words.index("life"), words.index("cycle")}
    with Index(SETS, backend=backend) as index:
        index.restore(pages, [{words.index(word) for word in book if page in book[word]} for page in pages])
        found = index.query(query)
        assert (found.status[0], found.name[0], found.score[0]) == ("identified", 46, 2)
        assert np.flatnonzero(index.scores(query) == 1).tolist() == [17, 21, 32, 33, 34, 40, 55, 89, 101, 121]


@pytest.mark.parametrize(
    "patterns",
    [
        [[1, None, 3], [4, 5]],
        np.array([[1, np.nan, 3], [4, 5, np.nan]]),
        np.array([[1, np.nan, 3], [4, 5, np.nan]], np.float16),
        np.ma.masked_equal([[1, -9, 3], [4, 5, -9]], -9),
        np.array([[1, None, 3], [4, 5.0, None]]),
        [np.ma.masked_equal([1, 0, 3], 0), np.array([4, 5], np.uint8)],
        ((1, float("nan"), np.int8(3)), range(4, 6)),
    ],
)
def test_every_way_to_write_a_gap(patterns):
    index = Index(VECTORS, backend="golden")
    assert index.read(index.store(patterns).name).features == [[1, None, 3], [4, 5, None]]


@pytest.mark.parametrize("backend", BACKENDS)
def test_numbers_out_of_range_are_invalid_and_never_wrap(backend):
    values = [-1, 6, 8, 2**32 + 1, 2**63, 2**64 + 1, -(2**64) + 1, 1e300, 10**400]
    with Index(VECTORS, backend=backend) as index:
        assert index.store([1, 1, 1]).status == ["stored"]
        assert index.store([1, 1, 1]).name == [1]
        for value in values:
            assert index.query([[1, 1, value]]).status == ["invalid"]
            assert index.learn(np.array([[value]])).status == ["invalid"]
            assert index.forget(value).status == ["invalid"]
            assert index.store([1], labels=value).status == ["invalid"]
            assert index.query([1], context=value).status == ["invalid"]
        assert len(index) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.store([[1, 2.5]]), "not 2.5"),
        (lambda index: index.store(np.array([[1, np.inf]])), "not inf"),
        (lambda index: index.store([[1, "2"]]), "not '2'"),
        (lambda index: index.store("a b"), "2-D array"),
        (lambda index: index.store(None), "2-D array"),
        (lambda index: index.store([[1], 2]), "a pattern must be"),
        (lambda index: index.store(np.zeros((2, 2, 2))), "two dimensions"),
        (lambda index: index.store([[1], [2]], labels=[0, 1, 0]), "each of the 2"),
        (lambda index: index.store([{1, 2}]), "no order"),
        (lambda index: index.forget(None), "missing"),
        (lambda index: index.set(radius=2), "0 to 1"),
        (lambda index: index.set(accept="stored"), "'both' or 'query'"),
        (lambda index: index.set(names=3), "no run-time setting"),
        (lambda index: index.column(3, 0), "region must be"),
        (lambda index: index.scores([9]), "invalid"),
        (lambda index: Index(index.config, backend="golden", label_bits=0).store([1], 1), "label_bits is 0"),
        (lambda index: Index(regions=2, colums=3, backend="golden"), "did you mean 'columns'"),
        (lambda index: Index(index.config, backend="golden", waves="a.vcd"), "no RTL"),
        (lambda index: compare(index.config), "nothing to compare"),
        (lambda index: compare(index.config, random=1, backend="golden"), "cannot be golden"),
    ],
)
def test_misuse_gets_a_clear_message(call, message):
    with pytest.raises(InputError, match=message):
        call(Index(VECTORS, backend="golden"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_empty_batches_and_patterns(backend):
    with Index(SETS, backend=backend) as index:
        assert len(index.learn([])) == len(index.query(np.zeros((0, 4)))) == len(index.forget([])) == 0
        assert index.query(set()).status == ["unknown"]
        assert index.store([[]]).status == ["invalid"]
        assert len(index) == 0


@pytest.mark.parametrize(
    ("config", "keys"), [(SETS, {"names": 9, "postings": 20}), (VECTORS, {})], ids=["sets", "vectors"]
)
def test_a_state_moves_between_back_ends_and_engines_as_if_never_stopping(config, keys, tmp_path):
    unbroken = Index(config, backend="golden", **keys)
    config, path = unbroken.config, tmp_path / "state"
    unbroken.save(path)
    engines = ["list", "list", "bitmap" if config.ordered else "list"]
    batches = random_operations(config, 120, seed=2).batches(40)
    for backend, engine, batch in zip(["golden", "icarus", "icarus"], engines, batches, strict=True):
        with Index.load(path, backend=backend, engine=engine, lanes=2) as index:
            assert without_cycles(index.run(batch)) == without_cycles(unbroken.run(batch))
            index.save(path)
            assert index.settings == unbroken.settings
        saved = Index.load(path, backend="golden").contents()
        assert all(np.array_equal(saved[key], array) for key, array in unbroken.contents().items())
    assert len(unbroken) > 0


def test_settings_change_the_answers_and_cycles_come_only_from_rtl():
    for backend in BACKENDS:
        with Index(VECTORS, backend=backend) as index:
            index.store([1, 2, 3])
            assert index.query([1, 2]).status == ["unknown"]
            index.set(accept="query", radius=0)
            found = index.query([1, 2])
            assert (found.status[0], found.score[0]) == ("identified", 2)
            assert index.settings.items() >= {"accept": "query", "radius": 0}.items()
            assert found.cycles is None if backend == "golden" else found.cycles[0] > 2


def test_changed_keys_carry_their_defaults_along():
    config = Index(
        IndexConfig(regions=4, columns=8, names=64), backend="golden", regions=6, engine="bitmap"
    ).config
    assert config == IndexConfig(regions=6, columns=8, names=64, engine="bitmap")


def test_compare_passes_the_core_and_catches_a_changed_one(tmp_path):
    class Stricter(IndexCore):
        def __init__(self, config):
            super().__init__(IndexConfig(**config.to_table() | {"threshold": 100}))

    inputs = {"learn": [[1, 2, 3]], "query": [[1, 2, 3], [1, 2, 4]], "backend": "icarus"}
    config = IndexConfig(**VECTORS.to_table() | {"threshold": 80})
    compare(config, **inputs).assert_equal()
    outcome = compare(config, core=Stricter, **inputs)
    assert outcome.mismatch.position == 2
    assert (outcome.mismatch.expected["status"], outcome.mismatch.actual["status"]) == (
        "identified",
        "unknown",
    )
    with pytest.raises(AssertionError, match=r"operation 3.*\[1, 2, 4\]"):
        outcome.assert_equal()
    outcome.save_replay(tmp_path / "ops.jsonl")
    assert len((tmp_path / "ops.jsonl").read_text().splitlines()) == 3


def test_compare_reports_a_hang_as_a_mismatch():
    class Dead(Core):
        def __init__(self, config):
            super().__init__(config, patience=10)

        def elaborate(self, platform):
            m = Module()
            m.d.sync += self.command.ready.eq(1)
            return m

    outcome = compare(VECTORS, random=5, core=Dead, backend="amaranth")
    assert not outcome and outcome.mismatch.position == 0 and "hung" in outcome.mismatch.actual


def test_scores_takes_an_iterator_as_query_does():
    index = Index(regions=2, columns=4, names=2, backend="golden")
    index.store([[1, 2], [1, 3]])
    assert index.scores(iter([1, 3])).tolist() == [1, 2]
