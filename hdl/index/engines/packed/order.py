"""The order in which to store vectors so that each row's box is small."""

import numpy as np

from neural_cortex.golden.index.patterns import Array, Integers


def row_order(features: Array, lanes: int) -> Integers:
    """A permutation of the vectors, shaped (vectors, regions), that puts alike ones in the same row.

    As a k-d tree does, it halves them again and again by their most widely spread region. Every cut falls
    between two rows.
    """
    order = np.arange(len(features))
    parts = [order]
    while parts:
        part = parts.pop()
        if len(part) > lanes:
            levels = features[part]
            spread = np.abs(levels - levels.mean(axis=0)).sum(axis=0)
            part[:] = part[np.argsort(levels[:, spread.argmax()], kind="stable")]
            parts += np.split(part, [-(-len(part) // lanes) // 2 * lanes])
    return order
