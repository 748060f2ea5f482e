"""Dates, times of day and durations as people write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, None)
}
_LAST_SHORT_YEAR = 2049  # 49 is 2049, and 50 is 1950

_CLOCK = re.compile(r"(\d{1,4})(?::([0-5]\d))?(?::([0-5]\d))?([.,]\d+)? ?(?:([ap])\.?m\.?)?")
_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = (
    r"(\d{1,9}(?:[.,]\d+)?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
)
_DURATION = re.compile(
    rf"(?:pt|p(?=\d+[dw]))?(?P<parts>(?:{_PART}[, t]{{0,2}}){{1,5}})(?P<clock>\d+:[\d:.]+)?"
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?:(?P<second>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?)?(?P<third>\d{1,4})"
    r"(?:(?:,? |t| at )(?P<clock>\d[\d:.,]* ?(?:[ap]\.?m\.?)?) ?(?:z|utc|gmt)?(?P<zone>[+-]\d\d:?\d\d)?)?"
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def parse_time(cell: str) -> dict[str, float]:
    """Seconds, under each form that the cell can have: 12:30 is `h:m` or `m:s`. Empty if it is no time."""
    text = " ".join(cell.lower().split())
    if found := _DURATION.fullmatch(text):
        parts = re.findall(_PART, found["parts"])
        seconds = sum(float(count.replace(",", ".")) * _SECONDS[unit[0]] for count, unit in parts)
        rest = parse_time(found["clock"]).get("h:m") if found["clock"] else 0
        return {} if rest is None else dict.fromkeys(("h:m", "m:s"), seconds + rest)
    if not (found := _CLOCK.fullmatch(text)):
        return {}
    first, second, third, fraction, half = found.groups()
    if (half and int(first) > 12) or not (half or second):
        return {}
    hours = int(first) % 12 + 12 * (half == "p") if half else int(first)
    whole, part = 3600 * hours + 60 * int(second or 0) + int(third or 0), float(f"0.{(fraction or '')[1:]}")
    if third or (half and not fraction):
        return dict.fromkeys(("h:m", "m:s"), whole + part)
    if half:  # 5.30 pm
        return dict.fromkeys(("h:m", "m:s"), whole + 6000 * part)
    return {"m:s": whole / 60 + part} if fraction else {"h:m": whole, "m:s": whole / 60}


def parse_date(cell: str) -> dict[str, datetime]:
    """The moment, under each form that the cell can have, such as `d/m/y`. The form is '' if it is plain."""
    if _ISO_DATE.match(cell):
        with suppress(ValueError, OverflowError):
            return {"": without_zone(datetime.fromisoformat(cell))}
    if not (found := _DATE.fullmatch(" ".join(cell.lower().split()))):
        return {}
    parts, mark = [part for part in found.group("first", "second", "third") if part], found["mark"]
    named = not all(map(str.isdecimal, parts))
    if len(parts) == 2:
        orders = ["my", "ym"] if named or (mark in "-/" and len("".join(parts)) == 6) else []
    elif named or len(parts[0]) == 4:
        orders = ["ymd"] if len(parts[0]) == 4 and parts[0].isdecimal() else ["dmy", "mdy"]
    else:
        version = mark == "." and len("".join(parts)) < 6  # as 1.2.10 is
        orders = [] if version or mark == " " else ["dmy", "mdy", "ymd"]
    seconds = parse_time(found["clock"]).get("h:m") if found["clock"] else 0
    if seconds is None:
        return {}
    if zone := found["zone"]:
        seconds -= int(zone[0] + "1") * (3600 * int(zone[1:3]) + 60 * int(zone[-2:]))
    moments = {}
    for order in orders:
        with suppress(ValueError, OverflowError):
            day = _day(dict(zip(order, parts, strict=True)), named)
            plain = named or len(parts) == 2 or len(parts[0]) == 4
            moments["" if plain else mark.join(order)] = day + timedelta(seconds=seconds)
    return moments


def _day(parts: dict[str, str], named: bool) -> datetime:
    year = int(parts["y"])
    if len(parts["y"]) == 2 and "d" in parts:
        year = _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - year) % 100
    elif len(parts["y"]) != 4 or not 1500 < year < 2500:
        raise ValueError
    return datetime(
        year, _MONTH_NUMBERS.get(parts["m"], 0) if named else int(parts["m"]), int(parts.get("d", 1))
    )


def without_zone(value: Any) -> Any:
    """NumPy's dates have no time zone, so a time that has one becomes UTC."""
    zoned = isinstance(value, datetime) and value.tzinfo
    return value.astimezone(UTC).replace(tzinfo=None) if zoned else value
