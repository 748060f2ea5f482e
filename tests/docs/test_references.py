"""Every link, anchor, source path and dotted name in the manual leads to something that exists."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLDERS = "golden|hdl|sim|cli|tests|benchmarks|verification|examples|docs|\\.ci"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def without_code_blocks(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def broken_links(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", without_code_blocks(page)):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors_of(path)):
            broken.append((target, anchor))
    return broken


def missing_paths(page):
    """A path is recognised by its first folder, and may hold `*` or a placeholder in capitals."""
    paths = re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w/.*-]*", page.read_text(encoding="utf-8"))
    return [path for path in paths if not any(ROOT.glob(re.sub(r"[A-Z]{2,}", "*", path.rstrip("./"))))]


@each_page
def test_the_links_resolve(page):
    assert broken_links(page) == []


@each_page
def test_the_source_paths_exist(page):
    assert missing_paths(page) == []


@each_page
def test_the_dotted_names_resolve(page):
    for name in re.findall(r"`(neural_cortex\.(?:golden|hdl|sim|cli)[\w.]*)", without_code_blocks(page)):
        pkgutil.resolve_name(name)


@each_page
def test_a_script_that_is_run_by_its_path_needs_nothing_from_the_clones_root(page):
    """Python then searches the script's own folder, and not the current one."""
    for script in re.findall(r"python (benchmarks/\w+\.py)", page.read_text(encoding="utf-8")):
        source = (ROOT / script).read_text(encoding="utf-8")
        assert not re.search(rf"^(from|import) ({FOLDERS})\b", source, re.MULTILINE), script


def test_broken_references_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A title\n[a](#a-title) [b](page.md#other) [c](gone.md) `hdl/gone.py` `examples/BOARD.toml`",
        encoding="utf-8",
    )
    assert broken_links(page) == [("page.md", "other"), ("gone.md", "")]
    assert missing_paths(page) == ["hdl/gone.py"]
