"""What commands print: results on standard output, progress and notices on standard error."""

import csv
import io
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Row = Mapping[str, Any]
Columns = list[list[str]]

_ROWS_AT_ONCE = 1000  # A table's widths grow with each such batch, so rows can be streamed.
_WIDEST_COLUMN = 48
_SCALARS = frozenset({str, int, float, bool})
_SIGNED_NUMBER = r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_FORMULA = re.compile(rf"\0(?!{_SIGNED_NUMBER}\0)(?:\t|\s*[-=+@])")
"""It is looked for in cells that stand between NULs, so that one search can clear a whole column."""
_TERMINAL_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def notice(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress(total: int | None, description: str, unit: str = "op") -> Iterator[Callable[[int], object]]:
    """Yields a function to call with each amount of work done. Only slow work shows, on a terminal."""
    from tqdm import tqdm

    with tqdm(total=total, desc=description, unit=unit, delay=2, leave=False, disable=None) as bar:
        yield bar.update


def write_report(path: Path | None, report: Row) -> None:
    if path is not None:
        path.write_text(json.dumps(report, indent=2, default=_plain) + "\n", encoding="utf-8")


def escape_foreign_letters() -> None:
    """A label may have letters that the locale lacks, and printing it must not fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def write_rows(rows: Iterable[Row], form: str, columns: Sequence[str] | None = None) -> None:
    """Stream rows in a `--format`. Tables and CSV show `columns`, by default the first row's keys."""
    escape_foreign_letters()
    rows = iter(rows)
    batches = iter(lambda: list(itertools.islice(rows, _ROWS_AT_ONCE)), [])
    head = next(batches, [])
    batches = itertools.chain([head], batches)
    header = columns or list(head[0] if head else ())
    if form == "jsonl":
        encode = json.JSONEncoder(default=_plain).encode
        sys.stdout.writelines("".join([encode(row) + "\n" for row in batch]) for batch in batches)
    else:
        sys.stdout.writelines(map(_csv if form == "csv" else _Table(len(header)), _columns(batches, header)))


def _columns(batches: Iterable[list[Row]], header: Sequence[str]) -> Iterator[Columns]:
    """Each batch as text, the first under the header. Whole columns are far quicker than single cells."""
    for place, batch in enumerate(batches):
        yield [_texts([key] * (place == 0) + [row.get(key) for row in batch]) for key in header]


class _Table:
    def __init__(self, columns: int) -> None:
        self._widths = [0] * columns

    def __call__(self, columns: Columns) -> str:
        padded = []
        for place, cells in enumerate(columns):
            if not "".join(cells).isprintable():
                cells = [cell if cell.isprintable() else repr(cell)[1:-1] for cell in cells]
            self._widths[place] = min(max(self._widths[place], *map(len, cells)), _WIDEST_COLUMN)
            padded.append(map(str.ljust, cells, itertools.repeat(self._widths[place])))
        return "\n".join(map(str.rstrip, map("  ".join, zip(*padded, strict=True)))) + "\n"


def _csv(columns: Columns) -> str:
    def safe(cells: list[str]) -> Iterable[str]:
        harmless = "".join(cells).isprintable() and not _FORMULA.search("\0".join(["", *cells, ""]))
        return cells if harmless else map(_csv_cell, cells)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*map(safe, columns), strict=True))
    return text.getvalue()


def _plain(value: Any) -> Any:
    """NumPy's scalars and arrays, and paths, as JSON's types."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _texts(values: Iterable[Any]) -> list[str]:
    return [str(value) if type(value) in _SCALARS else _text(value) for value in values]


def _text(value: Any) -> str:
    """A list's items are joined by spaces and a mapping's values by colons, as in `4:15 9:12`."""
    if isinstance(value, (list, tuple)):
        return " ".join(["_" if item is None else _text(item) for item in value]) if value else ""
    if isinstance(value, dict):
        return ":".join(_texts(value.values()))
    return "" if value is None else str(value)


def _csv_cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula.

    Control characters are escaped, since CSV is also printed to terminals.
    """
    if not text.isprintable():
        text = _TERMINAL_CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    return f"'{text}" if _FORMULA.match(f"\0{text}\0") else text
