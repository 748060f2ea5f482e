"""How a training table's cells were read, so that later files are read alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Reading:
    def to_json(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_json(cls, encoder: Mapping[str, Any]) -> Self:
        return cls()
