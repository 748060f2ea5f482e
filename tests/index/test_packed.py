"""The packed engine: its answers, with and without bounds, and the rows that it skips."""

import numpy as np
import pytest

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.estimate.cycles import query_cycles
from neural_cortex.hdl.index.core import IndexCore
from neural_cortex.hdl.index.engines.packed.engine import PackedEngine
from neural_cortex.hdl.index.engines.packed.geometry import Geometry
from neural_cortex.hdl.index.engines.packed.order import row_order
from neural_cortex.sim import Index, compare
from neural_cortex.sim.benches import check_core
from neural_cortex.sim.index.stimulus import random_operations


class Bounded(IndexCore):
    """Has bounds however few its rows are, so that a short random run fills and empties its boxes."""

    def make_engine(self, config, contents):
        return PackedEngine(Geometry(config, bounded=True), contents)


def packed(**table):
    return IndexConfig(**table, engine="packed")


SCANS = {
    "sizes of one": packed(regions=2, columns=1, names=1),
    "one row": packed(regions=3, columns=4, names=5, lanes=5, top_k=2, context_bits=1),
    "radius past the columns": packed(
        regions=3, columns=5, names=9, lanes=2, radius=7, label_bits=2, top_k=3
    ),
    "jaccard": packed(regions=4, columns=7, names=20, lanes=3, top_k=3, radius=1, rank="jaccard", margin=10),
}
BOUNDED = {
    "no radius": packed(regions=3, columns=7, names=16, lanes=4),
    "vote": packed(regions=2, columns=13, names=30, lanes=4, radius=3, top_k=3, label_bits=2, threshold=50),
    "spare lanes": packed(regions=3, columns=8, names=31, lanes=7, radius=2, context_bits=1, max_features=2),
    "jaccard": packed(regions=3, columns=9, names=40, lanes=8, radius=2, top_k=2, rank="jaccard", margin=10),
    "two boxes a seed": packed(regions=2, columns=20, names=600, lanes=32, radius=4, top_k=2),
}
LARGE = packed(regions=4, columns=60, names=2048, lanes=8, radius=15, top_k=3)


def clustered(count, seed):
    """Vectors near a curve, as measurements of a few causes are."""
    rng = np.random.default_rng(seed)
    curve = 30 + 24 * np.sin(rng.uniform(0, 6.3, (count, 1)) * np.arange(1, 5))
    return (curve + rng.integers(-2, 3, curve.shape)).astype(int)


@pytest.mark.parametrize("name", SCANS)
def test_random_operations_agree_without_bounds(name):
    compare(SCANS[name], random=250, seed=1, backend="icarus").assert_equal()


@pytest.mark.parametrize("name", BOUNDED)
def test_random_operations_agree_with_bounds(name):
    compare(BOUNDED[name], random=200, seed=1, backend="icarus", core=Bounded).assert_equal()


@pytest.mark.parametrize("name", ["vote", "spare lanes"])
def test_a_preloaded_core_starts_with_its_boxes(name):
    config = BOUNDED[name]
    model = IndexModel(config)
    operations = random_operations(config, 1000, seed=2)
    model.run(operations[:90])
    for start in range(90, len(operations), 10):
        if len(model) <= config.lanes:
            model.run(operations[start : start + 10])
    assert len(model) > config.lanes
    compare(
        config, contents=model.contents(), random=120, seed=3, backend="icarus", core=Bounded
    ).assert_equal()


def test_it_matches_under_idles_stalls_and_resets():
    check_core(SCANS["jaccard"], "icarus")
    check_core(BOUNDED["vote"], "icarus", core=Bounded(BOUNDED["vote"]))


def test_a_row_whose_bound_only_ties_is_read():
    # Name 0 ties with the names of rows 2 and 3. Their boxes hold the query, so they are the seeds.
    config = packed(regions=2, columns=16, names=16, lanes=4, radius=7)
    stored = [[6, 8]] * 4 + [[0, 0]] * 4 + [[8, 6], [8, 10]] * 4
    compare(config, store=stored, query=[[8, 8]], backend="icarus", core=Bounded).assert_equal()
    with Index(config, backend="golden") as index:
        index.store(stored)
        assert index.query([[8, 8]]).match_names.tolist() == [[0]]


def test_a_scan_takes_a_clock_for_each_row_in_use():
    rng = np.random.default_rng(5)
    with Index(packed(regions=4, columns=30, names=60, lanes=2, radius=9), backend="icarus") as index:
        index.store(rng.integers(0, 30, (40, 4)))
        # A query of gaps leaves the selector nothing to rank.
        assert np.median(index.query([[None] * 4] * 10).cycles) == 20


def test_the_row_order_puts_each_cluster_in_rows_of_its_own():
    features = np.random.default_rng(0).permutation([[x, y] for x in (0, 50) for y in (0, 20)] * 8)
    order = row_order(features, 4)
    assert sorted(order) == list(range(32))
    assert not np.ptp(features[order].reshape(8, 4, 2), axis=1).any()
    assert sorted(row_order(features[:13], 4)) == list(range(13))


@pytest.mark.needs_verilator
def test_ordered_rows_are_skipped_as_estimated_and_a_box_shrinks_again():
    stored, queries = clustered(2040, 1), clustered(200, 2)
    stored = stored[row_order(stored, LARGE.lanes)]
    estimate = query_cycles(LARGE, Patterns.of(stored), Patterns.of(queries))
    with Index(LARGE, backend="verilator") as index, Index(LARGE, backend="golden") as model:
        index.store(stored)
        model.store(stored)
        found = index.query(queries)
        assert np.array_equal(found.match_names, model.query(queries).match_names)
        assert found.cycles.mean() < LARGE.rows / 2
        assert estimate == pytest.approx(found.cycles.mean(), rel=0.15)

        # Two far corners in every row leave no row to skip, until they are forgotten.
        names = np.flatnonzero(np.arange(len(stored)) % LARGE.lanes < 2)
        index.forget(names)
        index.store([[0] * 4, [59] * 4] * (len(names) // 2))
        assert index.query(queries).cycles.mean() > LARGE.rows
        index.forget(names)
        assert index.query(queries).cycles.mean() < LARGE.rows / 2
