"""The manual's examples run, and its commands parse."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from neural_cortex.cli.main import parse

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "examples").glob("*.ipynb"))


def code_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        return ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    return re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands_of(page):
    """Those that are examples, rather than outlines with [optional] parts."""
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    lines = re.findall(r"^(?: {4})?(?:uv run )?neural-cortex ([a-z]+\b.*)", text, re.MULTILINE)
    return [shlex.split(line.partition(" > ")[0], comments=True) for line in lines if "[" not in line]


@pytest.mark.parametrize("path", [*filter(code_of, PAGES + NOTEBOOKS)], ids=lambda path: path.name)
def test_the_python_runs(path, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text("\n".join(code_of(path)), encoding="utf-8")
    environment = {**os.environ, "MPLBACKEND": "Agg"}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*filter(commands_of, PAGES)], ids=lambda page: page.name)
def test_the_commands_parse(page):
    for words in commands_of(page):
        assert parse(words).command
        assert all((ROOT / word).exists() for word in words if word.startswith("examples/")), words
