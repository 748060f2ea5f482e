"""That a short `compare --random` reaches all over a large index, and into its dense columns."""

import numpy as np
import pytest

from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.hdl.index.engines.packed import picker
from neural_cortex.sim import compare
from neural_cortex.sim.index.clusters import clustered_operations
from neural_cortex.sim.index.stimulus import random_operations

PACKED = IndexConfig(regions=12, columns=62, names=13_333, lanes=32, radius=11, top_k=5, engine="packed")
DENSE = IndexConfig(regions=1, columns=50_000, names=2048, max_features=60, dense=range(7, 5000, 100))


@pytest.mark.parametrize("seed", range(3))
def test_a_short_run_has_a_full_row_and_ties_between_rows(seed):
    operations = random_operations(PACKED, 500, seed)
    results = IndexModel(PACKED).run(operations)
    names = np.unique(results.name[results.code == Status.STORED])
    in_row = np.bincount(names[names >= 2 * PACKED.lanes] // PACKED.lanes)
    assert np.count_nonzero(in_row) > 15
    assert in_row.max() == PACKED.lanes

    rows, scores = results.match_names // PACKED.lanes, results.match_scores
    ties = (scores[:, 1:] == scores[:, :-1]) & (scores[:, 1:] > 0) & (np.abs(np.diff(rows)) > 1)
    assert ties.any(axis=1).sum() > 10
    forgotten = operations.argument[(operations.op == Op.FORGET) & (results.code == Status.DONE)]
    assert (forgotten >= 2 * PACKED.lanes).any()


@pytest.mark.parametrize("seed", range(3))
def test_a_short_run_searches_with_few_dense_features_and_with_many(seed):
    operations = random_operations(DENSE, 500, seed)
    queries = operations.patterns[operations.op == Op.QUERY].distinct()
    counts = queries.count(np.isin(queries.features, DENSE.dense))
    assert {0, 1, 2} <= set(counts)
    assert (counts > 8).sum() > 20


@pytest.mark.parametrize(
    "table",
    [
        dict(regions=1, columns=1, names=41, dense=[0]),
        dict(regions=6, columns=2, names=50, lanes=64, max_features=1, radius=200, engine="packed"),
    ],
)
def test_a_cluster_fits_the_narrowest_indexes(table):
    config = IndexConfig(**table)
    results = IndexModel(config).run(clustered_operations(config, np.random.default_rng(0), 20))
    assert {Status.STORED, Status.IDENTIFIED} <= set(results.code)


def test_a_short_run_notices_that_rows_which_tie_are_skipped(monkeypatch):
    monkeypatch.setattr(picker, "exceeds", lambda floor, bound: floor >= bound)
    config = IndexConfig(regions=3, columns=12, names=256, lanes=4, radius=2, engine="packed")
    assert not compare(config, random=150, backend="icarus").equal
