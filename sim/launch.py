"""From a configuration to a running core. Amaranth is imported only here, so the golden model starts fast."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neural_cortex.golden.config import Config, Contents

from .backends.contract import Backend
from .backends.serial import is_board

File = str | os.PathLike[str]
CoreMaker = Callable[..., Any]
"""Takes a configuration, and the contents if there are any, and gives a `Core`: usually the class itself."""


def launch(
    backend: str,
    config: Config,
    contents: Contents | None = None,
    *,
    core: CoreMaker | None = None,
    waves: File | None = None,
    verilog: File | None = None,
) -> Backend:
    from neural_cortex.hdl.designs import make_core

    from .backends import checked_wave_file, open_backend

    if waves is not None and not is_board(backend):
        checked_wave_file(Path(waves))  # first, since Amaranth warns of a core that is made and not used
    if is_board(backend):
        from .board_backup import restore

        restore(backend)
    return open_backend(backend, make_core(config, contents, kind=core), waves=waves, verilog=verilog)
