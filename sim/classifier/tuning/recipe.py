"""From a few knobs to an encoder and a radius."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.scales import Numbers, Texts
from neural_cortex.golden.encoders.table import Column
from neural_cortex.golden.errors import InputError, whole
from neural_cortex.golden.index.config import MAX_COLUMNS, MAX_RADIUS, MAX_TOP_K
from neural_cortex.golden.index.patterns import Integers

from .examples import Examples
from .flaws import runs_in_order

Weights = NDArray[np.float64]

MAX_LEVELS = 1 << 12
_MOST_CHOSEN_LEVELS = 256
_MOST_CHOSEN_RADIUS = 32


@dataclass(frozen=True)
class Choices:
    """What the user has settled. Whatever is None is chosen from the data."""

    levels: int | None = None
    radius: int | None = None
    top_k: int | None = None
    group: int = 1
    balance: bool = False
    """Whether each class counts alike, rather than each row."""
    codes: bool = False
    """Whether the labels are classes even if they look like a measurement."""
    projection: bool = True
    """Whether the encoder may have one."""
    replace: bool = False
    """Whether the trained rows are protected, and a later row replaces the oldest later one if it must."""

    def __post_init__(self) -> None:
        ranges = {
            "levels": (2, MAX_LEVELS),
            "radius": (0, MAX_RADIUS),
            "top_k": (1, MAX_TOP_K),
            "group": (1, 3),
        }
        for key, (low, high) in ranges.items():
            if (value := getattr(self, key)) is not None:
                object.__setattr__(self, key, whole(key, value, low, high))
        if self.group > 1 and self.radius:
            raise InputError("radius must be 0 for pairs and triplets: their features have no order")


@dataclass(frozen=True)
class Blend:
    """A projection's `outputs`, at most: neighbourhood components, and perhaps two other kinds.

    `columns` are copies of the best columns, and `discriminants` set the classes' means apart.
    `gentle` components stay near the principal components.
    """

    outputs: int
    columns: bool = True
    discriminants: bool = True
    gentle: bool = False


@dataclass(frozen=True)
class Recipe:
    """`width` is the distance, in a typical column's standard deviations, at which two values stop scoring.

    The widest region gets up to `levels` levels. With no `blend`, each column has a region, stretched by its
    weight, and only the heaviest share of them is `kept`.
    """

    scaling: str = "range"
    weighting: Literal["equal", "information", "neighbours"] = "equal"
    kept: float = 1
    blend: Blend | None = None
    width: float = 2.0
    levels: int = 64


class Encoding(NamedTuple):
    encoder: TableEncoder
    radius: int
    features: Integers
    """Of the rows that were asked for."""


def encode(
    examples: Examples, recipe: Recipe, weights: Weights, choices: Choices, rows: Integers
) -> Encoding:
    """With a region for each column, or group of columns. A weight of 0 leaves a column out."""
    kept = {
        column: weight for column, weight in zip(examples.columns, weights.tolist(), strict=True) if weight
    }
    spans = {
        column: weight * column.span(recipe.scaling)
        for column, weight in kept.items()
        if isinstance(column, Numbers)
    }
    widest = max(spans.values(), default=1.0)
    deviations = [span / widest * column.deviation(recipe.scaling) for column, span in spans.items()]
    categories = max((len(column.categories) for column in kept if isinstance(column, Texts)), default=0)
    reach = recipe.width * sum(deviations) / max(len(deviations), 1)
    steps, radius = steps_and_radius(reach, recipe.levels, categories, len(kept), choices)
    outlier_spacing = 0 if choices.levels else radius + 1

    fields: list[Column] = []
    levels = np.empty((len(kept), len(rows)), np.int64)
    for column, row in zip(kept, levels, strict=True):
        if isinstance(column, Numbers):
            fields.append(
                field := column.field(recipe.scaling, steps * spans[column] / widest, outlier_spacing)
            )
            row[:] = field.encode(column.values[rows])
        else:
            fields.append(column.field(radius + 1))
            row[:] = np.maximum(column.codes[rows] * (radius + 1), -1)
    encoder = TableEncoder(tuple(fields), choices.group)
    if encoder.regions * encoder.columns > MAX_COLUMNS:
        raise InputError(
            f"{encoder.levels:,} levels or categories in groups of {encoder.group} need more than an index's "
            f"{MAX_COLUMNS:,} columns; lower group, levels or radius, or leave out the widest column"
        )
    return Encoding(encoder, radius, encoder.combine(levels.T))


def watching(encoder: TableEncoder, examples: Examples) -> TableEncoder:
    """The encoder, with the numbers that it leaves out watched for far samples.

    Dates, and numbers that run in order, are not watched: later rows are expected to pass their range.
    """
    used, columns = set(encoder.names), (*examples.columns, *examples.constants)
    left_out = (column for column in columns if isinstance(column, Numbers) and column.name not in used)
    steady = (column for column in left_out if not (column.uncut.dates or runs_in_order(column.values)))
    return replace(encoder, watched=tuple(column.uncut for column in steady))


def steps_and_radius(
    reach: float, levels: int, categories: int, fields: int, choices: Choices
) -> tuple[float, int]:
    """Steps across the widest column, and the radius at which a value reaches that share of them."""
    fixed_radius = 0 if choices.group > 1 else choices.radius
    if not reach:
        return (choices.levels or 2) - 1, fixed_radius or 0
    if choices.levels:
        steps = choices.levels - 1
        radius = min(max(round(reach * steps) - 1, 0), MAX_RADIUS)
        return steps, radius if fixed_radius is None else fixed_radius
    if fixed_radius is not None:
        most = _MOST_CHOSEN_LEVELS if choices.group < 3 else 16
        return float(np.clip((fixed_radius + 1) / reach, 1, most - 1)), fixed_radius
    # Each category takes radius + 1 columns of its region.
    categories = max(categories, 1)
    most = max(8 * levels // categories, min(levels // 32, MAX_COLUMNS // (2 * fields * categories)))
    window = max(min(math.floor(reach * (levels - 1)), most, _MOST_CHOSEN_RADIUS + 1), 1)
    return float(np.clip(window / reach, 1, levels - 1)), window - 1
