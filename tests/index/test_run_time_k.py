"""`top_k` as a run-time setting: below its built value, a core answers as one built with that value would."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from neural_cortex.golden import compiler
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.state import State
from neural_cortex.sim import Index, compare

VOTING = IndexConfig(regions=5, columns=3, names=40, top_k=5, label_bits=2, threshold=50, margin=10)
RELEASED = Path(__file__).with_name("version-1-top-3.state")


def lessons_and_queries(index):
    rng = np.random.default_rng(1)
    patterns = rng.integers(0, 3, (70, 5))
    labels = {"labels": rng.integers(0, 4, 20)} if index.config.label_bits else {}
    teach = index.teach if labels else index.learn
    return [teach(patterns[:20], **labels), index.learn(patterns[20:55]), index.query(patterns[55:])]


@pytest.mark.parametrize("top_k", [1, 2, 4])
@pytest.mark.parametrize("keys", [{}, {"label_bits": 0, "margin": 0}], ids=["vote", "plain"])
@pytest.mark.parametrize("seconds_before_compiling", [0, np.inf])
def test_a_lower_k_answers_like_a_core_built_with_it(top_k, keys, seconds_before_compiling):
    lowered = Index(VOTING, backend="golden", **keys)
    lowered.set(top_k=top_k)
    with patch.object(compiler, "seconds_before_compiling", seconds_before_compiling):
        found = lessons_and_queries(lowered)
    expected = lessons_and_queries(Index(VOTING, backend="golden", top_k=top_k, **keys))
    for got, wanted in zip(found, expected, strict=True):
        for key in ("status", "name", "label"):
            assert list(getattr(got, key)) == list(getattr(wanted, key))
        assert (got.match_names[:, :top_k] == wanted.match_names).all()
        assert (got.match_scores[:, :top_k] == wanted.match_scores).all()
        assert (got.match_names[:, top_k:] == -1).all() and not got.match_scores[:, top_k:].any()


@pytest.mark.parametrize("keys", [dict(lanes=1), dict(engine="bitmap", lanes=4)], ids=str)
def test_the_rtl_follows_each_k(keys):
    rng = np.random.default_rng(2)
    steps = [Operations.of(Op.STORE, rng.integers(0, 3, (12, 5)), label=rng.integers(0, 3, 12))]
    for top_k in (1, 0, 2, 3, 6, 4, 5):
        steps.append(Operations.of(Op.SET_TOP_K, argument=top_k))
        steps.append(Operations.of(Op.QUERY, rng.integers(0, 3, (8, 5))))
    compare(VOTING.changed(keys), operations=Operations.concatenate(steps), backend="icarus").assert_equal()


@pytest.mark.parametrize("top_k", [0, 6, 2.5])
def test_a_k_out_of_range_is_refused(top_k):
    with pytest.raises(InputError, match="top_k must be a whole number from 1 to 5"):
        Index(VOTING, backend="golden").set(top_k=top_k)


def test_a_core_with_one_match_has_no_such_setting():
    index = Index(VOTING, backend="golden", top_k=1)
    assert "top_k" not in index.settings
    assert list(index.run(Operations.of(Op.SET_TOP_K, argument=1)).status) == ["invalid"]


def test_k_is_saved_and_gives_way_to_another_built_value(tmp_path):
    index, path = Index(VOTING, backend="golden"), tmp_path / "index.state"
    index.set(top_k=2, threshold=70)
    index.save(path)
    assert Index.load(path, backend="golden", names=80).settings == index.settings
    assert Index.load(path, backend="golden", top_k=7).settings == index.settings | {"top_k": 7}
    for top_k, saved in ((1, []), (3, [3]), (5, [2])):
        moved = State.load(path).moved_to(VOTING.changed({"top_k": top_k}), keep_settings=True)
        assert moved.contents["settings"].tolist() == [70, 100, 0, 0, 10, *saved]
    Index.load(path, backend="golden", top_k=1).save(path)
    assert Index.load(path, backend="golden", top_k=4).settings["top_k"] == 4


def test_a_state_in_format_1_gets_its_configured_k():
    assert np.load(RELEASED)["settings"].tolist() == [60, 100, 0, 0, 0]
    index = Index.load(RELEASED, backend="golden")
    assert (index.settings["threshold"], index.settings["top_k"]) == (60, 3)
    found = index.query([[0, 1, 2]])
    assert (found.status[0], found.match_names.tolist()) == ("uncertain", [[0, 1, 2]])
