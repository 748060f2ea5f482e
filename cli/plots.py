"""Figures written to files. Matplotlib is imported only when one is drawn, and needs no display."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from neural_cortex.golden.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_MAKER = b"Matplotlib"


def plot_path(text: str | Path) -> Path:
    """Check where a figure will go, so that a command can refuse before it does the work."""
    path = Path(text)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    return path


def is_plot(file: BinaryIO) -> bool:
    """Matplotlib puts its name in the metadata of a figure, which sets it apart from a user's picture."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return contents.find(_MAKER) >= 0


@contextmanager
def figure(path: str | Path, width: float = 7, height: float = 4.5) -> Iterator["Figure"]:
    """A figure of that size in inches, saved on leaving the block. A `$` in its text stays text."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    path = plot_path(path)
    with rc_context({"text.parse_math": False}):
        drawing = Figure(figsize=(width, height), dpi=120, layout="constrained")
        yield drawing
        # JPEG is the one format in which it does not do so by itself.
        signed: dict[str, Any] = {"pil_kwargs": {"comment": _MAKER}} if path.suffix.lower() == ".jpg" else {}
        drawing.savefig(path, **signed)
