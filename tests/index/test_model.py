"""The golden model, held to a brute-force oracle and to the paper's examples."""

import pickle
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from index_oracle import Oracle, answers

from neural_cortex.golden import compiler
from neural_cortex.golden.index import batch_search, batch_store, column_memory, counters, model
from neural_cortex.golden.index.codes import PATTERN_OPS, Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import decode_results, encode_results
from neural_cortex.sim.index.stimulus import random_operations


@st.composite
def configs(draw):
    regions = draw(st.sampled_from([1, 1, 2, 3, 5, 17]))
    table = {
        "regions": regions,
        "columns": draw(st.sampled_from([1, 2, 3, 8, 21, 128, 129, 40_000])),
        "names": draw(st.sampled_from([1, 2, 5, 16, 23])),
        "max_features": draw(st.sampled_from([1, 3, 17])),
        "lanes": draw(st.integers(1, 3)),
        "top_k": draw(st.sampled_from([1, 2, 5])),
        "threshold": draw(st.sampled_from([0, 50, 90, 100])),
        "learn_threshold": draw(st.sampled_from([0, 60, 100])),
        "accept": draw(st.sampled_from(["both", "query"])),
        "rank": draw(st.sampled_from(["frequency", "jaccard"])),
        "margin": draw(st.sampled_from([0, 20, 100])),
        "label_bits": draw(st.sampled_from([0, 2, 16])),
        "context_bits": draw(st.sampled_from([0, 1, 7])),
    }
    if table["label_bits"]:
        table |= {"taught_bit": draw(st.booleans()), "witnesses": draw(st.sampled_from([0, 1, 3, 7]))}
    if regions > 1:
        table["radius"] = draw(st.sampled_from([0, 0, 1, 4, 255]))
    else:
        table["postings"] = draw(st.sampled_from([None, 3, 25]))
    if not table.get("postings"):
        table["when_full"] = draw(st.sampled_from(["refuse", "replace"]))
    return IndexConfig(**table)


def expected(config, operations):
    oracle = Oracle(config)
    return [oracle.run(record) for record in operations.records()]


class WithoutShortcuts(IndexModel):
    def score(self, pattern):
        return super().score(pattern)


@pytest.fixture(params=["plain", "numpy", "compiled"], scope="module")
def make(request):
    """The rules one operation at a time, and the shortcuts in each of their two forms."""
    with patch.object(compiler, "seconds_before_compiling", 0 if request.param == "compiled" else np.inf):
        yield WithoutShortcuts if request.param == "plain" else IndexModel


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(configs(), st.integers(0, 1000), st.sampled_from([1, 6]), st.sampled_from([7, 1000]))
def test_any_operations_in_any_batches_match_the_oracle(make, config, seed, burst, batch_size):
    operations = random_operations(config, 150, seed, burst)
    index = make(config)
    with patch.object(model, "_WORTH_DEFERRING", 1), patch.object(batch_store, "_FEWEST", 2):
        results = [index.run(batch) for batch in operations.batches(batch_size)]
    assert [answer for batch in results for answer in answers(batch)] == expected(config, operations)


@pytest.fixture
def tiny_tiles(monkeypatch):
    """Makes a few dozen names take the paths that a million do."""
    monkeypatch.setattr(batch_search, "_CACHED_SCORES", 256)
    monkeypatch.setattr(counters, "_CELLS_AT_ONCE", 1000)
    monkeypatch.setattr(column_memory, "_SHORTEST_TALL", 4)
    monkeypatch.setattr(model, "_BATCH", 40)


LONG_RUNS = {
    "vectors": {"regions": 16, "columns": 3},
    "contexts": {"regions": 33, "columns": 2, "top_k": 4, "context_bits": 1},
    "wide counters": {"regions": 260, "columns": 2, "learn_threshold": 60},
    "radius": {"regions": 4, "columns": 12, "radius": 3, "top_k": 3, "label_bits": 2, "threshold": 50},
    "wide radius": {"regions": 3, "columns": 20, "radius": 200, "rank": "jaccard", "learn_threshold": 99},
    "teaching": {"regions": 2, "columns": 4, "top_k": 3, "label_bits": 2, "taught_bit": True, "witnesses": 5},
    "sets": {"regions": 1, "columns": 30, "max_features": 8, "top_k": 2, "label_bits": 1, "margin": 10},
    "replacing": {"regions": 5, "columns": 4, "label_bits": 2, "taught_bit": True, "when_full": "replace"},
    "replacing sets": {"regions": 1, "columns": 30, "max_features": 8, "when_full": "replace"},
    "pooled sets": {"regions": 1, "columns": 40, "postings": 300, "rank": "jaccard", "learn_threshold": 70},
}


@pytest.mark.parametrize("table", LONG_RUNS.values(), ids=LONG_RUNS)
def test_long_runs_match_the_oracle(make, table, tiny_tiles):
    config = IndexConfig(names=90 if table["regions"] < 100 else 15, **table)
    mixed = random_operations(config, 700, seed=3)
    patterns = mixed[(mixed.patterns.lengths > 0).nonzero()[0][:270]]
    learn = Op.TEACH if config.label_bits else Op.LEARN
    op = np.repeat([Op.LEARN, learn, Op.QUERY, learn, Op.QUERY], [50, 60, 70, 50, 40])
    runs = Operations.of(op, patterns.patterns, label=patterns.label, context=patterns.context)
    forgets = Operations.of(Op.FORGET, argument=np.arange(0, config.names, 2))
    operations = Operations.concatenate([runs[:180], forgets, runs[180:]])
    assert answers(make(config).run(operations)) == expected(config, operations)


@pytest.mark.parametrize(
    "table",
    [
        dict(regions=5, radius=1, label_bits=2, taught_bit=True, context_bits=1, when_full="replace"),
        dict(regions=1, rank="jaccard", top_k=3, when_full="replace"),
        dict(regions=1, lanes=3, postings=420),
        dict(regions=1, memory="axi", dense=[0, 1], postings=300),
    ],
)
def test_runs_of_writes_match_the_rules_taken_one_by_one(table, tiny_tiles):
    config, rng = IndexConfig(columns=9, names=200, **table), np.random.default_rng(6)
    quick, plain = IndexModel(config), WithoutShortcuts(config)

    def batch(op, count, names=0):
        patterns = [row[: rng.integers(1, 6)] for row in rng.integers(9, size=(count, 5)).tolist()]
        bits = dict(label=config.label_bits, context=config.context_bits, taught=config.taught_bit)
        tags = {key: rng.integers(1 << width, size=count) for key, width in bits.items()}
        return Operations.of(op, patterns, argument=names, **tags)

    for operations in [
        batch(Op.RESTORE, 40, rng.permutation(np.arange(120, 200))[:40]),
        batch(Op.STORE, 50),
        Operations.of(Op.FORGET, argument=np.arange(0, 200, 3)),
        batch(Op.RESTORE, 33, [*range(60, 92), 60]),
        batch(Op.RESTORE, 32, np.arange(91, 123)),
        *(batch(Op.STORE, 35) for _ in range(5)),
    ]:
        for each in (operations, batch(Op.QUERY, 10)):
            assert answers(quick.run(each)) == answers(plain.run(each))
        np.testing.assert_equal(quick.contents(), plain.contents())


@pytest.mark.parametrize("table", [dict(regions=4, radius=2), dict(regions=1)])
def test_repeated_searches_see_every_change_between_them(make, table, tiny_tiles):
    config = IndexConfig(columns=6, names=80, context_bits=1, **table)
    patterns = np.random.default_rng(0).integers(6, size=(80, 4))
    changes = [
        Operations.of(Op.STORE, patterns[:30]),
        Operations.of(Op.FORGET, argument=[3, 20]),
        Operations.of(Op.STORE, patterns[30:40]),
        Operations.of(Op.STORE, patterns[40:]),
        Operations.of(Op.SET_RADIUS, argument=[0]),
    ]
    searches = [Operations.of(Op.QUERY, patterns[-count:], context=count % 2) for count in (21, 80)]
    batches = [batch for change in changes for batch in (change, *searches)]
    index = make(config)
    found = [answer for batch in batches for answer in answers(index.run(batch))]
    assert found == expected(config, Operations.concatenate(batches))


@pytest.mark.parametrize("rank", ["frequency", "jaccard"])
@pytest.mark.parametrize("table", [dict(regions=7, columns=9, radius=1), dict(regions=1, columns=300)])
def test_thousands_of_names_of_many_sizes_match_the_oracle(make, table, rank):
    config = IndexConfig(names=4500, top_k=5, rank=rank, **table)
    rng = np.random.default_rng(4)
    skewed = (config.columns * rng.random((4510, 7)) ** 3).astype(int)
    patterns = [row[:size] for row, size in zip(skewed.tolist(), rng.integers(2, 8, 4510), strict=True)]
    oracle, index = Oracle(config), make(config)
    for name, pattern in enumerate(patterns[:4500]):
        features = pattern + [None] * (7 - len(pattern)) if config.ordered else list(set(pattern))
        oracle.held[name] = {"features": features, "label": 0, "context": 0}
    index.run(Operations.of(Op.STORE, patterns[:4500]))
    queries = Operations.of(Op.QUERY, patterns[4495:])
    assert answers(index.run(queries)) == [oracle.run(record) for record in queries.records()]


@pytest.mark.parametrize(
    "table", [dict(threshold=60), dict(radius=1, rank="jaccard", top_k=3, accept="query")]
)
@pytest.mark.parametrize("odd_one", [[0, 1, 2, 3], [0, 1, 2], [0, None, 2, 3], [0, 1, 2, 6], [0, 1, 2, 3, 4]])
def test_a_few_vector_queries_match_the_oracle_whatever_is_among_them(make, table, odd_one):
    config = IndexConfig(regions=4, columns=6, names=40, **table)
    patterns = np.random.default_rng(5).integers(6, size=(50, 4)).tolist()
    batches = [
        Operations.of(Op.QUERY, patterns[:2]),
        Operations.of(Op.STORE, [*patterns[:30], patterns[40][:3]]),
        Operations.of(Op.QUERY, [*patterns[25:], odd_one]),
        Operations.of([Op.QUERY, Op.STORE, Op.QUERY], 3 * [patterns[45]]),
    ]
    index = make(config)
    found = [answer for batch in batches for answer in answers(index.run(batch))]
    assert found == expected(config, Operations.concatenate(batches))


class FirstRegionDecides(IndexModel):
    def score(self, pattern):
        scores = np.zeros_like(super().score(pattern))
        scores[self.column(0, pattern[0])] = len(pattern)
        return scores


class NewestFirst(IndexModel):
    def rank(self, scores, size):
        return sorted(range(len(scores)), key=lambda name: (-scores[name], -name))


class TwoFeaturesSuffice(IndexModel):
    def accepts(self, matches, threshold, margin):
        return matches.scores[0] >= 2


@pytest.mark.parametrize("op", [Op.QUERY, Op.LEARN, Op.TEACH])
@pytest.mark.parametrize(
    "rule, pattern, name, stock_name",
    [
        (FirstRegionDecides, [4, 0, 0], 2, -1),
        (NewestFirst, [1, 2, 3], 1, 0),
        (TwoFeaturesSuffice, [0, 5, 6], 2, -1),
    ],
)
def test_an_overridden_rule_decides_every_search(op, rule, pattern, name, stock_name):
    def identified(index):
        index.run(Operations.of(Op.STORE, [[1, 2, 3], [1, 2, 3], [4, 5, 6]], label=1))
        results = index.run(Operations.of(op, 50 * [pattern], label=1))
        return results.name[0] if results.status[0] == "identified" else -1

    config = IndexConfig(regions=3, columns=8, names=60, label_bits=1)
    assert (identified(rule(config)), identified(IndexModel(config))) == (name, stock_name)


def test_an_overridden_score_shows_in_scores_and_never_finds_a_free_name():
    class Generous(IndexModel):
        def score(self, pattern):
            return super().score(pattern) + 1000

    index = Generous(IndexConfig(regions=1, columns=8, names=4, top_k=3))
    index.run(Operations.of(Op.STORE, [[1, 2], [3], [1]]))
    index.run(Operations.of(Op.FORGET, argument=2))
    assert index.scores([[1]]).tolist() == [[1001, 1000, 0, 0]]
    assert index.run(Operations.of(Op.QUERY, [[1]])).match_names.tolist() == [[0, 1, -1]]


SMALL_JOB = """
import sys
from neural_cortex.golden import compiler
from neural_cortex.sim import Index
index = Index(regions=2, columns=4, names=4, backend="golden")
index.learn([[0, 1], [2, 3]])
assert index.query([2, 3]).name == 1 and "numba" not in sys.modules
compiler.seconds_before_compiling = 0
assert index.query([2, 3]).name == 1 and "numba" in sys.modules
"""


def test_a_small_job_needs_no_compiler_and_a_long_one_no_folder_for_its_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    subprocess.run([sys.executable, "-c", SMALL_JOB], check=True)


def test_released_opcodes_keep_their_numbers():
    names = "query store learn teach restore forget read clear"
    names += " set_threshold set_learn_threshold set_accept set_radius set_margin"
    released = {name: code for code, name in enumerate(names.split())}
    later = {"set_top_k": 14, "set_quorum": 15, "protect": 16, "oldest": 17}
    assert {op.name.lower(): op for op in Op} == released | later
    assert Op.DUMP == 13


@pytest.mark.parametrize("regions", [1, 4])
def test_deferred_matches_are_those_of_the_moment_of_learning(regions):
    config = IndexConfig(regions=regions, columns=9, names=200, top_k=2)
    learns = Operations.of(Op.LEARN, np.random.default_rng(1).integers(9, size=(120, 4)))
    index = IndexModel(config)
    results = index.run(learns)
    index.run(Operations.of(Op.STORE, learns.patterns[:9]))
    index.run(Operations.of(Op.FORGET, argument=np.arange(30)))
    index.run(learns[::-1])
    index.run(Operations.of(Op.CLEAR))
    assert answers(pickle.loads(pickle.dumps(results))) == expected(config, learns)


def test_exact_learning_searches_only_when_its_matches_are_looked_at(monkeypatch):
    searches = []
    search = batch_search.search
    monkeypatch.setattr(batch_search, "search", lambda *given: searches.append(1) or search(*given))
    index = IndexModel(IndexConfig(regions=2, columns=10, names=100))
    results = index.run(Operations.of(Op.LEARN, [[number % 50 // 10, number % 10] for number in range(100)]))
    assert results.name.tolist() == 2 * list(range(50)) and not searches
    assert results.score[50:].tolist() == 50 * [2] and searches


def test_the_largest_sizes_work():
    top = 2**24 - 1
    index = IndexModel(IndexConfig(regions=1, columns=top + 1, names=top + 1, rank="jaccard"))
    index.run(Operations.of(Op.RESTORE, [[0, top], [top]], argument=[1_000_000, 5]))
    found = index.run(Operations.of(Op.QUERY, [[top, 0], [top]]))
    assert found.name.tolist() == [1_000_000, 5]


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(configs())
def test_results_survive_their_words(config):
    operations = random_operations(config, 100)
    results = IndexModel(config).run(operations)
    assert answers(decode_results(config, operations, encode_results(config, results))) == answers(results)


def test_random_operations_reach_every_status_and_operation():
    config = IndexConfig(
        regions=4, columns=9, names=12, top_k=3, threshold=50, label_bits=2, radius=1, margin=5, witnesses=3
    )
    operations = random_operations(config, 3000, seed=1)
    results = IndexModel(config).run(operations)
    seen = set(zip(operations.op.tolist(), results.status.tolist(), strict=True))
    assert seen >= {(op, "invalid") for op in Op if op != Op.CLEAR}
    assert seen >= {(op, "done") for op in Op if op not in (*PATTERN_OPS, *config.absent_ops)}
    assert seen >= {
        (op, status) for op in (Op.LEARN, Op.TEACH) for status in ("identified", "stored", "full")
    }
    assert seen >= {(Op.QUERY, status) for status in ("identified", "unknown", "uncertain")}
    assert seen >= {(Op.STORE, "full"), (Op.RESTORE, "stored")}
    assert np.array_equal(
        random_operations(config, 3000, seed=1).patterns.features, operations.patterns.features
    )
