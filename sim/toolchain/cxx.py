"""Running the C++ compiler."""

import sys
from collections.abc import Sequence
from pathlib import Path

from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.programs import run_tool

from .tools import VERILATOR, find_compiler

_FLAGS = ("-std=gnu++17", "-w", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector", "-pipe")


class Compiler:
    def __init__(self) -> None:
        tool = find_compiler()
        if tool is None:
            raise RunError(
                "no C++ compiler found; install g++ or clang++, or run `neural-cortex doctor --install`"
            )
        self._path = tool.path
        self.identity = (tool.version, *_FLAGS)
        """What a cached build depends on."""

    def compile(self, folder: Path, source: Path, flags: Sequence[str]) -> Path:
        """Compile `source` into `folder`, and return the object file."""
        from tqdm import tqdm

        output = folder / f"{source.stem}.o"
        # The notice shows only on a terminal, and is wiped afterwards.
        with tqdm(bar_format="Compiling a simulator, which is kept for next time", leave=False, disable=None):
            run_tool([self._path, *_FLAGS, *flags, "-c", source, "-o", output], folder)
        return output

    def link(self, output: Path, objects: Sequence[Path], flags: Sequence[str]) -> None:
        if sys.platform == "linux" and self._path.is_relative_to(VERILATOR.prefix):
            # This compiler's C++ library is newer than the one that Python has already loaded.
            flags = [*flags, "-static-libstdc++", "-static-libgcc", "-Wl,--exclude-libs,ALL"]
        run_tool([self._path, *objects, *flags, "-pthread", "-o", output.name], output.parent)
