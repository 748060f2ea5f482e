"""Configuration, operations and state files: round trips, clear refusals and seeded fuzzing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from fuzzing import members_of, mutations, npy, refusals, repacked

from neural_cortex.cli.readers.operations import read_operations
from neural_cortex.golden import state as state_module
from neural_cortex.golden.designs import config_to_toml, load_config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.state import State
from neural_cortex.sim import Index
from neural_cortex.sim.index.stimulus import random_operations

VERSION_1 = Path(__file__).with_name("version-1.state")
CONFIG = IndexConfig(regions=3, columns=10, names=6, radius=1, label_bits=2, context_bits=1)


def test_a_configuration_survives_toml_as_windows_saves_it(tmp_path):
    path = tmp_path / "index.toml"
    path.write_text(config_to_toml(CONFIG), encoding="utf-8-sig", newline="\r\n")
    assert load_config(path) == CONFIG


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "exactly one table"),
        ("regions = 4", "'regions' must stand under"),
        ("[indx]", r"no table \[indx\]"),
        ("[index]\nregions = 4\ncolumns = 4", "needs the key 'names'"),
        ("[index]\nregions = 4\ncolumn = 4", "did you mean 'columns'"),
        ("[index]\nregions = 4\ncolumns = 4\nnames = 1e3", "names must be a whole number"),
        ("[index]\nregions = 4\ncolumns = 4\nnames = 99999999999", "names must be .* 16,777,216"),
        ("[index]\nregions = 4\ncolumns 4", "line 3"),
    ],
)
def test_a_bad_configuration_names_the_key_or_line(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*{message}"):
        load_config(tmp_path / "bad.toml")


def test_fuzzed_configurations(tmp_path):
    files = mutations(config_to_toml(CONFIG).encode(), 1500)
    assert 1000 < refusals(load_config, tmp_path / "fuzzed.toml", files) < 1500


def ops_text(operations):
    return "".join(json.dumps(record) + "\n" for record in operations.records())


def test_operations_survive_their_file(tmp_path):
    text = ops_text(random_operations(CONFIG, 1000))
    (tmp_path / "ops.jsonl").write_text(f"\n{text}\n", encoding="utf-8-sig", newline="\r\n")
    assert ops_text(read_operations(tmp_path / "ops.jsonl")) == text


@pytest.mark.parametrize(
    "number", ["-1", "10", "4294967296", "1e30", "1" + "0" * 5000, "-" + "9" * 5000], ids=len
)
def test_any_whole_number_out_of_range_is_invalid(number, tmp_path):
    lines = ['{"op": "store", "features": [0]}', f'{{"op": "query", "features": [{number}]}}']
    (tmp_path / "ops.jsonl").write_text("\n".join([*lines, f'{{"op": "forget", "name": {number}}}']))
    results = IndexModel(CONFIG).run(read_operations(tmp_path / "ops.jsonl"))
    assert results.status.tolist() == ["stored", "invalid", "invalid"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"op": "store", "features": [1,]}', "not JSON"),
        ("[1, 2]", 'an object with an "op"'),
        ('{"op": "stor", "features": []}', '"op" must be one of query'),
        ('{"op": "store"}', 'needs the key "features"'),
        ('{"op": "store", "features": [1], "name": 3}', 'takes no key "name"'),
        ('{"op": "store", "features": 1}', "must be a list"),
        ('{"op": "store", "features": [1.5]}', "not 1.5"),
        ('{"op": "store", "features": [true]}', "not true"),
        ('{"op": "forget", "name": "4"}', 'name must be a whole number, not "4"'),
    ],
)
def test_a_bad_operation_names_its_line(line, message, tmp_path):
    (tmp_path / "ops.jsonl").write_text(f'{{"op": "clear"}}\n\n{line}\n')
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read_operations(tmp_path / "ops.jsonl")


def test_fuzzed_operations(tmp_path):
    def run(path):
        IndexModel(CONFIG).run(read_operations(path))

    files = mutations(ops_text(random_operations(CONFIG, 6, seed=4)).encode(), 1500)
    assert 1000 < refusals(run, tmp_path / "fuzzed.jsonl", files) < 1500


def test_a_version_1_file_loads_for_good():
    index = Index.load(VERSION_1, backend="golden")
    held = index.read([0, 1, 2])
    assert held.status.tolist() == ["done", "invalid", "done"]
    assert held.features == [[1, 2, 3], [], [7, None, 9]]
    assert (held.label.tolist(), held.context.tolist()) == ([1, 0, 3], [0, 0, 1])
    assert index.settings["threshold"] == 75 and index.config.radius == 1
    assert index.encoder == {"kind": "header", "names": ["a", "b", "c"]}


def test_every_truncation_and_every_damaged_byte_is_refused(tmp_path):
    data = VERSION_1.read_bytes()
    files = [data[:at] for at in range(len(data))]
    files += [data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in range(len(data))]
    assert refusals(State.load, tmp_path / "damaged", files) == len(files)


@pytest.mark.parametrize(
    ("member", "data", "message"),
    [
        ("header.json", b'{"version": 4}', "newer neural-cortex"),
        ("names.npy", npy([0, 0]), "inconsistent"),
        ("names.npy", npy([0, 6]), r"beyond \[index\] names"),
        ("names.npy", npy([0, {}], allow_pickle=True), "not a well-formed"),
        ("labels.npy", npy([0.0, 1.0]), "whole numbers"),
        ("offsets.npy", npy([0, 2, 6]), "regions = 3"),
        ("features.npy", npy([1, 2, 3, -1, -1, -1]), "regions = 3"),
        ("features.npy", npy([1, 2, 3, 4, 5, 2**32]), r"beyond \[index\] columns"),
        ("settings.npy", npy([90, 100, 0, 2, 0]), "saved radius"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_newer_or_inconsistent_state_is_refused(member, data, message, tmp_path):
    (tmp_path / "state").write_bytes(repacked(members_of(VERSION_1) | {member: data}))
    with pytest.raises(InputError, match=message):
        State.load(tmp_path / "state")


def test_fuzzed_states_with_right_checksums(tmp_path):
    whole = members_of(VERSION_1)
    files = [repacked(whole | {name: data}) for name in whole for data in mutations(whole[name], 200)]
    refused = refusals(lambda path: Index.load(path, backend="golden"), tmp_path / "fuzzed", files)
    assert 0.7 * len(files) < refused < len(files)


def test_a_state_moves_only_to_a_configuration_that_holds_it():
    assert Index.load(VERSION_1, backend="golden", names=100).settings["threshold"] == 75
    assert Index.load(VERSION_1, backend="golden", threshold=60).settings["threshold"] == 60
    board = IndexConfig(**CONFIG.to_table() | {"threshold": 60, "radius": 4})
    assert State.load(VERSION_1).moved_to(board, keep_settings=True).contents["settings"].tolist() == [
        75,
        100,
        0,
        1,
        0,
    ]
    for key, value in {"names": 2, "columns": 9, "regions": 4, "label_bits": 1, "max_features": 2}.items():
        with pytest.raises(InputError, match=key):
            Index.load(VERSION_1, backend="golden", **{key: value})


def test_a_run_killed_while_saving_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "state"
    path.write_bytes(VERSION_1.read_bytes())
    script = (
        "import os, sys; from neural_cortex.sim import Index; os.fsync = lambda file: os._exit(9);"
        "Index(regions=2, columns=2, names=2, backend='golden').save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == VERSION_1.read_bytes()


def test_a_failed_save_leaves_nothing_behind(tmp_path, monkeypatch):
    def full_disk(file):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(state_module.os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*state"):
        Index(CONFIG, backend="golden").save(tmp_path / "state")
    assert not list(tmp_path.iterdir())
