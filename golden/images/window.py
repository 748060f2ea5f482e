"""The pixels around each pixel, as bits: what the line buffers and their taps give the RTL."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pictures = NDArray[np.bool_]
"""Shaped (pictures, side, side); True is ink."""

Tap = tuple[int, int]
"""Rows down and columns right of the centre."""


def circle(radius: int, points: int, start: float = 0) -> tuple[Tap, ...]:
    """The nearest pixels to evenly spaced points, clockwise from `start` steps past three o'clock."""
    angles = (math.tau * (start + step) / points for step in range(points))
    # A small offset breaks exact ties, which would otherwise round differently on each platform.
    return tuple(
        (round(1.000001 * radius * math.sin(a)), round(1.000001 * radius * math.cos(a))) for a in angles
    )


def reach(taps: Sequence[Tap]) -> int:
    return max(abs(offset) for tap in taps for offset in tap)


def window(pictures: Pictures, taps: Sequence[Tap]) -> NDArray[Any]:
    """For each pixel, a word whose bit i is the pixel at tap i. Beyond the frame there is no ink."""
    planes = shifted(pictures, taps)
    words = np.zeros(len(planes[0]), np.min_scalar_type((1 << len(taps)) - 1))
    for first in reversed(range(0, len(taps), 8)):
        octet = np.zeros(len(words), np.uint8)  # Narrow types are the fastest.
        for plane in reversed(planes[first : first + 8]):
            octet += octet
            octet |= plane
        words <<= 8
        words |= octet
    return framed(words, pictures)


def shifted(pictures: Pictures, taps: Sequence[Tap]) -> list[NDArray[np.uint8]]:
    """For each tap, its pixels. These are flat views of one array, in which rows share their margins."""
    count, side, margin = len(pictures), pictures.shape[1], reach(taps)
    stride = side + margin
    size, origin = count * stride**2, margin * stride + margin
    flat = np.zeros(size + 2 * origin, np.uint8)
    framed(flat[origin : origin + size], pictures)[:] = pictures
    return [flat[origin + down * stride + right :][:size] for down, right in taps]


def framed(flat: NDArray[Any], pictures: Pictures) -> NDArray[Any]:
    """A view of a flat array such as `shifted` gives, without the margins."""
    count, side = pictures.shape[:2]
    stride = math.isqrt(len(flat) // count)
    return flat.reshape(count, stride, stride)[:, :side, :side]
