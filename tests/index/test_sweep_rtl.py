"""The list engine's sweep and dense columns against the golden model, and the clocks that they take.

Icarus runs most of these because it shows any use of an unwritten or colliding RAM word as X.
"""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Mux

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.dense import tallest_columns
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.words import encode_results
from neural_cortex.hdl.devices.ram_forms import rams_in
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engines import engine_record
from neural_cortex.hdl.index.engines.lists.shape import SweepShape
from neural_cortex.hdl.index.rams import index_rams
from neural_cortex.sim import Index, compare
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.index.stimulus import random_operations

SETS = {
    "sizes of one": dict(columns=1, names=1, dense=[0]),
    "every column": dict(columns=5, names=7, lanes=3, dense=range(5), context_bits=1),
    "bursts": dict(columns=20, names=70, max_features=6, lanes=2, dense=[0, 1, 5, 17, 18]),
    "bitmaps deeper than the heads": dict(columns=4, names=90, lanes=1, dense=[0, 1, 2], top_k=2),
    "pool": dict(
        columns=30, names=54, max_features=11, postings=120, lanes=3, dense=[1, 2, 29], label_bits=2
    ),
    "jaccard": dict(columns=12, names=29, max_features=5, dense=[0, 11], rank="jaccard", margin=20, top_k=3),
}
CONFIGS = {name: IndexConfig(regions=1, **table) for name, table in SETS.items()} | {
    "vectors in groups": IndexConfig(regions=2, columns=30, names=160, lanes=3, top_k=2, radius=1),
    "one bank": IndexConfig(regions=8, columns=5, names=12, lanes=2, top_k=2, radius=4),
}


def skewed_sets(count, size, columns, seed):
    """The n-th column is drawn 1/n as often as the first."""
    rng, weights = np.random.default_rng(seed), 1 / np.arange(1, columns + 1)
    return Patterns.of([rng.choice(columns, size, False, weights / weights.sum()) for _ in range(count)])


def test_the_configurations_have_every_shape():
    shapes = [SweepShape.of(config) for config in CONFIGS.values()]
    assert {shape.group for shape in shapes} == {1, 2, 4}
    assert {shape.banks for shape in shapes} == {1, 2}
    assert any(shape.slices > 1 and shape.bursts > 1 and shape.words % shape.slices for shape in shapes)


@pytest.mark.parametrize("name", CONFIGS)
def test_random_operations_agree(name):
    compare(CONFIGS[name], random=200, seed=1, backend="icarus").assert_equal()


@pytest.mark.parametrize("name", ["every column", "bursts", "pool"])
def test_a_preloaded_core_carries_on_from_its_contents(name):
    config = CONFIGS[name]
    model = IndexModel(config)
    model.run(random_operations(config, 120, seed=2))
    assert len(model) > 1
    compare(config, contents=model.contents(), random=80, seed=3, backend="icarus").assert_equal()


@pytest.mark.parametrize(("name", "keep_on_reset"), [("bursts", False), ("jaccard", True)])
def test_it_matches_under_idles_stalls_and_resets(name, keep_on_reset):
    check_core(replace(CONFIGS[name], keep_on_reset=keep_on_reset), operations=60)


def test_a_changed_score_takes_the_count_of_both_kinds_of_column():
    class AtLeastTwo(IndexCore):
        def score(self, count):
            return Mux(count < 2, 0, count)

    class Model(IndexModel):
        def score(self, pattern):
            counts = super().score(pattern)
            return np.where(counts < 2, 0, counts)

    # Column 0 is dense and column 3 is not, so neither kind alone counts two.
    inputs = {"store": [[0, 3], [1]], "query": [[0, 3], [0], [1, 4]], "backend": "icarus"}
    compare(CONFIGS["bursts"], core=AtLeastTwo, model=Model, **inputs).assert_equal()


@pytest.mark.parametrize("name", CONFIGS)
def test_the_formula_lists_exactly_the_memories(name):
    assert sorted(index_rams(CONFIGS[name])) == sorted(rams_in(IndexCore(CONFIGS[name])))


def test_contents_are_read_back_with_their_dense_features():
    sets = [[0, 3, 17], [1, 5], [4], [18, 0, 1, 2]]
    with Index(CONFIGS["bursts"], backend="icarus") as index:
        index.store(sets)
        index.forget([1])
        contents = index.contents()
    assert contents["names"].tolist() == [0, 2, 3]
    assert contents["features"].tolist() == [0, 3, 17, 4, 0, 1, 2, 18]


def test_dense_columns_are_offered_only_where_they_hold_many_postings():
    config = IndexConfig(regions=1, columns=8192, names=4000, max_features=16, dense=[7])
    even = Patterns.of(np.random.default_rng(1).integers(0, 8192, (4000, 16))).distinct()
    skewed = skewed_sets(1000, 16, 1024, seed=1)
    assert engine_record(config).shapes(config, even) == [replace(config, dense=())]
    offered = [len(shape.dense) for shape in engine_record(config).shapes(config, skewed)]
    assert offered[:3] == [0, 32, 64]
    assert 512 not in offered  # The sweep is the slowest step long before that.


@pytest.mark.needs_verilator
@pytest.mark.parametrize("keys", [{}, {"top_k": 4, "rank": "jaccard"}])
def test_dense_columns_make_skewed_sets_quick(keys):
    stored, queries = skewed_sets(1000, 16, 1024, seed=2), skewed_sets(200, 16, 1024, seed=3)
    plain = IndexConfig(regions=1, columns=1024, names=1024, max_features=16, lanes=4, **keys)
    config = replace(plain, dense=tallest_columns(stored, 128))
    with Index(config, backend="verilator") as index, Index(config, backend="golden") as golden:
        for each in (index, golden):
            each.store(stored)
            each.forget(range(0, 1000, 97))
        found, expected = index.query(queries), golden.query(queries)
    assert np.array_equal(encode_results(config, found), encode_results(config, expected))
    clocks = found.cycles[10:].mean()
    assert clocks < query_cycles(plain, stored, queries) / 6
    assert query_cycles(config, stored, queries) == pytest.approx(clocks, rel=0.1)


@pytest.mark.needs_verilator
def test_the_top_five_of_vectors_take_little_longer_than_the_best():
    rows = np.random.default_rng(4).integers(0, 64, (1500, 16))
    best = IndexConfig(regions=16, columns=64, names=1280, lanes=4)
    with Index(best, top_k=5, backend="verilator") as index:
        index.store(rows[:1280])
        clocks = index.query(rows[1280:]).cycles[10:].mean()
    assert clocks < 1.15 * query_cycles(best, Patterns.of(rows[:1280]), Patterns.of(rows[1280:]))
