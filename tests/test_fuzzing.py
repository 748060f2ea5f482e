"""Seeded fuzzing of what the commands read. `FUZZ=20` in the environment makes each run that much longer."""

import io
import os
import tomllib
from pathlib import Path

import numpy as np
import pytest
import small_classifier
import tomli_w
from fuzzing import alterations, altered_states, mutations, npy, refusals
from PIL import Image

from neural_cortex.cli.main import parse
from neural_cortex.cli.readers.patterns import PatternReader
from neural_cortex.cli.readers.series import read_series
from neural_cortex.cli.readers.signs import SignReader
from neural_cortex.golden.designs import load_config
from neural_cortex.golden.encoders import ItemEncoder, encoder_from_json
from neural_cortex.golden.errors import InputError
from neural_cortex.hdl.devices import board_file

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COUNT = 60 * int(os.environ.get("FUZZ", "1"))
BOARDS = Path(board_file.__file__).with_name("built_in")
GREYS = np.random.default_rng(0).integers(256, size=(16, 16), dtype=np.uint8)
SERIES = "time,flow,level\n" + "".join(f"2024-01-31 09:{row:02},{row % 7}.5,{row % 3}\n" for row in range(40))
BASKETS = 'id,item1,item2,item3\n1,milk,bread,NA\n2,tea,"jam, red",milk\n3,tea,NA,NA\n'


def some_are_refused(read, path, files):
    files = list(files)
    assert 0 < refusals(read, path, files) < len(files)


def picture(form):
    buffer = io.BytesIO()
    Image.fromarray(GREYS).save(buffer, form)
    return buffer.getvalue()


def read_sets(path):
    for learn in (True, False):
        PatternReader(encoder=ItemEncoder()).read(path, learn=learn)


def read_values(path):
    SignReader().read(path, signs=False)


@pytest.mark.parametrize(
    ("read", "name", "clean"),
    [
        (read_sets, "baskets.csv", BASKETS.encode()),
        (read_sets, "flags.csv", b"milk;tea;jam\n1;0;1\n0;0;1\nTrue;no;\n"),
        (read_sets, "lists.jsonl", b'["milk", 3]\n[]\n[1.5, null, "tea"]\n'),
        (read_sets, "numbers.npy", npy(GREYS[:4, :4])),
        (read_values, "values.csv", b",0,1,2,3\n0,1,-1,0.5,1\n1,-1,1,2,1\n"),
        (read_values, "values.npy", npy(GREYS.reshape(4, 8, 8))),
        (read_values, "photograph.bmp", picture("bmp")),
        (read_values, "photograph.jpg", picture("jpeg")),
        (read_series, "clock.csv", b"t;flow\n0,5;3\n1,0;4\n1,5;\n2,0;1\n2,5;7\n"),
        (read_series, "series.npy", npy(GREYS[0] / 4)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_files(read, name, clean, tmp_path):
    some_are_refused(read, tmp_path / name, mutations(clean, COUNT))


def toml_files(text):
    yield from mutations(text.encode(), COUNT)
    yield from (tomli_w.dumps(tables).encode() for tables in alterations(tomllib.loads(text), 4 * COUNT))


@pytest.mark.parametrize("board", ["ulx3s-85f", "icebreaker", "tang-nano-9k"])
def test_board_files(board, tmp_path):
    files = toml_files((BOARDS / f"{board}.toml").read_text())
    some_are_refused(board_file.load_board, tmp_path / "board.toml", files)


SETS = dict(regions=1, columns=64, names=100, max_features=8, dense=[1, 5], label_bits=2, context_bits=1)
MONITOR = dict(channels=3, calibration=64, frozen=False, window=4, sensitivity=90, rest=2, sample_bits=12)


@pytest.mark.parametrize(
    "tables",
    [
        {"monitor": MONITOR | dict(names=16, lanes=2)},
        {"index": SETS | dict(memory="sdram", memory_bytes=1 << 16, segment=64, postings=400)},
        {"index": SETS | dict(memory="axi", axi_width=128, axi_base=8192, when_full="replace")},
        {"index": SETS | dict(top_k=3, witnesses=3, quorum=2, taught_bit=True, engine="list", lanes=2)},
        {"pm": dict(modules=4, inputs=16, width=4, tolerance=20, respond=True)},
    ],
    ids=["monitor", "sdram", "axi", "witnesses", "pm"],
)
def test_configurations(tables, tmp_path):
    def lay_out(path):
        config = load_config(path)
        assert config.command_layout.fields and config.result_layout.fields

    some_are_refused(lay_out, tmp_path / "fuzzed.toml", toml_files(tomli_w.dumps(tables)))


def command(line):
    arguments = parse([*line.split(), "--backend", "golden"])
    arguments.command(arguments)


@pytest.mark.parametrize(
    ("making", "using"),
    [
        ("monitor series.csv --calibrate 32 --window 2", "monitor series.csv"),
        ("run --store baskets.csv --memory sdram --sets", "run --learn baskets.csv"),
        ("run replacing.toml --store baskets.csv --sets", "run --store baskets.csv --query baskets.csv"),
        ("pm learn series.csv --drop time --modules 2 --tolerance 0 --epochs 1", "pm respond series.csv"),
        (None, "classify table.csv"),
    ],
    ids=["monitor", "external", "replacing", "pm", "projection"],
)
def test_saved_states(making, using, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("series.csv").write_text(SERIES)
    Path("baskets.csv").write_text(BASKETS)
    Path("replacing.toml").write_text('[index]\nnames = 2\nwhen_full = "replace"\n')
    Path("table.csv").write_text("x,y,z,watched,colour,label\n0.2,1,2,3,red,no\n0.5,,900,1,green,maybe\n")
    if making:
        command(f"{making} --save whole")
    else:
        small_classifier.trained(outputs=3).save("whole")

    def use(path):
        try:
            command(f"{using} --load {path.name}")
        except InputError as error:  # The fault may show only in a table that no longer fits the state.
            raise InputError(f"{path.name}: {error}") from None

    some_are_refused(use, tmp_path / "fuzzed", altered_states("whole", COUNT))


@pytest.mark.parametrize(
    "damage",
    [{"hashed_over": "x"}, {"lodgers": {"jam": -1}}, {"vocabulary": [1]}, {"vocabulary": ["a", "a"]}],
)
def test_damaged_items_are_refused(damage):
    with pytest.raises(InputError, match="saved items are damaged"):
        encoder_from_json(ItemEncoder().to_json() | damage)


def test_damaged_columns_are_refused():
    saved = small_classifier.trained().encoder
    with pytest.raises(InputError, match="damaged"):
        encoder_from_json(saved | {"watched": [7]})
    saved["fields"][1]["name"] = "x"
    with pytest.raises(InputError, match="both as numbers and as text"):
        encoder_from_json(saved)
