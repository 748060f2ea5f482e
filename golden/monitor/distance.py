"""How far a pattern is from the nearest that is stored."""

import numpy as np

from ..compiler import faster_as
from ..index.patterns import Array


def least_distance_loop(levels: Array, count: int, pattern: Array) -> int:
    sums = np.zeros(count, np.int16)
    for region in range(len(pattern)):
        for name in range(count):
            sums[name] += abs(levels[region, name] - pattern[region])
    least = sums[0]
    for name in range(count):
        least = min(least, sums[name])
    return int(least)


@faster_as(least_distance_loop, calls=())
def least_distance(levels: Array, count: int, pattern: Array) -> int:
    """The least sum of differences in level. `levels` is shaped (regions, names), with `count` in use."""
    return int(np.abs(levels[:, :count] - pattern[:, None]).sum(axis=0).min())
