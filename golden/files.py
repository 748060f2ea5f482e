"""The rules for every file that is written: it replaces only its own kind, and edits are backed up."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

File = str | os.PathLike[str]

_OPEN_STREAMS = (Path("/dev"), Path("/dev/fd"))


def refuse_other_kind(path: File, kind: str, is_kind: Callable[[BinaryIO], bool]) -> None:
    """Raise `InputError` if `path` is a file with contents that `is_kind` does not recognise."""
    path = Path(path)
    # /dev/stdout is an ordinary file when the shell redirects it to one.
    if path.is_file() and path.stat().st_size and path.parent not in _OPEN_STREAMS:
        with path.open("rb") as file:
            if not is_kind(file):
                raise InputError(
                    f"{path} is not {kind}, so writing one would overwrite it; "
                    "choose another name, or remove the file"
                )


def backup_path(path: Path) -> Path:
    """The first of `FILE.1.bak`, `FILE.2.bak` and so on that does not exist."""
    spares = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    return next(spare for spare in spares if not spare.exists())
