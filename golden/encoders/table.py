"""Rows of a table as ordered vectors."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..index.config import IndexConfig
from .categories import CategoryColumn, by_frequency, codes_of
from .numeric import NumericColumn
from .reading import Reading

Column = NumericColumn | CategoryColumn

Data = Mapping[str, NDArray[Any]]
"""A table's columns by name: floats with NaN for a gap, dates with NaT, or strings with ''."""


@dataclass(frozen=True)
class TableEncoder:
    """One region per field, or with `group` 2 or 3 per pair or triplet of neighbouring fields.

    A group's feature is its fields' levels read as the digits of one number, and a gap if any of them is.
    A classifier's encoder also names its `label` column and the `classes` that labels 0, 1, ... stand for.
    `header` has every column of the training table, for tables that name none of their own.
    """

    fields: tuple[Column, ...]
    group: int = 1
    label: str = ""
    classes: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    reading: Reading = dataclasses.field(default_factory=Reading)

    kind: ClassVar[str] = "table"

    def __post_init__(self) -> None:
        if not self.fields or self.group not in (1, 2, 3):
            raise InputError("a table encoder needs at least one field, and a group of 1, 2 or 3")
        if not all(isinstance(text, str) for text in (self.label, *self.classes, *self.header, *self.names)):
            raise InputError("a table encoder's names and classes must be text")

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def groups(self) -> list[Sequence[Column]]:
        return [self.fields[start : start + self.group] for start in range(0, len(self.fields), self.group)]

    @property
    def regions(self) -> int:
        """At least 2, since an index of one region holds sets."""
        return max(len(self.groups), 2)

    @property
    def levels(self) -> int:
        """The base in which a group's digits are read."""
        return max(field.levels for field in self.fields)

    @property
    def columns(self) -> int:
        return int(self.levels**self.group)

    @property
    def edges(self) -> list[tuple[int, ...]]:
        """Each field's; text has none."""
        return [field.edges if isinstance(field, NumericColumn) else () for field in self.fields]

    @property
    def sample_bits(self) -> int:
        """The width of a signed sample in hardware and in C."""
        return 32 if all(abs(edge) < 2**31 - 1 for edges in self.edges for edge in edges) else 64

    def check_fits(self, config: IndexConfig) -> None:
        """A saved state can move to another configuration, but its encoder's features must still suit it."""
        for key, needed in (("regions", self.regions), ("columns", self.columns)):
            if getattr(config, key) < needed:
                raise InputError(f"[index] {key} must be at least {needed:,} for the saved encoder")
        spacings = [field.spacing for field in self.fields if isinstance(field, CategoryColumn)]
        if config.radius >= (limit := min(spacings, default=config.radius + 1) if self.group == 1 else 1):
            raise InputError(
                f"[index] radius must be below {limit}, or it blurs the saved encoder's categories"
            )

    def encode(self, data: Data) -> NDArray[np.int64]:
        """Features shaped (rows, groups), with -1 for a gap."""
        return self.combine(np.stack([field.encode(data[field.name]) for field in self.fields], axis=1))

    def combine(self, levels: NDArray[np.int64]) -> NDArray[np.int64]:
        """From a level per field to a feature per group."""
        if self.group == 1:
            return levels
        groups = np.split(levels, range(self.group, len(self.fields), self.group), axis=1)
        weights = self.levels ** np.arange(self.group)[::-1]
        features = [np.where((part < 0).any(axis=1), -1, part @ weights[-part.shape[1] :]) for part in groups]
        return np.stack(features, axis=1)

    def labels(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """Each class's label, or -1 if it has none."""
        return codes_of(texts, self.classes)

    def with_classes(self, texts: Iterable[str]) -> Self:
        """This encoder, with a label for each class that is new to it."""
        known = set(self.classes)
        new = (text for text in by_frequency(texts) if text not in known)
        return dataclasses.replace(self, classes=(*self.classes, *new))

    def to_json(self) -> dict[str, Any]:
        fields = [_plain(field) for field in self.fields]
        return {"kind": self.kind, **_plain(self), "fields": fields, "reading": self.reading.to_json()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        fields = tuple(
            NumericColumn(field["name"], field["decimals"], tuple(field["edges"]), field["dates"])
            if "edges" in field
            else CategoryColumn(field["name"], tuple(field["categories"]), field["spacing"])
            for field in saved["fields"]
        )
        classes, header = tuple(saved["classes"]), tuple(saved["header"])
        return cls(fields, saved["group"], saved["label"], classes, header, Reading.from_json(saved))


def _plain(record: object) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(record).items()}
