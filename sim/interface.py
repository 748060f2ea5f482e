"""What `Index`, `Hierarchy` and `PM` share: configuration, saving, loading, copying and use from threads."""

import dataclasses
import os
import threading
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import check_contents, load_config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.moves import with_given_settings
from neural_cortex.golden.state import State

from .backends.serial import board_config, is_board
from .launch import File
from .locking import exclusive


class Interface(ABC):
    """A design on a back end. Threads may share one: each call runs whole, and the others wait for it.

    A pickle or a copy holds the same contents and settings, and starts a simulator of its own.
    """

    _config_type: ClassVar[type[Config]]

    def __init__(self, config: Config | File | None, keys: dict[str, Any], **options: Any) -> None:
        """`options` are the constructor's keywords that a copy is given too, `backend` among them."""
        if config is None and not self._is_whole(keys):
            config = board_config(options["backend"])
        self.config: Any = self._configured(config, keys)
        self.encoder: dict[str, Any] | None = None
        """The saved form of whatever made the inputs, which `save` and `load` carry along."""
        self._options = options
        self._lock = threading.RLock()

    @classmethod
    def load(cls, path: File, *, backend: str = "rtl", **keywords: Any) -> Self:
        """Continue from a saved state. Keywords are the constructor's, and can change the design."""
        state = State.load(path)
        if not isinstance(state.config, cls._config_type):
            raise InputError(
                f"{path}: holds a design of [{state.config.table}], not [{cls._config_type.table}]"
            )
        if on_board := board_config(backend):
            state = state.moved_to(on_board, keep_settings=True)
        fields = {field.name for field in dataclasses.fields(cls._config_type)}
        config = cls._configured(state.config, {key: keywords[key] for key in fields & keywords.keys()})
        return cls._from_state(state.moved_to(config), {"backend": backend, **keywords})

    def save(self, path: File) -> None:
        self.state().save(path)

    @exclusive
    def state(self) -> State:
        return State(self.config, self.contents(), self.encoder)

    @abstractmethod
    def contents(self) -> Contents:
        """What the design holds. An RTL back end is asked for it."""

    @abstractmethod
    def close(self) -> None:
        """Stop the simulator or release the port, and finish the waves."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        if is_board(backend := self._options["backend"]):
            raise InputError(f"there is only one board on {backend}, so it cannot be copied; use `save`")
        return self._from_state, (self.state(), self._options)

    @classmethod
    def _from_state(cls, state: State, keywords: dict[str, Any]) -> Self:
        constructor: Any = cls
        made: Self = constructor(state.config, contents=state.contents, **keywords)
        made.encoder = state.encoder
        return made

    @classmethod
    def _is_whole(cls, keys: dict[str, Any]) -> bool:
        """Whether keywords alone describe the design, rather than change what a board reports."""
        return bool(keys)

    @classmethod
    def _configured(cls, config: Config | File | None, keys: dict[str, Any]) -> Config:
        """A configuration or its file, checked to be this design's, with `keys` changed."""
        if isinstance(config, str | os.PathLike):
            config = load_config(config)
        if config is not None and not isinstance(config, cls._config_type):
            found = getattr(config, "table", config)
            raise InputError(f"{cls.__name__} needs a [{cls._config_type.table}] table, not [{found}]")
        if config is not None and not keys:
            return config
        return cls._config_type.from_table((config.to_table() if config else {}) | keys)

    def _starting(self, contents: Contents | None, keys: dict[str, Any]) -> Contents | None:
        """The checked contents, in which a setting that was given as a keyword has that value."""
        if contents is not None:
            contents = with_given_settings(contents, self.config, keys)
            check_contents(self.config, contents)
        return contents


def checked_names(names: Any) -> Any:
    """A boolean mask would be read as the names 0 and 1, and nothing says what it is a mask of."""
    values = names if isinstance(names, list | tuple) else np.asarray(names).ravel()
    typed = isinstance(values, np.ndarray) and values.dtype != object
    if {bool, np.bool_} & set(map(type, values[:1] if typed else values)):
        raise InputError(
            "names are whole numbers, not True and False; for a mask over results give results.name[mask], "
            "and for a mask over names numpy.flatnonzero(mask)"
        )
    return names
