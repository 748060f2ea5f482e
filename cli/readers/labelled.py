"""Tables with a label column: a classifier's training and test files."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import CategoryColumn, TableEncoder
from neural_cortex.golden.encoders.categories import by_frequency, loosely
from neural_cortex.golden.encoders.cells import CellError
from neural_cortex.golden.encoders.data import (
    ReadColumns,
    as_texts,
    read_columns,
    settle_columns,
    without_gap_marks,
)
from neural_cortex.golden.encoders.notation import MISSING
from neural_cortex.golden.encoders.text import fold
from neural_cortex.golden.errors import InputError
from neural_cortex.sim.classifier.measurements import refuse_measurement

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
    rows: NDArray[np.int64]
    """Each row's place in the table, from 0."""


def read_training(path: Path, label: str, drop: Collection[str], text: Collection[str]) -> Labelled:
    table = read_table(path, Expected([label, *drop, *text]))
    table.check_even()
    names = [table.names[place] for place in table.without([label, *drop])]
    categories = {table.names[table.column(name)] for name in text}.intersection(names)
    try:
        columns = {name: table[name] for name in names}
        data = settle_columns(columns, categories, header=table.has_header, separator=table.separator)
    except CellError as error:
        raise table.restated(error, _TEXT_ADVICE) from None
    for doubt in data.doubts:
        notice(f"{table.restated(doubt)}, so the whole column is taken as categories")
    examples = _examples(table, data, table.column(label), ())
    if table.column(label) in map(table.column, text):
        return examples
    refuse_measurement(examples.labels, examples.data, examples.label, f"--text {shlex.quote(label)}")
    if len(by_frequency(examples.labels)) > max(len(table) / 2, 20):
        notice(f"{path}: most rows have a label of their own; is {examples.label!r} the column of classes?")
    return examples


def read_more_examples(path: Path, encoder: TableEncoder, drop: Collection[str] = ()) -> Labelled:
    table, data = _read_as_trained(path, encoder, drop, keep_empty=False)
    return _examples(table, data, table.named(encoder.label), encoder.classes)


def read_rows_to_predict(path: Path, encoder: TableEncoder, drop: Collection[str] = ()) -> Labelled:
    """A row of empty cells is kept, so that the answers line up with the file's rows."""
    table, data = _read_as_trained(path, encoder, drop, keep_empty=True)
    for field in encoder.fields:
        if isinstance(field, CategoryColumn):
            for cell in data[field.name][(field.encode(data[field.name]) < 0) & (data[field.name] != "")][:1]:
                notice(f"{path}: unknown categories in {field.name!r}, such as {cell!r}, are gaps")
    unlabelled = table.find(encoder.label) is None
    labels = np.full(len(table), "", object) if unlabelled else as_texts(table[encoder.label])
    labels[np.array([label.lower() in MISSING for label in labels]) & (encoder.labels(labels) < 0)] = ""
    return Labelled(data, labels, encoder.label, tuple(table.names), np.arange(len(table)))


def _read_as_trained(
    path: Path, encoder: TableEncoder, drop: Collection[str], *, keep_empty: bool
) -> tuple[Table, ReadColumns]:
    texts = [field.categories for field in encoder.fields if isinstance(field, CategoryColumn)]
    values = frozenset(loosely(value) for group in (encoder.classes, *texts) for value in group)
    expected = Expected(encoder.header, encoder.reading.header, values, len(texts) == len(encoder.fields))
    table = read_table(path, expected, keep_empty=keep_empty)
    table.check_even()
    if table.has_header and encoder.reading.header is False:
        notice(f"{path}: the first row is taken as a header, though the training table had none")
    # A table that is matched by position may lack the label, the dropped columns, or both.
    header, label = encoder.header or encoder.names, encoder.label
    kept = [name for name in header if name in (encoder.reading.formats or header) or name == label]
    shorter = ([name for name in names if name != label] for names in (header, kept))
    named = any(name not in (label, str(number)) for number, name in enumerate(header, 1))
    table.line_up(header, *shorter, kept, named=named)
    dropped = {_dropped(name, table, encoder) for name in drop}
    present = [name for name in encoder.reading.formats if name in table.names and name not in dropped]
    try:
        columns = {name: table[name] for name in (*encoder.names, *present)}
        return table, read_columns(columns, encoder, table.separator)
    except CellError as error:
        raise table.restated(error) from None


def _dropped(name: str, table: Table, encoder: TableEncoder) -> str:
    """A trained classifier's columns are settled, so `--drop` may name only those that it does not use."""
    trained = {str(number): column for number, column in enumerate(encoder.header, 1)}
    trained |= {fold(column): column for column in encoder.header}
    if (column := trained.get(fold(name)) or table.names[table.column(name)]) in encoder.names:
        raise InputError(f"--drop cannot take column {name!r} from the saved classifier, which uses it")
    return column


def _examples(table: Table, data: ReadColumns, place: int, classes: tuple[str, ...]) -> Labelled:
    """The rows that have a label."""
    name = table.names[place]
    labels = without_gap_marks(as_texts(table[name]), classes)
    kept = labels != ""
    if not kept.any():
        raise InputError(f"{table.path}: column {name!r} has no labels")
    if not kept.all():
        notice(f"{table.fault(int(kept.argmin()), place, 'is no label')}; rows skipped: {(~kept).sum():,}")
        data = data.rows(kept)
    return Labelled(data, labels[kept], name, tuple(table.names), np.flatnonzero(kept))
