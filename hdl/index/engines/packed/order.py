"""The order in which to store vectors so that each row's box is small."""

import numpy as np

from neural_cortex.golden.index.patterns import Array, Integers


def row_order(features: Array, lanes: int) -> Integers:
    """A permutation of the vectors, shaped (vectors, regions), that puts alike ones in the same row.

    As a k-d tree does, it cuts them in two again and again along one region. Every cut falls between rows.
    """
    order = np.arange(len(features))
    parts = [order]
    while parts:
        part = parts.pop()
        if len(part) > lanes:
            region, cut = _best_cut(features[part], lanes)
            part[:] = part[np.argsort(features[part, region], kind="stable")]
            parts += np.split(part, [cut])
    return order


def _best_cut(levels: Array, lanes: int) -> tuple[int, int]:
    """The region, and the number of vectors below the cut, that take most from that region's variance."""
    count = len(levels)
    margin = count // lanes // 8 * lanes  # Cuts near the ends would make the tree deep, and so slow to build.
    cuts = np.arange(lanes + margin, count - margin, lanes)
    sums_below = np.sort(levels - levels.mean(axis=0), axis=0).cumsum(axis=0)[cuts - 1].T
    region, place = divmod(int((sums_below**2 / (cuts * (count - cuts))).argmax()), len(cuts))
    return region, int(cuts[place])
