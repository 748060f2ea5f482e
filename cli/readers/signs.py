"""Patterns for PM networks: signs, or values that will be cut into signs."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.errors import InputError

from .delimited import Expected
from .photographs import USUAL_SIDE, holds_pictures, read_patches
from .table import read_array, read_table

_ADVICE = "; --drop leaves a column out"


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

    def to_json(self) -> dict[str, Any] | None:
        """What a saved state keeps, so that a later run lines its tables up in the same way."""
        columns = {"kind": "signs", "header": self._header, "columns": self._kept} if self._header else {}
        return self._saved | columns or None

    def read(self, path: Path, *, signs: bool) -> NDArray[Any]:
        """With `signs`, a table's cells must be +1 or -1."""
        if holds_pictures(path):
            return read_patches(path, self._side)
        if path.suffix.lower() == ".npy" and not self._drop:
            with suppress(InputError):
                return read_array(path, 3)
            return read_array(path, 2)

        table = read_table(path, Expected(self._header or self._drop))
        table.check_even()
        if self._header:
            table.line_up(self._header, self._kept, named=not all(map(str.isdecimal, self._header)))
        else:
            self._header, self._kept = table.names, [table.names[at] for at in table.without(self._drop)]
        patterns = np.zeros((len(table), len(self._kept)), np.int8 if signs else float)
        for at, place in enumerate(map(table.named, self._kept)):
            values = table.numbers(place, _ADVICE)
            if signs and (wrong := np.abs(values) != 1).any():
                raise table.fault(int(wrong.argmax()), place, "is not +1 or -1")
            if (gaps := ~np.isfinite(values)).any():
                raise table.fault(
                    int(gaps.argmax()), place, f"is a gap, and a network needs every input{_ADVICE}"
                )
            patterns[:, at] = values
        return patterns
