"""A runner executes a design's operations on one back end: the golden model, or a core somewhere."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, cast

from neural_cortex.golden.config import Contents
from neural_cortex.golden.designs import ModelMaker, make_model

from ..backends.contract import Backend
from ..backends.serial import is_board
from ..backends.serial.backend import SerialBackend

GOLDEN = "golden"


class GoldenRunner:
    """The golden model as a back end. It takes operations as they are, so no word is ever packed."""

    name = GOLDEN
    is_board = is_clocked = False

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def settings(self) -> list[dict[str, int]]:
        return cast(list[dict[str, int]], self.model.current_settings())

    def __getattr__(self, name: str) -> Any:
        """The model has the rest of a runner's methods, such as `run` and `contents`."""
        return getattr(self.model, name)

    def close(self) -> None:
        """There is nothing to release."""


class CoreRunner(ABC):
    """The host's side of a core, in a simulator or on a board. Each design has a subclass.

    A runner only exchanges words, so a `Backend` is free to serve the core's other ports, such as a memory's.
    """

    is_clocked = True
    golden = GoldenRunner
    """What takes this class's place on the golden back end."""

    def __init__(self, config: Any, backend: Backend, model: ModelMaker | None = None) -> None:
        self.config, self.backend, self.name = config, backend, backend.name
        self._model_maker = model
        self.is_board = is_board(self.name)
        self.settings = [{each.name: each.initial for each in part.settings} for part in config.parts]
        """For each of `config.parts`. A core's settings cannot be read, so the runner tracks each change."""
        if self.is_board:
            self.assume_settings(cast(SerialBackend, backend).settings)

    def assume_settings(self, values: Any) -> None:
        self.settings[-1] = dict(zip(self.settings[-1], values, strict=True))

    @cached_property
    def model(self) -> Any:
        """A golden model with the core's contents, to look inside. Drop it when the contents change."""
        return make_model(self.config, self.contents(), kind=self._model_maker)

    @abstractmethod
    def contents(self) -> Contents:
        """Read back all that the core holds."""

    @abstractmethod
    def load(self, contents: Contents) -> None:
        """Give these contents to a simulated core that has just started, or to a board in any state."""

    def close(self) -> None:
        self.backend.close()
