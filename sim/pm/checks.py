"""Checks on what a user passes to a PM network."""

import math

import numpy as np
from numpy.typing import ArrayLike

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.network import Flags, Numbers


def numbers(name: str, values: ArrayLike) -> Numbers:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must all have the same size") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be numbers, not {array.dtype}")
    return array


def pattern_array(patterns: ArrayLike) -> Numbers:
    values = numbers("patterns", patterns)
    if values.ndim not in (2, 3):
        raise InputError(
            f"patterns must be shaped (patterns, height, width) or (patterns, inputs), not {values.shape}"
        )
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        place = np.unravel_index(finite.argmin(), finite.shape)
        raise InputError(f"patterns must hold finite numbers, but pattern {place[0]} has {values[place]}")
    return values


def white_cells(patterns: ArrayLike) -> Flags:
    """±1 or boolean patterns, in any shape, as True for +1."""
    values = pattern_array(patterns)
    if values.dtype.kind == "b":
        return values
    wrong = np.abs(values) != 1
    if wrong.any():
        place = np.unravel_index(wrong.argmax(), wrong.shape)
        hint = "; for 0 and 1, use 2 * patterns - 1" if np.isin(values, (0, 1)).all() else ""
        raise InputError(
            f"patterns must hold only +1 and -1, but pattern {place[0]} has {values[place]}{hint}"
        )
    return values > 0


def shaped_for(config: PMConfig, patterns: ArrayLike) -> Numbers:
    """Patterns of the configuration's size, as pictures if it gives their width."""
    values = pattern_array(patterns)
    wrong_width = values.ndim == 3 and config.width not in (None, values.shape[2])
    if math.prod(values.shape[1:]) != config.inputs or wrong_width:
        size = f"{config.inputs // config.width}×{config.width}" if config.width else config.inputs
        raise InputError(
            f"the configuration takes patterns of {size} cells, not {'×'.join(map(str, values.shape[1:]))}"
        )
    return values.reshape(-1, config.inputs // config.width, config.width) if config.width else values


def input_rows(config: PMConfig, patterns: ArrayLike) -> Flags:
    """Patterns as (patterns, inputs), True for +1."""
    return white_cells(shaped_for(config, patterns)).reshape(-1, config.inputs)
