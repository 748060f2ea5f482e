"""A comparison overwrites what a board has learned, so that is saved to disk first and then restored."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from platformdirs import user_state_path

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import make_model
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.state import State

from ..backends.contract import Backend
from ..backends.serial import open_board
from ..backends.serial.backend import SerialBackend
from .runner import CoreRunner

_log = logging.getLogger(__name__)


@contextmanager
def replaced(
    runner_type: type[CoreRunner], backend: Backend, config: Config, contents: Contents | None
) -> Iterator[None]:
    """Give a board `contents`, or blank it, for a while. If this process dies, `recover` undoes that."""
    board = cast(SerialBackend, backend)
    learned, backup = _read(runner_type, board), _backup_path(board.name)
    try:
        backup.parent.mkdir(parents=True, exist_ok=True)
        learned.save(backup)
    except OSError as error:
        raise InputError(
            f"what the board has learned must be copied to disk first, but {backup.parent} cannot be "
            f"written ({error.strerror}); set XDG_STATE_HOME to a folder that can"
        ) from None
    try:
        runner_type(config, board).load(contents or make_model(config).contents())
        yield
    finally:
        try:
            runner_type(board.config, board).load(learned.contents)
            backup.unlink()
        except RunError:
            _log.warning(f"What the board had learned is in {backup}, and is put back when it is next used.")


def recover(runner_type: type[CoreRunner], backend: str, config: Config) -> None:
    """Give a board what it had learned before a comparison that never finished, if there was one."""
    backup = _backup_path(backend)
    if not os.path.exists(backup):  # noqa: PTH110 (Path.exists raises in a folder that cannot be searched)
        return
    spare = backup.with_suffix(f".{time.time_ns()}.state")
    with open_board(backend) as board:
        learned = State.load(backup)
        if learned.config != board.config:
            backup.rename(spare)
            _log.warning(
                f"A comparison was cut short on another design. What that had learned is in {spare}."
            )
            return
        if board.config.table != config.table:
            return  # The caller is about to be refused, and the backup waits for one of the right design.
        # The board may have been programmed since, and nothing tells its contents from test patterns.
        _read(runner_type, board).save(spare)
        runner_type(board.config, board).load(learned.contents)
        backup.unlink()
    _log.warning(
        "A comparison on this board was cut short, so it has been given back what it had learned before. "
        f"What it held just now is in {spare}."
    )


def _backup_path(backend: str) -> Path:
    device = backend.partition(":")[2].partition("@")[0]
    digest = hashlib.sha256(os.fsencode(os.path.realpath(device))).hexdigest()[:16]
    return user_state_path("neural-cortex", appauthor=False) / f"board-{digest}.state"


def _read(runner_type: type[CoreRunner], board: SerialBackend) -> State:
    """Settings cannot be read from a core, so they are those that the board starts with."""
    runner = runner_type(board.config, board)
    runner.assume_settings(board.connection.description.settings)
    return State(board.config, runner.contents())
