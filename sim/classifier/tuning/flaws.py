"""Columns that can tell nothing about a new row's label."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.numeric import as_floats
from neural_cortex.golden.encoders.scales import finite_values
from neural_cortex.golden.encoders.table import Data
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.patterns import Integers

CONSTANT = "it has only one value"
_NUMBERS_ROWS = "it only numbers the rows"
_DATES_ROWS = "it only dates the rows, in order"
_ID_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?id|(?:(?:row|record|primary)[ _.-]?)?(?:index|key)|unnamed: 0|no\.?|row"
    r"|row[ _.]?names?|\.\.\.1)|.*[a-z]I[dD]"
)
# These name a row's number only if the column also counts upward.
_COUNTER_NAME = re.compile(
    r"(?i)(?:.*[ _.-])?(?:#|n|no|nr|num|number|idx|key|serial|seq|row|line|record|sample|case|obs|observation"
    r"|code|entry|item|instance|patient|subject|participant|person|student|customer|specimen)\.?"
)
_YEAR_NAME = re.compile(r"(?i)(?:.*[ _.-])?(?:year|yr)")
# A first column that has no name is called 1 here, and X or V1 by R.
_UNNAMED_FIRST = ("1", "X", "V1")
_LONG_COUNT = 20  # rows, beyond which numbers do not count upward by chance
# Shares of the label's entropy that a column explains.
_TELLING = 0.3
_DECISIVE = 0.8


def flaws_of(data: Data) -> dict[str, str]:
    """What is wrong with each column that is of no use, whatever the labels."""
    # pandas and R write their row index as the only column that has no name.
    index = "1" if "2" not in data and next(iter(data)) == "1" and not all(map(str.isdecimal, data)) else None
    found = {name: _flaw("index" if name == index else name, values) for name, values in data.items()}
    return {name: reason for name, reason in found.items() if reason}


def _flaw(name: str, values: NDArray[Any]) -> str | None:
    numeric = values.dtype.kind in "fM"
    filled = finite_values(as_floats(values)) if numeric else values[values != ""]
    if not len(filled):
        return "it is empty"
    if (filled == filled[0]).all() and (numeric or len(filled) == len(values)):
        return CONSTANT
    if not numeric:
        return "its values hardly repeat" if len(set(filled)) > max(0.9 * len(filled), 2) else None
    named = _ID_NAME.fullmatch(name) or (_COUNTER_NAME.fullmatch(name) and counts_rows(values))
    serial = named and values.dtype.kind == "f" and len(np.unique(filled)) == len(values)
    return _NUMBERS_ROWS if serial and (filled == np.rint(filled)).all() else None


def runs_in_order(values: NDArray[Any]) -> bool:
    steps = np.sign(np.diff(finite_values(as_floats(values))))
    return bool(np.count_nonzero(steps) + 1 >= _LONG_COUNT and np.ptp(steps) < 2)


def counts_rows(values: NDArray[Any]) -> bool:
    if values.dtype.kind not in "fM" or not runs_in_order(values):
        return False
    if values.dtype.kind == "M":
        return True
    whole = (abs(values) < 2**53).all() and (values == np.rint(values)).all()
    return bool(whole and np.diff(values).all() and np.ptp(values) < 4 * len(values))


def row_counters(data: Data, shares: Mapping[str, float], labels: Integers) -> dict[str, str]:
    """The columns that are a row's number or its time in a log, not a measurement that sorts the table.

    Such a column predicts the label in a table sorted by label, and nowhere else. `shares` is how much of the
    label each sound column explains beyond chance.
    """
    counters = [name for name in shares if counts_rows(data[name])]
    others = max((share for name, share in shares.items() if name not in counters), default=0.0)
    runs = np.diff(np.flatnonzero(np.r_[True, np.diff(labels) != 0, True]))
    # Labels that mingle where they change were not sorted: they follow the column.
    mingled = len(runs) > 2 * len(np.unique(labels)) and np.median(runs) <= 3

    def is_counter(name: str) -> bool:
        values = data[name]
        if shares[name] < _TELLING and (others or not shares[name]):
            return True
        if mingled or len(shares) == 1 or _YEAR_NAME.fullmatch(name):
            return False
        if values.dtype.kind == "M":
            return others > 0
        # Numbering starts at 0, 1, 1000 or 1001, or a little later if rows were taken out.
        slack = 1 if np.ptp(values) < len(values) else 8
        numbering = values.min() >= 0 and values.min() % 1000 <= slack
        unnamed = name in _UNNAMED_FIRST and name == next(iter(data))
        if others >= _DECISIVE or (numbering and (others >= _TELLING or (unnamed and others))):
            return True
        if values.min() < 0 or not (numbering or others):
            return False
        raise InputError(
            f"column {name!r} counts along the table and the labels follow it, so it may be a row number "
            "or a measurement. If it numbers the rows, leave it out with --drop; if not, shuffle the rows"
        )

    return {
        name: _DATES_ROWS if data[name].dtype.kind == "M" else _NUMBERS_ROWS
        for name in counters
        if is_counter(name)
    }
