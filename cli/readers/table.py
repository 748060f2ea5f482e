"""A table from delimited text, a workbook or an .npy file, whose columns are found by name or number."""

import difflib
import io
import reprlib
import subprocess
import sys
import zipfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.cells import CellError, Cells
from neural_cortex.golden.encoders.data import as_texts
from neural_cortex.golden.encoders.text import fold
from neural_cortex.golden.errors import InputError

from ..output import notice
from . import workbook
from .delimited import MAX_CELLS, Expected, Grid, as_line, check_shape, parse_grid
from .text import MAX_FILE_BYTES, check_size, decode, read_bytes, suffix_of

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOTHING_EXPECTED = Expected()
_NOT_TABLES = (".json", ".jsonl", ".toml", ".parquet", ".npz", ".state", ".zip")


class Table:
    """Columns are found by name in any letter case, or by their number from 1."""

    def __init__(self, path: Path, grid: Grid) -> None:
        self.path = path
        self._cells, self._lines, self.lengths, self.separator = grid[1:]
        self.has_header = grid.header is not None
        self._name_columns(grid.header or [""] * int(grid.lengths.max()))

    def _name_columns(self, header: Sequence[str]) -> None:
        # A column with no name goes by its number, unless that is another column's name.
        taken = set(header)
        self.names = [
            name or (f"unnamed: {place}" if str(place + 1) in taken else str(place + 1))
            for place, name in enumerate(header)
        ]
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            self._places.setdefault(fold(name), []).append(place)

    def __len__(self) -> int:
        return len(self.lengths)

    def check_even(self) -> None:
        """Without a header a pattern may be short, but a row of measurements may not."""
        for row in np.flatnonzero(self.lengths != self.lengths[0])[:1]:
            problem = f"{self.lengths[row]} cells, but the first row has {self.lengths[0]}"
            raise InputError(f"{self.path}, line {self._lines[row]}: {problem}")

    def line_up(self, header: Sequence[str], *shorter: Sequence[str], named: bool) -> None:
        """Take the first table's `header`, or a `shorter` part of it, unless both tables are `named`."""
        if self.has_header and named:
            return
        padded = range(len(self.names), self._cells.shape[1] + 1)  # The last columns may be empty.
        if not (layouts := [names for names in (header, *shorter) if len(names) in padded]):
            raise InputError(
                f"{self.path} has {len(self.names)} columns, but the first table had {len(header)}; "
                "they can be matched by name only if both have a header"
            )
        self._name_columns(min(layouts, key=len))

    def without(self, drop: Iterable[str]) -> list[int]:
        """The columns that are left when those that a user names are dropped."""
        if not (kept := sorted(set(range(len(self.names))).difference(map(self.column, drop)))):
            raise InputError(f"{self.path} has no column to learn from, only {', '.join(map(repr, drop))}")
        return kept

    def find(self, name: str) -> int | None:
        places = self._places.get(fold(name), [])
        if len(places) > 1:
            places = [place for place in places if self.names[place] == name]
            if len(places) != 1:
                raise InputError(f"{self.path} has more than one column named {name!r}; rename one")
        return places[0] if places else None

    def column(self, name: str) -> int:
        """The column that a user means by a name or a number."""
        numbered = name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self.names)
        return int(name) - 1 if numbered and self.find(name) is None else self.named(name)

    def named(self, name: str) -> int:
        if (place := self.find(name)) is not None:
            return place
        if not self.has_header:
            hint = f"it has no header, so its columns go by number, 1 to {len(self.names)}"
        elif near := difflib.get_close_matches(name, self.names, n=1, cutoff=0.8):
            hint = f"the nearest is {near[0]!r}"
        else:
            hint = f"its columns are {reprlib.repr(self.names)}"
        raise InputError(f"{self.path} has no column {name!r}; {hint}")

    def fault(self, row: int, column: int, problem: str) -> InputError:
        """An error that names a cell's line, column and value."""
        place = f"{'line' if self.separator else 'row'} {self._lines[row]}"
        value = reprlib.repr(str(self._cells[row, column]))
        return InputError(f"{self.path}, {place}, column {self.names[column]!r}: {value} {problem}")

    def restated(self, error: CellError, advice: str = "", column: int | None = None) -> InputError:
        """The error with this file's name and line, and with the advice unless it has its own."""
        column = self.named(error.column) if column is None else column
        return self.fault(error.row, column, error.problem + advice * (";" not in error.problem))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._cells[:, self.named(name)]

    def as_lines(self) -> list[str]:
        columns = map(as_texts, self._cells.T[: len(self.names)])
        return [as_line(row).rstrip(",") for row in zip(*columns, strict=True)]

    def numbers(self, column: int, advice: str = "") -> NDArray[np.float64]:
        """The cells' values, with NaN for a gap. A cell that is no number is an error."""
        if not self.separator:
            return self._cells[:, column].astype(np.float64)
        try:
            return self._numbers.read(str(column), "number")
        except CellError as error:
            raise self.restated(error, advice, column) from None

    @cached_property
    def _numbers(self) -> Cells:
        columns = {str(place): cells for place, cells in enumerate(self._cells.T)}
        return Cells(columns, self.separator, {})


def read_table(
    path: Path, expected: Expected = _NOTHING_EXPECTED, *, keep_empty: bool = False, data: bytes | None = None
) -> Table:
    """With `keep_empty`, a row of empty cells between others is kept. `data` is the file, if it was read."""
    check_is_table(path)
    if path.suffix.lower() == ".npy":
        rows, columns = (array := read_array(path, 2)).shape
        check_shape(path, rows, columns)
        return Table(path, Grid(None, array, np.arange(1, rows + 1), np.full(rows, columns), separator=""))
    text, separator = table_text(path, expected.names, data)
    del data
    return Table(path, parse_grid(path, text, expected, keep_empty, separator))


def check_is_table(path: Path) -> None:
    if suffix_of(path) in _NOT_TABLES:
        raise InputError(f"{path}: a table must be delimited text such as .csv, a workbook or an .npy file")


def table_text(path: Path, known_names: Collection[str], data: bytes | None = None) -> tuple[str, str]:
    """A text file or a workbook's sheet as delimited text, and its separator if that is known."""
    data = read_bytes(path) if data is None else data
    if data.startswith(WORKBOOK_SIGNATURES):
        return _sheet_as_csv(path, data, known_names), ","
    return decode(path, data), ""


def _sheet_as_csv(path: Path, data: bytes, known_names: Collection[str]) -> str:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
    names = [name for name in known_names if not name.isdecimal()][:100]
    command = [sys.executable, "-P", "-Xutf8", workbook.__file__, str(MAX_CELLS), str(MAX_FILE_BYTES), *names]
    done = subprocess.run(command, input=data, capture_output=True)
    remark = done.stderr.decode(errors="replace").strip()
    if done.returncode:
        too_large = f"it needs more than the limit of {workbook.MAX_MEMORY:,} bytes of memory"
        reason = remark if done.returncode == workbook.REFUSED and remark else too_large
        raise InputError(f"{path} cannot be read as a workbook: {reason}")
    if remark:
        notice(f"{path}: {remark}")
    return done.stdout.decode()


def read_array(path: Path, dimensions: int) -> NDArray[Any]:
    """A .npy file of numbers. It is mapped, so a header that claims too much costs nothing."""
    check_size(path, path.stat().st_size)
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy lets its parsers' errors through, which are of many types
        raise InputError(f"{path} is not a whole .npy file of numbers ({error})") from None
    if array.ndim != dimensions or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"{path} must hold a {dimensions}-D array of numbers that is not empty, "
            f"not shape {array.shape} of {array.dtype}"
        )
    return np.array(array)
