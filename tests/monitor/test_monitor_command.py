"""`neural-cortex monitor`, the other commands on a monitor, and series as people save them."""

import json
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pytest
from fuzzing import mutations, refusals, repacked

from neural_cortex.cli.main import main
from neural_cortex.cli.readers.series import read_series
from neural_cortex.sim import Monitor

VALUES = np.random.default_rng(0).normal([20, 1000], [0.5, 30], (300, 2)).round(2)
VALUES[250, 0] = 40
START = datetime(2024, 3, 4, 23, 58)
CALIBRATED = ("--calibrate", 200)


def table(header="time,heat,flow", time=lambda row: START + timedelta(seconds=row), rows=range(300)):
    lines = [",".join(map(str, [*([time(row)] if time else []), *VALUES[row]])) for row in rows]
    return "\n".join([header, *lines] if header else lines) + "\n"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main([str(word) for word in words]) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def monitor(command, tmp_path):
    def run(text, *options, status=0):
        (tmp_path / "series.csv").write_text(text, encoding="utf-8")
        shown = ("--backend", "golden", "--format", "jsonl")
        out, err = command("monitor", "series.csv", *shown, *options, status=status)
        return [json.loads(line) for line in out.splitlines()], err

    return run


def novelties(rows):
    return [row["novelty"] for row in rows]


@pytest.fixture(scope="module")
def expected():
    return [0] * 200 + Monitor.fit(VALUES[:200], backend="golden").watch(VALUES[200:]).novelty.tolist()


def test_every_row_gets_a_line_that_agrees_with_python(monitor, expected, tmp_path):
    rows, err = monitor(table(), *CALIBRATED, "--report", "report.json", "--plot", "plot.png")
    assert [row["row"] for row in rows] == list(range(1, 301)) and novelties(rows) == expected
    assert [row for row in rows if row["alarm"] is not False] == [
        {"row": 251, "novelty": expected[250], "alarm": True, "causes": ["value", "mean"]}
    ]
    assert "took 'time' as times" in err
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["alarms"], report["channels"], report["calibration_rows"]) == (1, ["heat", "flow"], 200)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "text",
    [
        table("heat,flow", None),
        table("", None),
        table(""),
        table("Time (s),heat,flow", lambda row: row / 100),
        table("timestamp_ms,heat,flow", lambda row: 1_700_000_000_000 + 20 * row + row % 3),
        table("t,heat,flow", lambda row: row**2),
        table("relative_time,heat,flow", lambda row: row**2),
        table("created_at,heat,flow", lambda row: 1_700_000_000_000 + 20 * row + row % 7),
        table("date,time,heat,flow", lambda row: f"{20240304 + row // 220},{row}"),
        table("t,when,heat,flow", lambda row: f"{row / 10},{START + timedelta(seconds=row)}"),
        table("no,time,heat,flow", lambda row: f"{row},{row**2}"),
        table("reading,heat,flow", lambda row: row + 1),
        table(",heat,flow", lambda row: row),
        table("when,heat,flow", lambda row: f"{START + timedelta(minutes=row):%d/%m/%Y %H:%M}"),
        table("clock,heat,flow", lambda row: f"{START + timedelta(seconds=row):%H:%M:%S}"),
        table("day,clock,heat,flow", lambda row: f"{START + timedelta(seconds=row):%Y-%m-%d,%H:%M:%S}"),
        table().replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "\ufeffPump 4\n\n" + table(),
    ],
    ids=range(18),
)
def test_times_in_any_form_are_left_out(text, monitor, expected):
    rows, err = monitor(text, *CALIBRATED)
    assert novelties(rows) == expected and "goes back" not in err


@pytest.mark.parametrize(
    ("header", "cells", "options", "remark"),
    [
        ("T", lambda row: 90 - 70 * 0.99**row, (), "'T' keeps rising"),
        ("h", lambda row: 90 * 0.99**row, (), ""),
        ("angle", lambda row: 3 * row % 360, (), ""),
        ("time,time_ms", lambda row: f"{row},{row * 7 % 13}", (), "took 'time' as times"),
        ("energy,time", lambda row: f"{2 * row},{row}", (), "'energy' keeps rising"),
        ("energy", lambda row: 2 * row, ("--keep", "Energy"), ""),
        ("time_ms", lambda row: row * 7 % 13, ("--keep", "time_ms"), ""),
        ("running", lambda row: row // 50 % 2 == 0, (), ""),
    ],
)
def test_a_measurement_that_resembles_times_is_a_channel(header, cells, options, remark, monitor, tmp_path):
    _, err = monitor(table(f"{header},heat,flow", cells), *CALIBRATED, "--report", "report.json", *options)
    channels = [name for name in header.split(",") if name != "time"]
    assert json.loads((tmp_path / "report.json").read_text())["channels"] == [*channels, "heat", "flow"]
    assert remark in err if remark else "series.csv" not in err


def test_arrays_of_one_or_two_dimensions(command, expected):
    np.save("two.npy", VALUES)
    np.save("one.npy", VALUES[:, 0])
    for name in ("two.npy", "one.npy"):
        lines = command("monitor", name, *CALIBRATED, "--backend", "golden").out.splitlines()
        assert lines[1].split()[:2] == ["251", "1"] and "on in 1 of 100 rows" in lines[2]


def test_a_few_stray_times_and_a_pause_are_remarked_on(monitor, expected):
    rows, err = monitor(table(time=lambda row: row - 12 * (row >= 100) + 900 * (row >= 220)), *CALIBRATED)
    assert novelties(rows) == expected
    assert "goes back in time at row 101;" in err and "leaps ahead at row 221;" in err


def test_gaps_keep_their_rows(monitor):
    lines = table("heat,flow", None).splitlines()
    lines[211], lines[221], lines[231] = ",", "NaN,1000", "20,n/a"
    rows, err = monitor("\n".join(lines), *CALIBRATED)
    assert [row["row"] for row in rows if row["alarm"]] == [251]
    assert "'heat' has no value in row 211 (the first of 4 gaps)" in err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(), (), "give --calibrate ROWS"),
        (table(), ("--calibrate", 5), "5 rows is too short"),
        (table(), ("--calibrate", 301), "series.csv: there are only 300 rows"),
        (table(), (*CALIBRATED, "--window", 51), "at least 204 with a window of 51"),
        (table(), (*CALIBRATED, "--raw"), "row 1, channel 'heat': 20.06 is not a whole number"),
        (table(), (*CALIBRATED, "--drop", "heat", "--drop", "flow"), "no column of measurements"),
        (table(), (*CALIBRATED, "--drop", "heet"), "no column 'heet'"),
        (table(), (*CALIBRATED, "--save", "series.csv"), "series.csv"),
        (table(rows=range(299, -1, -1)), CALIBRATED, "the newest comes first"),
        (table(rows=np.random.default_rng(0).permutation(300).tolist()), CALIBRATED, "are out of order"),
        (table("site,heat,flow", lambda row: "north"), CALIBRATED, "line 2, column 'site': 'north' is not a"),
        ("\n".join(",".join(map(str, row)) for row in np.eye(40)), ("--calibrate", 32), "at most 32"),
    ],
    ids=range(12),
)
def test_what_cannot_be_watched_is_refused_with_the_reason(text, options, message, monitor):
    rows, err = monitor(text, *options, status=2)
    assert message in err and not rows


def test_a_saved_monitor_goes_on_with_a_file_that_orders_its_columns_otherwise(monitor, expected):
    first, _ = monitor(table(rows=range(230)), *CALIBRATED, "--save", "pump.state")
    swapped = "FLOW,note,heat\n" + "".join(f"{flow},ok,{heat}\n" for heat, flow in VALUES[230:])
    for later, options in ((swapped, ()), (table("", None, range(230, 300)), CALIBRATED)):
        rows, _ = monitor(later, "--load", "pump.state", *options)
        assert novelties(first + rows) == expected
    assert "no column 'flow'" in monitor("heat,x\n1,2\n", "--load", "pump.state", status=2)[1]
    assert "with window 1, not 4" in monitor(swapped, "--load", "pump.state", "--window", 4, status=2)[1]
    assert (
        "cannot leave out 'heat'" in monitor(swapped, "--load", "pump.state", "--drop", "heat", status=2)[1]
    )


def test_a_saved_monitor_can_be_frozen_and_thawed(monitor):
    monitor(table(rows=range(260)), *CALIBRATED, "--save", "pump.state")  # It is resting after row 251.
    assert "without --raw" in monitor(table(), "--load", "pump.state", "--raw", status=2)[1]
    for option, learning in (("--frozen", 0), ("--no-frozen", 1)):
        monitor(table(), "--load", "pump.state", "--save", "pump.state", option, "--sensitivity", "150%")
        saved = Monitor.load("pump.state", backend="golden")
        assert saved.settings == {"sensitivity": 150, "learning": learning}
        assert saved.config.rest == 32 * learning


def test_the_other_commands_take_a_monitor(command, monitor, tmp_path):
    (tmp_path / "small.toml").write_text("[monitor]\nnames = 8\nsample_bits = 12\n")
    monitor(table(rows=range(40)), "--calibrate", 32, "--config", "small.toml", "--save", "pump.state")
    (tmp_path / "later.csv").write_text(table(rows=range(240, 260)))
    state = ("--load", "pump.state")
    assert "21 operations" in command("compare", *state, "--query", "later.csv", "--backend", "icarus").out
    assert command("run", *state, "--query", "later.csv", "--backend", "golden").out.split()[4] == "11"
    assert "samples/s" in command("size", *state, "--board", "icebreaker").out
    command("verilog", *state, "-o", "core")
    assert "| 1 | flow | " in (tmp_path / "core/neural_cortex.md").read_text()
    exported = ("--verilog", "core/neural_cortex.v", "--backend", "icarus")
    assert "agree" in command("compare", *state, "--query", "later.csv", *exported).out


def test_the_demo_finds_its_four_faults(command):
    out = command("monitor", "--demo", "--backend", "golden").out
    assert out.count("the alarm came in row") == 4


def test_fuzzed_series(tmp_path):
    files = mutations(table(rows=range(6)).encode(), 500)
    assert 100 < refusals(read_series, tmp_path / "fuzzed.csv", files) < 500


def test_fuzzed_states_with_right_checksums(tmp_path):
    Monitor.fit(VALUES[:40], window=2, names=8, backend="golden").save(tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole") as archive:
        whole = {name: archive.read(name) for name in archive.namelist()}
    counts = dict.fromkeys(whole, 10) | {"header.json": 300}
    files = [
        repacked(whole | {name: data}) for name in whole for data in mutations(whole[name], counts[name])
    ]

    def go_on(path):
        Monitor.load(path, backend="golden").watch(VALUES[:3])

    assert len(files) / 2 < refusals(go_on, tmp_path / "fuzzed", files) < len(files)
