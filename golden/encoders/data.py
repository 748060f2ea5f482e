"""Arrays, data frames, mappings and files' cells as the columns that encoders take."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, time, timedelta
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..index.patterns import without_pandas_gaps
from .categories import codes_of
from .cells import LONG_NUMBER, CellError, Cells, are_long_codes, largest, needs_its_sign
from .notation import MISSING, NEVER_A_VALUE, is_number
from .numeric import NumericColumn, as_floats
from .reading import ColumnFormat, Reading
from .table import TableEncoder
from .times import without_zone

Columns = Mapping[str, NDArray[Any]]


class ReadColumns(dict[str, NDArray[Any]]):
    """Columns that have been read as floats, dates or categories, and so are not read again."""

    def __init__(self, columns: Columns, reading: Reading, doubts: Sequence[CellError] = ()) -> None:
        super().__init__(columns)
        self.reading = reading
        self.doubts = doubts

    def rows(self, kept: NDArray[np.bool_]) -> "ReadColumns":
        return ReadColumns({name: column[kept] for name, column in self.items()}, self.reading)


def settle_columns(
    columns: Columns, text: Collection[str] = (), *, header: bool, separator: str = ","
) -> ReadColumns:
    """A training table, each column as the kind that it holds. Those that `text` names are categories."""
    named = {text} if isinstance(text, str) else set(map(str, text))
    if unknown := named - columns.keys():
        raise InputError(f"`text` names {min(unknown)!r}, but the table has no such column")
    strings = {name: _strings(each) for name, each in columns.items() if name not in named and _is_text(each)}
    cells = Cells(strings, separator, {})
    data, formats = {}, {}
    for name, column in columns.items():
        if name in strings:
            data[name], formats[name] = cells.settle(name)
        elif name in named or (has_long_integers(column) and are_long_codes(as_texts(column))):
            data[name], formats[name] = as_texts(column), ColumnFormat("text")
        elif (values := _numbers(column, name)).dtype.kind == "M":
            data[name], formats[name] = values, ColumnFormat("date")
        else:
            unit, fractions = "day" * (column.dtype.kind == "m"), "." * (column.dtype.kind == "f")
            data[name], formats[name] = values, ColumnFormat("number", fractions, "", unit, largest(values))
    return ReadColumns(data, Reading(header, formats), cells.doubts)


def read_columns(columns: Columns, encoder: TableEncoder, separator: str = ",") -> ReadColumns:
    """The columns that the encoder takes, each read as it was in training."""
    if absent := [name for name in encoder.names if name not in columns]:
        raise InputError(f"the table has no column {absent[0]!r}")
    formats = dict(encoder.reading.formats)
    taken = [field for field in encoder.inputs if field.name in columns]
    for field in taken:
        kind = ("date" if field.dates else "number") if isinstance(field, NumericColumn) else "text"
        formats.setdefault(field.name, ColumnFormat(kind, unit=None))
    strings = {
        name: _strings(columns[name])
        for name, format in formats.items()
        if name in columns and format.kind != "text" and _must_be_parsed(columns[name], format)
    }
    cells = Cells(strings, separator, formats)
    data = {}
    for name in (field.name for field in taken):
        column, kind = columns[name], formats[name].kind
        if name in strings:
            data[name] = cells.read(name, kind)
        else:
            data[name] = as_texts(_strings(column)) if kind == "text" else _numbers(column, name)
    return ReadColumns(data, encoder.reading)


def without_gap_marks(labels: NDArray[np.object_], classes: Sequence[str] = ()) -> NDArray[np.object_]:
    """Labels, with '' for each that marks a gap and is not one of the trained `classes`."""
    distinct = set(labels)
    marks = [label for label in distinct if label.lower() in MISSING]
    others = distinct.union(classes).difference(marks)
    if len(others) < 2 or not all(map(is_number, others)):
        marks = [
            label for label in marks if label.lower() in NEVER_A_VALUE
        ]  # Among words, None may be a class.
    gaps = {label for label, code in zip(marks, codes_of(marks, classes), strict=True) if code < 0}
    return np.array(["" if label in gaps else label for label in labels], object)


def has_names(table: Any) -> bool:
    return hasattr(table, "keys") and getattr(table, "ndim", 2) == 2


def as_columns(table: Any, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
    """An array's columns take `names`, or their numbers from 1."""
    if has_names(table):
        columns = {str(name): as_array(table[name]) for name in table}
        if names and "0" not in names and list(table) == list(range(len(names))):  # a frame with no names
            columns = dict(zip(names, columns.values(), strict=True))
    else:
        array = as_array(table)
        if array.ndim != 2:
            raise InputError(f"a table must have two dimensions, a row an example, not shape {array.shape}")
        names = names or [str(place + 1) for place in range(array.shape[1])]
        if len(names) != array.shape[1]:
            raise InputError(
                f"the table has {array.shape[1]} columns, but the training table had {len(names)}"
            )
        columns = dict(zip(names, array.T, strict=True))
    shapes = {column.shape for column in columns.values()}
    if len(shapes) != 1 or len(shapes.pop()) != 1:
        raise InputError("a table needs at least one column, all of one length and each with its own name")
    return columns


def as_texts(column: Any) -> NDArray[np.object_]:
    """None, NaN and masked cells become ''."""
    values = as_array(column)
    if values.ndim != 1:
        raise InputError(f"a column must have one dimension, not shape {values.shape}")
    if isinstance(values.dtype, np.dtypes.StringDType):
        return values.astype(object)
    return np.array([_text(value) for value in values.tolist()], object)


def _text(value: Any) -> str:
    if isinstance(value, Real):
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_array(values: Any) -> NDArray[Any]:
    """Each cell keeps its own type, and a masked one becomes None."""
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        values = [each.tolist() if np.ma.isMaskedArray(each) else each for each in values]
    if np.ma.is_masked(values):
        return np.asarray(values.tolist(), object)
    array = np.asarray(values)
    rounded = array.dtype.kind == "f" and not isinstance(values, np.ndarray) and largest(array) >= LONG_NUMBER
    if array.dtype.kind == "U" or rounded:
        array = np.asarray(values, object)
    return without_pandas_gaps(array)


def has_long_integers(column: NDArray[Any]) -> bool:
    if column.dtype == object:
        return any(isinstance(value, int | np.integer) and abs(int(value)) >= LONG_NUMBER for value in column)
    return column.dtype.kind in "iu" and largest(column.astype(np.float64)) >= LONG_NUMBER


def _is_text(column: NDArray[Any]) -> bool:
    written = str | bytes | time | timedelta
    return column.dtype.kind in "OST" and any(issubclass(kind, written) for kind in map(type, column))


def _must_be_parsed(column: NDArray[Any], format: ColumnFormat) -> bool:
    """Bare numbers are also checked as cells where the training's were times or percentages."""
    return _is_text(column) or format.kind == "time" or needs_its_sign(format)


def _strings(column: NDArray[Any]) -> NDArray[Any]:
    if isinstance(column.dtype, np.dtypes.StringDType):
        return column
    texts = as_texts(column.astype("timedelta64[us]") if column.dtype.kind == "m" else column)
    return np.array([text.strip() for text in texts], object)


def _numbers(column: NDArray[Any], name: str) -> NDArray[Any]:
    """Floats, except that dates stay dates."""
    try:
        if column.dtype == object and isinstance(next(filter(None, column), None), date):
            return np.array([*map(without_zone, column)], "datetime64[us]")
        return column if column.dtype.kind == "M" else as_floats(column)
    except (ValueError, OverflowError) as error:
        raise InputError(f"column {name!r} must hold numbers or dates: {error}") from None
