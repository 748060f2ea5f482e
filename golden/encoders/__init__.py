"""Encoders turn words and tables into features. They are fitted on training data and saved with a state."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from .categories import CategoryColumn
from .header import HeaderEncoder
from .items import ItemEncoder
from .numeric import NumericColumn
from .projection import Projection
from .table import TableEncoder
from .text import WordEncoder

__all__ = [
    "NO_ENCODER",
    "CategoryColumn",
    "Encoder",
    "HeaderEncoder",
    "ItemEncoder",
    "NumericColumn",
    "Projection",
    "TableEncoder",
    "WordEncoder",
    "encoder_from_json",
]

Encoder = WordEncoder | TableEncoder | HeaderEncoder

NO_ENCODER = {"kind": "none"}
"""Stands for an encoder in a state that has none, but keeps something else beside it."""

_KINDS: dict[str, type[Encoder]] = {
    kind.kind: kind for kind in (WordEncoder, ItemEncoder, TableEncoder, HeaderEncoder)
}


def encoder_from_json(saved: Mapping[str, Any] | None) -> Encoder | None:
    """The encoder whose `to_json()` a state holds, if it holds one."""
    if saved is None or saved.get("kind") == NO_ENCODER["kind"]:
        return None
    try:
        return _KINDS[saved["kind"]].from_json(saved)
    except InputError:
        raise
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"the saved encoder is damaged or of an unknown kind ({error})") from None
