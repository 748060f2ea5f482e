"""Tables as people save them give the clean file's values, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import random

import numpy as np
import pytest

from neural_cortex.cli.readers import delimited, text
from neural_cortex.cli.readers.delimited import Expected
from neural_cortex.cli.readers.labelled import read_training
from neural_cortex.cli.readers.patterns import PatternReader
from neural_cortex.cli.readers.table import read_table
from neural_cortex.golden.encoders.cells import Cells
from neural_cortex.golden.encoders.notation import parse_number
from neural_cortex.golden.encoders.numeric import as_floats
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.patterns import OUT_OF_RANGE

HEAD = "kind,size,price\n"
BODY = "café,1.5,1200\npear,-0.25,3\ncafé,2,45000\n"
CLEAN = HEAD + BODY
GERMAN = "kind;size;price\ncafé;1,5;1.200\npear;-0,25;3\ncafé;2;45.000\n"


def read_patterns(path, drop=()):
    return PatternReader(drop).read(path)


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("utf-16"), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n  \n,,\n"),
    "title": "Harvest,,\n,,\n" + CLEAN,
    "title with commas": "Harvest, north field, 2020\n" + CLEAN,
    "export details": "# Exported: 2021-03-27\nRows:,3\n" + CLEAN,
    "group names": "Fruit,Measured,\n" + CLEAN,
    "dashes for units": HEAD + ",-,-\n" + BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "title above semicolons": "Harvest, 2020\n" + GERMAN,
    "Excel's hint": "sep=;\n" + GERMAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "quoted thousands": CLEAN.replace("1200", '"1,200"'),
    "capitals": HEAD.upper() + BODY,
    "savetxt": "# " + CLEAN,
    "accountant": CLEAN.replace("-0.25", "(0.25)").replace("45000", "$45000"),
    "typographer": CLEAN.replace("-", "−").replace("45000", "45\u00a0000"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_saved_table_gives_the_clean_values(save, content):
    table = read_table(save(content), Expected(["kind"]))
    assert [name.lower() for name in table.names] == ["kind", "size", "price"]
    assert table["kind"].tolist() == ["café", "pear", "café"]
    assert [table.numbers(1).tolist(), table.numbers(2).tolist()] == [[1.5, -0.25, 2], [1200, 3, 45000]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("content", ["", "é", ",é", "5 €\n", "1,20°", "a\x1b[0m\n"])
def test_even_a_few_bytes_are_decoded(content, encoding):
    assert text.decode("a.txt", content.encode(encoding)) == content


def test_decimal_commas_need_no_header(save):
    table = read_table(save("1,5;2,25\n3,5;4,75\n"))
    assert [table.numbers(0).tolist(), table.numbers(1).tolist()] == [[1.5, 3.5], [2.25, 4.75]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        (HEAD, "no rows"),
        (bytes(range(256)), "is not text"),
        (CLEAN.encode("utf-16-be"), "a NUL character; save the file as plain UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or cut short"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        (CLEAN + "Total,3.25,46203\n", "line 5: 'Total' marks a row of totals"),
        (CLEAN + "pear,4\n", "line 5: 2 cells, but the header has 3"),
        (CLEAN + "pear,4,5,6\n", "line 5: 4 cells"),
        (CLEAN + '"pear,4,5\nplum,6,7\n', "line 5: a quote"),
        (CLEAN + "pear,about 4,5\n", "line 5, column 'size': 'about 4' is not a number"),
        (HEAD + ",cm,EUR\n" + BODY, "line 2, column 'size': 'cm' is not a number"),
        (CLEAN + 'pear,"4,5",5\npear,"6,5",5\n', "line 5, column 'size': '4,5' has another decimal mark"),
        ("kind;price\npear;1.200\nplum;3\n", "line 2, column 'price': '1.200' could be 1.2 or 1200"),
        ("kind,size,size\npear,1,2\n", "more than one column named 'size'"),
        ("kinds,size\npear,1\n", "no column 'kind'; the nearest is 'kinds'"),
        (BODY, "it has no header, so its columns go by number"),
    ],
)
def test_a_doubtful_table_names_the_cause(save, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_training(save(content), "kind", (), ())


def test_a_first_row_of_categories_is_no_header(save):
    rows = "x,o,won\no,o,lost\nx,x,won\n"
    assert read_training(save(rows), "3", (), ()).labels.tolist() == ["won", "lost", "won"]
    assert read_table(save(2 * ("a,b,result\n" + rows))).names == ["a", "b", "result"]


def test_dates(save):
    content = "kind,day,local\na,1970-01-03,1/2/1970\nb,NA,2/2/1970\nc,1970-01-01T13:00+01:00,13/2/1970\n"
    data = read_training(save(content), "kind", (), ()).data
    np.testing.assert_equal(as_floats(data["day"]), [2, np.nan, 0.5])
    assert as_floats(data["local"]).tolist() == [31, 32, 43]


def test_a_missing_mark_is_a_class_only_among_words(save):
    assert read_training(save("a,kind\n1,0\n2,NA\n3,1\n"), "kind", (), ()).labels.tolist() == ["0", "1"]
    assert read_training(save("a,kind\n1,mild\n2,None\n3,bad\n"), "kind", (), ()).labels[1] == "None"


def test_codes_among_numbers_are_categories(save):
    rows = "".join(f"a,{doors},{doors}\n" for doors in ["2", "3", "4", "5more"] * 3)
    data = read_training(save("kind,doors,zip\n" + rows.replace("e,5more", "e,5")), "kind", (), ["zip"]).data
    assert data["doors"][:4].tolist() == ["2", "3", "4", "5more"]
    assert data["zip"][:4].tolist() == ["2", "3", "4", "5"]


@pytest.mark.parametrize(
    ("cell", "value"), [("1e3", 1000), ("１２", 12), ("7-", -7), ("12 %", 12), ("1_2", None), ("1,23", None)]
)
def test_numbers(cell, value):
    number = parse_number(cell)
    assert (number and number.point) == value


@pytest.mark.parametrize(
    ("content", "drop", "patterns"),
    [
        ("1,2,3\n4,,6\n", [], [[1, 2, 3], [4, None, 6]]),
        ("a,b,c\n1,2.0,NA\n", [], [[1, 2, None]]),
        (",a,b\n0,5,6\n1,7,8\n", ["1"], [[5, 6], [7, 8]]),
        ("Label,0,1\nx,5,6\n", ["label"], [[5, 6]]),
        ("x,5,6\ny,7,8\n", ["1"], [[5, 6], [7, 8]]),
        ("Readings\n\n1,2,3\n", [], [[1, 2, 3]]),
        ("Readings,,\na,b,c\n1,2,3\n", [], [[1, 2, 3]]),
        ("1,2\n3,4,5\n6\n", [], [[1, 2], [3, 4, 5], [6]]),
        (f"-1,{10**30},{2**32 + 1}\n", [], [[OUT_OF_RANGE] * 3]),
    ],
)
def test_rows_as_patterns(save, content, drop, patterns):
    assert read_patterns(save(content), drop).patterns.tolist() == patterns


@pytest.mark.parametrize(
    ("content", "message"),
    [("1,2\n3,4.5\n", "line 2, column '2': '4.5' is not a whole"), ("1,x\n3,4\n", "line 1.*--drop")],
)
def test_a_cell_that_is_no_feature(save, content, message):
    with pytest.raises(InputError, match=message):
        read_patterns(save(content))


def test_later_files_are_lined_up_by_name(save):
    reader = PatternReader(["label"])
    reader.read(save("label,a,b\nx,1,2\n"))
    assert reader.read(save("B,remarks,A\n4,fine,3\n")).patterns.tolist() == [[3, 4]]
    with pytest.raises(InputError, match="no column 'b'"):
        reader.read(save("a,c\n1,2\n"))
    with pytest.raises(InputError, match="does not go with"):
        reader.read(save("some words", "lines.txt"))


def test_lines_as_sets_of_words(save):
    read = read_patterns(save("\ufeffThe fox, the dog.\r\n\r\nA\u00a0Dog!\r\n", "LINES.TXT"))
    assert (read.patterns.tolist(), read.ordered) == ([[0, 1, 2], [3, 2]], False)


def test_arrays(save):
    assert read_patterns(save(npy([[1, np.nan], [3, 4]]), "a.npy")).patterns.tolist() == [[1, None], [3, 4]]
    whole = npy(np.ones((9, 9)))
    for content in (
        npy(np.ones(3)),
        npy([["a"]]),
        npy(np.array([[{}]])),
        npy(np.ones((0, 2))),
        whole[:-1],
        b"",
    ):
        with pytest.raises(InputError, match=r"a\.npy"):
            read_patterns(save(content, "a.npy"))


def test_size_limits(save, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_CELLS", 100)
    for path in (save("1\n" * 50 + "1,2,3\n"), save(npy(np.ones((11, 10))), "a.npy")):
        with pytest.raises(InputError, match="limit of 100 cells"):
            read_table(path)
    with pytest.raises(InputError, match=r"line 51: 3 cells, .*give --sets"):
        read_patterns(save("1\n" * 50 + "1,2,3\n"))
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="the limit is 10"):
        read_patterns(save("word " * 3, "a.txt"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("a.csv", GERMAN.encode()),
        ("a.csv", b"kind,b,c\n1,2,3\n4,5,6\n"),
        ("a.txt", b"some words\nmore words\n"),
        ("a.npy", npy(np.arange(6.0).reshape(2, 3))),
    ],
    ids=["decimals", "whole", "words", "array"],
)
def test_damaged_files_give_only_clear_errors(save, name, clean):
    chance = random.Random(1)
    pieces = [
        b"",
        b"\0",
        b"\xff",
        b"9" * 400,
        b"nan",
        b"1e999",
        *(bytes([byte]) for byte in b',;\t"\n\r-.# ('),
    ]
    outcomes = set()
    for _ in range(150):
        content = clean
        for _ in range(chance.randint(1, 4)):
            place = chance.randrange(len(content) + 1)
            content = content[:place] + chance.choice(pieces) + content[place + chance.choice((0, 1, 9)) :]
        for read in (read_patterns, lambda path: read_training(path, "1", (), ())):
            try:
                read(save(content, name))
                outcomes.add("read")
            except InputError as error:
                assert name in str(error)
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def read_or_refused(path):
    try:
        found = read_training(path, "kind", (), ())
    except InputError as error:
        return str(error)
    columns = {name: list(map(str, values)) for name, values in found.data.items()}
    return columns, found.data.reading, found.labels.tolist(), found.rows.tolist()


def test_the_quick_ways_read_as_the_general_ones(save, monkeypatch):
    chance = random.Random(2)
    odd = [
        "",
        " 7 ",
        "007",
        "-0",
        "1e3",
        "1.200",
        "1_0",
        "é",
        "NA",
        "9" * 17,
        "0." + "3" * 40,
        '"1,5"',
        "1\n",
        "#",
    ]
    outcomes = set()
    for _ in range(120):
        separator = chance.choice(",;\t")
        rows = [[chance.choice("ab"), str(chance.randrange(300)), f"{chance.gauss():.2f}"] for _ in range(30)]
        for _ in range(chance.randrange(3)):
            chance.choice(rows)[chance.randrange(3)] = chance.choice(odd)
        lines = map(separator.join, [['"kind"', "whole", "fraction"], *rows])
        path = save(chance.choice(["", "A title\n\n"]) + "\n".join(lines) + "\n" * chance.randrange(3))
        with monkeypatch.context() as patch:
            patch.setattr(Cells, "_bare_numbers", lambda *_: None)
            general = read_or_refused(path)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "_BATCH_CELLS", 16)
            assert read_or_refused(path) == general
        outcomes.add(type(general))
    assert outcomes == {str, tuple}
