"""From a back end's name to a running design. Amaranth is imported only when there is a core to make."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import ModelMaker, check_contents, make_model
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import File

from ..backends import open_backend
from ..backends.contract import Backend
from ..backends.serial import is_board
from ..backends.simulators import checked_wave_file
from . import board_backup
from .runner import GOLDEN, CoreRunner

CoreMaker = Callable[..., Any]
"""Takes a configuration, and the contents if there are any, and gives a `Core`. A class will do."""


def open_runner(
    runner_type: type[CoreRunner],
    config: Config,
    contents: Contents | None = None,
    *,
    backend: str,
    core: CoreMaker | None = None,
    model: ModelMaker | None = None,
    waves: File | None = None,
) -> Any:
    """A design that starts with `contents`. Without any it is blank, or on a board as it was left.

    A core is built blank and loaded through commands, so that one cached build serves every state. With
    external memory that would take too long, so a simulated core is built with its contents, as an image.
    """
    if backend == GOLDEN:
        if core or waves:
            raise InputError("the golden back end has no RTL, so it takes no core and writes no waves")
        return runner_type.golden(make_model(config, contents, kind=model))
    if contents is not None:
        check_contents(config, contents)
    built_in = contents if config.external and not is_board(backend) else None
    runner = runner_type(config, _launch(runner_type, config, built_in, backend, core, waves), model)
    try:
        if built_in is not None:
            runner.assume_settings(config.starting_settings(built_in))
        elif contents is not None:
            runner.load(contents)
    except BaseException:
        runner.close()
        raise
    return runner


@contextmanager
def core_under_test(
    runner_type: type[CoreRunner], config: Config, contents: Contents | None, backend: str, **options: Any
) -> Iterator[Backend]:
    """A core that is built with `contents`. A board is loaded with them, and gets its own back afterwards."""
    if backend == GOLDEN:
        raise InputError("compare checks RTL against the golden model, so its back end cannot be golden")
    on_board = is_board(backend)
    with closing(_launch(runner_type, config, None if on_board else contents, backend, **options)) as rtl:
        with board_backup.replaced(runner_type, rtl, config, contents) if on_board else nullcontext():
            yield rtl


def _launch(
    runner_type: type[CoreRunner],
    config: Config,
    contents: Contents | None,
    backend: str,
    core: CoreMaker | None = None,
    waves: File | None = None,
    verilog: File | None = None,
) -> Backend:
    from neural_cortex.hdl.designs import make_core

    if is_board(backend):
        board_backup.recover(runner_type, backend, config)
    elif waves is not None:
        checked_wave_file(Path(waves))  # This comes first, since Amaranth warns of a core that goes unused.
    return open_backend(backend, make_core(config, contents, kind=core), waves=waves, verilog=verilog)
