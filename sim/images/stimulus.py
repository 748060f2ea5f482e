"""Seeded random pictures, and the words that the golden model answers to them."""

from collections.abc import Iterator

import numpy as np

from neural_cortex.golden.images.model import ImageModel
from neural_cortex.golden.images.window import Pictures

from ..base.design import Workload
from ..base.vectors import Vectors
from ..hierarchy.stimulus import random_steps, step_batches

_ORIGINALS = 12
_SHAPES = 5


def random_pictures(count: int, side: int = 128, seed: int = 0) -> Pictures:
    """Tilted ellipses and rectangles that invert one another, and may cross the frame."""
    rng = np.random.default_rng(seed)
    pictures = np.zeros((count, side, side), bool)
    rows, columns = np.mgrid[:side, :side] / side
    for picture in pictures:
        for _ in range(_SHAPES):
            centre, (height, width) = complex(*rng.uniform(0.2, 0.8, 2)), rng.uniform(0.05, 0.35, 2)
            turned = (columns + 1j * rows - centre) * np.exp(1j * rng.uniform(0, np.pi))
            distance = np.hypot if rng.random() < 0.5 else np.maximum
            picture ^= distance(np.abs(turned.real) / width, np.abs(turned.imag) / height) < 1
    return pictures


def image_vectors(model: ImageModel, workload: Workload) -> Iterator[Vectors]:
    seed = workload.seed
    rng = np.random.default_rng([seed, 1])
    originals = random_pictures(_ORIGINALS, model.config.side, seed)
    originals[0], originals[1] = False, True

    def draw_one() -> Pictures:
        noise = rng.choice((0, 0.002, 0.02), p=(0.5, 0.3, 0.2))
        picture: Pictures = originals[rng.integers(_ORIGINALS)]
        flips: Pictures = rng.random(picture.shape) < noise
        return picture ^ flips

    def draw(size: int) -> Pictures:
        return np.array([draw_one() for _ in range(size)])

    return step_batches(model, random_steps(model, workload, draw))
