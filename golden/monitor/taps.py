"""From rows of levels to patterns."""

import numpy as np

from ..index.patterns import Array
from .views import View


def patterns_of(view: View, history: Array, levels: Array, age: int = 0) -> Array:
    """For each row of `levels`, the pattern of `age` rows before. `history` holds the `view.reach` before it.

    A pattern has the newest tap's channels first.
    """
    rows = np.concatenate([history, levels])
    starts = (view.reach - age - tap * view.stride for tap in range(view.taps))
    return np.hstack([rows[start : start + len(levels)] for start in starts])
