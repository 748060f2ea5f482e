"""From delimited text to a header and a grid of cells. CleverCSV finds the separator."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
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

MAX_CELLS = 1 << 26
MAX_TABLE_COLUMNS = 1 << 16

TOP_ROWS = 40  # The header must lie in these rows.
_SAMPLE_CELLS = 5_000  # This many more cells are searched for the first row's categories.
_SAMPLE_CHARACTERS = 20_000
_BATCH_CELLS = 1 << 18
_SHORT_CELL = 24  # characters
_NOT_A_ROW = re.compile(r"^(?:sep=.|```\w*)$", re.MULTILINE)  # Excel's hint, and Markdown's fences
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum):?", re.IGNORECASE)


class RaggedRowError(InputError):
    """A row has more or fewer cells than the header, or far more than the other rows."""


class Grid(NamedTuple):
    """`lengths` counts each row's cells, without the columns at the end that are empty in every row."""

    header: list[str] | None
    cells: NDArray[Any]
    lines: NDArray[np.int64]
    lengths: NDArray[np.int64]
    separator: str


class Expected(NamedTuple):
    """What is known before a table is read: column `names`, and what the training table held."""

    names: Collection[str] = ()
    header: bool | None = None
    values: frozenset[str] = frozenset()
    """The trained categories and classes. A row that has one of them is not a header."""
    only_text: bool = False


def parse_grid(path: Path, text: str, expected: Expected, keep_empty: bool, separator: str = "") -> Grid:
    text = without_hints(text)
    separator = separator or _separator(text, spaces=suffix_of(path) not in (".csv", ".tsv"))
    cells, lines, lengths = _split(path, text, separator)
    filled = cells != ""
    rows = np.flatnonzero(filled.any(axis=1))
    top = cells[rows[: TOP_ROWS + _SAMPLE_CELLS // cells.shape[1]]].tolist()
    start, has_header = _find_start(top, expected)
    header = top[start] if has_header else []
    body = rows[start + has_header :]
    if header and len(body) and set(cells[body[0]]) <= {"", "-"}:
        notice(f"{path}: skipped line {lines[body[0]]}, which holds only dashes")
        filled[body[0]], body = False, body[1:]
    if not len(body):
        raise InputError(f"{path} has no rows of data")
    if start:
        notice(f"{path}: skipped the title above line {lines[rows[start]]}")

    width = max(_width(header), _width(list(filled[body].any(axis=0))))
    if header:  # A row that does not line up with the header may have its values under the wrong names.
        names = _width(header)
        for row in body[(lengths[body] < names) | filled[body, lengths[rows[start]] :].any(axis=1)][:1]:
            problem = f"{lengths[row]} cells, but the header has {names} names"
            raise RaggedRowError(f"{path}, line {lines[row]}: {problem}")
        header = [header[0].removeprefix("# "), *header[1:width]]  # numpy.savetxt writes this mark.
    for column, cell in enumerate(cells[body[-1]]):
        if len(body) > 2 and _TOTAL.fullmatch(cell) and (cells[body, column] == cell).sum() == 1:
            raise InputError(f"{path}, line {lines[body[-1]]}: {cell!r} marks a row of totals; delete it")
    if keep_empty:
        between = np.arange(rows[start] + 1, body[-1])
        empty = (lengths[between] >= width) & ~np.isin(between, rows)
        body = np.sort(np.append(body, between[empty]))
    cells = cells[body[0] : body[-1] + 1] if body[-1] - body[0] < len(body) else cells[body]
    lengths = lengths[body]
    return Grid(header or None, cells[:, : lengths.max()], lines[body], lengths.clip(0, width), separator)


def without_hints(text: str) -> str:
    return _NOT_A_ROW.sub("", text) if "=" in text or "`" in text else text


def as_line(cells: Sequence[str]) -> str:
    """A row as a line of CSV, which is the same however its file was saved."""
    line = ",".join(cells)
    if '"' not in line and line.count(",") < len(cells):
        return line
    return ",".join('"{}"'.format(cell.replace('"', '""')) if {*cell} & {*',"'} else cell for cell in cells)


def check_shape(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_TABLE_COLUMNS:
        raise InputError(f"{path} is past the limit of {MAX_CELLS:,} cells or {MAX_TABLE_COLUMNS:,} columns")


def _separator(text: str, *, spaces: bool) -> str:
    sample = text[:_SAMPLE_CHARACTERS]
    candidates = [separator for separator in ",;\t|" if separator in sample]
    if len(candidates) < 2:
        return "".join(candidates) or (" " if spaces and " " in sample else ",")

    from clevercsv import Detector

    whole_lines = sample if len(sample) == len(text) else sample.rpartition("\n")[0] or sample
    dialect = Detector().detect(whole_lines, delimiters=candidates, method="consistency")
    return str(dialect.delimiter) if dialect is not None and dialect.delimiter else candidates[0]


def numbered_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells."""
    if '"' not in text and separator != " ":  # This refuses a huge table before it is parsed.
        check_shape(path, text.count(separator) + text.count("\n"), 1)
    source = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO takes four bytes a character.
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line, cells = 1, 0
    try:
        for row in reader:
            if (cells := cells + (len(row) or 1)) > MAX_CELLS:
                check_shape(path, cells, 1)
            yield line, row or [""]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is misplaced or unclosed ({error})") from None


def _split(path: Path, text: str, separator: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The stripped cells of all rows, padded to one width, and each row's first line and length."""
    text, even = _even_end(path, text, separator)
    lines, lengths = [], []

    def rows() -> Iterator[list[str]]:
        for line, row in numbered_rows(path, text, separator):
            lines.append(line)
            lengths.append(len(row))
            yield row

    # Cells go into arrays a batch at a time, since Python's own strings take four times the memory.
    cells, blocks = chain.from_iterable(rows()), []
    while batch := list(islice(cells, _BATCH_CELLS)):
        blocks.append(np.strings.strip(np.array(batch, np.dtypes.StringDType())))
    if not blocks:
        raise InputError(f"{path} has no rows of data")
    parsed = len(lengths)
    if even:
        lines += range(first := text.count("\n") + 1, first + len(even))
        lengths += [even[0].count(separator) + 1] * len(even)
    if sum(lengths) <= MAX_CELLS < len(lengths) * (widest := max(lengths)):
        raise RaggedRowError(
            f"{path}, line {lines[lengths.index(widest)]}: {widest:,} cells, and with every row that long "
            f"the table is past the limit of {MAX_CELLS:,} cells"
        )
    check_shape(path, len(lengths), max(lengths))
    grid = np.zeros((len(lengths), max(lengths)), np.dtypes.StringDType())
    places = np.flatnonzero(np.arange(max(lengths)) < np.array(lengths[:parsed])[:, None])
    for start in range(0, len(places), _BATCH_CELLS):
        grid.reshape(-1)[places[start : start + _BATCH_CELLS]] = blocks.pop(0)
    step = _BATCH_CELLS // lengths[-1]
    for start in range(0, len(even), step):
        grid[parsed + start :][:step, : lengths[-1]] = _even_cells(even[start : start + step], separator)
    return grid, np.array(lines), np.array(lengths)


def _even_end(path: Path, text: str, separator: str) -> tuple[str, list[str]]:
    """The text's beginning, and the lines after it: these have no quotes, and equally many cells.

    They are most of a large table, and NumPy splits them several times faster than `csv` does.
    """
    start = text.find("\n", max(text.rfind('"'), 0)) + 1
    if separator == " " or not start or (separators := text.count(separator, start)) < _BATCH_CELLS:
        return text, []
    check_shape(path, separators + text.count("\n", start), 1)
    lines = text[start:].rstrip("\n").split("\n")
    counts = np.array([line.count(separator) for line in lines])
    uneven = np.flatnonzero((counts != counts[-1]) | (counts == 0)).max(initial=-1) + 1
    return text[: start + sum(map(len, lines[:uneven])) + uneven], lines[uneven:]


def _even_cells(lines: list[str], separator: str) -> NDArray[Any]:
    kind = "S" if all(map(str.isascii, lines)) else "U"
    cells = np.loadtxt(lines, f"{kind}{_SHORT_CELL}", delimiter=separator, comments=None, ndmin=2)
    if (longest := np.strings.str_len(cells).max()) == _SHORT_CELL:  # A cell may have been cut short.
        return np.strings.strip(np.array([line.split(separator) for line in lines], np.dtypes.StringDType()))
    return np.strings.strip(cells.astype(f"{kind}{longest or 1}"))


def _width(cells: list[Any]) -> int:
    """The number of cells up to the last that is filled."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _find_start(rows: list[list[str]], expected: Expected) -> tuple[int, bool]:
    """The first row of the table itself, below any title, and whether that row is a header."""
    if not (top := rows[:TOP_ROWS]):
        return 0, False
    first = [cell for cell in top[0] if cell]
    if expected.header and len(first) >= max(len(expected.names) - 2, 2) and set(first) <= {*expected.names}:
        return 0, len(set(first)) == len(first)  # Even numbers are names if they are the trained ones.
    if len(first) > 2 and len(top) > 2 and first == [*map(str, range(len(first)))]:
        # pandas numbers its unnamed columns. Its index or its decimal points tell that row from data.
        indexed = [row[0] for row in top[:3]] == ["", "0", "1"]
        return 0, indexed or all(2 * sum("." in cell for cell in row) > len(first) for row in top[1:3])
    width = sorted(map(_width, top))[len(top) // 2]
    known = {fold(name) for name in expected.names if is_word(name)}
    candidates = []  # Each has its number of known names, its number of filled cells and its negated place.
    for place, cells in enumerate(top):
        filled = [cell for cell in cells if cell]
        named = len(known.intersection(map(fold, filled)))
        named *= 2 * named >= min(len(known), len(filled))  # A few values may be names by chance.
        count = len(filled) + (not cells[0])  # pandas and R leave the first name empty.
        measured = expected.header is not None and any(map(_kind, filled))
        if not named and count >= width and (measured or expected.values.intersection(map(loosely, filled))):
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
    if not named and any(_width(cells) >= width and any(map(is_number, cells)) for cells in top[:-place]):
        return 0, False
    if count == 1 and width > 1:  # There are titles, but there is no header.
        return 1 - candidates[-1][2], False
    return -place, bool(named) or not _is_like(top[-place], rows[1 - place :])


def _is_like(cells: list[str], below: list[list[str]]) -> bool:
    """Whether most cells recur in their columns, or one is a date, time or quantity above another."""
    others = [row for row in below if row != cells]  # Files that were joined repeat their header.
    if len(below) - len(others) > max(2, len(below) // 20):
        return True
    seen = {pair for row in others for pair in enumerate(row)}
    again = [pair in seen for pair in enumerate(cells) if pair[1]]
    pairs = zip(cells, others[0], strict=True) if others else ()
    return 2 * sum(again) > max(len(again), 2) or any("" != _kind(a) == _kind(b) for a, b in pairs)


def _kind(cell: str) -> str:
    has_unit = (number := parse_number(cell)) and number.unit
    return "date" if parse_date(cell) else "time" if parse_time(cell) else "quantity" if has_unit else ""
