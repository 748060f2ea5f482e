"""What a back end is: something that moves words through a core's streams."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.layout import Words

if TYPE_CHECKING:
    from .storage import Storage

Progress = Callable[[int], object]
"""Called with the number of operations finished since the previous call."""


class Answer(NamedTuple):
    words: Words
    """Every result beat, in order."""
    cycles: NDArray[np.int64]
    """Per operation, the clocks since the previous result, with input offered back to back."""


class Backend(Protocol):
    """A running core, which keeps its state between calls."""

    name: str
    storage: "Storage | None"
    """The contents of a simulated external memory, if the core has one."""

    def exchange(self, commands: Words, progress: Progress | None = None) -> Answer:
        """Send whole operations and collect one result for each. Raises `RunError` on a hang."""

    def reset(self) -> None:
        """Pulse the core's reset and wait until it is ready again."""

    def close(self) -> None: ...
