"""Tables whose cells are features already."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self


@dataclass(frozen=True)
class HeaderEncoder:
    """Remembers which column of the first table each region took.

    `header` has all of that table's columns, dropped ones too. If it had no header, they are its numbers.
    """

    names: tuple[str, ...]
    header: tuple[str, ...] = ()

    kind: ClassVar[str] = "header"

    @property
    def named(self) -> bool:
        return not all(map(str.isdecimal, self.header or self.names))

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "names": list(self.names), "header": list(self.header)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(tuple(map(str, saved["names"])), tuple(map(str, saved.get("header", ()))))
