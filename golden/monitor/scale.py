"""The scale that calibration finds for each running mean."""

from typing import NamedTuple

import numpy as np

from ..index.patterns import Integers
from .config import MonitorConfig
from .views import View

FEW_CROSSINGS = (4, 8)
"""A frozen channel's step doubles for each of these that its crossings of its own range fall short of."""
LEAP_BITS = 2
"""But not if it crossed more than 1 / 2**LEAP_BITS of that range in one move, as a switch does."""


class Scale(NamedTuple):
    """For each channel, the middle of its range and the width of one level."""

    origins: Integers
    steps: Integers


def find_scale(config: MonitorConfig, view: View, means: Integers) -> Scale:
    """From the running means of the whole calibration."""
    settled = means[view.settling :]
    lows, highs = settled.min(axis=0), settled.max(axis=0)
    moves = np.abs(np.diff(settled, axis=0))
    spans, travel = highs - lows, moves.sum(axis=0)
    # A channel that drifts, as a temperature does, has not shown its whole range and never will learn it.
    is_gradual = moves.max(axis=0) << LEAP_BITS <= spans
    doublings = is_gradual * sum(travel < few * spans for few in FEW_CROSSINGS) if config.frozen else 0
    steps = np.maximum(spans >> view.span_bits - doublings, travel // view.noise_divisor)
    # The added half count puts a constant channel inside a level, and not on the edge of two.
    origins = (lows + highs + (1 << config.fraction_bits)) // 2
    return Scale(origins, np.maximum(steps, config.least_step))
