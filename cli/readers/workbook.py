"""A workbook's sheet as CSV text, by calamine.

A tiny workbook can make calamine ask for more memory than there is, which ends the process. So this file is
run as a program of its own, within a limit. It imports nothing from the package, in order to start quickly.
"""

import contextlib
import csv
import io
import re
import sys

MAX_MEMORY = 1 << 31
REFUSED = 3
"""The exit status when the reason is on standard error."""


def _text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    text = f"{value:.15g}" if value % 1 or abs(value) >= 1e15 else str(int(value))
    return text + "0" if re.search(r"\.\d{3}$", text) else text  # 1.125 could be taken for 1,125


def _convert(most_cells: int, most_bytes: int, known_names: set[str]) -> None:
    """Write the first visible sheet that has a known name, or else the first that has any cells."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    chosen = None
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if (sheet.total_height + 1) * sheet.width > most_cells:
            raise ValueError(f"sheet {name!r} is past the limit of {most_cells:,} cells")
        top = {str(cell).strip().casefold() for row in sheet.to_python(nrows=40) for cell in row}
        if top and (chosen is None or top & known_names):
            chosen = sheet
            if top & known_names or not known_names:
                break
    if chosen is None:
        return
    if len(names) > 1:
        print(f"read sheet {chosen.name!r}, one of {len(names)}", file=sys.stderr)
    writer, written = csv.writer(sys.stdout, lineterminator="\n"), 0
    margin = chosen.start[1] if chosen.start else 0
    for row in chosen.iter_rows():
        written += writer.writerow(map(_text, row[margin:] if len(row) > chosen.width else row))
        if written > most_bytes:
            raise ValueError(f"sheet {chosen.name!r} is past the limit of {most_bytes:,} bytes")


if __name__ == "__main__":
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    try:
        _convert(int(sys.argv[1]), int(sys.argv[2]), {name.casefold() for name in sys.argv[3:]})
    except Exception as error:  # calamine has an error type for each format
        print(error, file=sys.stderr)
        sys.exit(REFUSED)
