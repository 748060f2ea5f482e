"""The experiments' own patterns, as ±1 images."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Images = NDArray[np.int8]

BAR_SIDE = 8
BAR_CHANCE = 1 / 8
TEMPLATES, TEMPLATE_NOISE = 8, 0.1

_SHAPES = """
...##... ........ ...##... ######## ##...... ######## ##....## ##....## ##....##
...##... ........ ...##... ######## ##...... ######## .##..##. ##....## ##....##
...##... ........ ...##... ...##... ##...... ##....## ..####.. ##....## ##....##
...##... ######## ######## ...##... ##...... ##....## ...##... ##....## ########
...##... ######## ######## ...##... ##...... ##....## ...##... ##....## ########
...##... ........ ...##... ...##... ##...... ##....## ..####.. ##....## ##....##
...##... ........ ...##... ...##... ######## ######## .##..##. ######## ##....##
...##... ........ ...##... ...##... ######## ######## ##....## ######## ##....##
"""


def signs(white: NDArray[np.bool_]) -> Images:
    return np.where(white, 1, -1).astype(np.int8)


def pairs() -> Images:
    """The paper's six 2×2 patterns with two white cells."""
    return signs(np.array([np.isin(range(4), pair) for pair in combinations(range(4), 2)])).reshape(6, 2, 2)


def shapes() -> Images:
    """Nine 8×8 shapes."""
    rows = [[list(row) for row in line.split()] for line in _SHAPES.strip().splitlines()]
    return signs(np.array(rows).swapaxes(0, 1) == "#")


def bars() -> Images:
    """Földiák's 16 bars: the rows, then the columns."""
    rows = np.repeat(np.eye(BAR_SIDE, dtype=bool)[:, :, None], BAR_SIDE, axis=2)
    return signs(np.concatenate([rows, rows.swapaxes(1, 2)]))


def noisy_templates(
    inputs: int, density: float, copies: int, seed: int, rarest: float = 1 / TEMPLATES
) -> tuple[Images, Images]:
    """Eight random templates, whose cells are white with chance `density`, and copies with cells flipped.

    The last template has the share `rarest` of the copies, and the others share the rest equally.
    """
    random = np.random.default_rng(seed)
    templates = random.random((TEMPLATES, inputs)) < density
    shares = [(1 - rarest) / (TEMPLATES - 1)] * (TEMPLATES - 1) + [rarest]
    chosen = templates[random.choice(TEMPLATES, copies, p=shares)]
    return signs(templates), signs(chosen ^ (random.random(chosen.shape) < TEMPLATE_NOISE))
