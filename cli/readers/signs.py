"""Patterns for PM networks: signs, or values that will be cut into signs."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.errors import InputError

from ..output import notice
from .delimited import Expected
from .photographs import USUAL_SIDE, holds_pictures, read_patches
from .table import Table, read_array, read_table

_ADVICE = "; --drop leaves a column out"
_FEWEST_NUMBERED = 4


class SignReader:
    """Reads an .npy, patches of pictures, or a pattern a row from tables, lined up with the first."""

    def __init__(
        self, drop: Collection[str] = (), saved: Mapping[str, Any] | None = None, side: int | None = None
    ) -> None:
        self._drop, self._saved, self._side = drop, dict(saved or {}), side or USUAL_SIDE
        self._header, self._kept = ((saved or {}).get(key, []) for key in ("header", "columns"))
        for names in (self._header, self._kept):
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise InputError("the saved state's column names are damaged")
        for name in sorted({*drop} & {*self._kept})[:1]:
            raise InputError(f"--drop cannot leave out {name!r}, which is an input of the saved network")

    def to_json(self) -> dict[str, Any] | None:
        """What a saved state keeps, so that a later run lines its tables up in the same way."""
        columns = {"kind": "signs", "header": self._header, "columns": self._kept} if self._header else {}
        return self._saved | columns or None

    def read(self, path: Path, *, signs: bool) -> NDArray[Any]:
        """With `signs`, a table's cells must be +1 or -1."""
        if holds_pictures(path):
            patterns = read_patches(path, self._side)
        elif path.suffix.lower() == ".npy":
            patterns = _array(path)
        else:
            return self._rows(_table(path, self._header or self._drop), signs)
        if patterns.ndim == 3 and self._drop and not self._header:
            raise InputError(f"{path} holds pictures, which have no column for --drop to leave out")
        has_dropped = patterns.shape[1] != len(self._kept) if self._header else self._drop
        return self._rows(read_table(path), signs) if patterns.ndim == 2 and has_dropped else patterns

    def _rows(self, table: Table, signs: bool) -> NDArray[Any]:
        table.check_even()
        advice = "" if self._header else _ADVICE
        if self._header:
            table.line_up(self._header, self._kept, named=self._header != _counting(1, len(self._header)))
        else:
            kept = table.without([*self._drop, *row_index(table)])
            self._header, self._kept = table.names, [table.names[place] for place in kept]
        patterns = np.zeros((len(table), len(self._kept)), np.int8 if signs else float)
        for at, place in enumerate(map(table.named, self._kept)):
            values = table.numbers(place, advice)
            if signs and (wrong := np.abs(values) != 1).any():
                raise table.fault(int(wrong.argmax()), place, "is not +1 or -1")
            if (gaps := ~np.isfinite(values)).any():
                problem = f"is a gap, and a network needs every input, so fill it or delete its row{advice}"
                raise table.fault(int(gaps.argmax()), place, problem)
            patterns[:, at] = values
        return patterns


def _array(path: Path) -> NDArray[Any]:
    with suppress(InputError):
        return read_array(path, 3)
    return read_array(path, 2)


def _table(path: Path, names: Collection[str]) -> Table:
    """pandas numbers unnamed columns from 0. Above whole numbers, `read_table` takes that row as data."""
    table = read_table(path, Expected(names))
    first = [cell for name in table.names if not table.has_header and (cell := str(table[name][0]))]
    count = sum(map(str.isdecimal, first))
    if count < _FEWEST_NUMBERED or first[:count] != _counting(0, count) or len(table) == 1:
        return table
    notice(f"{path}: took the first row as a header, since it counts from 0")
    return read_table(path, Expected(first, header=True))


def row_index(table: Table) -> list[str]:
    """The first column's name, if it is the unnamed index that pandas and R write."""
    name = table.names[0]
    if not table.has_header or not (name.lower() == "unnamed: 0" or (name == "1" and "2" not in table.names)):
        return []
    notice(f"{table.path}: left out the first column, which has no name")
    return [name]


def _counting(first: int, count: int) -> list[str]:
    return [str(number) for number in range(first, first + count)]
