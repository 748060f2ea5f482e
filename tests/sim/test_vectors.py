"""Random vectors come in bounded batches, which go on from one another."""

import pytest

from neural_cortex.golden.designs import load_config, make_model
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.layout import is_last
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.sim import compare
from neural_cortex.sim.base.design import Workload
from neural_cortex.sim.designs import design_named
from neural_cortex.sim.pm import stimulus


def vector_batches(config, count, seed):
    return design_named(config.table).vectors(make_model(config), Workload({}, count, seed))


@pytest.mark.parametrize("example", ["icebreaker", "pm-hierarchy", "images-compact"])
def test_the_first_batch_of_a_huge_run_is_small(example, pytestconfig):
    config = load_config(pytestconfig.rootpath / f"examples/{example}.toml")
    batch = next(vector_batches(config, 10**12, seed=0))
    assert 0 < is_last(batch.commands).sum() == is_last(batch.results).sum()
    assert batch.commands.nbytes + batch.results.nbytes < 1 << 25


def test_a_comparison_keeps_its_state_between_batches(monkeypatch):
    monkeypatch.setattr(stimulus, "_INPUTS_PER_BATCH", 1)
    config = PMConfig(modules=2, inputs=4)
    assert len(list(vector_batches(config, 150, seed=0))) == 3
    outcome = compare(config, random=150, backend="amaranth")
    outcome.assert_equal()
    assert outcome.operations == 150


@pytest.mark.parametrize("keywords", [dict(random=-1), dict(random=2.5), dict(random=3, seed=-1)])
def test_an_unusable_count_or_seed_is_refused(keywords):
    with pytest.raises(InputError, match="must be a whole number"):
        compare(PMConfig(modules=2, inputs=4), **keywords)
