"""A small trained classifier with every kind of column, and rows of every kind to give it."""

import numpy as np

from neural_cortex.golden.encoders import CategoryColumn, NumericColumn, TableEncoder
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


def trained(*, group=1, huge=0, far_columns=True, **keys):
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
    keys = {"names": 16, "top_k": 3, "threshold": 70, "label_bits": 2, "radius": radius, **keys}
    config = IndexConfig(encoder.regions, encoder.columns, **keys)
    classifier = Classifier(State(config, IndexModel(config).contents(), encoder.to_json()), backend="golden")
    classifier.learn(rows(10, 0, huge=huge, far=0), [*CLASSES * 3, CLASSES[0]])
    return classifier.state()
