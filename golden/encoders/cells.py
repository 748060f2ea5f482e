"""A table's text cells as numbers, dates, times or categories: the same for a file and for Python."""

import re
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .notation import MISSING, MULTIPLIERS, Number, convert, is_currency, parse_number, physical_unit
from .reading import ColumnFormat
from .times import parse_date, parse_time

T = TypeVar("T")

LONG_NUMBER = 1e15
"""From here on, a float or an encoder's sample may lose a whole number's last digits."""

_MARK_SHOWN = {mark: re.compile(rf"(?<!\d)0?[{mark}]\d|[{mark}](?:\d\d?|\d{{4,}})(?!\d)") for mark in ".,"}
_GAPS_AS_NAN = {spelling: "nan" for gap in MISSING for spelling in (gap, gap.upper(), gap.title())}
_DIGITS = b"0123456789\0"  # NumPy pads a short cell with the last.
_LONGEST_BARE = 32  # characters
_SAMPLE = 200  # cells of a column, of which one must be a number, say, for it to be read as numbers
_MOST_UNITS = 8  # in one column, beyond which its letters are parts of codes


class CellError(InputError):
    """A cell that cannot be read. A file's reader restates it with the line."""

    def __init__(self, column: str, row: int, cell: str, problem: str) -> None:
        super().__init__(f"row {row}, column {column!r}: {reprlib.repr(cell)} {problem}")
        self.column, self.row, self.cell, self.problem = column, row, cell, problem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.column, self.row, self.cell, self.problem)


class Parsed(NamedTuple):
    values: NDArray[Any]
    format: ColumnFormat
    misfits: dict[str, str]
    """What is wrong with each cell that has no value."""


class Cells:
    """Columns of strings. `trained` has their formats, unless this is the training table."""

    def __init__(
        self, columns: Mapping[str, NDArray[Any]], separator: str, trained: Mapping[str, ColumnFormat]
    ) -> None:
        self._columns = columns
        self._separator = separator
        self._trained = trained
        self.doubts: list[CellError] = []
        """For each column that was taken as categories though it has many numbers, its first word."""

    def read(self, name: str, kind: str) -> NDArray[Any]:
        """The column as this kind of value, with NaN or NaT for a gap."""
        if kind == "number" and (bare := self._bare_numbers(name)):
            return bare.values
        cells = self._columns[name].tolist()
        parsed = {"number": self._numbers, "date": self._dates, "time": self._times}[kind](name, cells)
        if parsed.misfits:
            raise self._first_misfit(name, cells, parsed.misfits)
        return parsed.values

    def settle(self, name: str) -> tuple[NDArray[Any], ColumnFormat]:
        """A training column as the kind of value that it holds."""
        if bare := self._bare_numbers(name):
            return bare.values, bare.format
        cells = self._columns[name].tolist()
        attempts = []
        sample = [
            cell for cell in dict.fromkeys(cells[:: len(cells) // _SAMPLE + 1]) if cell.lower() not in MISSING
        ]
        for parse, read in (
            (parse_number, self._numbers),
            (parse_date, self._dates),
            (parse_time, self._times),
        ):
            if sample and not any(map(parse, sample)):
                continue
            values, format, misfits = read(name, cells)
            if not misfits:
                codes = format.largest >= LONG_NUMBER and are_long_codes(cells)
                return _as_text(cells) if codes else (values, format)
            attempts.append((values[~np.isnan(values)], misfits))
        if not attempts:
            return _as_text(cells)
        found, misfits = max(attempts, key=lambda attempt: len(attempt[0]))
        wrong, first = sum(cell in misfits for cell in cells), self._first_misfit(name, cells, misfits)
        # Codes such as 2, 3, 4, 5more are categories. A few words among measurements are a slip.
        if len(found) > 1 and wrong <= max(1, len(found) // (10 if len(np.unique(found)) > 20 else 200)):
            raise first
        if len(found) > wrong:
            self.doubts.append(first)
        return _as_text(cells)

    def _first_misfit(self, name: str, cells: list[str], misfits: Mapping[str, str]) -> CellError:
        row = next(row for row, cell in enumerate(cells) if cell in misfits)
        return CellError(name, row, cells[row], misfits[cells[row]])

    def _fault(self, name: str, cell: str, problem: str) -> CellError:
        return CellError(name, self._columns[name].tolist().index(cell), cell, problem)

    # Numbers

    def _numbers(self, name: str, cells: list[str]) -> Parsed:
        trained = self._trained.get(name)
        if plain := self._plain_numbers(cells, trained):
            return plain
        numbers, misfits = _parse_each(cells, parse_number, "is not a number")
        if not trained and len(misfits) > len(numbers):  # Text has no marks or units to settle.
            return Parsed(np.full(len(cells), np.nan), ColumnFormat("text"), misfits)
        mark = self._decimal_mark(name, numbers)
        by_unit: dict[str, dict[str, float]] = {}
        for cell, number in numbers.items():
            if (value := number.value(mark)) is None:
                raise self._fault(name, cell, "has another decimal mark than the rest")
            by_unit.setdefault(number.unit, {})[cell] = value
        unit = trained.unit if trained else _main_unit(by_unit)
        found: dict[str, float] = {}
        for own, group in by_unit.items():
            converted = self._in_unit(name, group, own, unit, by_unit)
            if converted is None:
                problem = (
                    f"cannot be read in {unit!r}, the column's unit" if unit else "is not a plain number"
                )
                misfits |= dict.fromkeys(group, problem)
            else:
                found |= zip(group, converted.tolist(), strict=True)
        values = np.array([found.get(cell, np.nan) for cell in cells], np.float64)
        used = set("".join(number.marks for number in numbers.values()))
        format = ColumnFormat("number", mark * (mark in used), "".join(used - {mark}), unit, largest(values))
        return Parsed(values, format, misfits)

    def _bare_numbers(self, name: str) -> Parsed | None:
        """The quickest way, all within NumPy, for a file's column of only digits, signs, points and gaps."""
        column, trained = self._columns[name], self._trained.get(name)
        if column.dtype == object or (trained and needs_its_sign(trained)):
            return None
        try:
            filled = np.strings.str_len(column) > 0
            cells = column if filled.all() else column[filled]
            short = cells.astype(f"S{_LONGEST_BARE + 1}")
            longest = np.strings.str_len(short).max(initial=0)
            written = short.astype(f"S{longest}").tobytes()
            if not 0 < longest <= _LONGEST_BARE or written.translate(None, _DIGITS + b"+-.eE"):
                return None
            whole = not written.translate(None, _DIGITS)
            values = np.full(len(column), np.nan)
            values[filled] = _whole_numbers(written, len(cells)) if whole else cells.astype(np.float64)
        except ValueError:
            return None
        format = ColumnFormat("number", "." * (b"." in written), largest=largest(values))
        doubtful = format.largest >= LONG_NUMBER or (format.decimal and not self._expects_points(trained))
        return None if doubtful else Parsed(values, format, {})

    def _expects_points(self, trained: ColumnFormat | None) -> bool:
        return self._separator == "," and not (trained and trained.thousands == ".")

    def _plain_numbers(self, cells: list[str], trained: ColumnFormat | None) -> Parsed | None:
        """The quick way, for numbers that are all written alike, with a decimal mark that is beyond doubt."""
        first = next((cell for cell in cells if cell not in _GAPS_AS_NAN), "")
        unit = number.unit if (number := parse_number(first)) else ""
        if trained and unit != trained.unit and (unit or needs_its_sign(trained)):
            return None
        if unit:
            if not all(
                cell.startswith(unit) or cell.endswith(unit) or cell in _GAPS_AS_NAN for cell in cells
            ):
                return None
            cells = [cell if cell in _GAPS_AS_NAN else cell.replace(unit, "", 1) for cell in cells]
        joined = " ".join(cells)
        mark = "," if "," in joined else "." if "." in joined else ""
        if "_" in joined or (mark == "," and "." in joined):  # Python would read 1_2 as 12.
            return None
        usual = mark == "." and self._expects_points(trained)
        if mark and not usual and not _MARK_SHOWN[mark].search(joined):
            return None
        pointed = [cell.replace(",", ".") for cell in cells] if mark == "," else cells
        try:
            values = np.array([*map(_GAPS_AS_NAN.get, pointed, pointed)], np.float64)
        except ValueError:
            return None
        return Parsed(values, ColumnFormat("number", mark, "", unit, largest(values)), {})

    def _decimal_mark(self, name: str, numbers: Mapping[str, Number]) -> str:
        """The column's own cells decide. For 1,200 and 1.200, the training and the rest of the table do."""
        shown = Counter(number.shows for number in numbers.values() if number.shows)
        unclear = {cell: number for cell, number in numbers.items() if number.marks and not number.shows}
        own = max(shown, key=shown.__getitem__, default="")
        if not unclear:
            return own or "."
        cell, number = next(iter(unclear.items()))
        expected = self._expected_mark(name, number.marks)
        if own:  # One slip, such as 3,5 among 5.125 and 4.250, must not turn the rest into thousands.
            outnumbered = sum(each.marks != own for each in unclear.values()) > shown[own]
            return (expected or ("," if self._separator == ";" else ".")) if outnumbered else own
        if expected:
            return expected
        trained = self._trained.get(name)
        fractions = trained.decimal if trained else len(unclear) == len(numbers)
        if fractions and (number.marks == "." or self._separator == ";"):
            return number.marks
        problem = f"could be {number.point:g} or {number.comma:g}; save numbers without thousands marks"
        raise self._fault(name, cell, problem)

    def _expected_mark(self, name: str, written: str) -> str:
        """The decimal mark of a column that does not show it and is `written` with a point or a comma."""
        others = {other: mark for other, mark in self._marks_shown.items() if other != name}
        marks, trained = set(others.values()), self._trained.get(name)
        new_locale = any(
            self._trained[other].decimal not in ("", mark) for other, mark in others.items() if trained
        )
        if trained and written in (trained.decimal, trained.thousands) and not new_locale:
            return written if written == trained.decimal else "." if written == "," else ","
        if self._separator == "," and not new_locale:
            return "" if written == "," and marks == {","} else "."
        if len(marks) == 1:
            return marks.pop()
        return (
            "." if written == "." and self._separator != ";" and not (trained and trained.thousands) else ""
        )

    @cached_property
    def _marks_shown(self) -> dict[str, str]:
        """The decimal mark of each column of numbers that shows one."""
        marks = {}
        for name, column in self._columns.items():
            for cell in column.tolist():
                if "." in cell or "," in cell:
                    if (number := parse_number(cell)) and number.shows:
                        marks[name] = number.shows
                    if not number or number.shows:
                        break
        return marks

    def _in_unit(
        self, name: str, group: Mapping[str, float], own: str, unit: str | None, units: Iterable[str]
    ) -> NDArray[np.float64] | None:
        """Cells that are written in their `own` unit, as values in the column's."""
        values: NDArray[np.float64] = np.array([*group.values()])
        trained = self._trained.get(name)
        written = set(units) - {""}
        if own == unit or not (own or values.any()):
            return values
        if unit is None:
            return values if own in ("", "%") or is_currency(own) else None
        if {own, unit} == {"", "%"}:
            if trained and (scale := percent_scale(values, trained)):
                return values / scale
            sign = (
                "no percent sign, but the column had one"
                if unit
                else "a percent sign, but the column had none"
            )
            where = "in training" if trained else "in other rows"
            raise self._fault(
                name, next(iter(group)), f"has {sign} {where}; write them alike, as 45% or 0.45"
            )
        if is_currency(own) and (is_currency(unit) or len(written) > 1):
            raise self._fault(name, next(iter(group)), "is in another currency than the rest of the column")
        if not own:
            return values if written <= {unit} and unit not in MULTIPLIERS else None
        if not unit and is_currency(own):
            return values
        if own == "B" and not unit and "M" not in written:  # 5B is a code, except beside 700M.
            return None
        return convert(values, own, unit) if len(written) <= _MOST_UNITS else None

    # Dates and times

    def _dates(self, name: str, cells: list[str]) -> Parsed:
        dates, misfits = _parse_each(cells, parse_date, "is not a date such as 2024-01-31")
        votes = Counter(form for readings in dates.values() for form in readings if form)
        forms = [form for form in votes if votes[form] == max(votes.values())]
        if (trained := self._trained.get(name)) and trained.form in forms:
            forms = [trained.form]
        elif "d.m.y" in forms:  # No country writes the month first with points.
            forms = ["d.m.y"]
        elif len(dates) > 12:  # Monthly dates are on the first of each month, not early in each January.
            days_of = {form: {each[form].day for each in dates.values() if form in each} for form in forms}
            forms = [form for form in forms if days_of[form] == {1}] or forms
        if len(forms) > 1:
            # 21-03-04 may start with its year only if its last parts vary as widely as days do.
            last_parts = {each[form].day for each in dates.values() for form in each if form.startswith("y")}
            forms = [form for form in forms if form[0] != "y" or len(last_parts) > 27]
        found = {}
        for cell, readings in dates.items():
            moments = sorted({readings[form] for form in ("", *forms) if form in readings})
            if len(moments) > 1 and not misfits:
                days = " or ".join(f"{moment.day} {moment:%B %Y}" for moment in moments)
                raise self._fault(name, cell, f"could be {days}; write dates like 2024-01-31")
            if moments:
                found[cell] = moments[0]
            elif len(dates) > len(misfits):
                raise self._fault(name, cell, f"is not written {forms[0]}, as the other dates are")
        values = np.array([found.get(cell) for cell in cells], "datetime64[us]")
        return Parsed(values, ColumnFormat("date", form=forms[0] if len(forms) == 1 else ""), misfits)

    def _times(self, name: str, cells: list[str]) -> Parsed:
        times, misfits = _parse_each(cells, parse_time, "is not a time such as 17:30 or 1h 30m")
        short = [time for time in times.values() if time.get("h:m") != time["m:s"]]
        form = "m:s" if any(time.get("h:m", np.inf) >= 25 * 3600 for time in short) else "h:m"
        form = self._trained[name].form if name in self._trained else form
        misfits |= {
            cell: f"is not written {form}, as in training" for cell in times if form not in times[cell]
        }
        values = np.array([times.get(cell, {}).get(form, np.nan) for cell in cells], np.float64)
        return Parsed(values, ColumnFormat("time", form=form), misfits)


def _whole_numbers(written: bytes, rows: int) -> NDArray[np.float64]:
    """Cells of digits, each padded to one length."""
    values = np.zeros(rows)
    for characters in np.frombuffer(written, np.uint8).reshape(rows, -1).T:
        values = np.where(characters, 10 * values + (characters - ord("0")), values)
    return values


def _as_text(cells: list[str]) -> tuple[NDArray[Any], ColumnFormat]:
    return np.array(cells, object), ColumnFormat("text")


def _parse_each(
    cells: list[str], parse: Callable[[str], T | None], problem: str
) -> tuple[dict[str, T], dict[str, str]]:
    """The distinct cells that can be parsed, and those that cannot. Gaps are in neither."""
    parsed = {cell: parse(cell) for cell in dict.fromkeys(cells) if cell.lower() not in MISSING}
    found = {cell: value for cell, value in parsed.items() if value}
    return found, {cell: problem for cell in parsed if cell not in found}


def _main_unit(by_unit: Mapping[str, Mapping[str, float]]) -> str:
    """The commonest unit. Among bare numbers, the letters of 2a or 5more are no unit."""
    units = sorted(by_unit, key=lambda unit: -len(by_unit[unit]))
    if len(units) > 1 and MULTIPLIERS.keys() >= set(units):
        return ""
    if len(units) < 2 or units[0]:
        return units[0] if units else ""
    known = units[1] == "%" or is_currency(units[1]) or (len(units[1]) > 1 and physical_unit(units[1]))
    return units[1] if known else ""


def needs_its_sign(format: ColumnFormat) -> bool:
    """Whether a bare number might not be in the column's unit, as 0.45 beside 45% or 950 beside 12k."""
    return bool(format.unit) and (format.unit == "%" or format.unit in MULTIPLIERS)


def percent_scale(values: NDArray[np.float64], trained: ColumnFormat) -> int | None:
    """What to divide by when a percent sign has come or gone, if the trained values leave no doubt."""
    typical = float(np.median(np.abs(values)))
    if trained.unit == "%":
        return 1 if 100 * typical > 10 * trained.largest else None
    return 100 if typical > 10 * trained.largest else 1 if trained.largest > 10 else None


def largest(values: NDArray[np.float64]) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def are_long_codes(cells: Iterable[str]) -> bool:
    """Whether these are whole numbers that a float would confuse, or long ones that repeat as codes do."""
    counts = Counter(cell.lstrip("+-0") for cell in cells if cell)
    long = [cell for cell in counts if len(cell) > 15 and cell.isdecimal()]
    confused = len({(len(cell), cell[:15]) for cell in long}) < len(long)
    return confused or 2 * len(counts) <= counts.total() == sum(counts[cell] for cell in long)
