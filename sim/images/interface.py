"""`Images`: pictures learned and identified on the golden model, a simulator or a board."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.hierarchy.steps import ForwardPass
from neural_cortex.golden.images.config import ImageConfig
from neural_cortex.golden.images.sketch import CHECK_REGIONS, REGIONS, checksums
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
    _checksums: set[tuple[int, ...]]

    def _open(self, contents: Contents | None, **options: Any) -> Any:
        runner, self._checksums = super()._open(contents, **options), set()
        if contents is not None and self.config.preset == "compact":
            sketches = contents["features"].reshape(-1, REGIONS)
            self._checksums.update(map(tuple, sketches[:, -CHECK_REGIONS:].tolist()))
        return runner

    @exclusive
    def _forward(self, op: Op, patterns: Any, progress: Progress | None) -> Results:
        steps = picture_steps(self.config, op, patterns)
        if op != Op.QUERY and self.config.preset == "compact":
            steps = itertools.chain.from_iterable(map(self._storing_once, steps))
        parts = [self.run(step, progress) for step in steps]
        return Results.concatenate(parts) if parts else Results(self.config.top, np.zeros(0, np.int32))

    def _storing_once(self, step: ForwardPass) -> Iterator[ForwardPass]:
        """A second copy would tie with the first, so that distorted queries would fail the margin.

        A picture that may be held already is therefore sent as a `learn`, which stores it only if it is not.
        """
        doubted = self._runner.is_board and self.settings["learn_threshold"] == 100  # It may hold anything.
        ops = []
        for checksum in map(tuple, checksums(step.inputs).tolist()):
            ops.append(Op.LEARN if doubted or checksum in self._checksums else step.op)
            self._checksums.add(checksum)
        stop = 0
        for op, run in itertools.groupby(ops):
            start, stop = stop, stop + len(list(run))
            yield ForwardPass(op, step.inputs[start:stop])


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
