"""`run`, `compare` and `demo`, as a user types them."""

import csv
import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.cli.output import progress, write_rows
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.sim.index.stimulus import random_operations
from neural_cortex.sim.index.usage import names_held, patterns_held
from neural_cortex.sim.sizing.simulation import fitting_config


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of sample files, and gives its status, output and notices."""
    monkeypatch.chdir(tmp_path)
    Path("index.toml").write_text("[index]\nregions = 3\ncolumns = 8\nnames = 3\n")
    Path("rows.csv").write_text("a,b,c,label\n1,2,3,x\n4,,6,y\n1,2,3,z\n")
    Path("book.txt").write_text("The quick brown fox\nLife is a cycle\n")

    def run(line):
        return main(shlex.split(line)), *capsys.readouterr()

    return run


def jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("backend", ["golden", "icarus"])
def test_run_prints_every_result_and_exits_1_on_a_refusal(cli, backend):
    operations = [
        {"op": "store", "features": [3, None, 5]},
        {"op": "query", "features": [3, None, 5]},
        {"op": "learn", "features": [3, 1]},
        {"op": "store", "features": [8]},
        {"op": "read", "name": 1},
        {"op": "forget", "name": 0},
        {"op": "clear"},
    ]
    Path("ops.jsonl").write_text("\n".join(map(json.dumps, operations)))
    status, out, err = cli(
        f"run index.toml --ops ops.jsonl --format jsonl --backend {backend} --report r.json"
    )
    lines, report = jsonl(out), json.loads(Path("r.json").read_text())
    cycles = [line.pop("cycles") for line in lines]
    assert lines == [
        {"op": "store", "status": "stored", "name": 0, "matches": []},
        {"op": "query", "status": "identified", "name": 0, "matches": [{"name": 0, "score": 2}]},
        {"op": "learn", "status": "stored", "name": 1, "matches": [{"name": 0, "score": 1}]},
        {"op": "store", "status": "invalid", "name": None, "matches": []},
        {"op": "read", "status": "done", "name": None, "matches": [], "features": [3, 1, None]},
        {"op": "forget", "status": "done", "name": None, "matches": []},
        {"op": "clear", "status": "done", "name": None, "matches": []},
    ]
    assert status == 1 and "Operation 4 is the first that is invalid: a feature is outside 0 to 7" in err
    assert (report["backend"], report["operations"]) == (backend, 7) and report["seconds"] > 0
    assert report["cycles"] == (None if backend == "golden" else sum(cycles))
    assert cycles == 7 * [None] if backend == "golden" else min(cycles) > 0


def test_run_reports_bits_read_and_plots(cli):
    line = "run index.toml --store rows.csv --query rows.csv --drop label --backend icarus --format csv"
    status, out, _ = cli(f"{line} --report r.json --plot usage.png --waves run.vcd")
    assert status == 0
    assert [row["name"] for row in csv.DictReader(out.splitlines())] == ["0", "1", "2", "0", "1", "0"]
    bits = json.loads(Path("r.json").read_text())["bits_per_query"]
    assert (bits["scan"], bits["cam"]) == (8 * 3, 9 * 3) and bits["index"] > 0
    assert Path("usage.png").read_bytes().startswith(b"\x89PNG") and "$var" in Path("run.vcd").read_text()


def test_words_keep_their_meaning_across_a_save(cli):
    assert cli("run --learn book.txt --save book.state --backend golden")[0] == 0
    Path("more.txt").write_text("Cats dream\na CYCLE is life!\n")
    status, out, _ = cli(
        "run --load book.state --learn more.txt --query book.txt --backend golden --format jsonl"
    )
    assert status == 0
    outcomes = [(line["status"], line["name"]) for line in jsonl(out)]
    assert outcomes == [("stored", 2), ("identified", 1), ("identified", 0), ("identified", 1)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run index.toml", "nothing to run"),
        ("run index.toml --ops missing.jsonl", "missing.jsonl"),
        ("run index.toml --ops a --query b", "not both"),
        ("run index.toml --store book.txt", "regions = 1"),
        ("run --load rows.csv --query rows.csv", "not a saved state"),
        ("run rows.csv --query rows.csv", "rows.csv: .*line 1"),
        ("run --store book.txt --plot usage.doc", "must end in"),
        ("run --store book.txt --save book.txt", "overwrite"),
        ("run --store book.txt --save out --report out", "both write"),
        ("run --store rows.csv --drop label --group 2", "are for words"),
        ("compare index.toml", "either --random"),
        ("compare --random 5 --verilog core.v", "needs the CONFIG"),
    ],
)
def test_unusable_arguments_exit_2_with_one_message(cli, line, message):
    status, out, err = cli(line)
    assert (status, out) == (2, "") and re.search(message, err.splitlines()[-1])


@pytest.mark.parametrize("ordered", [True, False])
def test_a_fitted_configuration_refuses_nothing(ordered):
    rng = np.random.default_rng(0)
    patterns = [
        rng.integers(5000, size=size).tolist()
        for size in rng.choice([1, 9, 3000], 4100, p=[0.9, 0.098, 0.002])
    ]
    operations = Operations.of(Op.STORE, patterns, label=5, context=2)
    config = fitting_config(operations, ordered)
    assert set(IndexModel(config).run(operations).status) == {"stored"}
    assert config.pooled != ordered


def test_tall_columns_are_fitted_with_the_bitmap_engine():
    rows = np.random.default_rng(0).integers(8, size=(5000, 16))
    assert fitting_config(Operations.of(Op.LEARN, rows), True).engine == "bitmap"
    assert fitting_config(Operations.of(Op.LEARN, rows[:100]), True).engine == "list"


@pytest.mark.parametrize("regions", [1, 3])
def test_what_is_held_follows_from_the_results(regions):
    config = IndexConfig(regions=regions, columns=9, names=12, max_features=3)
    model = IndexModel(config)
    for batch in random_operations(config, 1200, seed=5).batches(100):
        before = model.contents()
        results = model.run(batch[:-1])
        held, after = patterns_held(before, batch[:-1], results), patterns_of(model.contents())
        assert (held if config.ordered else held.sorted()).tolist() == after.tolist()
        assert names_held(before, IndexModel(config, before).run(batch))[-1] == len(after)


def test_compare_passes_the_verilog_and_exits_1_on_a_seeded_bug(cli):
    assert cli("verilog index.toml -o out")[0] == 0
    line = "compare index.toml --random 300 --backend icarus --verilog out/neural_cortex.v --replays kept"
    status, out, _ = cli(f"{line} --report r.json")
    assert status == 0 and "agree: 300 operations" in out
    assert json.loads(Path("r.json").read_text())["operations"] == 300

    # The bug: the lowest bit of a result's `name` is stuck at 0.
    text = Path("out/neural_cortex.v").read_text()
    top = re.search(r"module neural_cortex\s*\(.*?endmodule", text, re.DOTALL)
    ports, body = top[0].removesuffix("endmodule").split(";", 1)
    width = IndexConfig(3, 8, 3).result_layout.width
    body = re.sub(r"(?<![.\w])result_payload\b", "sound", body)
    body = re.sub(r"(output|wire)\s+(wire\s+)?\[\d+:0\] sound;", "", body)
    patch = f"wire [{width - 1}:0] sound; output [{width - 1}:0] result_payload;"
    patch += "assign result_payload = sound & ~16;"
    Path("out/neural_cortex.v").write_text(text.replace(top[0], f"{ports};\n{patch}\n{body}endmodule"))
    status, out, err = cli(line)
    golden, rtl = (json.loads(row.split(":", 1)[1]) for row in out.splitlines()[1:])
    assert status == 1 and (golden["name"], rtl["name"]) == (1, 0)

    replay = err.strip().partition("Replay it with: neural-cortex ")[2]
    assert cli(f"{replay} --replays kept")[:2] == (1, out)


def test_compare_starts_from_a_saved_state(cli):
    assert cli("run index.toml --learn rows.csv --drop label --backend golden --save rows.state")[0] == 0
    status, out, _ = cli(
        "compare --load rows.state --query rows.csv --drop label --backend icarus --format jsonl"
    )
    assert status == 0 and jsonl(out)[0].items() >= {"status": "equal", "operations": 3}.items()


def test_demo_finds_damaged_passages(cli):
    status, out, _ = cli("demo --report r.json")
    report = json.loads(Path("r.json").read_text())
    assert status == 0 and "agrees with every answer" in out and "Cycles per query" in out
    assert report["right"] >= 0.85 * report["passages"]


def test_demo_without_a_compiler_runs_a_small_case_and_says_how_to_go_faster(cli, monkeypatch):
    monkeypatch.setattr("neural_cortex.sim.toolchain.tools.find_compiler", lambda: None)
    status, out, err = cli("demo")
    assert status == 0 and "cycles/s on amaranth" in out and "doctor --install" in err


def test_text_in_csv_cannot_act_as_a_formula(capsys):
    write_rows([{"label": text} for text in ("=1+1", " @sum", "-2+3", "\tx", "-1.5", "a,b")], "csv")
    cells = [row[0] for row in csv.reader(capsys.readouterr().out.splitlines())]
    assert cells == ["label", "'=1+1", "' @sum", "'-2+3", "'\tx", "-1.5", "a,b"]


def test_progress_is_drawn_only_on_a_terminal(monkeypatch):
    for is_terminal in (False, True):
        screen = io.StringIO()
        screen.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr("sys.stderr", screen)
        with progress(10, "comparing") as advance:
            advance.__self__.refresh()
        assert ("comparing" in screen.getvalue()) == is_terminal
