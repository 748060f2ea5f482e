"""`pm`, and `run`, `compare` and `verilog` with a [pm] table."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from neural_cortex.sim.pm.patterns import pairs


def records(output):
    return [json.loads(line) for line in output.out.splitlines()]


@pytest.mark.needs_compiler
def test_features_gives_one_report_on_both_back_ends(command):
    reports = []
    for backend in ("golden", "rtl --compare"):
        assert (
            "features passed" in command(f"pm features --seed 1 --backend {backend} --report report.json").out
        )
        reports.append(json.loads(Path("report.json").read_text()))
    golden, rtl = reports
    assert rtl["cycles"] > 500 * 6 * 7
    assert all(golden[key] == rtl[key] for key in ("weights", "locked", "fires"))
    assert sum(golden["locked"]) == 6
    assert [golden["weights"][own] for (own,) in golden["fires"]] == (20 * pairs().reshape(6, 4)).tolist()


def test_a_saved_experiment_answers_queries(command):
    modules = records(command("pm features --backend golden --save state --format jsonl"))
    answers = records(command("run --load state --query pairs.npy --backend golden --format jsonl"))
    assert [modules[answer["fires"][0]]["fires_for"] for answer in answers] == [[n] for n in range(6)]


def test_the_printed_rule_and_many_seeds_choose_the_golden_model(command):
    assert "did not pass" in command("pm features --rule printed").out
    assert "5 of 5 seeds passed" in command("pm features --seeds 5").out


@pytest.mark.parametrize("experiment", ["forgetting", "feedback", "bars"])
def test_plots(command, experiment):
    command(f"pm {experiment} --backend golden --epochs 4 --plot plot.png")
    assert np.asarray(Image.open("plot.png")).std() > 10


@pytest.mark.parametrize(
    ("experiment", "patterns", "message"),
    [
        ("features", np.ones((6, 4)), "3-D"),
        ("features", np.zeros((6, 2, 2)), "only +1 and -1"),
        ("features", 2 * np.eye(9).reshape(9, 3, 3) - 1, "9 different patterns but only 8 modules"),
        ("hierarchy", 2 * np.eye(64)[:11].reshape(11, 8, 8) - 1, "11 different patterns but only 10 modules"),
        ("hierarchy", pairs(), "not 2×2"),
        ("features --config small.toml", pairs(), "only 2 modules"),
        ("features --config small.toml", np.ones((1, 3, 3)), "4 cells, not 3×3"),
        ("attention --config small.toml", pairs()[:1], "needs [pm] attention"),
        ("forgetting", np.ones((2, 8, 8)), "two different patterns"),
        ("bars", -np.ones((2, 8, 8)), "needs a +1 cell"),
    ],
)
def test_unusable_patterns_are_refused_before_a_simulator_starts(command, experiment, patterns, message):
    np.save("bad.npy", patterns)
    assert message in command(f"pm {experiment} --patterns bad.npy --backend none", 2).err


def test_the_patterns_are_never_overwritten(command):
    assert "would overwrite" in command("pm features --patterns pairs.npy --save pairs.npy", 2).err


def test_operations_files(command):
    lines = [
        *({"op": "write_weight", "module": 1, "place": place, "value": -80} for place in range(4)),
        {"op": "write_weight", "module": 0, "place": 0, "value": 176},  # the bits of -80
        {"op": "write_weight", "module": -1, "place": 0, "value": 1},
        {"op": "set_threshold_0", "value": 10**30},
        {"op": "query", "features": [-1, -1, -1, -1]},
        {"op": "read"},
    ]
    Path("ops.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for backend in ("golden", "amaranth"):
        results = records(command(f"run small.toml --ops ops.jsonl --backend {backend} --format jsonl", 1))
        assert [result["status"] for result in results] == ["done"] * 4 + ["invalid"] * 3 + ["done"] * 2
        assert results[-2]["fires"] == [1]
        assert results[-1]["weights"] == [[0] * 4, [-80] * 4]
    Path("ops.jsonl").write_text('{"op": "read"}\n{"op": "learn", "features": [1, 0, 1, 1]}')
    assert "line 2" in command("run small.toml --ops ops.jsonl", 2).err


def test_tables_are_lined_up_by_name(command):
    Path("learn.csv").write_text("id,a,b,c,d\n" + "x,1,1,-1,-1\n" * 400)
    Path("query.csv").write_text("D;C;B;A\n-1;-1;1;1\n1;1;-1;-1\n")
    run = "run small.toml --learn learn.csv --query query.csv --drop id --backend golden --format jsonl"
    assert [len(result["fires"]) for result in records(command(run))[-2:]] == [1, 0]
    command("run small.toml --learn learn.csv --drop id --backend golden --save state")
    later = records(command("run --load state --query query.csv --backend golden --format jsonl"))
    assert [len(result["fires"]) for result in later] == [1, 0]
    command("verilog small.toml --load state -o out")
    Path("query.csv").write_text("a,b,c,d\n1,1,1,1\n1,2,1,1\n")
    assert "line 3, column 'b'" in command(run, 2).err


def test_compare_passes_the_written_verilog_and_catches_an_edit(command):
    command("verilog small.toml -o out")
    check = "compare small.toml --learn pairs.npy --verilog out/neural_cortex.v --backend icarus"
    assert "agree" in command(check).out
    verilog = Path("out/neural_cortex.v")
    verilog.write_text(verilog.read_text().replace(" >> ", " << "))
    assert "Mismatch" in command(check, 1).out
