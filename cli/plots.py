"""Figures written to files. Matplotlib is imported only when one is drawn, and needs no display."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_MAKER = b"Matplotlib"
_DPI = 120


def is_plot(file: BinaryIO) -> bool:
    """Matplotlib puts its name in the metadata of a figure, which sets it apart from a user's picture."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return contents.find(_MAKER) >= 0


@contextmanager
def figure(path: Path, width: float = 7, height: float = 4.5) -> Iterator["Figure"]:
    """A figure of that size in inches, saved on leaving the block. A `$` in its text stays text."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):
        drawing = Figure(figsize=(width, height), dpi=_DPI, layout="constrained")
        yield drawing
        # JPEG is the one format in which Matplotlib does not write its name.
        signed: dict[str, Any] = {"pil_kwargs": {"comment": _MAKER}} if path.suffix.lower() == ".jpg" else {}
        drawing.savefig(path, **signed)
