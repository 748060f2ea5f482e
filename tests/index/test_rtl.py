"""The index's RTL against the golden model, at the corners of its configuration.

Icarus runs these because it shows any use of an unwritten or colliding RAM word as X.
"""

import numpy as np
import pytest

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.sim import Index, compare
from neural_cortex.sim.index.stimulus import random_operations

LISTS = {
    "sizes of one": dict(regions=1, columns=1, names=1),
    "more lanes than names": dict(regions=2, columns=1, names=1, lanes=3, top_k=2),
    "whole groups of names": dict(regions=3, columns=4, names=16, lanes=2, epoch_bits=2),
    "radius": dict(regions=3, columns=7, names=20, lanes=3, top_k=3, radius=2),
    "short vectors": dict(regions=4, columns=4, names=10, max_features=3, radius=1, label_bits=2),
    "vote": dict(regions=4, columns=4, names=10, label_bits=2, context_bits=1, top_k=4, threshold=50),
    "teaching": dict(regions=3, columns=4, names=10, label_bits=2, context_bits=1, top_k=3, taught_bit=True),
    "witnesses": dict(
        regions=1, columns=6, names=9, max_features=3, label_bits=2, taught_bit=True, witnesses=3
    ),
    "sets": dict(regions=1, columns=20, names=12, max_features=6, lanes=1, epoch_bits=1),
    "pool": dict(regions=1, columns=30, names=15, max_features=11, postings=40, lanes=2),
    "jaccard": dict(regions=1, columns=12, names=9, max_features=5, rank="jaccard", margin=20, threshold=40),
}
BITMAPS = {
    "one row": dict(regions=5, columns=4, names=9, lanes=9),
    "two rows": dict(regions=3, columns=4, names=8, lanes=4, context_bits=2),
    "teaching": dict(regions=2, columns=4, names=6, lanes=6, label_bits=1, taught_bit=True),
    "witnesses": dict(regions=3, columns=3, names=8, lanes=8, label_bits=2, top_k=4, witnesses=2, margin=10),
    "one column": dict(regions=2, columns=1, names=5, lanes=2),
    "radius": dict(regions=4, columns=5, names=12, lanes=5, radius=2, max_features=3, label_bits=2),
    "jaccard": dict(regions=3, columns=7, names=20, lanes=3, top_k=3, radius=1, rank="jaccard", margin=10),
}
CONFIGS = {
    **{f"list, {name}": IndexConfig(**table) for name, table in LISTS.items()},
    **{f"bitmap, {name}": IndexConfig(**table, engine="bitmap") for name, table in BITMAPS.items()},
}


@pytest.mark.parametrize("name", CONFIGS)
def test_random_operations_agree(name):
    compare(CONFIGS[name], random=250, seed=1, backend="icarus").assert_equal()


@pytest.mark.parametrize(
    "name", ["list, vote", "list, radius", "list, sets", "list, pool", "list, teaching", "bitmap, radius"]
)
def test_a_preloaded_core_carries_on_from_its_contents(name):
    config = CONFIGS[name]
    model = IndexModel(config)
    model.run(random_operations(config, 60, seed=2))
    assert len(model) > 1
    compare(config, contents=model.contents(), random=120, seed=3, backend="icarus").assert_equal()


@pytest.mark.parametrize("names", [3, 40])
def test_a_wrapped_epoch_does_not_revive_an_old_score(names):
    # With 40 rows, scrubbing outlasts the search's start and has to hold it back.
    config = IndexConfig(regions=2, columns=4, names=names, lanes=1, epoch_bits=2)
    again = [[[0, 0], *[[3, 3]] * gap] for gap in range(1, 10)]
    queries = [query for group in again for query in group]
    compare(config, store=[[1, 1]] * (names - 1) + [[0, 0]], query=queries, backend="icarus").assert_equal()


def test_a_pool_fills_exactly_however_its_pages_are_cut():
    with Index(regions=1, columns=16, names=12, max_features=9, postings=20, backend="icarus") as index:
        assert set(index.store([[name] for name in range(11)]).status) == {"stored"}
        index.forget([2, 7])
        nine, two = list(range(9)), [14, 15]
        assert list(index.store([nine, [*two, 13], two]).status) == ["stored", "full", "stored"]
        assert list(index.query([nine, two]).name) == [2, 7]


@pytest.mark.needs_verilator
def test_the_list_engine_meets_its_cycle_counts():
    rng = np.random.default_rng(4)
    with Index(regions=16, columns=64, names=4096, lanes=8, backend="verilator") as index:
        assert index.store([[5]] * 4).cycles.max() <= 2 * 1 + 16
        assert index.store(rng.integers(0, 64, (4092, 16))).cycles.max() <= 2 * 16 + 16
        assert index.query(rng.integers(0, 64, (500, 16))).cycles.mean() <= 200


def test_storing_a_set_takes_two_clocks_a_feature_and_sixteen_more():
    sizes = np.array([1, 1, 30, 1, 2, 30, 30, 7])
    with Index(regions=1, columns=32, names=8, max_features=32, backend="icarus") as index:
        assert (index.store([list(range(size)) for size in sizes]).cycles <= 2 * sizes + 16).all()


@pytest.mark.parametrize("lanes", [12, 6, 4, 1])
def test_the_bitmap_engine_takes_a_clock_a_row_whatever_the_data(lanes):
    rng = np.random.default_rng(5)
    rows = 12 // lanes
    with Index(regions=4, columns=3, names=12, lanes=lanes, engine="bitmap", backend="icarus") as index:
        index.store(rng.integers(0, 3, (12, 4)))
        cycles = index.query(rng.integers(0, 3, (80, 4))).cycles
    assert cycles[0] <= rows + 32
    assert set(cycles[1:]) == {rows}
