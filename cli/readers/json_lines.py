"""Files with one JSON value a line."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from neural_cortex.golden.errors import InputError

from .text import decode, read_bytes

T = TypeVar("T")

_LONGEST_NUMBER = 18


def read_json_lines(path: Path, convert: Callable[[Any], T]) -> list[T]:
    """Each line that is not blank, converted. An `InputError` from `convert` gains the line's number."""
    items = []
    for number, line in enumerate(decode(path, read_bytes(path)).split("\n"), 1):
        if line.strip():
            try:
                items.append(convert(_parse(line)))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not items:
        raise InputError(f"{path} is empty")
    return items


def _parse(line: str) -> Any:
    try:
        try:
            return json.loads(line)
        except ValueError:  # Python refuses to convert very long numbers, which here are merely out of range
            return json.loads(line, parse_int=lambda text: int(text[:_LONGEST_NUMBER]))
    except json.JSONDecodeError as error:
        raise InputError(
            f"not JSON at column {error.colno} ({error.msg}); each line is one whole value"
        ) from None
    except RecursionError:
        raise InputError("lists are nested too deeply") from None
