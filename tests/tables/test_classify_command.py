import csv
import json
from pathlib import Path

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.golden.state import State
from neural_cortex.sim import Classifier

KINDS = ["apple", "pear", "=1+1"]
COLOURS = ["red", "green", "blue"]


def fruit(count, seed):
    chance = np.random.default_rng(seed)
    kinds = chance.integers(3, size=count)
    return [["kind", "size", "colour"]] + [
        [KINDS[kind], f"{kind + chance.normal() / 3:.2f}", COLOURS[(kind + (chance.random() < 0.1)) % 3]]
        for kind in kinds
    ]


def write(name, rows, separator=","):
    Path(name).write_text("".join(separator.join(row) + "\n" for row in rows), encoding="utf-8")


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("train.csv", fruit(90, 0))
    write("test.csv", fruit(30, 1))


@pytest.fixture
def answers(capsys):
    def run(line, command="classify", key="label"):
        assert main([command, *line.split(), "--backend", "golden", "--format", "jsonl"]) == 0
        return [json.loads(row)[key] for row in capsys.readouterr().out.splitlines()]

    return run


def report():
    return json.loads(Path("report.json").read_text())


def test_summary_report_and_plot(answers, capsys):
    predicted = answers("train.csv test.csv --label kind --report report.json --plot matrix.png")
    right = sum(label == row[0] for label, row in zip(predicted, fruit(30, 1)[1:], strict=True))
    assert right >= 26
    assert (report()["accuracy"], report()["names"]) == (right / 30, 90)
    assert Path("matrix.png").read_bytes().startswith(b"\x89PNG")
    main(["classify", "train.csv", "test.csv", "--label", "kind", "--backend", "golden"])
    assert f"({right} of 30 rows)" in capsys.readouterr().out


def test_the_test_file_may_be_saved_differently(answers):
    clean = answers("train.csv test.csv --label kind --report report.json")
    accuracy = report()["accuracy"]
    rows = [[cell.upper().replace(".", ",") for cell in reversed(row)] for row in fruit(30, 1)]
    write("other.csv", [["\ufeffSpring harvest"], [], *rows], ";")
    write("bare.csv", fruit(30, 1)[1:])
    for name in ("other.csv", "bare.csv"):
        assert answers(f"train.csv {name} --label KIND --report report.json") == clean
        assert report()["accuracy"] == accuracy
    for first in (0, 1):
        write("unlabelled.csv", [row[1:] for row in fruit(30, 1)[first:]])
        assert answers("train.csv unlabelled.csv --label kind --report report.json") == clean
        assert report()["accuracy"] is None


def test_unseen_values_are_no_error(answers):
    write(
        "test.csv", [["kind", "size", "colour"], ["apple", "-99", "red"], ["fig", "1", "mauve"], ["", "", ""]]
    )
    assert answers("train.csv test.csv --label kind --report report.json") == ["apple", "pear"]
    assert report()["accuracy"] == 0.5


def test_arrays_with_numeric_labels(answers):
    np.save("train.npy", [[0.5, 0, 7], [0.6, 1, 7], [9, 8, -1], [8, 9, -1]])
    np.save("test.npy", [[8.5, 9], [0, 0]])
    assert answers("train.npy test.npy --label 3") == ["-1", "7"]


def test_labels_in_csv_are_no_formulas(capsys):
    main(["classify", "train.csv", "test.csv", "--label", "kind", "--backend", "golden", "--format", "csv"])
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert {row[key] for row in rows for key in ("label", "actual")} == {"apple", "pear", "'=1+1"}


def test_a_saved_classifier_is_usable_again(answers):
    first = answers("train.csv test.csv --label kind --save state")
    assert answers("test.csv --load state") == first
    assert answers("--load state --query test.csv", "run") == first
    write("figs.csv", [["Colour", "Size", "Kind"], *[["green", "0.5", "fig"]] * 40])
    assert set(answers("figs.csv figs.csv --load state --save state")) == {"fig"}
    assert len(State.load("state").contents["names"]) == 130


def test_a_classifier_from_an_array_takes_a_table_by_position(answers):
    Classifier.fit([[0, "red"], [2, "blue"]], ["apple", "plum"], backend="golden").save("state")
    write("test.csv", [["size", "colour"], ["1.9", "blue"]])
    assert answers("test.csv --load state") == ["plum"]


def test_a_board_limits_the_names(answers):
    table = np.random.default_rng(0).normal(size=(1500, 48))
    np.save("wide.npy", np.c_[table.sum(axis=1) > 0, table])
    answers("wide.npy wide.npy --label 1 --board tang-nano-9k --report report.json --save state")
    assert 100 < report()["names"] < 1500
    assert report()["accuracy"] > 0.7
    answers("wide.npy --load state --board tang-nano-9k")


@pytest.fixture
def printed(capsys):
    def run(line):
        assert main(["classify", *line.split(), "--backend", "golden", "--report", "report.json"]) == 0
        return capsys.readouterr().out

    return run


def test_folds_predict_each_row_of_one_table(answers, printed):
    rows = fruit(90, 0)
    rows[2][0] = "?"
    write("train.csv", rows)
    line = "train.csv --label kind --folds 3"
    assert answers(line, key="row") == [1, *range(3, 91)]
    predicted = answers(f"{line} --plot matrix.png")
    right = sum(label == row[0] for label, row in zip(predicted, [rows[1], *rows[3:]], strict=True))
    assert f"({right} of 89 rows)\nfolds     3, from " in printed(line)
    assert sum(fold["right"] for fold in report()["folds"]) == right >= 75
    assert Path("matrix.png").exists()


def test_one_table_is_folded_unless_it_is_only_to_be_saved(printed):
    assert "folds     5, " in printed("train.csv --label kind --levels 8")
    assert "accuracy" not in printed("train.csv --label kind --save alone")
    assert "names     90 used" in printed("train.csv --label kind --folds 2 --save folded")
    assert report()["labelled"] == 90
    np.testing.assert_equal(State.load("alone").contents, State.load("folded").contents)


def test_folds_beside_a_test_table(printed):
    assert "of 30 rows)\nfolds     2 of the training rows" in printed(
        "train.csv test.csv --label kind --folds 2"
    )
    assert (report()["labelled"], report()["cross_validation"]["labelled"]) == (30, 90)


def test_a_class_that_is_never_predicted_is_named(printed):
    sizes = [["sound", f"{size % 50}"] for size in range(300)]
    write("train.csv", [["kind", "size"], *sizes, *[["fault", f"{size}"] for size in range(40, 50)]])
    write("test.csv", [["kind", "size"], ["sound", "3"], ["sound", "9"], ["fault", "45"]])
    text = printed("train.csv test.csv --label kind")
    assert "fault    0.00% (0 of 1 row)\n          sound  100.00% (2 of 2 rows)" in text
    assert "class 'fault' is never predicted" in text
    assert "--balance" in text
    assert (report()["recall"], report()["never_predicted"]) == ({"fault": 0, "sound": 1}, ["fault"])
    assert "never predicted" not in printed("train.csv test.csv --label kind --balance")
    assert report()["balanced_accuracy"] == 1
    write("test.csv", [["size"], *[row[1:] for row in sizes]])
    assert "class 'fault' is never predicted" in printed("train.csv test.csv --label kind")


def test_of_many_classes_the_worst_are_listed(printed):
    rows = [[f"\x1bkind{size}", f"{size}", f"{size * 7 % 40}"] for size in range(40)]
    write("train.csv", [["kind", "size", "shape"], *rows[::-1][::2], *rows[::2]])
    write("test.csv", [["kind", "size", "shape"], *rows[1:], [rows[0][0], *rows[20][1:]]])
    text = printed("train.csv test.csv --label kind")
    assert "the lowest are\n          \\x1bkind0 " in text
    assert "the other 30 have 100.00% or more" in text
    assert "--balance" not in text
    assert len(report()["recall"]) == 40


def test_confidence_is_printed_and_poor_answers_are_owned_up_to(answers, printed):
    rows = np.array(fruit(90, 0))
    fitted = Classifier.fit(rows[1:, 1:], rows[1:, 0], backend="golden")
    expected = fitted.predict(np.array(fruit(30, 1))[1:, 1:]).confidence
    assert answers("train.csv test.csv --label kind", key="confidence") == pytest.approx(expected, abs=1e-4)
    rows[1:, 0] = np.random.default_rng(0).permutation(rows[1:, 0])
    write("shuffled.csv", rows.tolist())
    assert "identified rows are less than 93% right: " in printed("train.csv shuffled.csv --label kind")
    assert report()["identified_accuracy"] < 0.6
    assert "held out in training" in printed("shuffled.csv --label kind --save state")


def test_a_measurement_is_refused_unless_it_is_called_text(capsys, printed):
    assert main(["classify", "train.csv", "test.csv", "--label", "size"]) == 2
    assert "'size' is a measurement" in capsys.readouterr().err
    assert "accuracy" in printed("train.csv test.csv --label size --text size")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train.csv test.csv", "--label COLUMN"),
        ("train.csv test.csv --label kinds", "the nearest is 'kind'"),
        ("train.csv absent.csv --label kind", "absent.csv"),
        ("train.csv test.csv --label kind --drop size --drop colour", "no column to learn from"),
        ("train.csv test.csv --label kind --top-k 0", "top_k must be"),
        ("train.csv test.csv --label kind --board de10", "ulx3s-85f"),
        ("train.csv test.csv --label kind --plot matrix.doc", ".png"),
        ("train.csv test.csv --label kind --save train.csv", "would overwrite"),
        ("test.csv --load train.csv", "not a saved state"),
        ("test.csv --load state --radius 1", "--radius cannot change"),
        ("test.csv --load state --radius 0", "--radius cannot change"),
        ("test.csv --load state --balance", "--balance cannot change"),
        ("train.csv --load state --folds 3", "cannot go on from --load"),
        ("train.csv --label kind --folds 0", "folds must be"),
        ("train.csv --label kind --folds 91", "at least 91 rows, but the table has 90"),
        ("train.csv test.csv --label kind --seed 1", "needs --folds"),
    ],
)
def test_bad_arguments(capsys, line, message):
    assert main(["classify", *line.split(), "--backend", "golden"]) == 2
    assert message in capsys.readouterr().err


def test_the_report_of_teaching_has_the_threshold_and_quorum_that_were_used(answers):
    answers("train.csv test.csv --label kind --teach --save state --report report.json")
    reported = json.loads(Path("report.json").read_text())["config"]
    index = Classifier.load("state", backend="golden").index
    assert index.settings["threshold"] != index.config.threshold
    assert all(reported[key] == index.settings[key] for key in ("threshold", "quorum"))


def test_run_names_the_rival_as_it_does_the_label(answers):
    answers("train.csv test.csv --label kind --save state")
    assert set(answers("--load state --query test.csv", "run", "rival")) == set(KINDS)
