"""A small trained classifier with every kind of column, and rows of every kind to give it."""

import dataclasses

import numpy as np

from neural_cortex.golden.encoders import CategoryColumn, NumericColumn, Projection, TableEncoder
from neural_cortex.golden.encoders.projection import first_rows
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.state import State
from neural_cortex.sim import Classifier

CLASSES = ("no", "a | `b` <i>_c_\nd", "maybe")


def rows(count, seed, *, huge=0, far=0.3):
    """Columns by name, with gaps, an unseen category, and a share of rows that are far."""
    rng = np.random.default_rng(seed)
    table = {name: rng.integers(0, 8, count).astype(float) for name in ("x", "y", "z", "watched")}
    for name, column in table.items():
        column[rng.random(count) < 0.1] = np.nan
        column[rng.random(count) < far / 4] = rng.choice([-500, 900, 4e18])
        column += huge if name == "y" else 0
    table["x"] /= 10
    return table | {"colour": rng.choice(["red", "blue", "green", ""], count)}


def pictures(count, seed, *, odd=0.3):
    """Rows of 258 bytes, of which the last is watched. A share has gaps, or samples that no byte holds."""
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 8, (count, 258)) * rng.choice([1, 2, 36], (count, 1), p=[0.6, 0.2, 0.2]) * 1.0
    for row in pixels:
        if rng.random() < odd:
            row[rng.integers(258, size=3)] = rng.choice([np.nan, -1, 256, 70_000, -4e18], 3)
    return {f"pixel {place}": column for place, column in enumerate(pixels.T)}


def projected(encoder, outputs=3, levels=4):
    """The encoder with random weights, whose features mostly lie within the levels."""
    rng = np.random.default_rng(0)
    fields = tuple(
        dataclasses.replace(field, spacing=1) if isinstance(field, CategoryColumn) else field
        for field in encoder.fields
    )
    weights = rng.integers(-128, 128, (first_rows(fields)[-1], outputs))
    weights[0, :2] = -128, 127
    fills = [0 if isinstance(field, CategoryColumn) else field.levels // 2 for field in fields]
    middles = weights[first_rows(fields)[:-1]].T @ np.minimum(fills, 3)
    shifts = [
        (int(100 * len(fields) ** 0.75) // levels).bit_length() - output % 2 for output in range(outputs)
    ]
    offsets = [(levels << shift) // 2 - int(middle) for shift, middle in zip(shifts, middles, strict=True)]
    rows_of_weights = tuple(map(tuple, weights.tolist()))
    projection = Projection(rows_of_weights, tuple(offsets), tuple(shifts), levels, tuple(fills), 3)
    far_columns = encoder.far_columns and levels + 3
    return dataclasses.replace(encoder, fields=fields, projection=projection, far_columns=far_columns)


def trained_on_pictures(**keys):
    columns = [
        NumericColumn(name, 0, (), bounds=(-9, 300 if place % 7 else 20), outliers=(100,) * (place % 3 == 0))
        for place, name in enumerate(pictures(1, 0))
    ]
    fields = tuple(
        column.cut_evenly(place % 2, 9 + place % 30, 16) for place, column in enumerate(columns[:-1])
    )
    encoder = TableEncoder(fields, 1, "label", CLASSES, watched=(columns[-1],), clearance=1, far_columns=17)
    return _trained(projected(encoder, 5, 6), pictures(10, 0, odd=0), {"radius": 1, **keys})


def trained(*, group=1, huge=0, far_columns=True, outputs=0, **keys):
    radius = int(group == 1)
    fields = (
        NumericColumn("x", 1, (2, 4, 6), bounds=(-7, 14)),
        CategoryColumn("colour", ("red", "blue"), radius + 1),
        NumericColumn("y", 0, (huge + 2, huge + 5), bounds=(huge - 7, huge + 14)),
        NumericColumn("z", 0, (1, 3, 5), bounds=(-7, 14)),
    )
    watched = (NumericColumn("watched", 0, (), bounds=(-7, 14)),)
    spare = {"clearance": radius, "far_columns": 4**group + 1} if far_columns else {}
    encoder = TableEncoder(fields, group, "label", CLASSES, watched=watched, **spare)
    encoder = projected(encoder, outputs) if outputs else encoder
    return _trained(encoder, rows(10, 0, huge=huge, far=0), {"radius": radius, **keys})


def _trained(encoder, table, keys):
    keys = {"names": 16, "top_k": 3, "threshold": 70, "label_bits": 2, **keys}
    config = IndexConfig(encoder.regions, encoder.columns, **keys)
    classifier = Classifier(State(config, IndexModel(config).contents(), encoder.to_json()), backend="golden")
    classifier.learn(table, [*CLASSES * 3, CLASSES[0]])
    return classifier.state()
