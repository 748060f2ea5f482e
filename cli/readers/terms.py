"""Rows of words or items, held as numbers so that each distinct text is worked on only once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from neural_cortex.golden.index.patterns import GAP, Patterns, offsets_of


class Terms(NamedTuple):
    texts: list[str]
    """The distinct ones, in the order in which they first appear."""
    rows: Patterns
    """Each term as its place in `texts`."""

    @classmethod
    def of(cls, rows: Iterable[list[str]]) -> "Terms":
        places: defaultdict[str, int] = defaultdict(count().__next__)
        lengths = []

        def measured(row: list[str]) -> list[str]:
            lengths.append(len(row))
            return row

        numbers = np.fromiter(map(places.__getitem__, chain.from_iterable(map(measured, rows))), np.int32)
        return cls(list(places), Patterns(offsets_of(lengths), numbers))

    def respelled(self, texts: Sequence[str | None]) -> "Terms":
        """With one of `texts` in place of each text, and no repeats in a row. None leaves a term out."""
        places = {text: place for place, text in enumerate(dict.fromkeys(t for t in texts if t is not None))}
        rows = self.as_features([GAP if text is None else places[text] for text in texts])
        return Terms(list(places), rows.where(rows.features != GAP).distinct())

    def as_features(self, features: Sequence[int]) -> Patterns:
        """The rows, given a feature for each text."""
        return Patterns(self.rows.offsets, np.array(features, np.int32)[self.rows.features])

    def each_row(self) -> Iterator[list[str]]:
        texts = np.array(self.texts, object)[self.rows.features]
        return (texts[start:stop].tolist() for start, stop in pairwise(self.rows.offsets.tolist()))
