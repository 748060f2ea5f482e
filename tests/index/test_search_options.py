"""Searching from the command line: keys as options, partial configurations, sets, and each name's line."""

import csv
import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas
import pytest

from neural_cortex.cli.main import main
from neural_cortex.golden.index.contents import patterns_of
from neural_cortex.golden.state import State
from neural_cortex.sim import Index

BOOK = ["The quick brown fox", "A quick red fox ran home to its den", "Life is a cycle"]
BASKETS = [["whole milk", "bread"], ["tea"], ["bread", "jam, red", "tea", "whole milk"]]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("book.txt", "\n".join(BOOK))
    write("asked.txt", "quick red fox")
    write("rows.csv", "id,a,b,c\nfirst,1,2,3\nsecond,4,,6\n")

    def run(line, backend="golden"):
        return main([*shlex.split(line), *(["--backend", backend] if backend else [])]), *capsys.readouterr()

    return run


@pytest.fixture
def results(cli):
    def run(line, backend="golden"):
        status, out, err = cli(f"run {line} --format jsonl", backend)
        assert status == 0, err
        return [json.loads(row) for row in out.splitlines()]

    return run


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def scores(result):
    return [(match["name"], match["score"]) for match in result["matches"]]


def stored_items(path):
    state = State.load(path)
    items = state.encoder["vocabulary"]
    return [{items[each] for each in pattern} for pattern in patterns_of(state.contents).tolist()]


@pytest.mark.parametrize("backend", ["golden", "icarus"])
def test_options_rank_and_accept(results, backend):
    found = results("--store book.txt --query asked.txt --top-k 3 --rank jaccard --threshold 50", backend)[-1]
    assert (scores(found), found["status"]) == ([(0, 2), (1, 3)], "identified")
    assert (found["line"], found["lines"]) == (BOOK[0], BOOK[:2])


def test_an_option_overrides_the_configuration_which_overrides_the_state(results):
    results("--store book.txt --top-k 3 --threshold 30 --save book.state")
    write("some.toml", "[index]\nthreshold = 95\nrank = 'jaccard'\n")
    asked = "--load book.state --query asked.txt"
    outcomes = [
        (scores(found), found["status"])
        for line in ("", "some.toml", "some.toml --threshold 50 --top-k 1")
        for found in results(f"{line} {asked}")
    ]
    assert outcomes == [
        ([(1, 3), (0, 2)], "identified"),
        ([(0, 2), (1, 3)], "unknown"),
        ([(0, 2)], "identified"),
    ]


@pytest.mark.parametrize("config", ["", "whole.toml"])
def test_a_threshold_equal_to_the_built_one_replaces_the_saved_setting(results, config):
    write("whole.toml", "[index]\nregions = 2\ncolumns = 8\nnames = 4\n")
    index = Index("whole.toml", backend="golden")
    index.store([[1, 2]])
    index.set(threshold=50)
    index.save("s")
    write("half.csv", "1,7\n")
    statuses = [
        results(f"{config} --load s --query half.csv {more}")[0]["status"] for more in ("", "--threshold 90")
    ]
    assert statuses == ["identified", "unknown"]


def test_a_partial_configuration_is_completed_from_the_inputs(results):
    write("some.toml", "[index]\nengine = 'bitmap'\nnames = 5\nradius = 1\n")
    results("some.toml --store rows.csv --drop id --save s")
    config = State.load("s").config
    assert (config.engine, config.names, config.radius, config.regions) == ("bitmap", 5, 1, 3)


def test_more_names_keep_the_lanes_and_enlarge_a_pool(cli, results):
    Index(regions=1, columns=64, names=16, postings=40, lanes=2, backend="golden").save("s")
    results("--load s --names 64 --save s")
    assert (State.load("s").config.lanes, State.load("s").config.postings) == (2, 160)
    write("some.toml", "[index]\ntop_k = 2\n")
    assert cli("verilog some.toml --load s -o out", None)[0] == 0
    status, _, message = cli("verilog some.toml -o out", None)
    assert status == 2 and "needs the key 'regions'" in message


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("typo.toml --store book.txt", "did you mean 'top_k'"),
        ("typo.toml --load s --query rows.csv", "did you mean 'top_k'"),
        ("--load s --names 1 --query rows.csv", "holds 2 names"),
        ("--load s --sets --query rows.csv", "regions = 1"),
        ("--store book.txt --radius 2", "radius must be 0"),
        ("--store book.txt --top-k 0", "top_k"),
        ("--store rows.csv", "--sets"),
        ("--store ragged.csv", "--sets"),
        ("whole.toml --store book.txt --top-k 100", "whole.toml with --top-k 100: [index] top_k"),
        ("--sets --store rows.csv --drop key", "no column 'key'"),
    ],
)
def test_unusable_keys_are_named(cli, results, line, message):
    results("--store rows.csv --drop id --save s")
    write("typo.toml", "[index]\ntopk = 2\n")
    write("whole.toml", "[index]\nregions = 1\ncolumns = 64\nnames = 4\n")
    write("ragged.csv", "milk,bread\ntea\nrice,jam,ham\n")
    status, _, err = cli(f"run {line}")
    assert status == 2 and message in err


def one_hot():
    items = sorted({item for basket in BASKETS for item in basket})
    return pandas.DataFrame([[item in basket for item in items] for basket in BASKETS], columns=items)


FRAME = pandas.DataFrame([basket + [None] * (4 - len(basket)) for basket in BASKETS])
SAVED_AS = {
    "ragged": 'whole milk,bread\ntea\nbread,"jam, red",tea,whole milk\n',
    "repeats and case": 'Whole  Milk, bread,BREAD\n\ntea,tea\nbread,"jam, red",Tea,whole milk,\n',
    "semicolons": "whole milk;bread\ntea\nbread;jam, red;tea;whole milk\n",
    "tabs and a header": "Sales\n\nItem 1\tItem 2\tItem 3\tItem 4\n"
    "whole milk\tbread\ntea\nbread\tjam, red\ttea\twhole milk",
    "pandas": FRAME.to_csv(),
    "padded": FRAME.to_csv(index=False, na_rep="NA"),
    "numbered": 'order,a,b,c,d\n7,whole milk,bread\n8.0,tea\n12,bread,"jam, red",tea,whole milk\n',
    "numbered flags": one_hot().astype(int).to_csv(index_label="order"),
    "gaps between": 'whole milk,NA,bread,NA\nNA,NA,tea,NA\nbread,"jam, red",tea,whole milk\n',
    "flags": one_hot().to_csv(index=False),
    "ones and zeros": one_hot().astype(int).to_csv(),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_baskets_as_people_save_them(results, text):
    write("baskets.csv", text)
    results("--sets --store baskets.csv --save s")
    assert stored_items("s") == [*map(set, BASKETS)]
    write("asked.csv", "BREAD,caviar,whole milk\n")
    assert scores(results("--load s --query asked.csv --top-k 2")[0]) == [(0, 2), (2, 2)]


@pytest.mark.parametrize(
    "text", ["milk,tea\njam,rice\n", "item1,item2\nitem3,item4\n", "0,1,2\n3,4,5\n", "milk,tea\nmilk,tea\n"]
)
def test_a_first_basket_is_no_header(results, text):
    write("baskets.csv", text)
    assert [row["line"] for row in results("--sets --store baskets.csv")] == text.split()


def test_an_item_that_looks_like_padding_is_kept(results):
    write("salts.csv", "Na,Cl\nK,Cl\nH,Na\n")
    write("asked.csv", "H,Na\n")
    assert scores(results("--sets --store salts.csv --query asked.csv --save s")[-1]) == [(2, 2)]
    assert stored_items("s") == [{"na", "cl"}, {"k", "cl"}, {"h", "na"}]


def test_given_dense_columns_get_room(results):
    write("some.toml", "[index]\ndense = [5, 2000]\n")
    results("some.toml --store book.txt --save s")
    assert State.load("s").config.dense == (5, 2000)


@pytest.mark.parametrize("drop", ["--drop order", "--drop 1", ""])
def test_a_dropped_column_is_shown_but_not_matched(results, drop):
    write("orders.csv", 'order,items\n17,"tea, jam"\n18,tea\n')
    write("asked.csv", "17,jam,tea\n")
    found = results(f"--sets --store orders.csv --query asked.csv {drop}")[-1]
    assert (scores(found), found["lines"]) == ([(0, 2)], ["17,tea,jam"])


@pytest.mark.parametrize("name", ["a.csv", "a.dat", "a.txt", "a.jsonl", "nan.npy", "padded.npy", "bits.npy"])
def test_small_numbers_are_their_own_columns(results, name):
    write("a.csv", "f1,f2,f3\n9,3.0,9\n0\n")
    write("a.dat", "9 3 \n0 \n")
    np.savetxt("a.txt", [[9, 3], [0, -1]], header="made by a script")
    write("a.jsonl", "[9, 3]\n[0]\n")
    np.save("nan.npy", [[9, 3], [np.nan, 0]])
    np.save("padded.npy", [[9, 3], [0, -1]])
    np.save("bits.npy", np.array([np.isin(np.arange(10), each) for each in ([3, 9], [0])]))
    results(f"--sets --store {name} --save s")
    assert patterns_of(State.load("s").contents).tolist() == [[3, 9], [0]]


def test_large_numbers_and_names_join_bare_features(results):
    index = Index(regions=1, columns=16, names=4, backend="golden")
    index.store([[0, 5]])
    index.save("s")
    write("more.csv", "4006381333931,5,tea\n")
    write("asked.csv", "5,0\n4006381333931,99999\n")
    found = results("--load s --sets --store more.csv --query asked.csv --top-k 2")[1:]
    assert [*map(scores, found)] == [[(0, 2), (1, 1)], [(1, 1)]]
    assert found[0]["lines"] == ["0,5", "4006381333931,5,tea"]


def test_lines_follow_their_names_through_saving_and_forgetting(results):
    results("--store rows.csv --drop id --save s")
    query = {"op": "query", "features": [1, 2, 6]}
    steps = [query, {"op": "forget", "name": 0}, {"op": "store", "features": [1, 2, 7]}, query]
    write("ops.jsonl", "\n".join(map(json.dumps, steps)))
    found = results("--load s --ops ops.jsonl --top-k 2")
    assert [row["line"] for row in found] == [None, "first,1,2,3", "1,2,7", None]
    assert [row["lines"] for row in found[::3]] == [["first,1,2,3", "second,4,,6"], ["1,2,7", "second,4,,6"]]

    index = Index.load("s", backend="golden")
    index.forget(0)
    index.store([[3, 2, 1]])
    index.save("s")
    assert results("--load s --ops ops.jsonl --top-k 2")[0]["lines"] == ["second,4,,6", "3,2,1"]


def test_a_state_without_lines_shows_its_words(results):
    results("--store book.txt --save s")
    state = State.load("s")
    del state.encoder["lines"]
    state.save("s")
    assert results("--load s --query asked.txt")[0]["lines"] == ["quick fox a red ran home to its den"]


def test_lines_stay_text_in_a_table_and_in_csv(cli):
    write("book.txt", "=HYPERLINK(1) red fox\n\x1b[2J quick\u202e\n")
    line = "run --store book.txt --query asked.txt --top-k 2"
    table, sheet = (cli(f"{line} --format {form}")[1] for form in ("table", "csv"))
    assert [row.split("  ")[-1].strip() for row in table.splitlines()[-2:]] == [
        "0: =HYPERLINK(1) red fox",
        r"1: \x1b[2J quick\u202e",
    ]
    *_, found = csv.DictReader(io.StringIO(sheet))
    assert (found["line_1"], found["line_2"]) == ("'=HYPERLINK(1) red fox", "\\x1b[2J quick\u202e")
