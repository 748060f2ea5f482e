"""`Images`: pictures learned and identified on the golden model, a simulator or a board."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.hierarchy.steps import ForwardPass
from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.operations import Results

from ..backends.contract import Progress
from ..backends.resource import exclusive
from ..hierarchy.interface import Hierarchy

_PIXELS_PER_STEP = 1 << 18  # keeps the golden model's arrays in the processor's cache


class Images(Hierarchy):
    """A `Hierarchy` whose patterns are pictures: an array shaped (pictures, side, side), with 1 for ink.

    Keywords are the keys of `[images]`, as in `Images(preset="paper", backend="golden")`.
    """

    config: ImageConfig

    _config_type = ImageConfig

    @exclusive
    def _forward(self, op: Op, patterns: Any, progress: Progress | None) -> Results:
        parts = [self.run(step, progress) for step in picture_steps(self.config, op, patterns)]
        return _joined(self.config, op, parts)


def picture_steps(config: ImageConfig, op: Op, pictures: Any) -> Iterator[ForwardPass]:
    """Check a user's pictures, and split them into steps of bounded size."""
    side = config.side
    try:
        array = np.asarray(pictures)
    except ValueError:
        raise InputError(f"every picture must be {side} × {side} pixels") from None
    if len(array.shape) and not len(array):
        return
    if array.ndim not in (2, 3) or array.shape[-2:] != (side, side):
        raise InputError(f"pictures must be shaped (pictures, {side}, {side}), not {array.shape}")
    if array.dtype != bool and not np.isin(array, (0, 1)).all():
        raise InputError("a pixel must be 1 or True for ink, and 0 or False for none")
    array, size = array.astype(bool, copy=False).reshape(-1, side, side), _PIXELS_PER_STEP // config.pixels
    for start in range(0, len(array), size):
        yield ForwardPass(op, array[start : start + size])


def _joined(config: ImageConfig, op: Op, parts: list[Results]) -> Results:
    results = Results(config.top, np.full(sum(map(len, parts)), op, np.int32))
    if parts:
        code, name, names, scores = (
            np.concatenate([getattr(part, key) for part in parts])
            for key in ("code", "name", "match_names", "match_scores")
        )
        results.code, results.name = code, name
        results.set_matches(slice(None), names, scores)
        if cycles := [part.cycles for part in parts if part.cycles is not None]:
            results.cycles = np.concatenate(cycles)
    return results
