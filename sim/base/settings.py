"""Run-time settings, from what a user passes to the numbers that a command carries."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError

Choices = Mapping[str, Sequence[str]]
"""For each setting whose values are words, those words in the order of their numbers."""


def encode_settings(config: Config, values: Mapping[str, Any], choices: Choices) -> tuple[Any, Any]:
    """The `op` and the `argument` of a command for each value, after checking them all."""
    settings = {setting.name: setting for setting in config.settings}
    ops, arguments = np.zeros((2, len(values)), np.int64)
    for row, (name, value) in enumerate(values.items()):
        if name not in settings:
            raise InputError(f"{name!r} is no run-time setting; those are {', '.join(settings)}")
        number: Any = value
        if words := choices.get(name):
            if value not in words:
                raise InputError(f"{name} can be {' or '.join(map(repr, words))}, not {value!r}")
            number = words.index(value)
        maximum = settings[name].maximum
        if not isinstance(number, Real | np.bool_) or not 0 <= float(number) <= maximum or number % 1:
            raise InputError(f"{name} must be a whole number from 0 to {maximum:,}, not {value!r}")
        ops[row], arguments[row] = settings[name].op, round(float(number))
    return ops, arguments
