"""What a datasheet says, against the core itself."""

import html
import re

import numpy as np
import pytest
import small_classifier

from neural_cortex.cli.main import main
from neural_cortex.golden.designs import config_from_tables
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.layout import is_last
from neural_cortex.hdl.buses.register_map import fingerprint
from neural_cortex.hdl.designs import make_core
from neural_cortex.hdl.export.datasheet import accepted_opcodes
from neural_cortex.sim import Index
from neural_cortex.sim.backends import open_backend
from neural_cortex.sim.delivery.latency import measure_latency
from neural_cortex.sim.delivery.vectors import bench_vectors

LEVEL = {"regions": 2, "columns": 3, "names": 4}


@pytest.mark.parametrize(
    "tables",
    [
        {"index": LEVEL},
        {"index": LEVEL | {"engine": "bitmap", "label_bits": 1, "top_k": 2}},
        {"hierarchy": {"levels": [LEVEL]}},
        {"pm": {"modules": 2, "inputs": 2}},
        {"pm": {"modules": 2, "inputs": 2, "respond": True}},
        {"pm": {"modules": [2, 2], "inputs": 2, "predictor": False}},
    ],
    ids=str,
)
def test_the_opcodes_listed_are_those_that_the_core_accepts(tables):
    config = config_from_tables(tables)
    layout, accepted = config.command_layout, set()
    pattern = {} if config.table == "pm" else {"present": 1}
    with open_backend("amaranth", make_core(config)) as backend:
        for op in range(32):
            words = backend.exchange(
                layout.pack(2, {"last": 1, "op": op, "argument": [1, 0], **pattern})
            ).words
            if (
                config.result_layout.unpack(words[is_last(words)])["status"] != config.statuses.INVALID
            ).any():
                accepted.add(op)
            # A `read` needs a name in use, and a `restore` a free one.
            if pattern and op in (Op.TEACH, Op.FORGET):
                backend.exchange(
                    layout.pack(1, {"last": 1, "op": Op.CLEAR if op == Op.TEACH else Op.STORE, **pattern})
                )
    assert list(accepted_opcodes(config).values()) == sorted(accepted)


def test_the_latency_is_that_of_the_trained_core():
    """Every name shares each of the query's columns, so the lists that it follows are long."""
    index = Index(regions=3, columns=4, names=40, lanes=1, backend="golden")
    index.store([[1, 2, 3]] * 36)
    config, contents = index.config, index.contents()
    clocks = Index(config, contents=contents, backend="amaranth").query([[1, 2, 3]]).cycles[0]
    rows = measure_latency(config, contents, bench_vectors(config, contents, None).operations[0])
    assert clocks > 3 * 36 and max(row.most for row in rows if row.op == "query") == clocks


def test_the_testbench_builds_one_trained_model_and_reads_each_pattern_once(monkeypatch):
    state, built = small_classifier.trained(engine="bitmap"), []
    build = IndexModel.__init__
    monkeypatch.setattr(IndexModel, "__init__", lambda *given: built.append(given[2:]) or build(*given))
    commands = bench_vectors(state.config, state.contents, None).operations[0]
    ops = state.config.command_layout.unpack(commands)["op"]
    assert sum(map(len, built)) == 1
    assert ops[:20].tolist() == [Op.READ] * 10 + [Op.QUERY] * 10 and not (ops[20:30] == Op.READ).all()


def test_classes_stay_text_and_names_can_be_added(tmp_path):
    small_classifier.trained().save(tmp_path / "state")
    options = ["--load", str(tmp_path / "state"), "--bus", "wishbone", "--names", "30"]
    assert main(["verilog", *options, "-o", str(tmp_path)]) == 0
    datasheet = (tmp_path / "neural_cortex.md").read_text()
    rows = re.findall(r"(?m)^\| (\d) \| ([^|`<\n]*) \| (\d+) \|$", datasheet.partition("| class |")[2])
    assert [(int(label), html.unescape(text), int(count)) for label, text, count in rows] == list(
        zip(range(3), small_classifier.CLASSES, (4, 3, 3), strict=True)
    )
    assert '| 1 | colour | 0 for "red", 2 for "blue", and the missing sample for any other |' in datasheet
    assert "20 of the 30 names are free" in datasheet and "| 13 | `dump` |" in datasheet


def test_the_fingerprint_changes_with_the_encoder_and_the_classes():
    state = small_classifier.trained()
    first, *others = state.encoder["fields"]
    encoders = [
        None,
        state.encoder,
        state.encoder | {"classes": state.encoder["classes"][::-1]},
        state.encoder | {"fields": [first | {"edges": [2, 4, 7]}, *others]},
    ]
    assert len(np.unique([fingerprint(state.config, encoder) for encoder in encoders])) == 4
