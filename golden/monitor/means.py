"""Running means, in fixed point. Values are offset so that none is negative."""

from itertools import accumulate

import numpy as np

from ..index.patterns import Integers

GAP = -1


def running_means(start: Integers, values: Integers, shift: int) -> Integers:
    """The means after each row of `values`, shaped (rows, channels). A gap leaves its mean as it was."""

    def follow(mean: int, value: int) -> int:
        return mean if value == GAP else mean + (value - mean >> shift)

    channels = zip(start.tolist(), values.T.tolist(), strict=True)
    return np.array([list(accumulate(each, follow, initial=mean)) for mean, each in channels]).T[1:]
