"""A series' columns of times, which are not channels, and what they say about the order of its rows."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.data import as_texts
from neural_cortex.golden.encoders.notation import is_number
from neural_cortex.golden.encoders.numeric import as_floats
from neural_cortex.golden.encoders.times import parse_date, parse_time
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.monitor.config import MIN_CALIBRATION
from neural_cortex.golden.monitor.units import Floats

KEEP_ADVICE = "if it is a measurement, name it with --keep, or keep= in Python"
_UNIT = r"(?:[\W_]*(?:[mnuµ]?s|secs?|seconds|millis|min|minutes|h|hours|days|utc)\W*)?"
_PLAIN_NAME = re.compile(rf"(?i)(?:(?:unix|date)?[\W_]*time(?:[\W_]*stamp)?|date|epoch){_UNIT}")
_TELLING_WORD = re.compile(r"(?i)time|(?<![a-z])date|epoch|stamp|elapsed|_at$")
_SHORT_NAME = re.compile(
    rf"(?:t|(?i:ts|ticks?|index|idx|id|n|row|sample|step|unnamed: 0|m?s|secs?|seconds|millis)){_UNIT}"
)
"""Such a name may be a measurement's too. A capital T is left to the temperatures."""
_DAY = 86400
_EPOCH = datetime(1970, 1, 1)
_CELLS_TRIED = 20
_MOST_STRAYS = 0.05
"""The share of steps that may go back, as when a clock is set, in rows that still count as in order."""
_LONG_PAUSE = 10


def find_times(
    columns: Mapping[str, NDArray[Any]],
    numbers: Callable[[str], Floats],
    channels: Collection[str],
    *,
    guess: bool,
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The columns, other than the known `channels`, that surely hold times, and those that likely do.

    `numbers` reads a column of numbers. Without `guess`, only a column's name can make those times.
    """
    others = {name: cells for name, cells in columns.items() if name not in channels}
    sure = {name: found for name, cells in others.items() if (found := _written_times(cells)) is not None}
    names = [name for name in others if name not in sure]
    if len(sure) + 1 >= len(columns):  # The only other column is the channel.
        return sure, {}
    for name in filter(_TELLING_WORD.search if guess else _PLAIN_NAME.fullmatch, names):
        steps = _steps(numbers(name))
        if _is_ticking(steps) or (_PLAIN_NAME.fullmatch(name) and (steps >= 0).all()):
            sure[name] = numbers(name)
    # A `time` that does not tick is out of order, unless another column is the clock and this is a duration.
    sure = sure or {name: numbers(name) for name in filter(_PLAIN_NAME.fullmatch, names)}
    first = next(iter(columns))
    if first in names and first not in sure:
        by_name = bool(_SHORT_NAME.fullmatch(first))
        if (guess or by_name) and _leads_like_times(_steps(numbers(first)), by_name, has_clock=bool(sure)):
            return sure, {first: numbers(first)}
    return sure, {}


def _leads_like_times(steps: Floats, by_name: bool, has_clock: bool) -> bool:
    """Beside a clock, a first column with any other name must number the rows. An angle turns back."""
    if by_name:
        return _is_ticking(steps)
    if has_clock:
        return bool(len(steps) and _nearly_all(steps == 1))
    usual = np.median(steps) if len(steps) else 0
    return bool(usual > 0 and steps.min() >= 0 and _nearly_all(np.isclose(steps, usual, rtol=0.1, atol=0)))


def only_rises(values: Floats) -> bool:
    steps = _steps(values)
    return len(steps) >= MIN_CALIBRATION - 1 and steps.min() >= 0 and _is_ticking(steps)


def _steps(times: Floats) -> Floats:
    return np.diff(times[np.isfinite(times)])


def _nearly_all(flags: NDArray[np.bool_]) -> bool:
    return bool(flags.mean() >= 1 - _MOST_STRAYS)


def _is_ticking(steps: Floats) -> bool:
    """A slow thermometer may never turn back either, but it mostly repeats itself."""
    fewer, more = sorted(((steps < 0).sum(), (steps > 0).sum()))
    return bool(fewer <= _MOST_STRAYS * len(steps) and 2 * more > len(steps))


def _written_times(cells: NDArray[Any]) -> Floats | None:
    """Seconds, or None if the column is not of dates or times."""
    if cells.dtype.kind in "Mm":
        return as_floats(cells) * _DAY
    if cells.dtype.kind in "biuf":
        return None
    tried = [text for text in as_texts(cells[:: len(cells) // _CELLS_TRIED + 1]) if text]
    for parse in (_date_in_seconds, parse_time):
        if 2 * sum(bool(parse(text)) and not is_number(text) for text in tried) > len(tried):
            readings = [parse(text) for text in as_texts(cells)]
            # 03/04/2024 can be read in two ways, but only the order matters here.
            candidates = (
                np.array([each.get(form, each.get("", np.nan)) for each in readings])
                for form in sorted(set().union(*readings))
            )
            return min(candidates, key=lambda times: (np.isnan(times).sum(), (_steps(times) < 0).sum()))
    return None


def _date_in_seconds(text: str) -> dict[str, float]:
    return {form: (moment - _EPOCH).total_seconds() for form, moment in parse_date(text).items()}


def check_order(times: Mapping[str, Floats]) -> list[str]:
    """Refuse rows that are not in the order of their times, and return remarks on a few strays or pauses."""
    if not times:
        return []
    name, moments = next(iter(times.items()))
    if (_steps(moments) == 0).any():  # A column of days may have its times of day beside it.
        moments = sum(list(times.values())[1:2], moments)
    rows, steps = np.flatnonzero(np.isfinite(moments))[1:] + 1, _steps(moments)
    if ((moments >= 0) & (moments <= _DAY))[np.isfinite(moments)].all():
        steps[steps < -_DAY / 2] += _DAY  # A clock has passed midnight.
    back, onward = rows[steps < 0], steps[steps > 0]
    if len(back) > max(_MOST_STRAYS * (len(back) + len(onward)), 1):
        how = (
            "the newest comes first"
            if len(onward) <= _MOST_STRAYS * len(back)
            else f"first at row {back[0]:,}"
        )
        raise InputError(
            f"the times in {name!r} are out of order ({how}); sort the rows from the oldest to the newest, "
            f"or {KEEP_ADVICE}"
        )
    paused = rows[steps > _LONG_PAUSE * np.median(onward)] if len(onward) else back[:0]
    return [
        f"{what} at row {found[0]:,}{f' and {len(found) - 1:,} more' * (len(found) > 1)}; {outcome}"
        for what, found, outcome in (
            (f"{name!r} goes back in time", back, "the rows are taken in the order given"),
            (f"{name!r} leaps ahead", paused, "the rows on either side are taken as neighbours"),
        )
        if len(found)
    ]
