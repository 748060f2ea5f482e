"""What a command may overwrite, and the lock that keeps two commands from losing each other's learning."""

import argparse
import hashlib
import json
import os
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from neural_cortex.golden.designs import DESIGNS, MAX_CONFIG_BYTES
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import backup_path, refuse_other_kind
from neural_cortex.golden.state import check_replaceable

from .output import notice
from .plots import SUFFIXES, is_plot

_REPORT_KEYS = ({"backend", "cycles"}, {"backend", "seconds"}, {"board", "clock_mhz"}, {"points", "failed"})
"""Every command's report has one of these pairs."""


@contextmanager
def guarded_outputs(arguments: argparse.Namespace) -> Iterator[None]:
    """Before the work, refuse an output that is an input or of another kind. Then lock `--save`."""
    given = vars(arguments)
    if report := given.get("report"):
        refuse_other_kind(report, "a report of neural-cortex", _is_report)
    if plot := given.get("plot"):
        if plot.suffix.lower() not in SUFFIXES:
            raise InputError(f"{plot}: a plot's name must end in one of {', '.join(SUFFIXES)}")
        refuse_other_kind(plot, "a plot", is_plot)
    if save := given.get("save"):
        check_replaceable(save)
    refuse_overwriting_inputs(arguments)
    if save and save.exists() and sys.platform != "win32":
        with _locked(save):
            yield
    else:
        yield


def refuse_overwriting_inputs(arguments: argparse.Namespace, pictures: Sequence[Path] = ()) -> None:
    """A command may not write a file twice, or one that it reads, except that `--save` may renew `--load`."""
    given = vars(arguments)
    read = [given.get(key) for key in ("config", "ops", "verilog", "train", "test", "patterns", "series")]
    read += [path for key in ("store", "learn", "query") for path in given.get(key) or ()]
    read += pictures
    outputs: dict[Path, str] = {}
    for key in ("save", "report", "plot", "waves", "output"):
        if not (written := given.get(key)):
            continue
        if (first := outputs.setdefault(written.resolve(), key)) != key and not written.is_char_device():
            raise InputError(f"--{first} and --{key} would both write {written}")
        if written.exists():
            for path in read if key == "save" else [*read, given.get("load")]:
                if path and path.exists() and written.samefile(path):
                    raise InputError(f"--{key} would overwrite the input {path}")


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    """The lock is on the state itself, so it leaves no file behind, and a killed process frees it."""
    import fcntl

    while True:
        with state.open("r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                notice(f"Waiting for another command that will save {state}.")
                fcntl.flock(file, fcntl.LOCK_EX)
            # A save puts a new file in the old one's place, and then that is the one to lock.
            if os.path.samestat(os.fstat(file.fileno()), state.stat()):
                yield
                return


def _is_report(file: BinaryIO) -> bool:
    if (start := file.read(1)) != b"{":
        return False
    try:
        report = json.loads(start + file.read())
    except ValueError:
        return False
    return any(keys <= report.keys() for keys in _REPORT_KEYS)


def check_config_replaceable(path: Path) -> None:
    def is_config(file: BinaryIO) -> bool:
        try:
            tables = tomllib.loads(file.read(MAX_CONFIG_BYTES).decode("utf-8-sig"))
        except ValueError:
            return False
        return len(tables) == 1 and tables.keys() <= DESIGNS.keys()

    refuse_other_kind(path, "a configuration", is_config)


def write_config(path: Path, toml: str) -> None:
    """A configuration in the way that this function did not write, or that was edited since, is kept."""
    new = _with_checksum(toml.encode())
    old = path.read_bytes() if path.is_file() else b""
    if old not in (b"", toml.encode(), _with_checksum(old.partition(b"\n")[2])):
        spare = backup_path(path)
        spare.write_bytes(old)
        notice(f"{path} held changes of yours, so it is kept as {spare.name}")
    path.write_bytes(new)


def _with_checksum(toml: bytes) -> bytes:
    checksum = hashlib.sha256(toml).hexdigest()[:16]
    return f"# Written by `neural-cortex size`, which tells by {checksum} if it was edited.\n".encode() + toml
