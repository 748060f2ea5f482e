"""Far rows and labels in another case, through the classifier and its command."""

import dataclasses
import json

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.hdl.devices.catalog import with_budget
from neural_cortex.sim import Classifier
from neural_cortex.sim.classifier.planning import plan
from neural_cortex.sim.classifier.tuning import Choices

CHANCE = np.random.default_rng(0)
LOAD = CHANCE.uniform(20, 30, 400).round(2)
TABLE = {"load": LOAD, **{f"noise {place}": CHANCE.random(400).round(2) for place in range(8)}}
LABELS = np.where(LOAD > 25, "high", "low")


def rows(**changes):
    count = len(next(iter(changes.values())))
    return {name: values[:count] for name, values in TABLE.items()} | changes


def test_a_far_row_is_unknown_and_keeps_its_best_guess():
    classifier = Classifier.fit(TABLE, LABELS, backend="golden")
    found = classifier.predict(rows(load=[500, -500, 29]))
    assert found.label.tolist() == ["high", "low", "high"]
    assert found.status.tolist() == ["unknown", "unknown", "identified"]

    watched = classifier.encoder.watched[0].name
    table = rows(load=[29, 21], **{watched: [70, 0.5]})
    found = classifier.predict(table)
    assert (found.label.tolist(), found.status.tolist()) == (["high", "low"], ["unknown", "identified"])
    del table[watched]
    assert set(classifier.predict(table).status) == {"identified"}


@pytest.mark.parametrize("command", [False, True])
def test_far_rows_are_learned_even_with_no_far_columns(command, tmp_path):
    classifier = Classifier.fit({"load": LOAD}, LABELS, backend="golden")
    classifier.encoder = dataclasses.replace(classifier.encoder, clearance=0, far_columns=0)
    if command:
        state, more = tmp_path / "state", tmp_path / "more.csv"
        classifier.save(state)
        more.write_text("load,label\n500,high\n")
        assert (
            main(
                [
                    "run",
                    "--load",
                    str(state),
                    "--learn",
                    str(more),
                    "--save",
                    str(state),
                    "--backend",
                    "golden",
                ]
            )
            == 0
        )
        classifier = Classifier.load(state, backend="golden")
    else:
        assert classifier.learn({"load": [500]}, ["high"]).status.tolist() == ["stored"]
    assert classifier.predict({"load": [500, -500]}).status.tolist() == ["identified", "unknown"]


def test_a_board_gives_far_columns_only_from_its_spare_room(monkeypatch):
    monkeypatch.setattr("neural_cortex.sim.classifier.tuning.search._FEWEST_PROJECTED_ROWS", np.inf)
    assert plan(TABLE, LABELS, board="ulx3s-85f").encoder.far_columns
    table = np.random.default_rng(0).normal(size=(1500, 8))
    board = with_budget("ulx3s-25f", block_rams=5)
    chosen = plan(
        table, table.sum(axis=1) > 0, Choices(levels=12, radius=2, top_k=1), board=board, names=1024
    )
    assert not chosen.encoder.far_columns and chosen.config.columns == chosen.encoder.columns


def test_labels_in_any_case_are_one_class(tmp_path):
    labels = [label.title() if row % 3 == 0 else label for row, label in enumerate(LABELS.tolist())]
    table, report = tmp_path / "table.csv", tmp_path / "report.json"
    table.write_text("load,kind\n" + "".join(f"{x},{y}\n" for x, y in zip(LOAD, labels, strict=True)))
    assert (
        main(
            ["classify", *[str(table)] * 2, "--label", "kind", "--backend", "golden", "--report", str(report)]
        )
        == 0
    )
    assert json.loads(report.read_text())["accuracy"] > 0.98
