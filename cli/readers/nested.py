"""A hierarchy's inputs: patterns of patterns, as lines of JSON or as one array."""

import itertools
from pathlib import Path
from typing import Any

from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.hierarchy.config import NESTED_OPS
from neural_cortex.golden.hierarchy.steps import Clear, Direct, ForwardPass, Nested, Step
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.operations import Operations

from .json_lines import read_json_lines
from .operations import parse_operation
from .table import read_array
from .text import STANDARD_INPUT, suffix_of


def read_nested(path: Path, levels: int) -> Nested:
    """A `.jsonl` with a nested list a line, or an `.npy` with one more dimension than `levels`."""
    if suffix_of(path) == ".jsonl" or path == STANDARD_INPUT:
        return Nested.of(read_json_lines(path, lambda pattern: _checked(pattern, levels)), levels)
    if path.suffix.lower() != ".npy":
        raise InputError(f"{path}: a hierarchy's patterns are .jsonl, a nested list a line, or .npy")
    array = read_array(path, levels + 1)
    with about(path):
        return Nested.of(array, levels)


def read_steps(path: Path, levels: int) -> list[Step]:
    """An operations file. Its features are nested, and names and settings are the top level's."""

    def operation(record: Any) -> tuple[int, Any, int]:
        features = record.get("features") if isinstance(record, dict) else None
        op, _, argument, label, context, taught = parse_operation(
            record if features is None else {**record, "features": []}
        )
        if label or context or taught:
            raise InputError("a hierarchy has no labels or contexts")
        return op, _checked([] if features is None else features, levels if op in NESTED_OPS else 1), argument

    steps: list[Step] = []
    for op, run in itertools.groupby(read_json_lines(path, operation), key=lambda each: each[0]):
        _, patterns, arguments = zip(*run, strict=True)
        if op in NESTED_OPS:
            steps.append(ForwardPass(Op(op), Nested.of(patterns, levels)))
        elif op == Op.CLEAR:
            steps += [Clear()] * len(patterns)
        else:
            steps.append(Direct(levels - 1, Operations.of(op, patterns, argument=arguments)))
    return steps


def _checked(pattern: Any, levels: int) -> Any:
    Nested.of([pattern], levels)
    return pattern
