"""Numbers as people and spreadsheets write them: signs, decimal and thousands marks, and units."""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NEVER_A_VALUE = frozenset(
    {"", "?", "n/a", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
"""What stands for a gap among labels as well as among numbers, in lower case."""
MISSING = NEVER_A_VALUE | {"-", "--", "–", "—", "na", "nan", "nat", "<na>", "null", "none"}
"""What stands for a gap among numbers, dates and times."""

MULTIPLIERS = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}

_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_CURRENCY = r"[A-Z]{0,2}[$¢£¥₠-₿]|USD|EUR|GBP|JPY|INR|CHF|CNY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|kr|zł"
_CELL = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<currency>{_CURRENCY}) ?)?(?P<digits>[+-]?[.,]?[0-9](?:[0-9.,'’]| [0-9])*"
    r"(?:[eE][+-]?[0-9]+)?) ?"
    rf"(?P<unit>{_CURRENCY}|[%‰°\"″′]|(?:° ?)?[^\W\d_]{{1,12}}[23]?(?:/[^\W\d_]{{1,8}}[23]?)?)?"
)
_LOOKALIKES = str.maketrans("º−–", "°--")
_INFINITY = re.compile("[+-]?inf(inity)?", re.IGNORECASE | re.ASCII)
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_NOT_UNITS = re.compile(r"\d(?:st|nd|rd|th| ?[ap]m)$", re.IGNORECASE)  # Pint would take am for attometres.
_UNIT_SPELLINGS = {"KB": "kB", "C": "°C", "F": "°F", '"': "inch"}


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}" if decimal == "." else r"\d"
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|{lakhs}|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_WITH_POINT, _FROM_POINT = _grammar(".", ","), str.maketrans("", "", ", '’")
_WITH_COMMA, _FROM_COMMA = _grammar(",", "."), str.maketrans(",", ".", ". '’")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; None where it can't be."""

    point: float | None
    comma: float | None
    unit: str = ""
    marks: str = ""
    """The points and commas that it is written with."""

    def value(self, decimal: str) -> float | None:
        return self.comma if decimal == "," else self.point

    @property
    def shows(self) -> str:
        """The decimal mark, if only one is possible: 1,5 and 0.125 show it, but 1,200 and 1.200 do not."""
        return "." if self.comma is None else "," if self.point is None else ""


def parse_number(cell: str) -> Number | None:
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell.translate(_LOOKALIKES))
    if text.endswith((")", "-")) and (negative := _NEGATIVE.fullmatch(text)):
        text = "-" + (negative[1] or negative[2])
    if not (found := _CELL.fullmatch(text)):
        infinite = _INFINITY.fullmatch(text)
        return Number(float(text), float(text)) if infinite else None
    digits, unit, scale = found["sign"] + found["digits"], found["unit"] or "", 1.0
    if unit and _NOT_UNITS.search(text):
        return None
    if found["currency"]:
        if unit not in MULTIPLIERS:
            return None
        unit, scale = found["currency"], MULTIPLIERS[unit]
    point = scale * float(digits.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(digits) else None
    comma = scale * float(digits.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(digits) else None
    if point is None and comma is None:
        return None
    marks = "." * ("." in digits) + "," * ("," in digits)
    return Number(point, comma, _SYMBOLS.get(unit, unit.replace(" ", "")), marks)


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def is_number(cell: str) -> bool:
    """Whether the cell is a number, a percentage or a price. With a unit, as 400nm, it may be a name."""
    number = parse_number(cell)
    return number is not None and (number.unit in ("", "%") or is_currency(number.unit))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


def convert(values: NDArray[np.float64], unit: str, target: str) -> NDArray[np.float64] | None:
    """The values in the `target` unit, or None if the two units do not measure the same thing."""
    if unit in MULTIPLIERS and target in MULTIPLIERS:
        return values * (MULTIPLIERS[unit] / MULTIPLIERS[target])
    source, wanted = physical_unit(unit), physical_unit(target)
    if source is None or wanted is None:
        return values if unit.casefold().removesuffix("s") == target.casefold().removesuffix("s") else None
    try:
        with np.errstate(all="ignore"):
            converted = _registry().convert(values, source, wanted)
    except Exception:  # Pint refuses unlike units with errors of many types.
        return None
    return np.array([float(f"{value:.12g}") for value in converted])  # 1100 g is 1.1 kg to the last bit


def physical_unit(unit: str) -> Any:
    """Pint's unit of this name, or None."""
    if not unit or is_currency(unit):
        return None
    for name in (_UNIT_SPELLINGS.get(unit, unit), unit.lower()):
        try:
            return _registry().Unit(re.sub("([23])", r"**\1", name))
        except Exception:  # Pint's parser has errors of many types for a name that it does not know
            continue
    return None


@cache
def _registry() -> Any:
    import pint  # It is slow to load, and only a column with more than one unit needs it.

    return pint.UnitRegistry()
