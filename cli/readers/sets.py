"""A table's rows as unordered sets: lists of items of any length, or a column of flags for each item."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.encoders.data import as_texts
from neural_cortex.golden.encoders.items import ItemEncoder, item_of
from neural_cortex.golden.encoders.notation import MISSING, NEVER_A_VALUE, is_number, is_word
from neural_cortex.golden.errors import InputError

from ..output import notice
from .delimited import TOP_ROWS, as_line, check_shape, numbered_rows, without_hints
from .json_lines import read_json_lines
from .table import check_is_table, read_array, table_text
from .terms import Terms
from .text import suffix_of

Row = list[str]

_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 2_000
_SAMPLE_CHARACTERS = 100_000
_COMMENTS = re.compile(r"\A(?:# .*\n)+")
_QUOTED = re.compile(r'"[^"]*"')
_NUMBERED_NAME = re.compile(r"(.*\D)(\d+)")
_PADDING = MISSING | {"-1"}
_ON, _OFF = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no", ""}
_FEWEST_BARE_FLAGS = 8  # A shorter row of ones and zeros with no header may be a list of those two numbers.
_ROWS_TO_JUDGE_BY = 20


class SetRows(NamedTuple):
    items: Terms
    """Each row's distinct items."""
    lines: list[str]
    """Each row as it is shown beside its name."""


def read_sets(
    path: Path, encoder: ItemEncoder, drop: Collection[str] = (), *, keep_empty: bool = False
) -> SetRows:
    """The first table's header, and the columns dropped from it, are noted in `encoder`."""
    if suffix_of(path) == ".jsonl":
        if drop and not encoder.vocabulary:
            raise InputError(f"{path} holds lists, which have no columns for --drop")
        lists = read_json_lines(path, _listed_items)
        return SetRows(_distinct_items(lists), [*map(as_line, lists)])

    numbers, rows = _rows(path, encoder, drop)
    header: Row = []
    if (place := _find_header(rows[:_SAMPLE_ROWS], encoder, drop)) is not None:
        above = ", and the title above it is skipped" * any(map(any, rows[:place]))
        notice(f"{path}: line {numbers[place]} is taken as a header{above}")
        header = rows[place]
        rows = [row for row in rows[place + 1 :] if row != header]  # Files that were joined repeat it.
    if not (filled := [place for place, row in enumerate(rows) if any(row)]):
        raise InputError(f"{path} has no rows of data")
    rows = rows[filled[0] : filled[-1] + 1] if keep_empty else [rows[place] for place in filled]

    dropped = _dropped_places(path, header, encoder, drop)
    if header and 0 not in dropped and _names_ids(header[0], rows):
        notice(f"{path}: the column {header[0]!r} only numbers the rows, so it is shown but not matched")
        dropped = _dropped_places(path, header, encoder, (*drop, header[0]))
    names = _without(header or [*map(str, range(len(rows[0])))], dropped)
    bodies = [_without(row, dropped) for row in rows] if dropped else rows
    if _are_flags(bodies, named=bool(header)):
        notice(f"{path} holds only flags, so each row is the set of the columns that are on")
        names = names if header else [*map(str, range(len(names)))]
        bodies = [
            [name for name, cell in zip(names, row, strict=False) if cell.lower() in _ON] for row in bodies
        ]
    else:
        encoder.header = encoder.header or tuple(filter(None, map(item_of, header)))
        if len(_filled(names)) == 1 and header and not any(any(row[1:]) for row in bodies):
            bodies = [[item.strip() for item in re.split("[,;|]", "".join(row))] for row in bodies]
        elif len({*map(len, bodies)}) == 1:
            bodies = _unpadded(bodies, encoder.vocabulary)
    shown = (
        [*(row[place] for place in dropped if place < len(row)), *body]
        for row, body in zip(rows, bodies, strict=True)
    )
    lines = [as_line(_filled(row) if "" in row else row) for row in (shown if dropped else bodies)]
    return SetRows(_distinct_items(bodies), lines)


def _listed_items(value: Any) -> Row:
    if not isinstance(value, list) or any(isinstance(item, list | dict) for item in value):
        raise InputError('with --sets, a line must be a list of items, such as ["milk", "tea"] or [3, 17]')
    return [item if isinstance(item, str) else json.dumps(item) for item in value if item is not None]


def _rows(path: Path, encoder: ItemEncoder, drop: Collection[str]) -> tuple[Sequence[int], list[Row]]:
    """The lines' numbers and their stripped cells. A blank line is no row."""
    check_is_table(path)
    if path.suffix.lower() == ".npy":
        check_shape(path, *(array := read_array(path, 2)).shape)
        values, places = np.unique(array, return_inverse=True)
        return range(1, len(array) + 1), as_texts(values)[places.reshape(array.shape)].tolist()
    text, separator = table_text(path, drop)
    text = _COMMENTS.sub(lambda found: "\n" * found[0].count("\n"), without_hints(text), count=1)
    separator = separator or _separator(path, text[:_SAMPLE_CHARACTERS], encoder)
    stripped = cache(str.strip)  # Equal cells then share one string.
    numbers, rows = [], []
    for number, row in numbered_rows(path, text, separator):
        if len(cells := [*map(stripped, row)]) > 1 or any(cells):
            numbers.append(number)
            rows.append(cells)
    return numbers, rows


def _separator(path: Path, sample: str, encoder: ItemEncoder) -> str:
    """Rows differ in length, so it is a mark that many lines have, and a comma only if no other will do."""
    lines = _QUOTED.sub("", sample).split("\n")
    counts = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    if most := max(counts.values()):
        return next(mark for mark, count in counts.items() if 2 * count >= most)
    if suffix_of(path) in (".csv", ".tsv") or any(" " in item for item in encoder.vocabulary):
        return " " if all(map(str.isdecimal, " ".join(lines[1:] or lines).split())) else ","
    return " "


def _find_header(rows: list[Row], encoder: ItemEncoder, drop: Collection[str]) -> int | None:
    """A row of names looks like a basket, so it is a header only if something else shows that it is one."""
    if len(rows) < 2:
        return None
    if _is_numbered_by_pandas(rows):
        return 0
    sets = [{*map(item_of, set(row))} - {""} for row in rows]
    rows_with = Counter(chain.from_iterable({*map(frozenset, sets)}))
    named = {item_of(name) for name in (*drop, *encoder.dropped) if not name.isdecimal()}
    for place, items in enumerate(sets[:-1][:TOP_ROWS]):
        if not items:
            continue
        recurs, below = any(rows_with[item] > 1 for item in items), sets[place + 1 :]
        if any(rows_with[name] == 1 for name in named & items) or items <= {*encoder.header}:
            return place
        if recurs or items <= _ON | _OFF or any(map(is_number, items)):
            return None
        others = set().union(*below)
        if others <= _ON | _OFF or (not others.isdisjoint(_OFF) and _mostly(below, _ON | _OFF)):
            return place
        if not items.isdisjoint(encoder.vocabulary):
            return None
        above_numbers = any(map(is_number, below[0])) and _mostly(below, {*filter(is_number, others)})
        alone = (
            len(below) >= _ROWS_TO_JUDGE_BY
            and len(items) >= max(2, *map(len, below))
            and all(any(rows_with[item] > 1 for item in row) for row in below if row)
        )
        above_ids = _names_ids(rows[place][0], rows[place + 1 :])
        if above_numbers or above_ids or alone or _is_series(items, others):
            return place
    return None


def _mostly(rows: list[set[str]], items: set[str]) -> bool:
    return 2 * sum(len(row & items) for row in rows) > sum(map(len, rows))


def _is_series(items: set[str], others: set[str]) -> bool:
    """Whether they are names such as `item 1` and `item 2`, while no other item is of that form."""
    stems = Counter(found[1] for item in items if (found := _NUMBERED_NAME.fullmatch(item)))
    return any(
        count >= max(2, len(items) - 2)
        and f"{stem}1" in items
        and not any(other.rstrip("0123456789") == stem for other in others)
        for stem, count in stems.items()
    )


def _names_ids(name: str, rows: list[Row]) -> bool:
    """Whether `name` stands above a first column of distinct whole numbers, in rows of words or flags."""
    ids = [item_of(row[0]) for row in rows if any(row)]
    if not is_word(name) or _NUMBERED_NAME.fullmatch(name) or not all(map(str.isdecimal, ids)):
        return False
    others = {cell for row in rows for cell in row[1:]}
    return 1 < len(ids) == len({*ids}) and any(others) and not any(map(is_number, others - _ON - _OFF))


def _is_numbered_by_pandas(rows: list[Row]) -> bool:
    """pandas numbers its unnamed columns. Its index, decimal points or words tell that row from data."""
    first = _filled(rows[0])
    if len(first) < 2 or first != [*map(str, range(len(first)))] or len({*map(len, rows)}) > 1:
        return False
    cells = {*chain.from_iterable(rows[1:])}
    return not rows[0][0] or any(is_word(cell) or cell.endswith(".0") for cell in cells)


def _dropped_places(path: Path, header: Row, encoder: ItemEncoder, drop: Collection[str]) -> list[int]:
    """Only the first table must have what --drop names, since queries often come without their ID."""
    names = [*map(item_of, header)]
    places = {0} if header and not header[0] else set()  # This is the index that pandas and R write.
    for name in dict.fromkeys(map(item_of, (*drop, *encoder.dropped))):
        if name in names:
            places.add(names.index(name))
            encoder.dropped = tuple(dict.fromkeys((*encoder.dropped, name)))
        elif name.isdecimal() and len(name) < 9 and int(name):
            places.add(int(name) - 1)
        elif name not in encoder.dropped:
            hint = "" if header else "; it has no header, so its columns go by number, from 1"
            raise InputError(f"{path} has no column {name!r}{hint}")
    return sorted(places)


def _are_flags(rows: list[Row], *, named: bool) -> bool:
    if len({*map(len, rows)}) > 1 or len(rows[0]) < (2 if named else _FEWEST_BARE_FLAGS):
        return False
    if not (_ON | _OFF).issuperset(
        map(str.lower, rows[0])
    ):  # This spares most tables a pass over every cell.
        return False
    values = {*map(str.lower, {*chain.from_iterable(rows)})}
    return values <= _ON | _OFF and (named or not values.isdisjoint(_OFF - {""}))


def _unpadded(rows: list[Row], known: Collection[str]) -> list[Row]:
    """Short rows are often filled up with `NA` or -1, but `Na` and `none` may also be items."""
    last_cells = {row[-1] or next(filter(None, reversed(row)), "") for row in rows if row}
    marks = {cell for cell in last_cells if item_of(cell) in _PADDING} | {""}

    def is_padding(mark: str) -> bool:
        tails = [row[row.index(mark) + 1 :] for row in rows if mark in row]
        repeats = any(mark in tail for tail in tails)
        return repeats or (item_of(mark) not in known and all(map(marks.issuperset, tails)))

    padding = {*filter(is_padding, marks - {""})}
    return [[cell for cell in row if cell not in padding] for row in rows] if padding else rows


def _distinct_items(rows: list[Row]) -> Terms:
    cells = Terms.of(rows)
    items = [*map(item_of, cells.texts)]
    gaps = NEVER_A_VALUE if any(is_word(item) for item in items if not item.isdecimal()) else MISSING
    return cells.respelled([None if item in gaps else item for item in items])


def _without(row: Row, places: list[int]) -> Row:
    return [cell for place, cell in enumerate(row) if place not in places]


def _filled(row: Row) -> Row:
    return [*filter(None, row)]
