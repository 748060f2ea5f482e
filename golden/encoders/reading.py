"""How a training table was read. It is saved with the model, and later tables are held to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

KINDS = ("number", "date", "time", "text")


@dataclass(frozen=True)
class ColumnFormat:
    """What one column's cells showed in training. A mark or a form that they did not show is ''."""

    kind: str
    decimal: str = ""
    thousands: str = ""
    unit: str | None = ""
    """Such as `kg`, `%` or `$`. None if the model was saved without it."""
    largest: float = 0.0
    """The largest magnitude, which tells percentages from fractions."""
    form: str = ""
    """The order of a date's or a time's parts, such as `d/m/y` or `m:s`."""

    def __post_init__(self) -> None:
        texts = (self.decimal, self.thousands, self.unit or "", self.form)
        typed = all(isinstance(text, str) for text in texts) and isinstance(self.largest, int | float)
        if self.kind not in KINDS or not typed:
            raise TypeError("a column's format")


@dataclass(frozen=True)
class Reading:
    header: bool | None = None
    """Whether the table named its columns. None if the model was saved without it."""
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict, hash=False)

    def to_json(self) -> dict[str, Any]:
        return {"header": self.header, "formats": {name: vars(each) for name, each in self.formats.items()}}

    @classmethod
    def from_json(cls, encoder: Mapping[str, Any]) -> Self:
        saved = encoder.get("reading") or {"header": None, "formats": {}}
        formats = saved["formats"]
        return cls(saved["header"], {name: ColumnFormat(**formats[name]) for name in formats})
