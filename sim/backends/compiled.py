"""A simulator compiled into a shared library around clock_loop.h."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neural_cortex.golden.errors import RunError
from neural_cortex.golden.layout import Words
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.memory.models.core import storage_bits
from neural_cortex.hdl.memory.port import memory_of

from ..toolchain.cxx import Compiler
from .clocked import ClockedBackend, Limits, TimeSlice

LIBRARY = "model.so"
RESULT_BUFFER_LIMBS = 1 << 18


def harness(core: Core, model_header: str) -> str:
    """The C++ that follows a generated design."""
    folder, memory = Path(__file__).parent, memory_of(core)
    headers = ("storage.h", model_header, "clock_loop.h")
    return "\n".join(
        [
            f"#define COMMAND_LIMBS {core.config.command_layout.limbs}",
            f"#define RESULT_LIMBS {core.config.result_layout.limbs}",
            f"#define STORAGE_BYTES {storage_bits(memory) // 8 if memory else 0}",
            *((folder / name).read_text(encoding="utf-8") for name in headers),
        ]
    )


def link_library(compiler: Compiler, folder: Path, objects: Sequence[Path]) -> None:
    compiler.link(folder / LIBRARY, objects, ["-shared"])


class CompiledBackend(ClockedBackend):
    def __init__(self, core: Core, build: Path, *, waves: Path | None, coverage: Path | None = None) -> None:
        super().__init__(core)
        self._library = ctypes.CDLL(str(build / LIBRARY))
        self._library.last_failure.restype = ctypes.c_char_p
        self._model = ctypes.c_void_p()
        files = [path and os.fsencode(path) for path in (waves, coverage)]
        stored = np.empty(0, np.uint8) if self.storage is None else self.storage.array
        span = stored.ctypes, ctypes.c_uint64(len(stored))
        self._checked(self._library.open_model(ctypes.byref(self._model), *files, *span))
        self._release = weakref.finalize(self, self._library.close_model, self._model)
        room = max(1, RESULT_BUFFER_LIMBS // self._result_limbs)
        self._results = np.empty((room, self._result_limbs), np.uint32)
        self._times = np.empty(room, np.int64)
        self._clocks = 4096
        self.reset()

    def _checked(self, outcome: int) -> int:
        if outcome < 0:
            raise RunError(f"{self.name} stopped: {self._library.last_failure().decode(errors='replace')}")
        return outcome

    def _idle(self, reset: bool, clocks: int) -> bool:
        return bool(self._checked(self._library.idle(self._model, reset, ctypes.c_int64(clocks))))

    def _run(self, commands: Words, limits: Limits) -> TimeSlice:
        budget = np.array([*limits, len(commands), len(self._results)], np.int64)
        buffers = (budget, commands, self._results, self._times)
        self._checked(self._library.run(self._model, *(buffer.ctypes for buffer in buffers)))
        clocks, _, quiet, _, unsent, room = budget.tolist()
        beats = len(self._results) - room
        return TimeSlice(
            limits.clocks - clocks,
            len(commands) - unsent,
            quiet,
            self._results[:beats].copy(),
            self._times[:beats],
        )
