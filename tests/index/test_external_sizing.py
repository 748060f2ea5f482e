"""`size` and `run` with external memory: what they choose, suggest and refuse."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import load_config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.state import State
from neural_cortex.sim import Index
from neural_cortex.sim.sizing.amending import amended_state
from neural_cortex.sim.sizing.simulation import fitting_config


@pytest.fixture(scope="module")
def rows():
    """Every set holds column 0, every other one column 1, and the rest are spread thinly."""
    rows = np.random.default_rng(0).integers(2, 600, (20_000, 12))
    rows[:, 0], rows[::2, 1] = 0, 1
    return rows


@pytest.fixture
def sets(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("sets.npy", rows)
    return ["--store", "sets.npy"]


def test_size_suggests_external_memory_and_then_gives_a_table_that_holds_the_data(rows, sets, capsys):
    assert main(["size", *sets, "--sets", "--board", "ulx3s-25f"]) != 0
    assert "--memory sdram" in capsys.readouterr().err
    assert (
        main(
            ["size", *sets, "--board", "ulx3s-25f", "--memory", "sdram", "--format", "jsonl", "-o", "a.toml"]
        )
        == 0
    )
    figures, config = json.loads(capsys.readouterr().out), load_config("a.toml")
    assert (config.memory, config.dense) == ("sdram", (0, 1))
    assert figures["most_names"] > 10 * len(rows) and figures["cycles"] > len(rows) / 16
    assert (IndexModel(config).run(Operations.of(Op.STORE, rows)).code == Status.STORED).all()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("", ["--names", "3000000", "--columns", "64", "--board", "ulx3s-85f"], "--memory axi"),
        ("", ["--columns", "64", "--names", "100", "--board", "icebreaker"], "needs a board with SDRAM"),
        ("", ["--columns", "64", "--regions", "4"], "holds sets"),
        (
            "label_bits = 8",
            ["--columns", "64", "--names", "1000000", "--max-features", "4"],
            "label.*on chip",
        ),
    ],
)
def test_size_says_what_cannot_work(table, options, message, tmp_path, capsys):
    (tmp_path / "a.toml").write_text(f'[index]\nmemory = "sdram"\n{table}')
    assert main(["size", str(tmp_path / "a.toml"), *options]) != 0
    assert re.search(message, capsys.readouterr().err)


def test_a_run_gives_up_its_spare_names_before_its_room(rows):
    operations = Operations.of(Op.STORE, rows)
    assert fitting_config(operations, False, {"memory": "sdram"}, spare=4).names >= 4 * len(rows)
    config = fitting_config(operations, False, {"memory": "sdram", "memory_bytes": 600_000}, spare=4)
    assert (IndexModel(config).run(operations).code == Status.STORED).all()


def test_a_run_that_replaces_gives_up_its_spare_features(rows):
    keys = {"memory": "sdram", "when_full": "replace", "names": 400_000}
    assert fitting_config(Operations.of(Op.STORE, rows[:9]), False, keys, spare=4).max_features == 12


def test_size_takes_rows_of_unequal_length_for_what_may_be_sets(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("1,2,3\n60000,5\n")
    assert main(["size", "--store", str(tmp_path / "a.csv"), "--names", "5000000"]) == 1
    assert "give --sets" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["0,0,1,0,0,1,0,0\n0,1,0,0,0,0,0,0\n", "2,5,\n1,,\n"])
def test_flags_and_padded_rows_are_never_taken_for_lists_of_features(text, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(text)
    command = ["run", "--store", "a.csv", "--memory", "sdram", "--backend", "golden", "--save", "state"]
    assert main(command) == 2
    assert "give --sets" in capsys.readouterr().err
    assert main([*command, "--sets"]) == 0
    assert State.load("state").contents["features"].tolist() == [2, 5, 1]


def test_python_refuses_fingerprints_as_rows_of_0_and_1():
    index = Index(regions=1, columns=8, names=8, memory="sdram", backend="golden")
    for call in (index.store, index.query, index.scores):
        with pytest.raises(InputError, match="flatnonzero"):
            call(np.eye(8, dtype=np.uint8))


def test_a_state_with_too_little_room_is_told_what_takes_it(rows):
    index = Index(regions=1, columns=1 << 14, names=len(rows), memory="sdram", backend="golden")
    index.store(rows)
    with pytest.raises(InputError, match=r"names = 10,500,000 .* lower those, or use memory = 'axi'"):
        amended_state(index.state(), {"names": 10_500_000})


def test_a_saved_state_moves_to_external_memory_and_back(sets):
    golden = ["run", "--backend", "golden", "--format", "csv"]
    np.save("query.npy", [[0, 1, 5]])
    assert main([*golden, *sets, "--sets", "--save", "block"]) == 0
    for source, target in (("block", "axi"), ("axi", "sdram"), ("sdram", "block")):
        assert (
            main([*golden, "--load", source, "--memory", target, "--query", "query.npy", "--save", target])
            == 0
        )
        state = State.load(target)
        assert (state.config.memory, state.config.dense, len(state.contents["names"])) == (
            target,
            (0, 1),
            20_000,
        )


def test_a_shape_alone_is_sized_from_a_sample_and_still_scales_with_its_names(capsys):
    cycles = []
    for names in ("1000000", "2000000"):
        assert (
            main(["size", "--memory", "axi", "--columns", "2048", "--names", names, "--format", "jsonl"]) == 0
        )
        cycles.append(json.loads(capsys.readouterr().out)["cycles"])
    # Each of about 240 features meets an eighth of the names.
    assert cycles == pytest.approx([30e6, 60e6], rel=0.15)


def test_a_whole_table_without_dense_columns_is_told_of_them(sets, capsys):
    Path("a.toml").write_text('[index]\nregions = 1\ncolumns = 600\nnames = 20000\nmemory = "axi"')
    assert main(["size", "a.toml", *sets]) == 0
    assert "2 columns would be smaller and quicker as bitmaps" in capsys.readouterr().err
