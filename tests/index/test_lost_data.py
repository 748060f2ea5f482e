"""Nothing that a user has is lost or changed in silence: by masks, threads, copies, moves or outputs."""

import copy
import json
import pickle
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import load_config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.state import State
from neural_cortex.sim import PM, Hierarchy, Images, Index

KEYS = dict(regions=3, columns=16, names=64)
ROWS = [[n % 16, n // 16, n % 7] for n in range(48)]
LEVELS = [dict(regions=2, columns=4, names=16), dict(regions=2, names=16)]
NESTED = [[[a, b], [b, a]] for a in range(4) for b in range(4)]
SIGNS = np.random.default_rng(0).random((16, 4)) < 0.5
COMMAND = "import sys; from neural_cortex.cli.main import main; sys.exit(main())"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("1,2,3\n4,5,6\n")
    return lambda line: (main(shlex.split(line)), capsys.readouterr().err)


def trained(design, backend):
    """A design that has learned, and a function that asks one for its answer to input number n."""
    if design == "pm":
        pm = PM(modules=4, inputs=4, backend=backend)
        pm.train(SIGNS, 20)
        return pm, lambda asked, n: asked.query(SIGNS[n : n + 1]).tolist()
    made, inputs = (
        (Index(**KEYS, backend=backend), ROWS)
        if design == "index"
        else (Hierarchy(levels=LEVELS, backend=backend), NESTED)
    )
    made.learn(inputs)
    return made, lambda asked, n: asked.query([inputs[n]]).name.tolist()


@pytest.mark.parametrize(
    "mask",
    [True, [False, True], [3, True], np.array([False, True]), pd.Series([False, True], dtype="boolean")],
)
def test_a_mask_is_never_taken_for_names(mask):
    index, hierarchy = trained("index", "golden")[0], trained("hierarchy", "golden")[0]
    for call in (index.forget, index.read, hierarchy.forget, hierarchy.read):
        with pytest.raises(InputError, match="flatnonzero"):
            call(mask)
    with pytest.raises(InputError, match="flatnonzero"):
        index.restore(mask, ROWS[:2])
    assert len(index) == len(ROWS)


def test_a_mask_is_never_taken_for_a_set_or_a_module():
    with pytest.raises(InputError, match="flatnonzero"):
        Index(regions=1, columns=8, names=4, backend="golden").store(np.eye(8, dtype=bool))
    with pytest.raises(InputError, match="module must be a whole number"):
        PM(modules=4, inputs=4, backend="golden").enable(False)


@pytest.fixture
def eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("backend", ["golden", "icarus"])
@pytest.mark.parametrize("design", ["index", "hierarchy", "pm"])
def test_threads_and_copies_get_the_right_answers(design, backend, eager_threads):
    made, ask = trained(design, backend)
    with made, ThreadPoolExecutor(4) as pool:
        expected = [ask(made, n) for n in range(16)]
        assert list(pool.map(lambda n: ask(made, n), range(16))) == expected
        for twin in (pickle.loads(pickle.dumps(made)), copy.copy(made)):
            with twin:
                assert twin.backend == backend and ask(twin, 5) == expected[5]
                np.testing.assert_equal(dict(twin.contents()), dict(made.contents()))
        assert ask(made, 5) == expected[5]  # closing a copy leaves the original running


@pytest.mark.parametrize("backend", ["golden", "icarus"])
def test_another_thread_waits_for_a_whole_call(backend):
    batch = Operations.of([Op.STORE, Op.QUERY], [ROWS[1], ROWS[1]])
    with Index(**KEYS, backend=backend) as index, ThreadPoolExecutor(1) as pool:
        clears = []

        def intrude(_):
            clears.append(pool.submit(index.clear))
            assert not wait(clears, timeout=0.1).done

        assert index.run(batch, intrude).status.tolist() == ["stored", "identified"]
        assert clears[-1].result().status == "done" and len(index) == 0


def test_threads_that_learn_at_once_lose_nothing(eager_threads):
    rows = np.stack(np.unravel_index(np.arange(4000), (16, 16, 16)), axis=1)
    index = Index(**KEYS | {"names": 4000}, backend="golden")

    def learn(batch):
        results = index.learn(batch)
        return results.name, results.score

    with ThreadPoolExecutor(4) as pool:
        names, scores = map(np.concatenate, zip(*pool.map(learn, np.split(rows, 100)), strict=True))
    assert index.read(names).features == rows.tolist()
    in_turn = Index(index.config, backend="golden").learn(rows[names.argsort()])
    assert scores[names.argsort()].tolist() == in_turn.score.tolist()


def test_a_keyword_outranks_a_saved_setting(tmp_path):
    path = tmp_path / "state"
    index = Index(**KEYS, backend="golden")
    index.set(threshold=50, learn_threshold=70)
    index.save(path)
    for made in (
        Index.load(path, backend="golden", threshold=90),
        Index(index.config, backend="golden", contents=index.contents(), threshold=90),
    ):
        assert (made.settings["threshold"], made.settings["learn_threshold"]) == (90, 70)

    hierarchy = Hierarchy(levels=LEVELS, backend="golden")
    hierarchy.set(level=0, threshold=50)
    hierarchy.set(threshold=40)
    hierarchy.save(path)
    for threshold in (90, 80):
        levels = [LEVELS[0] | {"threshold": threshold}, LEVELS[1]]
        contents = Hierarchy.load(path, backend="golden", levels=levels).contents()
        assert (contents["level0.settings"][0], contents["settings"][0]) == (threshold, 40)

    images = Images(side=24, backend="golden")
    images.set(threshold=77)
    images.save(path)
    assert Images.load(path, backend="golden", threshold=30).contents()["settings"][0] == 30

    pm = PM(modules=4, inputs=4, backend="golden")
    threshold = pm.settings["threshold_0"]
    pm.set(threshold_0=3, learning=0)
    pm.save(path)
    settings = PM.load(path, backend="golden", threshold=threshold).settings
    assert (settings["threshold_0"], settings["learning"]) == (threshold, 0)


@pytest.mark.parametrize(
    ("design", "keys", "changed", "message"),
    [
        (Index, KEYS, {"regions": 1}, "vectors"),
        (Index, KEYS | {"regions": 1}, {"regions": 3}, "sets"),
        (Hierarchy, {"levels": LEVELS}, {"levels": [LEVELS[0], LEVELS[1] | {"regions": 1}]}, "level 1"),
        (Images, {"side": 24}, {"side": 32}, "side = 24"),
        (PM, {"modules": 4, "inputs": 4}, {"weight_limit": 200}, "weight_limit = 80"),
    ],
)
def test_a_move_that_changes_the_meaning_is_refused(design, keys, changed, message, tmp_path):
    design(**keys, backend="golden").save(tmp_path / "state")
    with pytest.raises(InputError, match=f"{message}.* would mean something else"):
        design.load(tmp_path / "state", backend="golden", **changed)


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("run --backend golden --save", "other.csv"),
        ("run --backend golden --save", "arrays.npz"),
        ("run --backend golden --report", "other.csv"),
        ("run --backend golden --report", "mine.json"),
        ("run --backend golden --plot", "photo.png"),
        ("run --backend golden --plot", "photo.jpg"),
        ("run --backend icarus --waves", "other.vcd"),
        ("size --board icebreaker --report", "mine.json"),
        ("size --board icebreaker -o", "project.toml"),
    ],
)
def test_an_output_replaces_only_its_own_kind(cli, option, name):
    path = Path(name)
    if name.startswith("photo"):
        Image.new("L", (8, 8)).save(path)
    elif name == "arrays.npz":
        np.savez(path, [1])
    else:
        path.write_text({".json": '{"backend": 1}', ".toml": "[project]\n"}.get(path.suffix, "7,8,9\n"))
    before = path.read_bytes()
    status, err = cli(f"{option} {name} --learn rows.csv")
    assert (status, path.read_bytes()) == (2, before) and "would overwrite it" in err
    path.unlink()
    assert [cli(f"{option} {name} --learn rows.csv")[0] for _ in range(2)] == [0, 0]
    assert set(map(str, Path().iterdir())) == {name, "rows.csv"}


def test_python_saves_over_a_damaged_state_but_not_over_a_table(tmp_path):
    path, index = tmp_path / "file", trained("index", "golden")[0]
    index.save(path)
    path.write_bytes(path.read_bytes()[:100])
    index.save(path)
    path.write_text("1,2,3\n")
    with pytest.raises(InputError, match="not a saved state"):
        index.save(path)
    assert path.read_text() == "1,2,3\n"


def test_size_keeps_a_configuration_that_was_edited(cli):
    line, path = "size --board icebreaker --learn rows.csv -o index.toml", Path("index.toml")
    assert cli(line)[0] == cli(f"{line} --top-k 2")[0] == 0 and not list(Path().glob("*.bak"))
    path.write_text(edited := path.read_text().replace("threshold = 90", "threshold = 75"))
    assert "kept as index.toml.1.bak" in cli(line)[1]
    assert Path("index.toml.1.bak").read_text() == edited and load_config(path).threshold == 90


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_runs_that_renew_one_state_take_turns(cli):
    import fcntl

    assert cli("run --learn rows.csv --save s --backend golden")[0] == 0
    with Path("s").open("r+b") as held:  # so that all the runs have started before any can finish
        fcntl.flock(held, fcntl.LOCK_EX)
        runs = []
        for n in range(3):
            Path(f"{n}.csv").write_text(f"0,0,{n}\n")
            line = [
                sys.executable,
                "-c",
                COMMAND,
                *f"run --load s --save s --learn {n}.csv --backend golden".split(),
            ]
            runs.append(subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE))
        assert all(b"Waiting" in run.stderr.readline() for run in runs)
    for run in runs:
        run.communicate()
    assert len(State.load("s").contents["names"]) == 5
    assert sorted(map(str, Path().iterdir())) == ["0.csv", "1.csv", "2.csv", "rows.csv", "s"]


def test_ctrl_c_during_an_import_gives_one_line():
    interrupt = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "sys.addaudithook(lambda event, arguments: event == 'import' and arguments[0] == 'numpy' "
        "and signal.raise_signal(signal.SIGINT)); "
    )
    run = subprocess.run([sys.executable, "-c", interrupt + COMMAND, "run"], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (128 + signal.SIGINT, "neural-cortex: interrupted\n")


def test_large_values_get_one_message_that_says_how_to_hash_them(cli):
    Path("large.csv").write_text("8000000,1\n2,3\n")
    status, err = cli("run --learn large.csv")
    assert status == 2 and len(err.splitlines()) == 1 and "value % 65521" in err
    Path("ids.jsonl").write_text(json.dumps({"op": "learn", "features": [4_000_000_000, 7, 9]}))
    status, err = cli("run --ops ids.jsonl --backend golden")
    assert status == 1 and err.count("outside 0 to") == err.count("value % 65521") == 1


@pytest.mark.parametrize(
    "table",
    [
        "regions = 8\ncolumns = 32768\nnames = 32768\nengine = 'bitmap'",
        "regions = 3\ncolumns = 1024\nnames = 65536\nengine = 'bitmap'\nlanes = 1",
        "regions = 3\ncolumns = 8\nnames = 16000000",
    ],
    ids=["bits", "words", "names"],
)
def test_a_design_too_large_for_rtl_is_refused(cli, table):
    Path("huge.toml").write_text(f"[index]\n{table}\n")
    for command in ("run --learn rows.csv", "compare --random 5", "verilog -o out"):
        status, err = cli(f"{command} huge.toml")
        assert status == 2 and "too large for RTL" in err and "the limit is" in err
    with pytest.raises(InputError, match="too large for RTL"):
        Index("huge.toml")
