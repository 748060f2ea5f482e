"""The record of a training run: each module's weights by epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.pm.config import PAPER_CLAMP, Level, PMConfig
from neural_cortex.golden.pm.network import Flags, Numbers


@dataclass(frozen=True, eq=False)
class History:
    """The top level at each epoch's end, and through `at(level)` the others. As an array it is `weights`."""

    config: PMConfig
    level: Level
    steps: Numbers
    """(epochs, modules, inputs): the weights in the hardware's units."""
    enabled: Flags
    """(epochs, modules)"""
    probes: Flags
    """(probed epochs, patterns, modules): what fired after each of the last epochs, with learning frozen."""
    below: tuple["History", ...] = ()

    def at(self, level: int) -> "History":
        for history in (*self.below, self):
            if level in (history.level.number, history.level.number - len(self.config.levels)):
                return history
        raise InputError(f"this history has no level {level}")

    @property
    def weights(self) -> NDArray[np.float64]:
        """(epochs, modules, inputs), in the paper's units of ±20."""
        return self.steps * (PAPER_CLAMP / self.config.weight_limit)

    @property
    def strength(self) -> NDArray[np.float64]:
        """(epochs, modules): the mean absolute weight, which the paper's figures show."""
        return np.abs(self.steps).mean(axis=-1) * (PAPER_CLAMP / self.config.weight_limit)  # type: ignore[no-any-return]

    @property
    def locked(self) -> Flags:
        """(epochs, modules): whether every weight is at the limit; if unsigned, whether any is."""
        at_limit = (
            np.abs(self.steps) > self.config.weight_limit - 0.5
        )  # The printed rule's weights are not whole numbers.
        return np.asarray(at_limit.all(axis=-1) if self.config.signed else at_limit.any(axis=-1))

    @property
    def fires(self) -> Flags:
        """(patterns, modules): what fires at the end."""
        return self.probes[-1]  # type: ignore[no-any-return]

    def pictures(self) -> NDArray[np.float64]:
        """(modules, inputs of the design): each module's last weights, seen through the levels below it.

        Values are from -1 to 1, and 0 where a module sees nothing.
        """
        level = self.level
        weights = self.steps[-1].reshape(level.networks, level.modules, -1) / self.config.weight_limit
        if level.number:
            children = self.at(level.number - 1).pictures().reshape(level.networks, level.inputs, -1)
            return np.asarray(np.maximum(weights, 0) @ children).clip(-1, 1).reshape(level.size, -1)
        pictures = np.zeros((level.networks, level.modules, self.config.inputs))
        np.put_along_axis(pictures, self.config.wiring.reshape(level.networks, 1, -1), weights, axis=2)
        return pictures.reshape(level.size, -1)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.steps.shape

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, key: Any) -> Any:
        return self.steps[key] * (PAPER_CLAMP / self.config.weight_limit)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.asarray(self.weights, dtype)

    @classmethod
    def join(cls, parts: Sequence["History"]) -> "History":
        """Runs that followed one another as one, with the last one's probes."""
        return replace(
            parts[-1],
            steps=np.concatenate([part.steps for part in parts]),
            enabled=np.concatenate([part.enabled for part in parts]),
            below=tuple(map(cls.join, zip(*(part.below for part in parts), strict=True))),
        )
