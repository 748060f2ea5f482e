"""Choosing the engine, its lanes and the dense columns by speed, and sizing from a shape alone."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import load_config
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.state import State
from neural_cortex.hdl.devices.catalog import board_named
from neural_cortex.sim import Classifier
from neural_cortex.sim.classifier.planning import plan
from neural_cortex.sim.classifier.tuning import Choices, Examples, choose_design
from neural_cortex.sim.sizing.classifier import Needs, fitted_to_board, names_on_board
from neural_cortex.sim.sizing.speed import best_first, sampled_clocks, width

SETTINGS = {"levels": 32, "radius": 7, "top_k": 3}


def clusters(rows, seed=0):
    centres = np.random.default_rng(0).uniform(4, 28, size=(40, 5))
    chance = np.random.default_rng(seed)
    members = chance.integers(40, size=rows)
    return (centres[members] + chance.normal(size=(rows, 5))).clip(0, 31).astype(int), members % 4


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        status, (out, err) = main([*shlex.split(line), "--format", "jsonl"]), capsys.readouterr()
        return [json.loads(row) for row in out.splitlines()] if status == 0 else err

    return run


def test_a_wider_design_must_earn_its_width():
    times = {1: 800, 2: 400, 4: 200, 8: 100, 16: 90, 32: 95}
    configs = [IndexConfig(8, 16, 4096, engine="packed", lanes=lanes) for lanes in times]
    timed = set()

    def time_of(config):
        timed.add(config.lanes)
        return times[config.lanes]

    ranked = best_first(configs, time_of)
    assert next(ranked).lanes == 8 and 1 not in timed
    assert [config.lanes for config in ranked] == [16, 4, 2, 1]


def test_with_no_board_the_core_grows_with_the_table():
    small, large = (plan(*clusters(rows), Choices(**SETTINGS)).config for rows in (100, 6000))
    assert small.engine == large.engine == "packed"
    assert 4 * width(small) <= width(large)


@pytest.mark.parametrize("teach", [False, True])
def test_rows_are_stored_in_the_engines_order_and_still_traced(teach):
    table, labels = clusters(4000)
    if teach:  # With random labels, most rows are kept.
        labels = np.random.default_rng(1).integers(4, size=len(table))
    classifier = Classifier.fit(table, labels, backend="golden", teach=teach, **SETTINGS)
    config, held = classifier.index.config, patterns_of(classifier.index.contents())
    assert classifier.names == len(held) == len(set(classifier.rows))
    assert held.tolist() == classifier.encode(table[classifier.rows]).tolist()
    queries = classifier.encode(clusters(50, seed=1)[0])
    shuffled = held[np.random.default_rng(0).permutation(len(held))]
    assert 1.5 * sampled_clocks(config, held, queries) < sampled_clocks(config, shuffled, queries)


def test_names_are_the_capacity_and_a_label_is_spare(cli):
    table, labels = clusters(60)
    np.save("rows.npy", np.c_[labels, table])
    cli("classify rows.npy rows.npy --label 1 --backend golden --names 100 --save s")
    assert (State.load("s").config.names, State.load("s").config.label_bits) == (100, 3)
    assert "no room" in cli("classify rows.npy rows.npy --load s --backend golden --names 110")
    cli("classify rows.npy rows.npy --load s --backend golden --names 150 --save s")
    assert (State.load("s").config.names, len(State.load("s").contents["names"])) == (150, 120)
    few = Classifier.fit(table, labels, backend="golden", names=20)
    assert few.names == few.index.config.names == len(set(few.rows)) == 20
    with pytest.raises(RunError, match="not for 1,000,000"):
        plan(table, labels, board="icebreaker", names=1_000_000)


def test_size_keeps_given_keys_and_says_what_the_order_is_worth(cli):
    np.save("rows.npy", clusters(2000)[0])
    Path("some.toml").write_text("[index]\nlanes = 4\nradius = 7\n")
    (figures,) = cli("size some.toml --store rows.npy --top-k 2 --board ulx3s-25f -o sized.toml")
    config = load_config("sized.toml")
    assert (config.engine, config.lanes, config.radius, config.top_k) == ("packed", 4, 7, 2)
    assert 1.25 * figures["cycles"] < figures["cycles_in_given_order"]

    stored = cli("run sized.toml --store rows.npy --reorder --backend golden --save s")
    assert sorted(row["line"] for row in stored) == sorted(
        ",".join(map(str, row)) for row in clusters(2000)[0]
    )
    (saved,) = cli("size --load s --board ulx3s-25f")
    assert saved["cycles"] == pytest.approx(figures["cycles"], rel=0.1)


def test_common_items_become_dense_columns(cli):
    chance = np.random.default_rng(0)
    np.save("sets.npy", np.c_[chance.integers(20, size=(1000, 12)), chance.integers(20, 900, size=(1000, 6))])
    Path("some.toml").write_text("[index]\nlanes = 2\n")
    cli("run --sets --store sets.npy --backend golden --save s")
    cli("size some.toml --sets --store sets.npy --board ulx3s-25f -o sized.toml")
    for config in (State.load("s").config, load_config("sized.toml")):
        assert set(range(20)) <= set(config.dense)


def test_size_answers_from_a_shape_alone(cli):
    Path("some.toml").write_text("[index]\nlanes = 1\n")
    shape = "size some.toml --regions 4 --columns 16"
    (given,), (most,) = (cli(f"{shape} {more} --board ulx3s-25f") for more in ("--names 500", ""))
    assert given["names"] == 500 < 10_000 < most["names"] and given["cycles"] < most["cycles"]
    assert most["block_rams"] in range(50, 57)
    assert "such names" in cli(f"{shape} --names 16000000 --board ulx3s-25f")
    (sets,) = cli("size some.toml --sets --columns 256 --max-features 8 --names 100 --board xc7a35t")
    assert sets["queries_per_second"] > 0 and "link_queries_per_second" not in sets


def test_size_needs_no_board_and_says_why_nothing_is_stored(cli):
    Path("rows.csv").write_text("1,9\n7,2\n")
    assert cli("size --store rows.csv")[0]["board"] == "ulx3s-85f"
    assert "outside 0 to 3" in cli("size --store rows.csv --columns 4")


def test_speed_is_not_bought_with_names_that_accuracy_needs(monkeypatch):
    chance = np.random.default_rng(0)
    table = chance.integers(32, size=(3000, 2))
    labels = {"few suffice": table[:, 0] // 16, "all count": table[:, 0] // 2 * 16 + table[:, 1] // 2}
    enough = {}
    for kind, label in labels.items():
        examples = Examples(dict(zip("xy", table.T.astype(float), strict=True)), label)
        enough[kind] = choose_design(examples, Choices(**SETTINGS), lambda *_: 400).enough_rows
    assert enough["few suffice"] < enough["all count"] == 400

    monkeypatch.setattr("neural_cortex.sim.sizing.search.logic_share", lambda *_: 0.5)  # It takes seconds.
    rows, board = Patterns.from_matrix(chance.integers(32, size=(14_000, 12))), board_named("ulx3s-25f")
    config = IndexConfig(12, 32, len(rows), radius=5, top_k=7, label_bits=5)
    most = names_on_board(config, board)
    fast, full = (fitted_to_board(config, board, rows, Needs(len(rows), enough_names=n)) for n in (1, most))
    assert fast.names < full.names == most
