"""Telling a label that measures something from one whose numbers are the codes of classes."""

import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.categories import spelling
from neural_cortex.golden.encoders.notation import parse_number
from neural_cortex.golden.encoders.table import Data
from neural_cortex.golden.errors import InputError

from .tuning.flaws import counts_rows

_CODE_NAME = re.compile(r"(?i:(?:.*[ _.-])?(?:id|code|class|category|no|number)\.?)|.*[a-z]I[dD]")
_QUANTITY_NAME = re.compile(
    r"(?i)(?:.*[ _.-])?(?:age|price|cost|salary|income|amount|sales|weight|mass|height|length|distance"
    r"|duration|temperature|pressure|speed|score|count)(?:[ _.(-].*)?"
)
# Up to this many different values are classes: if most occur once, if they are fractions, and if whole.
_FEW_LONE, _FEW_FRACTIONS, _FEW_WHOLE = 7, 20, 30
_STRAY_WORDS = 0.05
_STANDARD_ERRORS = 4.5


def refuse_measurement(labels: NDArray[np.object_], data: Data, name: str, override: str) -> None:
    """`name` is the label's column, if it has one, and `override` is how a user says that it holds codes."""
    if not _CODE_NAME.fullmatch(name) and (reason := _reason(labels, data, name)):
        raise InputError(
            f"{f'the label {name!r}' if name else 'the label'} is a measurement, not a class: {reason}. "
            "A classifier only repeats labels that it has seen, and a near miss counts as wrong. "
            f"Cut the values into a few ranges, or give {override} if they are the codes of classes"
        )


def _reason(labels: NDArray[np.object_], data: Data, name: str) -> str | None:
    numbers = _as_numbers(labels)
    known = np.isfinite(numbers)
    if known.sum() <= max(_FEW_LONE, (1 - _STRAY_WORDS) * len(numbers)):
        return None
    values, places, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    if len(values) <= _FEW_LONE or _is_designed(values, counts):
        return None
    fractions = bool((values % 0.25).any())  # Halves and quarters are a rating's steps.
    seen = f"{len(labels):,} rows have {len(values):,} different numbers from {values[0]:g} to {values[-1]:g}"
    lone = int((counts == 1).sum())
    if fractions and lone > len(places) / (5 if len(values) > _FEW_FRACTIONS else 2):
        return f"{seen}, and {lone:,} of them occur only once"
    if len(values) <= (_FEW_FRACTIONS if fractions else _FEW_WHOLE):
        return None
    if _QUANTITY_NAME.fullmatch(name):
        return f"{seen}, and its name is that of a quantity"
    if _is_numbering(values):
        return None
    if values[1] < 0:
        return f"{seen}, some of them negative"
    if fractions and np.ptp(values) < 2 * len(values) * np.diff(values).min():
        return f"{seen}, in fine steps"
    if _keep_order(counts[:-1], counts[1:]):
        return f"{seen}, and neighbouring numbers are about equally common"
    for column, cells in data.items():
        if cells.dtype.kind == "f" and not counts_rows(cells) and _follows(places, cells[known]):
            return f"{seen}, which rise or fall with column {column!r}"
    return None


def _as_numbers(labels: NDArray[np.object_]) -> NDArray[np.float64]:
    """NaN for a label that is no number in the commonest unit, since 2a and 2b are codes."""
    parsed = {label: number for label in set(labels) if (number := parse_number(spelling(label)))}
    units = Counter(number.unit for number in parsed.values())
    unit = max(sorted(units), key=units.__getitem__, default="")
    mark = "," if any(number.shows == "," for number in parsed.values()) else "."
    values = {label: number.value(mark) for label, number in parsed.items() if number.unit == unit}
    return np.array([values.get(label) for label in labels], np.float64)


def _is_designed(values: NDArray[np.float64], counts: NDArray[np.int64]) -> bool:
    """Whether each value has the same number of rows, in a way that measuring does not bring about."""
    steps = np.diff(values)
    in_steps = np.allclose(steps, steps[0]) and (len(values) <= _FEW_WHOLE or not (values % 1).any())
    return bool((counts == counts[0]).all() and (counts[0] > 1 or in_steps))


def _is_numbering(values: NDArray[np.float64]) -> bool:
    """Whether these are most of the whole numbers from about 0, 100 or 1000 upward."""
    starts = (values[1] + 1) % 100 <= 6
    return bool(starts and not (values % 1).any() and np.ptp(values) < 2 * len(values))


def _follows(places: NDArray[np.int64], cells: NDArray[np.float64]) -> bool:
    """Whether a column's mean for each label keeps the labels' order, which codes have no cause to do."""
    filled = np.isfinite(cells)
    rows = np.bincount(places[filled])
    means = np.bincount(places[filled], cells[filled])[rows > 0] / rows[rows > 0]
    return _keep_order(np.arange(len(means)), means) or _keep_order(np.arange(len(means)), -means)


def _keep_order(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether the two rise together by more than chance: Spearman's correlation, in standard errors."""
    if len(first) < _FEW_FRACTIONS or not (np.ptp(first) and np.ptp(second)):
        return False
    ranks = [np.searchsorted(np.sort(each), each) for each in (first, second)]
    return bool(np.asarray(np.corrcoef(ranks))[0, 1] * np.sqrt(len(first)) > _STANDARD_ERRORS)
