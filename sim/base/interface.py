"""The base of `Index`, `Hierarchy`, `Images` and `PM`: configuration, settings, saved state and copies."""

import dataclasses
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar, cast

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import ModelMaker, configured
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import File
from neural_cortex.golden.moves import with_given_settings
from neural_cortex.golden.state import State

from ..backends.resource import Closing, exclusive
from ..backends.serial import board_config
from .launch import CoreMaker, open_runner
from .runner import CoreRunner

Returned = TypeVar("Returned")


class Interface(Closing):
    """A design on a back end: `golden`, `rtl` (the fastest simulator), a simulator's name or `serial:PORT`.

    `config` is a configuration or a TOML file, and keywords such as `names=1024` give or change its keys.
    Without `config`, a board reports its own. `core` makes the RTL in place of the design's own, and `model`
    does so for the golden model. `waves` is a VCD file to write.

    Threads may share one: each call runs whole, and the others wait for it. A pickle or a copy holds the
    same contents and settings, and starts a simulator of its own.
    """

    _config_type: ClassVar[type[Config]]
    _runner_type: ClassVar[type[CoreRunner]]

    def __init__(
        self,
        config: Config | File | None = None,
        *,
        backend: str = "rtl",
        contents: Contents | None = None,
        core: CoreMaker | None = None,
        model: ModelMaker | None = None,
        waves: File | None = None,
        **keys: Any,
    ) -> None:
        config = board_config(backend) if config is None else config
        self.config: Any = configured(self._config_type, config, keys)
        self.encoder: dict[str, Any] | None = None
        """The saved form of whatever made the inputs, which `save` and `load` carry along."""
        self.seconds = 0.0
        """The time spent running operations, without compiling or loading."""
        self._lock = threading.RLock()
        self._options: dict[str, Any] = {"backend": backend, "core": core, "model": model}
        """The constructor's keywords that a copy is given too."""
        if contents is not None:
            contents = with_given_settings(contents, self.config, keys)
        self._runner = self._open(contents, waves=waves, **self._options)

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
        keys = {key: keywords[key] for key in fields & keywords.keys()}
        config = configured(cls._config_type, state.config, keys)
        return cls._from_state(state.moved_to(config), {"backend": backend, **keywords})

    def save(self, path: File) -> None:
        self.state().save(path)

    @exclusive
    def state(self) -> State:
        return State(self.config, self.contents(), self.encoder)

    @exclusive
    def contents(self) -> Contents:
        """What the design holds. An RTL back end is asked for it."""
        return cast(Contents, self._runner.contents())

    @property
    def backend(self) -> str:
        """The back end's name, with `rtl` resolved to a simulator."""
        return cast(str, self._runner.name)

    @property
    def is_clocked(self) -> bool:
        """Whether the back end counts cycles, as all but the golden model do."""
        return cast(bool, self._runner.is_clocked)

    @property
    def settings(self) -> dict[str, int | str]:
        """The current run-time settings. In a hierarchy of indexes they are the top level's."""
        current = zip(self.config.settings, self._runner.settings[-1].values(), strict=True)
        return {each.name: each.words[value] if each.words else value for each, value in current}

    @exclusive
    def close(self) -> None:
        """Stop the simulator or release the port, and finish the waves."""
        self._runner.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.config}, backend={self.backend!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._runner.is_board:
            raise InputError(f"there is only one board on {self.backend}, so it cannot be copied; use `save`")
        return self._from_state, (self.state(), self._options)

    @classmethod
    def _from_state(cls, state: State, keywords: dict[str, Any]) -> Self:
        made = cls(state.config, contents=state.contents, **keywords)
        made.encoder = state.encoder
        return made

    def _open(self, contents: Contents | None, **options: Any) -> Any:
        return open_runner(self._runner_type, self.config, contents, **options)

    def _timed(self, work: Callable[..., Returned], *arguments: Any, **keywords: Any) -> Returned:
        """Do the work while other threads wait, and add its time to `seconds`."""
        with self._lock:
            start = time.perf_counter()
            returned = work(*arguments, **keywords)
            self.seconds += time.perf_counter() - start
            return returned
