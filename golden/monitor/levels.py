"""From a running mean to its level."""

import numpy as np

from ..index.patterns import Integers
from .scale import Scale
from .views import LEVELS

EVEN_BITS = 5
"""The first 2**5 levels on each side of the origin are one step each."""
OCTAVE_BITS = 3
"""Beyond them, each doubling of the distance from the origin takes 2**3 levels."""
MIDDLE = LEVELS // 2


def levels_of(means: Integers, scale: Scale) -> Integers:
    """Levels never fall as the mean rises, and only those over 2**17 steps out share the outermost."""
    steps = (means - scale.origins) // scale.steps
    outward = np.where(steps < 0, ~steps, steps)
    octave = np.maximum(np.frexp(outward)[1] - 1 - EVEN_BITS, 0)
    within_octave = (outward >> octave + EVEN_BITS - OCTAVE_BITS) - (1 << OCTAVE_BITS)
    far = (1 << EVEN_BITS) + (octave << OCTAVE_BITS) + within_octave
    outward = np.where(outward < 1 << EVEN_BITS, outward, np.minimum(far, MIDDLE - 1))
    return np.where(steps < 0, MIDDLE + ~outward, MIDDLE + outward)
