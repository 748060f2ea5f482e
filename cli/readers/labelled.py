"""Tables with a label column: a classifier's training and test files."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import CategoryColumn, TableEncoder
from neural_cortex.golden.encoders.categories import by_frequency, loosely
from neural_cortex.golden.encoders.data import ReadColumns, read_columns, settle_columns, without_gap_marks
from neural_cortex.golden.encoders.notation import MISSING
from neural_cortex.golden.encoders.text import fold
from neural_cortex.golden.errors import InputError

from ..output import notice
from .delimited import Expected
from .table import Table, read_table

_TEXT_ADVICE = "; correct it, or give --text COLUMN if the column holds categories, or --drop COLUMN"


class Labelled(NamedTuple):
    data: ReadColumns
    labels: NDArray[np.object_]
    """'' where a row has none."""
    label: str
    header: tuple[str, ...]


def read_training(path: Path, label: str, drop: Collection[str], text: Collection[str]) -> Labelled:
    table = read_table(path, [label, *drop, *text])
    table.check_even()
    place = table.column(label)
    unused = {place, *map(table.column, drop)}
    names = [name for other, name in enumerate(table.names) if other not in unused]
    if not names:
        raise InputError(f"{path} has no column to learn from, only the label")
    categories = {table.names[table.column(name)] for name in text}.intersection(names)
    with table.naming_lines(_TEXT_ADVICE):
        columns = table.columns(names)
        data = settle_columns(columns, categories, header=table.has_header, separator=table.separator)
    for doubt in data.doubts:
        notice(f"{table.restated(doubt)}, so the whole column is taken as categories")
    examples = _examples(table, data, place, ())
    classes = by_frequency(examples.labels)
    if len(classes) > max(len(table) / 2, 20):
        notice(f"{path}: most rows have a label of their own; is {examples.label!r} the column of classes?")
    return examples


def read_more_examples(path: Path, encoder: TableEncoder, drop: Collection[str] = ()) -> Labelled:
    table, data = _read_as_trained(path, encoder, drop, keep_empty=False)
    return _examples(table, data, table.named(encoder.label), encoder.classes)


def read_rows_to_predict(path: Path, encoder: TableEncoder, drop: Collection[str] = ()) -> Labelled:
    """A row of empty cells is kept, so that the answers line up with the file's rows."""
    table, data = _read_as_trained(path, encoder, drop, keep_empty=True)
    for field in encoder.fields:
        cells = data[field.name]
        if isinstance(field, CategoryColumn) and len(
            unseen := cells[(field.encode(cells) < 0) & (cells != "")]
        ):
            notice(f"{path}: unknown categories in {field.name!r}, such as {unseen[0]!r}, are gaps")
    place = table.find(encoder.label)
    labels = np.full(len(table), "", object) if place is None else table.texts(place)
    labels[np.array([label.lower() in MISSING for label in labels]) & (encoder.labels(labels) < 0)] = ""
    return Labelled(data, labels, encoder.label, tuple(table.names))


def _read_as_trained(
    path: Path, encoder: TableEncoder, drop: Collection[str], *, keep_empty: bool
) -> tuple[Table, ReadColumns]:
    texts = [field.categories for field in encoder.fields if isinstance(field, CategoryColumn)]
    values = {loosely(value) for group in (encoder.classes, *texts) for value in group}
    expected = Expected(encoder.reading.header, values, only_text=len(texts) == len(encoder.fields))
    table = read_table(path, encoder.header, expected, keep_empty=keep_empty)
    table.check_even()
    if table.has_header and encoder.reading.header is False:
        notice(f"{path}: the first row is taken as a header, though the training table had none")
    table.line_up(encoder.header or encoder.names, encoder.label, encoder.reading.formats)
    dropped = {_dropped(name, table, encoder) for name in drop}
    present = [name for name in encoder.reading.formats if name in table.names and name not in dropped]
    with table.naming_lines():
        return table, read_columns(table.columns({*encoder.names, *present}), encoder, table.separator)


def _dropped(name: str, table: Table, encoder: TableEncoder) -> str:
    """A trained classifier's columns are settled, so `--drop` may name only those that it does not use."""
    trained = {str(number): column for number, column in enumerate(encoder.header, 1)}
    trained |= {fold(column): column for column in encoder.header}
    if (column := trained.get(fold(name)) or table.names[table.column(name)]) in encoder.names:
        raise InputError(f"--drop cannot take column {name!r} from the saved classifier, which uses it")
    return column


def _examples(table: Table, data: ReadColumns, place: int, classes: tuple[str, ...]) -> Labelled:
    """The rows that have a label."""
    labels, name = without_gap_marks(table.texts(place), classes), table.names[place]
    kept = labels != ""
    if not kept.any():
        raise InputError(f"{table.path}: column {name!r} has no labels")
    if not kept.all():
        notice(f"{table.fault(int(kept.argmin()), place, 'is no label')}; rows skipped: {(~kept).sum():,}")
    return Labelled(data.rows(kept), labels[kept], name, tuple(table.names))
