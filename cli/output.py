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

_ROWS_MEASURED = 1000  # These rows set a table's first widths. Widths only grow, so rows can be streamed.
_WIDEST_COLUMN = 48
_FORMULA_STARTS = ("=", "+", "-", "@")
_TERMINAL_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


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
    if form == "jsonl":
        encode = json.JSONEncoder(default=_plain).encode
        sys.stdout.writelines(encode(row) + "\n" for row in rows)
        return
    head = list(itertools.islice(rows, _ROWS_MEASURED))
    header = columns or list(head[0] if head else ())
    lines = itertools.chain(
        [header], ([row.get(key) for key in header] for row in itertools.chain(head, rows))
    )
    if form == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
        return
    widths = [
        min(max([len(key), *(len(_table_cell(row.get(key))) for row in head)]), _WIDEST_COLUMN)
        for key in header
    ]
    for line in lines:
        cells = list(map(_table_cell, line))
        widths = [
            max(width, min(len(cell), _WIDEST_COLUMN)) for width, cell in zip(widths, cells, strict=True)
        ]
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def _plain(value: Any) -> Any:
    """NumPy's scalars and arrays, and paths, as JSON's types."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _text(value: Any) -> str:
    """A list's items are joined by spaces and a mapping's values by colons, as in `4:15 9:12`."""
    if isinstance(value, list | tuple):
        return " ".join("_" if item is None else _text(item) for item in value)
    if isinstance(value, dict):
        return ":".join(map(_text, value.values()))
    return "" if value is None else str(value)


def _table_cell(value: Any) -> str:
    text = _text(value)
    return text if text.isprintable() else repr(text)[1:-1]


def _csv_cell(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula.

    Control characters are escaped, since CSV is also printed to terminals.
    """
    text = _text(value)
    if not text.isprintable():
        text = _TERMINAL_CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    risky = text.startswith("\t") or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky and not _SIGNED_NUMBER.fullmatch(text) else text
