"""The compact features: a min-hash sketch of the set of local codes in a picture.

Two sketches agree in a region about as often as the two pictures' sets of codes overlap, so a picture
takes the same `REGIONS` postings however complex it is, and a simple one loses nothing to sampling.
"""

import zlib
from functools import reduce

import numpy as np

from ..hierarchy.steps import Nested
from ..index.patterns import GAP, Integers, Patterns
from .minima import NO_RANK, Family, minima
from .window import Pictures, circle, framed, shifted

NEIGHBOURS = ((0, 0), *((down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)))
INK_VOTES = 4
"""The majority filter counts 3 × 3 pixels, the centre twice. It removes specks but keeps thin lines."""

RINGS = Family("rings", circle(5, 8) + circle(10, 10, start=0.5) + circle(16, 12), region_bits=7)
STRIP = Family(
    "strip",
    tuple((down, right + 2 * (down == 0)) for down in (-3, 0, 3) for right in range(-16, 16, 4)),
    region_bits=5,
)
"""This window is flat enough to fit inside a cropped line of text, whose edge every ring would cross."""

REGIONS = RINGS.regions
COLUMN_BITS = 7
COLUMNS = 1 << COLUMN_BITS
CHECK_REGIONS = 4


def smooth(pictures: Pictures) -> Pictures:
    return framed(reduce(np.add, shifted(pictures, NEIGHBOURS)) >= INK_VOTES, pictures)


def checksums(pictures: Pictures) -> Integers:
    """The low bits of each picture's CRC-32, as `CHECK_REGIONS` features. A blank picture has gaps."""
    packed = np.packbits(pictures.reshape(len(pictures), -1), axis=1, bitorder="little")
    crcs = np.array([zlib.crc32(octets.tobytes()) for octets in packed])
    features = (crcs[:, None] >> COLUMN_BITS * np.arange(CHECK_REGIONS)) % COLUMNS
    return np.where(packed.any(axis=1, keepdims=True), features, GAP)


def sketch(pictures: Pictures) -> Nested:
    """A region holds the low bits of its least rank, or a gap. The strip's regions replace the rings' first.

    The last `CHECK_REGIONS` hold the picture's checksum instead, so that near-duplicates differ and every
    picture with any ink has features.
    """
    smoothed = smooth(pictures)
    least = minima(smoothed, RINGS)
    least[:, : STRIP.regions] = minima(smoothed, STRIP)
    features = np.where(least == NO_RANK, GAP, least % COLUMNS)
    features[:, -CHECK_REGIONS:] = checksums(pictures)
    features[features[:, -1] == GAP] = GAP
    return Nested(Patterns.from_matrix(features))
