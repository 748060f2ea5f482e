"""From delimited text to a header and a grid of cells. CleverCSV finds the separator."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.categories import loosely
from neural_cortex.golden.encoders.notation import is_number, is_word, parse_number
from neural_cortex.golden.encoders.text import fold
from neural_cortex.golden.encoders.times import parse_date, parse_time
from neural_cortex.golden.errors import InputError

from ..output import notice
from .text import suffix_of

MAX_CELLS = 1 << 25
MAX_TABLE_COLUMNS = 1 << 16

_SEPARATORS = ",;\t|"
_TOP_ROWS = 40  # in which the header must lie
_SAMPLE_CELLS = 5_000  # below those, in which a first row's categories may come again
_SAMPLE_CHARACTERS = 20_000
_BATCH_CELLS = 1 << 18
_STRING = np.dtypes.StringDType()
_NOT_A_ROW = re.compile(r"^(?:sep=.|```\w*)$", re.MULTILINE)  # Excel's hint, and Markdown's fences
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


class Grid(NamedTuple):
    header: list[str] | None
    cells: NDArray[Any]
    """Strings without surrounding spaces, shaped (rows, columns)."""
    lines: NDArray[np.int64]
    lengths: NDArray[np.int64]
    """Cells in each row, less the columns at the end that are all empty. With a header, all the same."""
    separator: str


class Expected(NamedTuple):
    """What a model's training table says about a later table's first row."""

    header: bool | None = None
    values: Collection[str] = ()
    """Its categories and classes, compared loosely. A row that has one is data."""
    only_text: bool = False


def parse_grid(
    path: Path,
    text: str,
    known_names: Collection[str],
    expected: Expected,
    keep_empty: bool,
    separator: str = "",
) -> Grid:
    """`known_names` are column names that the caller expects, which settle which row is the header."""
    text = _NOT_A_ROW.sub("", text)
    separator = separator or _separator(text, spaces=suffix_of(path) not in (".csv", ".tsv"))
    if '"' not in text and separator != " ":  # This refuses a huge table before it is parsed.
        check_shape(path, text.count(separator) + text.count("\n"), 1)
    empty: list[tuple[int, int]] = []
    rows = _rows(path, text, separator, empty if keep_empty else None)
    top = list(islice(rows, _TOP_ROWS))
    top += islice(rows, _SAMPLE_CELLS // max((len(row.cells) for row in top), default=1))
    stripped = [[cell.strip() for cell in row.cells] for row in top]
    start, has_header = _find_start(stripped, known_names, expected)
    header = [cell.strip() for cell in top[start].cells] if has_header else None
    body = top[start + has_header :]
    if header and body and {cell.strip() for cell in body[0].cells} <= {"", "-"}:  # a row for units
        notice(f"{path}: skipped line {body.pop(0).line}, which holds only dashes")
    if not body:
        raise InputError(f"{path} has no rows of data")
    if start:
        notice(f"{path}: skipped the title above line {top[start].line}")

    cells, lines, lengths = _gather(path, chain(body, rows))
    width = max(_width(header or []), _width(list((cells != "").any(axis=0))))
    if header:
        header = _check_widths(path, header, cells, lines, lengths, width)
    lengths = np.minimum(lengths, width)
    if kept := [line for line, count in empty if top[start].line < line < lines[-1] and count >= width]:
        check_shape(path, len(lines) + len(kept), cells.shape[1])
        at = np.searchsorted(lines, kept)
        cells, lengths = np.insert(cells, at, "", axis=0), np.insert(lengths, at, lengths[0])
        lines = np.insert(lines, at, kept)
    grid = Grid(header, cells, lines, lengths, separator)
    _refuse_totals(path, grid)
    return grid


def _separator(text: str, *, spaces: bool) -> str:
    sample = text[:_SAMPLE_CHARACTERS]
    candidates = [separator for separator in _SEPARATORS if separator in sample]
    if len(candidates) < 2:
        return "".join(candidates) or (" " if spaces and " " in sample else ",")

    from clevercsv import Detector

    whole_lines = sample if len(sample) == len(text) else sample.rpartition("\n")[0] or sample
    dialect = Detector().detect(whole_lines, delimiters=candidates, method="consistency")
    return str(dialect.delimiter) if dialect is not None and dialect.delimiter else candidates[0]


def _rows(path: Path, text: str, separator: str, empty: list[tuple[int, int]] | None) -> Iterator[Row]:
    """The rows that are not blank, each with its first line. `empty` gets the others' lines and lengths."""
    source = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")  # StringIO takes 4 bytes a letter
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            elif empty is not None:
                empty.append((line, max(len(cells), 1)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is misplaced or never closed ({error})") from None


def _width(cells: list[Any]) -> int:
    """Up to the last cell that is filled."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _find_start(rows: list[list[str]], known_names: Collection[str], expected: Expected) -> tuple[int, bool]:
    """The first row of the table itself, below any title, and whether that row is a header."""
    if not (top := rows[:_TOP_ROWS]):
        return 0, False
    if expected.header and len(top[0]) >= max(len(known_names) - 1, 2) and set(top[0]) <= set(known_names):
        return 0, len(set(top[0])) == len(top[0])  # Even numbers are names if they are the trained ones.
    width = sorted(map(_width, top))[len(top) // 2]
    known = {fold(name) for name in known_names if is_word(name)}
    candidates = []  # (names that the caller knows, cells filled, minus the row's place)
    for place, cells in enumerate(top):
        filled = [cell for cell in cells if cell]
        named = len(known.intersection(map(fold, filled)))
        named *= 2 * named >= min(len(known), len(filled))  # else a value that happens to be a name
        count = len(filled) + (not cells[0])  # pandas and R leave the first name empty
        if not named and count >= width and any(_is_value(cell, expected) for cell in filled):
            break
        if named or (is_word(filled[0]) and not any(map(is_number, filled))):
            candidates.append((named, count, -place))
        elif not is_word(filled[0]):
            break
        if count >= width and (named or not known):
            break
    # In a lone column of categories, an unseen one at the top would look just like a header.
    if not candidates or (expected.header is False and width == 1 and expected.only_text):
        return 0, False
    named, count, place = max(candidates)
    data_above = any(_width(cells) >= width and any(map(is_number, cells)) for cells in top[:-place])
    if data_above and not named:
        return 0, False
    if count == 1 and width > 1:  # titles, and no header
        return 1 - min(candidates, key=lambda candidate: candidate[2])[2], False
    return -place, bool(named) or not _recurs(top[-place], rows[1 - place :])


def _recurs(cells: list[str], below: list[list[str]]) -> bool:
    """Whether the row is like those below: most cells come again, or one is a measure above its like."""
    others = [row for row in below if row != cells]  # files that were joined repeat their header
    if len(below) - len(others) > max(2, len(below) // 20):
        return True
    seen = {pair for row in others for pair in enumerate(row)}
    again = [pair in seen for pair in enumerate(cells) if pair[1]]
    measures = (
        kind and kind == _kind(next_cell)
        for kind, next_cell in zip(map(_kind, cells), *others[:1], strict=False)
    )
    return 2 * sum(again) > max(len(again), 2) or (bool(others) and any(measures))


def _is_value(cell: str, expected: Expected) -> bool:
    return loosely(cell) in expected.values or (expected.header is not None and bool(_kind(cell)))


def _kind(cell: str) -> str:
    number = parse_number(cell)
    return (
        "date"
        if parse_date(cell)
        else "time"
        if parse_time(cell)
        else "unit"
        if number and number.unit
        else ""
    )


def _gather(path: Path, rows: Iterator[Row]) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64]]:
    """Cells go into arrays a batch at a time, since Python's own strings take four times the memory."""
    blocks = []
    lines: list[int] = []
    lengths: list[int] = []
    batch: list[str] = []
    width = 0
    for line, cells in rows:
        lines.append(line)
        lengths.append(len(cells))
        width = max(width, len(cells))
        check_shape(path, len(lines), width)
        batch += cells
        if len(batch) >= _BATCH_CELLS:
            blocks.append(np.strings.strip(np.array(batch, _STRING)))
            batch = []
    flat = np.concatenate([*blocks, np.strings.strip(np.array(batch, _STRING))])
    if flat.size == len(lines) * width:
        grid = flat.reshape(len(lines), width)
    else:
        grid = np.zeros((len(lines), width), _STRING)
        grid[np.arange(width) < np.array(lengths)[:, None]] = flat
    return grid, np.array(lines), np.array(lengths)


def check_shape(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_TABLE_COLUMNS:
        raise InputError(f"{path} is past the limit of {MAX_CELLS:,} cells or {MAX_TABLE_COLUMNS:,} columns")


def _check_widths(
    path: Path,
    header: list[str],
    cells: NDArray[Any],
    lines: NDArray[np.int64],
    lengths: NDArray[np.int64],
    width: int,
) -> list[str]:
    """A row that does not line up with the header may have its values under the wrong names."""
    crooked = (lengths < _width(header)) | (cells[:, len(header) :] != "").any(axis=1)
    if crooked.any():
        row = crooked.argmax()
        raise InputError(
            f"{path}, line {lines[row]}: {lengths[row]} cells, but the header has {_width(header)} names"
        )
    return [header[0].removeprefix("# "), *header[1:width]]  # numpy.savetxt writes the mark


def _refuse_totals(path: Path, grid: Grid) -> None:
    for column, cell in enumerate(grid.cells[-1]):
        if len(grid.cells) > 2 and _TOTAL.fullmatch(cell) and (grid.cells[:, column] == cell).sum() == 1:
            raise InputError(
                f"{path}, line {grid.lines[-1]}: {cell!r} marks a row of totals; delete that row"
            )
