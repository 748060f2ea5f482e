"""The paper's features: the run lengths of a ring around each pixel of ink."""

import numpy as np

from ..hierarchy.steps import Nested
from ..index.patterns import Patterns, offsets_of
from .window import Pictures, circle, window

POINTS = 64
RING = circle(8, POINTS)
MAX_RUNS = 16
LONGEST_RUN = POINTS - 1


def ring_codes(pictures: Pictures) -> Nested:
    """A code for each pixel of ink, in raster order, unless its ring is all ink.

    A code is the ring's first `MAX_RUNS` run lengths. It starts with a run of ink, which may be 0.
    """
    rings = window(pictures, RING)
    kept = pictures & (rings != (1 << POINTS) - 1)
    rings = rings[kept]
    edges = rings ^ (rings << 1 | 1)
    lengths = np.minimum(np.bitwise_count(edges) + 1, MAX_RUNS)
    stops = np.empty((MAX_RUNS, len(rings)), np.uint8)
    for stop in stops:
        lower = edges - 1
        stop[:] = np.bitwise_count(lower & ~edges)  # This is the lowest edge's position, or 64 if none.
        edges &= lower
    runs = np.minimum(np.diff(stops, axis=0, prepend=np.uint8(0)), LONGEST_RUN).T
    features = runs[np.arange(MAX_RUNS) < lengths[:, None]].astype(np.int32)

    counts = kept.sum(axis=(1, 2))
    one_empty_code_at = offsets_of(counts)[:-1][counts == 0]
    codes = Patterns(offsets_of(np.insert(lengths, one_empty_code_at, 0)), features)
    return Nested(codes, (offsets_of(np.maximum(counts, 1)),))
