"""The bitmap engine with several ranks: its answers, and its rate on data that is hard to rank."""

import numpy as np
import pytest

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.index.engines.bitmap.shape import recounts
from neural_cortex.sim import Index, compare
from neural_cortex.sim.benches import check_core

RECOUNTED = {
    "vote": dict(names=20, lanes=4, top_k=5, label_bits=2, context_bits=1, threshold=40),
    "one row": dict(names=7, lanes=7, top_k=3, margin=20, label_bits=1),
    "margin alone": dict(names=6, lanes=3, margin=30, threshold=30),
    "radius": dict(names=20, lanes=7, top_k=4, radius=1, max_features=2),
}
SELECTED = {
    "two lanes": dict(names=9, lanes=2, top_k=3, label_bits=2, margin=10),
    "one lane": dict(names=9, lanes=1, top_k=3, label_bits=1, threshold=50),
    "one row": dict(names=3, lanes=3, rank="jaccard"),
}


def bitmap(table):
    return IndexConfig(**{"regions": 3, "columns": 4, "engine": "bitmap", **table})


@pytest.mark.parametrize("name", RECOUNTED)
def test_recounts_agree_with_the_model(name):
    config = bitmap(RECOUNTED[name])
    assert recounts(config)
    compare(config, random=250, seed=1, backend="icarus").assert_equal()


@pytest.mark.parametrize("name", SELECTED)
def test_a_selector_agrees_with_the_model(name):
    config = bitmap(SELECTED[name])
    assert not recounts(config)
    compare(config, random=250, seed=1, backend="icarus").assert_equal()


@pytest.mark.parametrize("table", [RECOUNTED["vote"], RECOUNTED["radius"], SELECTED["two lanes"]], ids=str)
def test_overlapping_rankings_survive_stalls_and_resets(table):
    check_core(bitmap(table), "icarus", operations=120)


@pytest.mark.parametrize(
    "rows, lanes, radius, clocks",
    [(8, 4, 0, 12), (2, 4, 0, 6), (1, 6, 0, 5), (2, 7, 1, 19), (8, 2, 0, 16), (2, 1, 0, 5)],
)
def test_the_top_five_keep_their_rate_on_ties_and_on_rising_scores(rows, lanes, radius, clocks):
    config = bitmap(dict(regions=4, names=rows * lanes, lanes=lanes, radius=radius, top_k=5, label_bits=1))
    rising = np.arange(config.names)[:, None] * 4 // config.names >= np.arange(4)
    queries = [[3, 3, 3, 3], [0, 0, 0, 0], [3, 1, 1, 1]] * 20
    with Index(config, backend="icarus") as index, Index(config, backend="golden") as model:
        for each in (index, model):
            each.store(3 * rising)
        found = index.query(queries)
        assert (found.match_names == model.query(queries).match_names).all()
    assert found.cycles[10:].mean() <= 1.03 * clocks
