"""Tables whose cells are features already."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self


@dataclass(frozen=True)
class HeaderEncoder:
    """Remembers which column of the table each region took."""

    names: tuple[str, ...]

    kind: ClassVar[str] = "header"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "names": list(self.names)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(tuple(map(str, saved["names"])))
