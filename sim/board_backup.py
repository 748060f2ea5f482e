"""Lending a board to a comparison: what it has learned goes to disk first, and is then given back."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from platformdirs import user_state_path

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.hierarchy import words as hierarchy_words
from neural_cortex.golden.hierarchy.config import LayeredConfig
from neural_cortex.golden.hierarchy.contents import loading_steps
from neural_cortex.golden.hierarchy.model import HierarchyModel
from neural_cortex.golden.hierarchy.steps import Clear, Step
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import loading_operations
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import encode_operations
from neural_cortex.golden.layout import Words
from neural_cortex.golden.pm import words as pm_words
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.contents import as_contents, blank_contents
from neural_cortex.golden.state import State

from .backends.serial.backend import SerialBackend
from .backends.serial.port import Port
from .hierarchy.level_port import read_levels
from .index.read_back import read_back

_log = logging.getLogger(__name__)


@contextmanager
def borrowed(board: SerialBackend, config: Config, contents: Contents | None) -> Iterator[None]:
    """Give a board `contents`, or blank it, for a while. If this process dies, `restore` undoes that."""
    learned, backup = State(board.config, _read(board)), _backup_path(board.name)
    try:
        backup.parent.mkdir(parents=True, exist_ok=True)
        learned.save(backup)
    except OSError as error:
        raise InputError(
            f"what the board has learned must be copied to disk first, but {backup.parent} cannot be "
            f"written ({error.strerror}); set XDG_STATE_HOME to a folder that can"
        ) from None
    try:
        board.exchange(_loading_words(config, contents))
        yield
    finally:
        try:
            board.exchange(_loading_words(learned.config, learned.contents))
            backup.unlink()
        except RunError:
            _log.warning(f"What the board had learned is in {backup}, and is put back when it is next used.")


def restore(backend: str) -> None:
    """Give a board what it had learned before a comparison that never finished, if there was one."""
    backup = _backup_path(backend)
    if not os.path.exists(backup):  # noqa: PTH110 (Path.exists raises in a folder that cannot be searched)
        return
    spare = backup.with_suffix(f".{time.time_ns()}.state")
    with SerialBackend(Port(backend.partition(":")[2])) as board:
        learned = State.load(backup)
        if learned.config != board.config:
            backup.rename(spare)
            _log.warning(
                f"A comparison was cut short on another design. What that had learned is in {spare}."
            )
            return
        # The board may have been programmed since, and nothing tells its contents from test patterns.
        State(board.config, _read(board)).save(spare)
        board.exchange(_loading_words(learned.config, learned.contents))
        backup.unlink()
    _log.warning(
        "A comparison on this board was cut short, so it has been given back what it had learned before. "
        f"What it held just now is in {spare}."
    )


def _backup_path(backend: str) -> Path:
    device = backend.partition(":")[2].partition("@")[0]
    digest = hashlib.sha256(os.fsencode(os.path.realpath(device))).hexdigest()[:16]
    return user_state_path("neural-cortex", appauthor=False) / f"board-{digest}.state"


def _read(board: SerialBackend) -> Contents:
    """Settings cannot be read from a core, so they are those that the board starts with."""
    config, settings = board.config, list(board.connection.description.settings)
    if isinstance(config, IndexConfig):
        return read_back(config, board, settings)
    if isinstance(config, LayeredConfig):
        lower = [[setting.initial for setting in level.settings] for level in config.levels[:-1]]
        return read_levels(config, board, [*lower, settings])
    assert isinstance(config, PMConfig)
    modules = pm_words.decode_modules(
        config, board.exchange(pm_words.commands(config, config.ops.READ)).words
    )
    return as_contents(config, modules, {s.name: v for s, v in zip(config.settings, settings, strict=True)})


def _loading_words(config: Config, contents: Contents | None) -> Words:
    """The commands that leave a core with `contents`, or blank, whatever it held."""
    if isinstance(config, IndexConfig):
        loading = loading_operations(config, contents or IndexModel(config).contents())
        return encode_operations(config, Operations.concatenate([Operations.of(Op.CLEAR), loading]))
    if isinstance(config, LayeredConfig):
        steps: list[Step] = [Clear(), *loading_steps(config, contents or HierarchyModel(config).contents())]
        return np.concatenate([hierarchy_words.encode_step(config, step) for step in steps])
    assert isinstance(config, PMConfig)
    return pm_words.load_commands(config, contents or blank_contents(config))
