"""Patterns from files: a table's rows as ordered vectors or as sets, and lines of text as sets of words."""

import re
from collections.abc import Collection
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import Encoder, HeaderEncoder, ItemEncoder, TableEncoder, WordEncoder
from neural_cortex.golden.encoders.notation import is_word
from neural_cortex.golden.encoders.text import fold
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.patterns import GAP, OUT_OF_RANGE, Patterns, offsets_of

from ..output import notice
from .delimited import Expected, RaggedRowError
from .labelled import read_more_examples, read_rows_to_predict
from .sets import read_sets
from .table import WORKBOOK_SIGNATURES, Table, read_table
from .terms import Terms
from .text import STANDARD_INPUT, decode, read_bytes, suffix_of

_SETS_ADVICE = "give --sets if each row is a set of items"


class FilePatterns(NamedTuple):
    patterns: Patterns
    ordered: bool
    labels: NDArray[np.int64] | None = None
    """Only for rows that a saved classifier is to learn."""
    lines: list[str] | None = None
    """Each pattern's line, if that says more than its features do."""


class PatternReader:
    """Reads the files of one run, so that a word or a column's name means the same in all of them.

    `encoder` starts as a loaded state's, or None, and ends as the one to save. `columns` is the index's,
    or None if it will be sized from these files. `group` and `hashed` shape a new encoder for words.
    An `ItemEncoder` makes every table's rows sets.
    """

    def __init__(
        self,
        drop: Collection[str] = (),
        encoder: Encoder | None = None,
        columns: int | None = None,
        *,
        group: int = 1,
        hashed: bool = False,
    ) -> None:
        self.drop = drop
        self.encoder = encoder
        self.columns = columns
        self._new_words = WordEncoder(group=group, hashed=hashed)
        self._first = True

    def read(self, path: str | Path, *, learn: bool = True) -> FilePatterns:
        """`learn` says that the patterns may be stored, so their words join the vocabulary."""
        path = Path(path)
        if isinstance(self.encoder, TableEncoder):
            return self._encoded_rows(path, self.encoder, learn)
        if isinstance(self.encoder, ItemEncoder):
            return self._sets(path, self.encoder, learn)
        data = None if path.suffix.lower() == ".npy" else read_bytes(path)
        words = self._holds_words(data or b"") if path == STANDARD_INPUT else suffix_of(path) == ".txt"
        if self.encoder is not None and isinstance(self.encoder, WordEncoder) != words:
            held = "words from .txt files" if isinstance(self.encoder, WordEncoder) else "rows of tables"
            raise InputError(f"{path} does not go with the index's other patterns, which are {held}")
        patterns = self._words(path, data or b"", learn) if words else self._rows(path, data, learn)
        self._first = False
        return patterns

    def _holds_words(self, data: bytes) -> bool:
        """Standard input is what the run's other inputs are, or else a table if it ends in numbers."""
        if self.encoder is not None or not self._first or self.drop:
            return isinstance(self.encoder, WordEncoder)
        if self._new_words.hashed or self._new_words.group > 1:
            return True
        last_line = data[-4096:].replace(b"\0", b"").strip().splitlines()[-1:]
        cells = re.findall(r'[^\s,;|"]+', b"".join(last_line).decode(errors="replace"))
        return 2 * sum(map(is_word, cells)) > len(cells) and not data.startswith(WORKBOOK_SIGNATURES)

    def _words(self, path: Path, data: bytes, learn: bool) -> FilePatterns:
        self.encoder = encoder = self.encoder if isinstance(self.encoder, WordEncoder) else self._new_words
        lines = [*filter(None, map(str.strip, decode(path, data).split("\n")))]
        if not lines:
            raise InputError(f"{path} has no lines of text")
        terms = Terms.of(map(encoder.terms, lines))
        return FilePatterns(self._encoded(path, encoder, terms, learn), False, lines=lines)

    def _sets(self, path: Path, encoder: ItemEncoder, learn: bool) -> FilePatterns:
        rows = read_sets(path, encoder, self.drop, keep_empty=not learn)
        encoder.keep_numbers(rows.items.texts, self.columns)
        return FilePatterns(self._encoded(path, encoder, rows.items, learn), False, lines=rows.lines)

    def _encoded(self, path: Path, encoder: WordEncoder, terms: Terms, learn: bool) -> Patterns:
        encoder.shared.clear()
        if learn:  # A learned term has one column, while a query's unseen ones borrow theirs row by row.
            patterns = terms.as_features(
                *encoder.encode_terms([terms.texts], learn=True, columns=self.columns)
            )
        else:
            sets = encoder.encode_terms(terms.each_row(), learn=False, columns=self.columns)
            patterns = Patterns(terms.rows.offsets, np.fromiter(chain.from_iterable(sets), np.int32))
        if encoder.shared and not encoder.hashed:
            notice(
                f"{path}: {len(encoder.shared):,} {encoder.kind} found none of the {self.columns:,} columns "
                f"free, so they share columns with other {encoder.kind}; raise `columns` to keep them apart"
            )
        return patterns

    def _encoded_rows(self, path: Path, encoder: TableEncoder, learn: bool) -> FilePatterns:
        labels = None
        if learn and encoder.classes:
            rows = read_more_examples(path, encoder, self.drop)
            self.encoder = encoder = encoder.with_classes(rows.labels).admitting(rows.data)
            labels = encoder.labels(rows.labels)
        else:
            rows = read_rows_to_predict(path, encoder, self.drop)
            self.encoder = encoder = encoder.admitting(rows.data) if learn else encoder
        return FilePatterns(Patterns.from_matrix(encoder.encode(rows.data)), True, labels)

    def _rows(self, path: Path, data: bytes | None, learn: bool) -> FilePatterns:
        first = self.encoder if isinstance(self.encoder, HeaderEncoder) else None
        expected = Expected([*self.drop, *(first.names if first else ())])
        try:
            table = read_table(path, expected, keep_empty=not learn, data=data)
        except RaggedRowError as error:
            raise InputError(f"{error}; {_SETS_ADVICE}") from None
        places = self._places(table, first)
        features = np.stack([_features(table, place) for place in places], axis=1)
        inside = np.array(places) < table.lengths[:, None]
        lines = table.as_lines() if learn and len(places) < len(table.names) else None
        return FilePatterns(Patterns(offsets_of(inside.sum(axis=1)), features[inside]), True, lines=lines)

    def _places(self, table: Table, first: HeaderEncoder | None) -> list[int]:
        """The table's columns in the order of the regions."""
        if first and first.named and table.has_header:
            wanted = [table.named(name) for name in first.names]
            known = {*map(fold, (*first.header, *first.names, *self.drop))}
            if extra := [repr(name) for name in table.names if fold(name) not in known]:
                notice(f"{table.path}: left out {', '.join(extra)}, which the index has no region for")
            return wanted
        if first and len(first.header) > len(first.names):
            # Rows may lack the dropped columns, or end before the first of them.
            leading = list(takewhile(first.names.__contains__, first.header))[: len(table.names)]
            table.line_up(first.header, first.names, leading, named=False)
            return [table.named(name) for name in first.names if name in table.names]
        # Only the first table must have what --drop names, since queries often come without their label.
        present = {*map(fold, table.names), *(str(place + 1) for place in range(len(table.names)))}
        is_first = self._first and not first
        places = table.without([name for name in self.drop if is_first or fold(name) in present])
        if not first and (table.has_header or (self.drop and np.ptp(table.lengths) == 0)):
            self.encoder = HeaderEncoder(tuple(table.names[place] for place in places), tuple(table.names))
        return places


def _features(table: Table, place: int) -> NDArray[np.int32]:
    name = table.names[place]
    advice = (
        f"; leave the column out with --drop {name!r}, or use `classify`, which encodes such columns, "
        f"or {_SETS_ADVICE}"
    )
    values = table.numbers(place, advice)
    gaps = np.isnan(values)
    if (fractions := (values != np.floor(values)) & ~gaps).any():
        raise table.fault(int(fractions.argmax()), place, f"is not a whole number{advice}")
    in_range = (values >= 0) & (values < OUT_OF_RANGE)
    return np.where(in_range, values, np.where(gaps, GAP, OUT_OF_RANGE)).astype(np.int32)
