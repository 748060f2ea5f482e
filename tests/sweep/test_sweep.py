import json
from contextlib import contextmanager

import pytest
from distributed import LocalCluster

from neural_cortex.cli.main import main
from neural_cortex.golden.errors import InputError
from neural_cortex.sim import Index
from neural_cortex.sim.sweep import Grid, run_sweep
from neural_cortex.sim.sweep.runner import mark_best

TINY = {"regions": 2, "columns": 4, "names": 4}
HEAD = "[index]\nregions = 2\ncolumns = 4\nnames = 4\n"


def grid_of(**axes):
    return Grid("index", TINY, axes, steps=["simulate"], operations=5, backend="amaranth")


def sweep_counting_jobs(grid, folder, stop_after=None, **options):
    counts = {"asked": 0, "done": 0}

    @contextmanager
    def progress(jobs):
        counts["asked"] = jobs

        def advance(done):
            counts["done"] += done
            if counts["done"] == stop_after:
                raise KeyboardInterrupt

        yield advance

    return run_sweep(grid, folder, progress=progress, **options), counts["asked"]


def test_the_command_tabulates_plots_and_survives_a_failed_point(tmp_path, capsys):
    sweep = tmp_path / "grid.toml"
    sweep.write_text(
        f"{HEAD}[grid]\nlanes = [1, 0]\n[sweep]\nboards = ['icebreaker']\noperations = 20\n"
        "backend = 'amaranth'\nsteps = ['simulate', 'compare', 'estimate']\n"
    )
    (tmp_path / "rows.csv").write_text("1,2\n3,0\n")
    rows_file = str(tmp_path / "rows.csv")
    assert main(["sweep", str(sweep), "--store", rows_file, "--query", rows_file, "--format", "jsonl"]) == 1
    sound, failed = map(json.loads, capsys.readouterr().out.splitlines())

    index = Index(**TINY, lanes=1, backend="amaranth")
    index.store([[1, 2], [3, 0]])
    # Back to back with the stores, the first query's intake is hidden.
    assert 0 < sound["cycles"] <= index.query([[1, 2], [3, 0]]).cycles.mean()
    assert (sound["status"], sound["compared"], sound["method"]) == ("ok", 24, "estimated")
    assert sound["per_second"] == round(1e6 * sound["mhz"] / sound["cycles"])
    assert failed["status"] == "failed" and "lanes must be" in failed["error"]
    assert (tmp_path / "grid.results" / "tradeoffs.png").stat().st_size > 1000


def test_an_interrupted_or_extended_sweep_runs_only_what_is_missing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        sweep_counting_jobs(grid_of(lanes=[1]), tmp_path, stop_after=1)
    rows, jobs = sweep_counting_jobs(grid_of(lanes=[1, 2]), tmp_path)
    assert jobs == 1
    assert sweep_counting_jobs(grid_of(lanes=[1, 2]), tmp_path) == (rows, 0)
    next(tmp_path.glob("*.json")).write_text('{"cyc')  # as a kill would leave it
    assert sweep_counting_jobs(grid_of(lanes=[1, 2]), tmp_path) == (rows, 1)


class Crash(str):
    """A back end's name that kills the process which unpickles it."""

    def __reduce__(self):
        import os

        return os._exit, (9,)


def test_a_crashed_job_fails_alone_and_is_tried_again(tmp_path):
    grid = Grid("index", TINY, boards=["icebreaker"], steps=["simulate", "estimate"])
    object.__setattr__(grid, "backend", Crash("amaranth"))
    (row,), _ = sweep_counting_jobs(grid, tmp_path)
    assert row["status"] == "failed" and "simulate: its process ended with status 9" in row["error"]
    assert row["luts"] > 0
    assert sweep_counting_jobs(grid, tmp_path)[1] == 1


def test_a_dask_cluster_gives_the_local_rows(tmp_path):
    grid = Grid("pm", {"modules": 2, "inputs": 2}, steps=["simulate"], operations=8, backend="amaranth")
    options = dict(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with LocalCluster(**options) as cluster:
        rows = run_sweep(grid, tmp_path / "cluster", scheduler=cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count == 1
    assert rows == run_sweep(grid, tmp_path / "local")
    assert rows[0]["status"] == "ok" and rows[0]["cycles"] > 1


def test_the_best_rows_are_those_that_no_other_beats_on_their_board():
    def row(board, luts, per_second, status="ok"):
        return dict(board=board, status=status, capacity=8, luts=luts, block_rams=1, per_second=per_second)

    rows = [row("a", 1, 1), row("a", 2, 5), row("a", 3, 4), row("b", 9, 1), row("a", 0, 9, "failed")]
    assert [each["best"] for each in mark_best(rows)] == [True, True, False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\nlanes = [1]\n", "one table"),
        (f"{HEAD}[grid]\nlanes = 4\n", "lanes must be a list"),
        (f"{HEAD}[grid]\nlane = [4]\n", "did you mean 'lanes'"),
        (f"{HEAD}[sweep]\nseed = 1\n", "no key 'seed'"),
        (f"{HEAD}[sweep]\nseeds = [1.5]\n", "seeds takes 0 to"),
        (f"{HEAD}[sweep]\nboards = ['arty']\n", "no board or file 'arty'"),
        (f"{HEAD}[sweep]\nsteps = ['build']\n", "need each other"),
        (f"{HEAD}[sweep]\nbackend = 'golden'\n", "not 'golden'"),
        (
            f"{HEAD}[grid]\n" + "".join(f"{key} = {list(range(99))}\n" for key in "abc"),
            "the limit is 100,000",
        ),
    ],
)
def test_a_bad_sweep_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Grid.load(tmp_path / "grid.toml").points()
