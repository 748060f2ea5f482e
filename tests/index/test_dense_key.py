"""The key `dense`: what it accepts, and that it survives every place where a configuration is written."""

import tomllib

import numpy as np
import pytest

from neural_cortex.golden.designs import config_from_tables, config_to_toml
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.hierarchy.config import HierarchyConfig
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.dense import tallest_columns
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.link.description import Description
from neural_cortex.sim import Index

SETS = {"regions": 1, "columns": 5000, "names": 8}


@pytest.mark.parametrize("given", [[9, 2, 4], (2, 4, 9), {4, 9, 2}, np.array([4, 2, 9], np.uint16)])
def test_the_order_and_container_do_not_matter(given):
    assert IndexConfig(**SETS, dense=given).to_table()["dense"] == [2, 4, 9]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dense": 64}, "must be a list of columns"),
        ({"dense": "1, 2"}, "must be a list of columns"),
        ({"dense": [5000]}, "from 0 to 4,999, not 5000"),
        ({"dense": [-1]}, "from 0 to 4,999, not -1"),
        ({"dense": [True]}, "whole number"),
        ({"dense": [[1]]}, "whole number"),
        ({"dense": [7, 3, 7]}, "column 7 more than once"),
        ({"dense": range(4097)}, "at most 4,096 columns"),
        ({"dense": [1], "regions": 2}, "is for sets"),
    ],
)
def test_a_bad_list_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        IndexConfig(**SETS | keys)


def test_an_empty_list_leaves_the_table_as_it_was():
    assert "dense" not in IndexConfig(**SETS, dense=[]).to_table()


@pytest.mark.parametrize("stacked", [False, True])
def test_it_survives_toml_and_the_link(stacked):
    config = IndexConfig(**SETS, dense=range(0, 3000, 10))
    if stacked:
        config = HierarchyConfig((config, {"regions": 1, "names": 4, "dense": [1]}))
    text = config_to_toml(config)
    assert config_from_tables(tomllib.loads(text)) == config
    assert len(text.splitlines()) < 80
    assert Description.from_bytes(Description(config, 100, 2048, 9, []).to_bytes()).config == config


def test_a_saved_state_keeps_it_and_opens_with_another(tmp_path):
    with Index(**SETS, dense=[1, 2], backend="golden") as index:
        index.store([[1, 2, 3], [2, 4]])
        index.save(tmp_path / "a.state")
    for keys, dense in (({}, (1, 2)), ({"dense": [4]}, (4,)), ({"dense": []}, ())):
        with Index.load(tmp_path / "a.state", backend="golden", **keys) as index:
            assert index.config.dense == dense
            assert index.query([[2, 4]]).name.tolist() == [1]


def test_the_tallest_columns_are_chosen():
    stored = Patterns.of([[9, 5, 1], [9, 5, 3], [9, 3, 8]])
    assert [tallest_columns(stored, count) for count in (0, 1, 2, 10)] == [(), (9,), (3, 9), (3, 5, 9)]
