"""The operations of `compare --random`."""

import numpy as np
import pytest

from neural_cortex.golden.hierarchy.config import HierarchyConfig
from neural_cortex.golden.hierarchy.model import HierarchyModel
from neural_cortex.golden.hierarchy.steps import ForwardPass, Nested
from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.layout import is_last
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.sim.designs import vectors
from neural_cortex.sim.index.stimulus import batch_size, random_batches, random_operations
from neural_cortex.sim.pm.stimulus import near_limits

VECTORS = IndexConfig(regions=5, columns=7, names=60, label_bits=3, context_bits=1, margin=5)
SETS = IndexConfig(regions=1, columns=500, names=60, max_features=400, label_bits=3, context_bits=1)
NETWORK = PMConfig(modules=3, inputs=4)
LEVELS = HierarchyConfig(
    levels=(IndexConfig(regions=3, columns=5, names=12), IndexConfig(regions=4, columns=13, names=9))
)


@pytest.mark.parametrize(
    ("config", "longest"),
    [(VECTORS, 3000), (SETS, batch_size(SETS) + 200), (NETWORK, 700), (LEVELS, 300), (ImageConfig(), 24)],
)
def test_a_short_run_is_the_beginning_of_a_longer_one(config, longest):
    whole = vectors(config, longest, 5)
    for count in (1, 2, 3, 4, 5, longest // 6, longest // 2, longest - 1):
        for part, words in zip(vectors(config, count, 5), whole, strict=True):
            assert np.array_equal(part, words[: len(part)])
        assert is_last(part).sum() == count


@pytest.mark.parametrize("seed", range(5))
def test_a_short_run_searches_under_many_settings_and_meets_every_status(seed):
    operations = random_operations(IndexConfig(regions=4, columns=9, names=30), 500, seed)
    results = IndexModel(IndexConfig(regions=4, columns=9, names=30)).run(operations)
    settings, seen = {Op.SET_THRESHOLD: 90, Op.SET_ACCEPT: 0}, set()
    for op, argument, code in zip(operations.op, operations.argument, results.code, strict=True):
        if op in settings and code == Status.DONE:
            settings[op] = argument
        if op == Op.QUERY:
            seen.add(tuple(settings.values()))
    assert all(sum(accept == side for _, accept in seen) >= 5 for side in (0, 1))
    assert set(results.code) == set(Status) - {Status.UNCERTAIN, Status.FAULT}


def test_a_longer_run_has_every_percent_and_every_bit_of_every_argument():
    operations = random_operations(VECTORS, 4000)
    sent = set(zip(operations.op.tolist(), operations.argument.tolist(), strict=True))
    assert sent >= {(op, 1 << bit) for op in set(Op) - set(VECTORS.absent_ops) for bit in range(7)}
    assert sent >= {(Op.SET_MARGIN, percent) for percent in range(101)}
    assert {value for op, value in sent if op in (Op.SET_THRESHOLD, Op.SET_LEARN_THRESHOLD)} >= set(
        range(101)
    )


@pytest.mark.parametrize(
    "table",
    [
        dict(regions=1, columns=1, names=1),
        dict(regions=2, columns=1, names=2, engine="bitmap", margin=50),
        dict(regions=1, columns=3, names=5, postings=2, lanes=2, margin=1),
        dict(regions=6, columns=2, names=3, max_features=1, radius=200, epoch_bits=1),
    ],
)
def test_the_directed_cases_fit_the_smallest_indexes(table):
    config = IndexConfig(**table)
    assert Status.IDENTIFIED in IndexModel(config).run(random_operations(config, 3000)).code


def test_a_long_run_fills_a_large_index():
    config = IndexConfig(regions=8, columns=64, names=500)
    assert Status.FULL in IndexModel(config).run(random_operations(config, 10_000)).code


def test_a_longer_pm_run_has_every_directed_case():
    sent = vectors(NETWORK, 20_000, 0).commands
    assert set(map(bytes, near_limits(NETWORK))) <= set(map(bytes, sent))


@pytest.mark.parametrize("config", [VECTORS, SETS])
def test_every_stored_pattern_is_read_and_queried_before_anything_changes(config):
    rng, model = np.random.default_rng(0), IndexModel(config)
    tags = {"label": rng.integers(8, size=50), "context": rng.integers(2, size=50)}
    model.run(Operations.of(Op.STORE, rng.integers(config.columns, size=(50, 5)), **tags))
    (operations,) = random_batches(config, 500, contents=model.contents())
    results = model.run(operations)
    changes = np.isin(operations.op, [Op.STORE, Op.LEARN, Op.TEACH, Op.RESTORE, Op.FORGET, Op.CLEAR])
    before = np.arange(500) < changes.argmax()
    assert set(operations.argument[before & (operations.op == Op.READ)]) == set(range(50))
    assert set(results.match_names[before & (operations.op == Op.QUERY), 0]) >= set(range(50))


def test_a_changed_feature_in_any_level_of_a_loaded_hierarchy_shows_at_once():
    def results(nested):
        model = HierarchyModel(LEVELS)
        model.run(ForwardPass(Op.STORE, Nested.of(nested, 2)))
        return vectors(LEVELS, 5, 0, model.contents()).results

    a, b, c = [0, 1, 2], [3, 3, 3], [4, 0, 1]
    whole = results([[a, b], [c, a]])
    assert not np.array_equal(whole, results([[a, b], [c, b]]))
    assert not np.array_equal(whole, results([[a, [3, 3, 2]], [c, a]]))
