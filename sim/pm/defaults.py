"""Each experiment's configuration: the paper's, adjusted to the patterns where they need it."""

from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.pm.config import MAX_WAIT, TOLERANCE_BITS, USUAL_TOLERANCE, PMConfig, waits
from neural_cortex.golden.pm.network import Flags, Numbers

FEEDBACK_PASSES = 5
TRIAL_EPOCHS = 600
_MODULES, _UPPER_MODULES = 8, 10
_PATCHES_DOWN, _PATCHES_ACROSS = 2, 4


def distinct(patterns: Flags) -> Flags:
    """Rows without their repeats."""
    return _counted(patterns)[0]


def _counted(patterns: Flags) -> tuple[Flags, Numbers]:
    """Rows are compared as bytes, since NumPy's own way with rows is many times slower."""
    rows = patterns.reshape(len(patterns), -1)
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    return rows[first], counts


def check_room(patterns: Flags, modules: int) -> None:
    count = len(distinct(patterns))
    if count > modules:
        raise InputError(
            f"there are {count:,} different patterns but only {modules} modules to learn them; "
            "give fewer patterns, or a [pm] configuration with more modules, or use `pm learn` for a data set"
        )


def network(images: Flags, modules: int = _MODULES, **keys: Any) -> PMConfig:
    check_room(images, modules)
    _, height, width = images.shape
    return PMConfig(
        modules,
        height * width,
        width=width,
        tolerance=separating_tolerance([images]),
        **waits_for(images, modules),
        **keys,
    )


def attention(images: Flags) -> PMConfig:
    return network(images, max(_MODULES, len(distinct(images)) + 2), attention=TRIAL_EPOCHS * len(images))


def hierarchy(images: Flags, **keys: Any) -> PMConfig:
    _, height, width = images.shape
    if height % _PATCHES_DOWN or width % _PATCHES_ACROSS:
        raise InputError(
            f"the hierarchy cuts a pattern into {_PATCHES_DOWN}×{_PATCHES_ACROSS} patches, "
            f"which suits 8×8 but not {height}×{width}; give other patterns, or a [pm] configuration"
        )
    check_room(images, _UPPER_MODULES)
    patches = [
        patch
        for band in np.split(images, _PATCHES_DOWN, axis=1)
        for patch in np.split(band, _PATCHES_ACROSS, axis=2)
    ]
    # A patch with no module of its own takes the first that comes free, which disturbs every level above.
    crowded = max(len(distinct(patch)) for patch in patches) > _MODULES
    return PMConfig(
        modules=[_UPPER_MODULES if crowded else _MODULES, *[_UPPER_MODULES] * 3],
        inputs=height * width,
        width=width,
        patch_width=width // _PATCHES_ACROSS,
        tolerance=separating_tolerance(patches),
        **waits_for(images, _UPPER_MODULES),
        **keys,
    )


def feedback(images: Flags) -> PMConfig:
    return hierarchy(images, feedback=FEEDBACK_PASSES)


def components(images: Flags) -> PMConfig:
    """Weights that cannot go negative, so that a module ignores what else is in the picture."""
    count, height, width = images.shape
    area = int(images.sum(axis=(1, 2)).min())
    if not area:
        raise InputError(
            "each pattern for bars needs a +1 cell, because the patterns are drawn over each other"
        )
    return PMConfig(
        modules=count + -(-count // 2),
        inputs=height * width,
        width=width,
        signed=False,
        threshold=area * 75 // 2,
        tolerance=192,
        damping=3,
        idle_limit=max(63, 4 * count - 1),
    )


def separating_tolerance(views: list[Flags]) -> int:
    """The usual tolerance, halved until each network can tell its two most similar patterns apart."""
    tolerance = USUAL_TOLERANCE
    for view in views:
        signs = np.where(distinct(view), 1.0, -1.0)
        cells = signs.shape[1]
        closest = (signs @ signs.T)[~np.eye(len(signs), dtype=bool)].max(initial=-cells)
        while tolerance * cells >= (cells - closest) * (1 << TOLERANCE_BITS):
            tolerance //= 2
    return tolerance


def waits_for(images: Flags, modules: int) -> dict[str, Any]:
    """Longer limits than the default if some pattern is rarer than one in `modules`."""
    gap = -(-len(images) // int(_counted(images)[1].min()))
    idle_limit, hold_limit = (min(limit, MAX_WAIT) for limit in waits(max(modules, gap)))
    return {"idle_limit": idle_limit, "hold_limit": hold_limit}
