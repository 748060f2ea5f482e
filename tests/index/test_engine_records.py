"""Only an engine's records know it by name, so a new engine needs only its folder and its records."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.engines import ENGINES, EXTERNAL
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.hdl.index.engines import RECORDS

ROOT = Path(__file__).parents[2]
FOLDERS = [path.parent.name for path in ROOT.glob("hdl/index/engines/*/record.py")]


def sources(pattern):
    for layer in ("golden", "hdl", "sim", "cli"):
        for path in (ROOT / layer).rglob(pattern):
            if path != ROOT / "golden/index/engines.py" and ROOT / "hdl/index/engines" not in path.parents:
                yield path


def singles_out_an_engine(node):
    if isinstance(node, ast.ImportFrom) and "engines" in (parts := (node.module or "").split(".")):
        names = {*parts, *(alias.name for alias in node.names)}
        return bool(names & {*FOLDERS, *map(str.upper, ENGINES)})
    return isinstance(node, ast.Constant) and node.value in ENGINES


def lines_that_single_out_an_engine(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if singles_out_an_engine(node)]


@pytest.mark.parametrize(
    "line",
    [
        "config.engine == 'bitmap'",
        "replace(config, engine='list')",
        "from .engines.lists.geometry import Geometry",
        "from ..index.engines import BITMAP",
    ],
)
def test_the_check_finds_each_way_to_single_out_an_engine(line):
    assert lines_that_single_out_an_engine(line) == [1]


def test_no_source_but_the_records_singles_out_an_engine():
    found = {path: lines_that_single_out_an_engine(path.read_text("utf-8")) for path in sources("*.py")}
    quoted = re.compile(f"[\"']({'|'.join(ENGINES)})[\"']")
    found |= {path: quoted.findall(path.read_text("utf-8")) for path in sources("*.j2")}
    assert len(found) > 100
    # The monitor has no choice of engines: it is built from the packed engine's rows and lanes.
    assert [path for path, lines in found.items() if lines] == [ROOT / "hdl/monitor/memory.py"]


def test_each_engine_has_both_records_and_a_folder():
    assert {name: record.kind for name, record in RECORDS.items()} == ENGINES
    assert len(FOLDERS) == len([*ENGINES, EXTERNAL])


@pytest.mark.parametrize(("engine", "bits"), [("list", 3 * 2 * 6 + 10 * (6 + 6 + 3 + 3)), ("bitmap", 3 * 64)])
def test_bits_read_follow_the_widths_of_the_memories(engine, bits):
    config = IndexConfig(regions=4, columns=8, names=64, lanes=2, engine=engine)
    stored, queries = Patterns.of([[0, 0, 0]] * 5), Patterns.of([[0, 0, 1]])  # 3 columns, 10 postings
    assert RECORDS[engine].bits_read(config, stored, queries, 0) == bits


def test_a_golden_run_with_no_configuration_does_not_import_amaranth(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).integers(0, 9, (30, 4)))
    script = (
        "import sys; from neural_cortex.cli.main import main;"
        "assert main(['run', '--learn', 'rows.npy', '--backend', 'golden']) == 0;"
        "assert 'amaranth' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
