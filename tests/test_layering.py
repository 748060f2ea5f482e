"""Imports point one way, cli -> sim -> hdl -> golden, and form no circle. Those inside functions count."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["golden", "hdl", "sim", "cli"]
FILES = {
    ".".join(("neural_cortex", *path.with_suffix("").parts)).removesuffix(".__init__"): path.parts
    for layer in LAYERS
    for path in (file.relative_to(ROOT) for file in (ROOT / layer).rglob("*.py"))
}


def imports():
    """Each import within the product, as the two files' paths, split into their parts."""
    for source in FILES.values():
        package = ".".join(("neural_cortex", *source[:-1]))
        for node in ast.walk(ast.parse(ROOT.joinpath(*source).read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((source, FILES[each.name]) for each in node.names if each.name in FILES)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                if module in FILES:
                    yield from ((source, FILES.get(f"{module}.{n.name}", FILES[module])) for n in node.names)


def test_no_layer_imports_one_above_it():
    crossings = {(source[0], target[0]) for source, target in imports() if source[0] != target[0]}
    assert crossings == {(above, below) for rank, above in enumerate(LAYERS) for below in LAYERS[:rank]}


def test_the_files_and_folders_of_each_folder_form_no_circle():
    needs = defaultdict(set)
    for source, target in imports():
        for depth, (one, other) in enumerate(zip(source, target, strict=False), 1):
            if one != other:
                needs["/".join(source[:depth])].add("/".join(target[:depth]))
                break
    assert "sim/base" in needs["sim/index"]
    TopologicalSorter(needs).prepare()  # It raises CycleError, which lists the circle.


def test_the_golden_back_end_imports_no_hdl():
    script = """
import sys
from neural_cortex.sim import PM, Hierarchy, Images, Index, compare
level = dict(regions=2, columns=4, names=4)
for design, keys in (Index, level), (Hierarchy, dict(levels=[level])), (Images, {}):
    design(**keys, backend="golden").state()
PM(modules=2, inputs=2, backend="golden").state()
assert not [name for name in sys.modules if name.startswith(("amaranth", "neural_cortex.hdl"))]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
