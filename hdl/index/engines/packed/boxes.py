"""The rows' boxes in NumPy, for a trained core's memories and for the estimates."""

import numpy as np

from neural_cortex.golden.index.patterns import GAP, Array

from .geometry import Geometry


def levels_by_name(geometry: Geometry, names: Array, features: Array) -> Array:
    """The levels of every name of every row, shaped (names, regions). A free name has only gaps."""
    config = geometry.config
    levels = np.full((config.rows * config.lanes, config.regions), geometry.gap, np.int32)
    levels[names] = np.where(features == GAP, geometry.gap, features)
    return levels


def row_boxes(geometry: Geometry, levels: Array) -> tuple[Array, Array]:
    """Each row's low and high corner, over the names in use. A gap counts as the highest level."""
    rows = levels.reshape(-1, geometry.config.lanes, geometry.config.regions)
    in_use = (rows != geometry.gap).any(axis=2, keepdims=True)
    return rows.min(axis=1), rows.max(axis=1, where=in_use, initial=0)
