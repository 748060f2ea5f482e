"""A table's reading is settled in training and saved, and later tables are held to it."""

import datetime
import gzip
import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from neural_cortex.cli.main import main
from neural_cortex.cli.readers import text
from neural_cortex.cli.readers.labelled import read_rows_to_predict, read_training
from neural_cortex.cli.readers.patterns import PatternReader
from neural_cortex.cli.readers.table import read_table
from neural_cortex.golden.encoders import CategoryColumn, NumericColumn, TableEncoder, encoder_from_json
from neural_cortex.golden.encoders.data import settle_columns
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.state import State
from neural_cortex.sim import Classifier, NeuralCortexClassifier


def read_patterns(path, drop=()):
    return PatternReader(drop).read(path)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def answers(capsys):
    def run(line, key="label", status=0):
        assert main([*line.split(), "--backend", "golden", "--format", "jsonl"]) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else [json.loads(row)[key] for row in printed.out.splitlines()]

    return run


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def table(name, cells, separator=",", other="1"):
    """A column `x` of the cells, which are parted by bars."""
    rows = [["x", "y", "kind"], *([cell, other, "a"] for cell in cells.split("|"))]
    return write(name, "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows))


def trained(path):
    """The training values, and an encoder that has been through a saved state's JSON."""
    rows = read_training(path, "kind", (), ())
    dates = rows.data["x"].dtype.kind == "M"
    field = CategoryColumn("x", ()) if rows.data["x"].dtype == object else NumericColumn("x", 0, (), dates)
    encoder = TableEncoder((field,), label="kind", header=rows.header, reading=rows.data.reading)
    return rows.data["x"], encoder_from_json(json.loads(json.dumps(encoder.to_json())))


def plain(values):
    return (
        values.astype("datetime64[m]").astype(str).tolist() if values.dtype.kind == "M" else values.tolist()
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("31,690|950", [31690, 950]),
        ("12,34,567|8", [1234567, 8]),
        ("3 kg|4.5kg|7", [3, 4.5, 7]),
        ("2 kg|1100 g|3 KG", [2, 1.1, 3]),
        ("20 °C|25°C|212 °F", [20, 25, 100]),
        ("5 m²|7 m²", [5, 7]),
        ("5 widgets|1 widget", [5, 1]),
        ("950|12k|1.5M", [950, 12e3, 1.5e6]),
        ("$1.5M|-$20|USD 7|(US$3)", [1.5e6, -20, 7, -3]),
        ("1.234,50 €|12,00 EUR", [1234.5, 12]),
        ("45%|0|7.5 %", [45, 0, 7.5]),
        ("00:30|17:05:09", [1800, 61509]),
        ("12:15 AM|12:15 pm|5 PM|5.30 p.m.", [900, 44100, 61200, 63000]),
        ("59:10|3:05|1:00:02", [3550, 185, 3602]),
        ("1h 30m|45m|PT2H|2 days 01:00:00", [5400, 2700, 7200, 176400]),
        ("3/4/21|12/25/99", ["2021-03-04T00:00", "1999-12-25T00:00"]),
        ("3/4/2021|25/12/2021 5:30 PM", ["2021-04-03T00:00", "2021-12-25T17:30"]),
        ("03.04.2021|2021/4/5", ["2021-04-03T00:00", "2021-04-05T00:00"]),
        ("Mar 4th, 2021|5-Sept-21|May 2020", ["2021-03-04T00:00", "2021-09-05T00:00", "2020-05-01T00:00"]),
        ("Thu, 04 Mar 2021 10:00:00 -0130", ["2021-03-04T11:30"]),
        ("9 am|5 pm", [32400, 61200]),
        ("3rd|4th|5th", ["3rd", "4th", "5th"]),
        ("5|6|5B|6B", ["5", "6", "5B", "6B"]),
        ("1st|2nd|3rd|4th", ["1st", "2nd", "3rd", "4th"]),
        ("32A|34B|36C|32D", ["32A", "34B", "36C", "32D"]),
        ("1.2.10|1.3.11", ["1.2.10", "1.3.11"]),
        ("7000000000000000001|7000000000000000002", ["7000000000000000001", "7000000000000000002"]),
        ("1|2|99999999999999999999", [1, 2, 1e20]),
    ],
)
def test_cells_in_a_file_and_in_python(cells, values):
    assert plain(trained(table("train.csv", cells))[0]) == values
    columns = {"x": np.array(cells.split("|"), object)}
    assert plain(settle_columns(columns, header=True)["x"]) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("3/4/2021|5/6/2021", "line 2.*could be 4 March 2021 or 3 April 2021"),
        ("13/4/2021|14/4/2021|4/15/2021", "line 4.*is not written d/m/y"),
        ("|".join(f"23-05-{day:02}" for day in range(1, 31)), "could be 23 May 2001 or 1 May 2023"),
        ("45%|50%|0.45", "line 4.*no percent sign"),
        ("$4|$5|€6", "line 4.*another currency"),
        ("4 kg|5 kg|6 km", "line 4.*cannot be read in 'kg'"),
        ("5.125|4.250|3,5", "line 4.*another decimal mark"),
    ],
)
def test_a_conflict_in_training_names_its_cause(cells, message):
    with pytest.raises(InputError, match=message):
        trained(table("train.csv", cells))


@pytest.mark.parametrize(
    ("first", "later", "values"),
    [
        (("5.125|6.250", ",", "1,2"), ("3.648",), [3.648]),
        (("1.200|950", ";", "0,5"), ("3.400", ";"), [3400]),
        (("1.5|2", ",", "0.5"), ("3.400", ";", "0,5"), [3400]),
        (("1.5|2",), ("3,125", ";"), [3.125]),
        (("31,690|5",), ("2,500", "\t"), [2500]),
        (("31,690|5",), ("2.500", ";"), "could be 2.5 or 2500"),
        (("45%|90%",), ("0.45",), "no percent sign"),
        (("45%|90%",), ("45",), [45]),
        (("0.45|0.9",), ("45%",), [0.45]),
        (("45|90",), ("45%",), [45]),
        (("3 kg|4 kg",), ("500 g|2 lb",), [0.5, 0.90718474]),
        (("3 kg|4 kg",), ("5",), [5]),
        (("3|4",), ("500 g",), "not a plain number"),
        (("$3|$4",), ("£3",), "another currency"),
        (("1/13/2020",), ("2/3/2020",), ["2020-02-03T00:00"]),
        (("13/1/2020",), ("2/3/2020",), ["2020-03-02T00:00"]),
        (("1/13/2020",), ("2/3/2020|14/3/2020",), ["2020-03-02T00:00", "2020-03-14T00:00"]),
        (("2020-01-13",), ("2/3/2020",), "could be 3 February 2020 or 2 March 2020"),
        (("45:10|3:05",), ("3:05",), [185]),
        (("17:30",), ("5:30 PM",), [63000]),
        (("17:30",), ("0.73",), "is not a time"),
        (("a|b",), ("1|2",), ["1", "2"]),
    ],
)
def test_a_later_file_is_held_to_the_training(first, later, values):
    encoder, path = trained(table("train.csv", *first))[1], table("test.csv", *later)
    if isinstance(values, str):
        with pytest.raises(InputError, match=f"test.csv, line 2, column 'x'.*{values}"):
            read_rows_to_predict(path, encoder)
    else:
        assert plain(read_rows_to_predict(path, encoder).data["x"]) == values


def test_a_state_without_a_reading_ignores_signs_as_it_was_trained_to():
    saved = trained(table("train.csv", "3|4"))[1].to_json()
    del saved["reading"]
    rows = read_rows_to_predict(table("test.csv", "45%|7|$3"), encoder_from_json(saved))
    assert rows.data["x"].tolist() == [45, 7, 3]


WEATHER = "sun,dry,go\nrain,wet,stay\nfog,damp,wait\n"


@pytest.mark.parametrize(("header", "label"), [("", "3"), ("sky,road,plan\n", "plan")])
def test_words_need_no_header_in_either_file(answers, header, label):
    write("train.csv", header + WEATHER * 8)
    for first in ("", "sky,road\n"):
        write("test.csv", first + "fog,damp\nsun,dry\nrain,wet\n")
        assert answers(f"classify train.csv test.csv --label {label}") == ["wait", "go", "stay"]


def test_a_first_row_of_measures_is_no_header():
    assert len(read_table(write("a.csv", "3 kg,1/13/20,low\n5 kg,2/14/20,high\n"))) == 2
    assert read_table(write("a.csv", "400nm,410nm\n3,4\n")).names == ["400nm", "410nm"]


@pytest.fixture
def sizes(answers):
    write(
        "train.csv",
        "id,size,kind\n" + "".join(f"r{n},{n % 2 * 5 + n % 3},{'ab'[n % 2]}x\n" for n in range(30)),
    )
    answers("classify train.csv train.csv --label kind --drop id --save state")


def test_a_row_of_empty_cells_keeps_its_number(answers, sizes):
    write("test.csv", "id,size\nq,0\n,\n\nr,7\n,\n")
    assert answers("classify --load state test.csv", "status")[1] == "unknown"
    assert answers("classify --load state test.csv")[::2] == ["ax", "bx"]
    rows = PatternReader().read(write("rows.csv", "1,2\n,\n\n3,4\n,\n"), learn=False)
    assert rows.patterns.tolist() == [[1, 2], [None, None], [3, 4]]


def test_drop_with_a_saved_classifier(answers, sizes):
    assert len(answers("classify --load state train.csv --drop ID")) == 30
    assert "no column 'weight'" in answers("classify --load state train.csv --drop weight", status=2)
    assert "which uses it" in answers("classify --load state train.csv --drop size", status=2)
    assert "no column 'weight'" in answers("run --load state --query train.csv --drop weight", status=2)


@pytest.mark.parametrize("command", ["run --learn more.csv", "classify more.csv train.csv"])
def test_a_gap_mark_never_becomes_a_class(answers, sizes, command):
    write("more.csv", "size,kind\n3,?\n4,#N/A\n7,bx\n")
    answers(f"{command} --load state --save more", "status")
    assert State.load("more").encoder["classes"] == ["ax", "bx"]


def test_run_saves_no_class_beyond_its_label_bits(answers, sizes):
    write("more.csv", "size,kind\n" + "".join(f"{n % 8},new{n}\n" for n in range(300)))
    main(["run", "--load", "state", "--store", "more.csv", "--save", "state", "--backend", "golden"])
    state = State.load("state")
    assert len(state.encoder["classes"]) <= 1 << state.config.label_bits


def test_later_rows_may_lack_the_dropped_column():
    reader = PatternReader(["1"])
    reader.read(write("first.csv", "9,1,2\n8,3,4\n"))
    for later in (reader, PatternReader((), encoder_from_json(reader.encoder.to_json()))):
        for content in ("5,6\n", "7,5,6\n", "id,a,b\n7,5,6\n"):
            assert later.read(write("later.csv", content)).patterns.tolist() == [[5, 6]]
        with pytest.raises(InputError, match="has 4 columns, but the first table had 3"):
            later.read(write("later.csv", "1,2,3,4\n"))


def test_python_takes_gap_marks_and_masks_as_gaps():
    sizes, kinds = [1, 2, "?", 1, 8, 9, "8", 9], list("aaaabbbb")
    with pytest.warns(UserWarning, match="column 'same' is left out: it has only one value"):
        classifier = Classifier.fit({"size": sizes, "same": [1] * 8}, kinds, backend="golden")
    assert isinstance(classifier.encoder.fields[0], NumericColumn)
    masked = np.ma.masked_equal([[9, 1], [1, 1]], 9)
    for rows in (masked, list(masked), {"size": masked[:, 0]}, {"size": ["n/a", "1"]}):
        assert classifier.predict(rows).status.tolist() == ["unknown", "identified"]
    with pytest.raises(InputError, match=r"row 2, column 'size': 'tall' is not a number.*`text`"):
        Classifier.fit({"size": [1, 2, "tall", 3]}, list("aabb"), backend="golden")


def test_the_estimator_keeps_long_codes_apart_and_masked_cells_out():
    codes, kinds = [7 * 10**18 + n % 2 for n in range(20)], ["a", "b"] * 10
    noise = [n // 2 % 3 / 2 for n in range(20)]
    for rows in (pd.DataFrame({"code": codes, "noise": noise}), [*map(list, zip(codes, noise, strict=True))]):
        assert NeuralCortexClassifier().fit(rows, kinds).predict(rows).tolist() == kinds
    masked = np.ma.masked_equal([[n % 2 if n else 999] for n in range(20)], 999)
    field = NeuralCortexClassifier().fit(masked, kinds).classifier_.encoder.reading.formats["1"]
    assert field.largest == 1


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for cells in sheets:
        sheet = book.create_sheet()
        for place, value in cells.items():
            sheet[place] = value
    book.save("book.xlsx")
    return Path("book.xlsx")


def test_a_workbook():
    row = {"B3": 1.125, "C3": datetime.datetime(2021, 3, 4), "D3": datetime.time(5, 30), "E3": 7}
    path = workbook({"A1": "Notes"}, {"B2": "x", "C2": "day", "D2": "at", "E2": "Kind", **row})
    rows = read_training(path, "kind", (), ())
    assert {name: plain(cells) for name, cells in rows.data.items()} == {
        "x": [1.125],
        "day": ["2021-03-04T00:00"],
        "at": [19800],
    }
    assert rows.labels.tolist() == ["7"]


def test_older_and_open_workbooks():
    text_cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = [
        text_cell("kind") + text_cell("size"),
        text_cell("café") + number(1.5),
        text_cell("pear") + number(3),
    ]
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("fruit.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="fruit">{sheet}</table:table>')
    for path in (Path("fruit.ods"), Path(__file__).with_name("fruit.xls")):
        read = read_training(path, "kind", (), ())
        assert (read.labels.tolist(), read.data["size"].tolist()) == (["café", "pear"], [1.5, 3])


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("label", [2, "kind"])
def test_a_pandas_export_with_numbered_columns(answers, index, label):
    kinds = np.repeat([0.0, 1.0], 30)
    sizes = np.random.default_rng(0).normal(size=(60, 2)) + 9 * kinds[:, None]
    frame = pd.DataFrame(np.c_[sizes, kinds], columns=[0, 1, label])
    frame.to_csv("train.csv", index=index)
    frame[::-20].drop(columns=label).reset_index(drop=True).to_csv("test.csv", index=index)
    assert answers(f"classify train.csv test.csv --label {label} --save state") == ["1", "1", "0"]
    assert {field["name"] for field in State.load("state").encoder["fields"]} <= {"0", "1"}


def test_a_shuffled_index_of_a_sorted_table_is_left_out(answers):
    frame = pd.DataFrame({"size": np.random.default_rng(0).random(90), "kind": np.repeat([*"abc"], 30)})
    frame.sample(frac=1, random_state=0).to_csv("train.csv")
    answers("classify train.csv train.csv --label kind --save state")
    assert [field["name"] for field in State.load("state").encoder["fields"]] == ["size"]


@pytest.mark.parametrize("form", ["{}/1/{}", "1/{}/{}"])
def test_monthly_dates_are_on_the_first(form):
    cells = "|".join(form.format(month % 12 + 1, 2020 + month // 12) for month in range(15))
    assert plain(trained(table("train.csv", cells))[0])[1] == "2020-02-01T00:00"


def test_a_trailing_separator_does_not_stand_for_a_dropped_column():
    reader = PatternReader(["1"])
    reader.read(write("first.csv", "9,1,2\n8,3,4\n"))
    assert reader.read(write("later.csv", "5,6,\n")).patterns.tolist() == [[5, 6]]


def test_small_files_that_unpack_past_the_limits(monkeypatch):
    with pytest.raises(InputError, match="limit"):
        read_table(workbook({"A1": 1, "XFD1048576": 2}))
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10_000)
    with zipfile.ZipFile("big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", " " * 20_000)
    for path in (Path("big.xlsx"), write("big.csv.gz", gzip.compress(b"1\n" * 10_000))):
        with pytest.raises(InputError, match="the limit is 10,000"):
            read_table(path)


@pytest.mark.parametrize(
    ("name", "content", "patterns"),
    [
        ("a.data", b"1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("a.dat", b" 1  2\n 3  4 \n", [[1, 2], [3, 4]]),
        ("a.txt.gz", gzip.compress("café au lait\nCAFÉ\n".encode("cp1252"), mtime=0), [[0, 1, 2], [0]]),
        ("-", "a,b\n1,2\n".encode("utf-16"), [[1, 2]]),
        ("-", b"red fox\nfox 2 go\n", [[0, 1], [1, 2, 3]]),
    ],
)
def test_other_names_and_standard_input(monkeypatch, name, content, patterns):
    if name == "-":
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    else:
        write(name, content)
    assert read_patterns(name).patterns.tolist() == patterns


def test_a_label_that_the_locale_cannot_print(monkeypatch):
    write("a.csv", "size,kind\n1,thé\n2,thé\n8,café\n9,café\n")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert (
        main(["classify", "a.csv", "a.csv", "--label", "kind", "--backend", "golden", "--format", "csv"]) == 0
    )
    assert b"caf\\xe9" in sys.stdout.buffer.getvalue()
