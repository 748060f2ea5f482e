"""The index's operations files: one JSON object a line."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import BARE_OPS, NAMED_OPS, PATTERN_OPS, Op
from neural_cortex.golden.index.config import ACCEPT_RULES
from neural_cortex.golden.index.operations import OP_NAMES, Operations
from neural_cortex.golden.index.patterns import GAP, OUT_OF_RANGE, Patterns, offsets_of

from .json_lines import read_json_lines

_CODES = {name: code for code, name in enumerate(OP_NAMES)}


def read_operations(path: Path) -> Operations:
    ops, patterns, *fields = zip(*read_json_lines(path, parse_operation), strict=True)
    features = np.fromiter(itertools.chain.from_iterable(patterns), np.int32)
    op, *numbers = np.array([ops, *fields], np.int32)
    return Operations(op, Patterns(offsets_of(list(map(len, patterns))), features), *numbers)


def parse_operation(record: Any) -> tuple[int, list[int], int, int, int, bool]:
    """The opcode, places, argument, label, context and taught bit."""
    if not isinstance(record, dict) or "op" not in record:
        raise InputError(
            'a line must be an object with an "op", such as {"op": "query", "features": [3, 17]}'
        )
    name = record["op"]
    op = _CODES.get(name.lower() if isinstance(name, str) else name) if type(name) in (str, int) else None
    if op is None:
        raise InputError(
            f'"op" must be one of {", ".join(each.name.lower() for each in Op)}, not {_shown(name)}'
        )
    needed, allowed = _KEYS[op]
    if not needed <= record.keys():
        raise InputError(f'{name} needs the key "{min(needed - record.keys())}"')
    if not record.keys() <= allowed:
        raise InputError(f"{name} takes no key {_shown(min(record.keys() - allowed))}")
    places = record.get("features", [])
    if not isinstance(places, list):
        raise InputError(f'"features" must be a list, not {_shown(places)}')
    argument_key = "name" if "name" in record else "value"
    argument = record.get(argument_key, 0)
    if op == Op.SET_ACCEPT and argument in ACCEPT_RULES:
        argument = ACCEPT_RULES.index(argument)
    if not isinstance(taught := record.get("taught", False), bool):
        raise InputError(f'"taught" must be true or false, not {_shown(taught)}')
    return (
        op,
        [GAP if place is None else _number(place, "a feature") for place in places],
        _number(argument, argument_key),
        _number(record.get("label", 0), "label"),
        _number(record.get("context", 0), "context"),
        taught,
    )


def _keys(op: int) -> tuple[set[str], set[str]]:
    """The keys that an operation needs, and those that it allows."""
    needed = {"op"}
    if op in PATTERN_OPS:
        needed.add("features")
    if op in NAMED_OPS:
        needed.add("name")
    if op == Op.TEACH:
        needed.add("label")
    if op not in (*PATTERN_OPS, *NAMED_OPS, *BARE_OPS):  # It is a setting, `oldest` or an unknown opcode.
        needed.add("value")
    return needed, needed | {"label", "context", "taught"}


_KEYS = [_keys(op) for op in range(len(OP_NAMES))]


def _number(value: Any, what: str) -> int:
    if type(value) is not int and not (type(value) is float and value.is_integer()):
        raise InputError(f"{what} must be a whole number, not {_shown(value)}")
    return int(value) if 0 <= value < OUT_OF_RANGE else OUT_OF_RANGE


def _shown(value: Any) -> str:
    text = (
        "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else json.dumps(value)
    )
    return text if len(text) <= 40 else f"{text[:37]}..."
