"""What a PM design holds, as `Contents`: one row a module, padded with zeros to the largest network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..config import Contents
from ..errors import InputError
from .config import COIN_BITS, PMConfig

PARTS = ("weights", "predictors", "countdown", "coin", "trial", "enabled")
"""The arrays that hold the modules.

Beside them, `settings` has the current values in the order of `config.settings`, and `shuffle`, if present,
has the host's seed and the count of numbers drawn from it.
"""
MAX_SEED = (1 << 63) - 1


def blank_contents(config: PMConfig) -> dict[str, NDArray[Any]]:
    """The state after reset. Blank modules differ only in their coins, which is enough."""
    total = config.total_modules
    starting = zip(config.levels, config.each("start_modules"), strict=True)
    return {
        "weights": np.zeros((total, config.most_inputs), np.int16),
        "predictors": np.zeros((total, config.most_modules), np.int16),
        "countdown": np.zeros(total, np.int32),
        "coin": np.arange(total, dtype=np.int32),
        "trial": np.zeros(total, np.int32),
        "enabled": np.concatenate(
            [np.arange(level.size) % level.modules < n for level, n in starting]
        ).astype(np.int8),
        "settings": np.array([setting.initial for setting in config.settings], np.int32),
    }


def seeded_contents(config: PMConfig, seed: int) -> dict[str, NDArray[Any]]:
    """Small random weights and random coins. Raw bits, unlike NumPy's distributions, never change."""
    contents = blank_contents(config)
    bits = np.random.PCG64([seed, 0])
    lowest = -config.start_weight if config.signed else 0
    for level in config.levels:
        draws = bits.random_raw((level.size, level.inputs)) % (config.start_weight - lowest + 1)
        contents["weights"][level.span, : level.inputs] = draws.astype(np.int64) + lowest
    contents["weights"] *= contents["enabled"][:, None]
    contents["coin"][:] = bits.random_raw(config.total_modules) >> (64 - COIN_BITS)
    contents["countdown"][:] = config.idle_limit
    return contents


def is_untrained(config: PMConfig, contents: Contents) -> bool:
    return bool(np.abs(contents["weights"]).max() <= config.start_weight)


def as_contents(config: PMConfig, parts: Contents, settings: Mapping[str, int]) -> dict[str, NDArray[Any]]:
    """In the same types whichever back end they came from."""
    values = {**parts, "settings": np.array(list(settings.values()))}
    return {name: values[name].astype(blank.dtype) for name, blank in blank_contents(config).items()}


def ranges(config: PMConfig) -> Mapping[str, tuple[int, int]]:
    """The lowest and highest value of each part."""
    widths = {part: (0, (1 << config.result_layout[part].width) - 1) for part in PARTS}
    return widths | {"weights": (config.lowest_weight, config.weight_limit)}


def check_contents(config: PMConfig, contents: Contents) -> None:
    """Refuse contents that no core with this configuration could hold."""
    limits: dict[str, tuple[Any, Any]] = dict(ranges(config))
    limits["settings"] = (0, np.array([setting.maximum for setting in config.settings]))
    for name, blank in blank_contents(config).items():
        if name not in contents:
            raise InputError(f"the PM state has no {name!r}")
        values, (low, high) = contents[name], limits[name]
        if values.shape != blank.shape or values.dtype.kind not in "iub":
            raise InputError(
                f"the PM state's {name!r} must be whole numbers shaped {blank.shape} for this configuration, "
                f"not {values.dtype} shaped {values.shape}"
            )
        if ((values < low) | (values > high)).any():
            raise InputError(f"the PM state's {name!r} must be from {low} to {high} for this configuration")
    for level in config.levels:
        for name, used in level.places.items():
            if contents[name][level.span, used:].any():
                raise InputError(f"the PM state has more than {used} {name} a module at level {level.number}")
    shuffle = contents.get("shuffle", np.zeros(2, np.int64))
    if shuffle.shape != (2,) or shuffle.dtype != np.int64 or shuffle.min() < 0:
        raise InputError("the PM state's 'shuffle' must be a seed and a count")
