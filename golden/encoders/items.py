"""Rows of items, such as shopping baskets or the bits of a fingerprint, as sets of features."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Self

from .categories import spelling
from .text import WordEncoder, fold

_EXPONENT_FORM = re.compile(r"-?\d(\.\d+)?[eE]\+(0?\d|1[0-4])")
_FEW_COLUMNS = 4096
_COLUMNS_PER_NUMBER = 8


def item_of(cell: str) -> str:
    """The form in which items are compared: `Milk` is `milk`, and 3.0 and 3e+00 are 3."""
    if _EXPONENT_FORM.fullmatch(cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return spelling(fold(cell))


class ItemEncoder(WordEncoder):
    """A vocabulary of whole cells. Until it meets any other item, a small whole number is its own column.

    `header` is that of the first table, and `dropped` names the columns of it that hold no items.
    """

    kind = "items"
    header: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()

    def number_columns(self, count: int) -> None:
        """Give the columns below `count` to the numbers. The vocabulary must hold nothing but numbers."""
        self.vocabulary.update((str(number), number) for number in range(len(self.vocabulary), count))

    def keep_numbers(self, items: Collection[str], columns: int | None) -> None:
        """If the distinct `items` are all numbers that fit `columns`, make each its own column."""
        numbers = all(item.isdecimal() and len(item) < 9 and item == str(int(item)) for item in items)
        if numbers and not self.hashed and all(item == str(at) for item, at in self.vocabulary.items()):
            count = max(map(int, items), default=-1) + 1
            if count <= (columns or max(_FEW_COLUMNS, _COLUMNS_PER_NUMBER * len(items))):
                self.number_columns(count)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"header": list(self.header), "dropped": list(self.dropped)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        encoder = super().from_json(saved)
        encoder.header, encoder.dropped = (tuple(map(str, saved[key])) for key in ("header", "dropped"))
        return encoder
