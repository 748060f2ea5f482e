"""What the host remembers of learned pictures, which a saved state carries beside the core's contents."""

import collections
import contextlib
import hashlib
import os
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.state import State

from ..readers.pictures import Folder, Frame, extents, read_picture

_KIND = "pictures"


class Entry(NamedTuple):
    path: Path
    """Absolute here, and relative once saved."""
    extent: int
    digest: str


@dataclass
class Album:
    """For each name, the file that it was learned from, and the extent and a digest of its ink."""

    side: int
    entries: dict[int, Entry] = field(default_factory=dict)
    _captions: dict[Path, str] | None = field(default=None, init=False)

    @classmethod
    def of(cls, state: State | None, side: int, state_file: Path | None) -> Self:
        """The album of the state in `state_file`, without the names forgotten since it was written."""
        if state is None or state.encoder is None or state.encoder.get("kind") != _KIND:
            return cls(side)
        if (learned_at := state.encoder.get("side")) != side:
            raise InputError(f"the saved pictures were learned with [images] side = {learned_at}, not {side}")
        folder = state_file.parent if state_file else Path()
        held = set(state.contents["names"].tolist())
        try:
            return cls(
                side,
                {
                    name: Entry(_located(path, folder), int(extent), str(digest))
                    for name, path, extent, digest in state.encoder["pictures"]
                    if name in held
                },
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the saved list of pictures is damaged ({error})") from None

    def to_json(self, state_file: Path) -> dict[str, Any]:
        pictures = [
            [name, _relative(path, state_file.parent), *rest] for name, (path, *rest) in self.entries.items()
        ]
        return {"kind": _KIND, "side": self.side, "pictures": pictures}

    def add(self, names: NDArray[np.int64], folder: Folder) -> None:
        """Remember each picture whose name is not -1."""
        sizes = extents(folder.pictures).tolist()
        for name, path, extent, ink in zip(names.tolist(), folder.paths, sizes, folder.pictures, strict=True):
            if name >= 0:
                self.entries[name] = Entry(_absolute(path), extent, digest_of(ink))
        self._captions = None

    @property
    def usual_extent(self) -> int | None:
        return statistics.median_low(each.extent for each in self.entries.values()) if self.entries else None

    def file(self, name: int) -> str:
        """A name that was learned without a file, as on a trained board, is shown as its number."""
        if self._captions is None:
            self._captions = captions(entry.path for entry in self.entries.values())
        return self._captions[self.entries[name].path] if name in self.entries else f"#{name}"

    def picture(self, name: int) -> Frame | None:
        """None if its file is gone, or now shows something else."""
        try:
            ink = read_picture(self.entries[name].path, self.side)
        except (KeyError, InputError):
            return None
        return ink if digest_of(ink) == self.entries[name].digest else None


def captions(paths: Iterable[Path]) -> dict[Path, str]:
    """Each file's name, after as many of its folders as it takes to tell it from the others."""
    parts = {path: _absolute(path).parts for path in paths}
    found: dict[Path, str] = {}
    depth = 0
    while len(found) < len(parts):
        depth += 1
        sharing = collections.Counter(whole[-depth:] for whole in set(parts.values()))
        for path, whole in parts.items():
            if path not in found and sharing[whole[-depth:]] == 1:
                found[path] = Path(*whole[-depth:]).as_posix()
    return found


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _relative(path: Path, state_folder: Path) -> str:
    """`path` relative to the state's folder, or to the current one if that names fewer folders.

    A state is passed on to others, so it should reveal little of its author's folders.
    """
    ways = []
    for start in (state_folder, Path()):
        with contextlib.suppress(ValueError):  # On Windows there is no relative path to another drive.
            ways.append(Path(os.path.relpath(path, start)))
    way = min(ways, key=lambda way: len(way.parts) - way.parts.count(".."), default=Path(*path.parts[-2:]))
    return way.as_posix()


def _located(saved: str, state_folder: Path) -> Path:
    places = [_absolute(start / saved) for start in (state_folder, Path())]
    return next(filter(os.path.exists, places), places[0])


def digest_of(ink: Frame) -> str:
    return hashlib.blake2b(np.packbits(ink).tobytes(), digest_size=8).hexdigest()
