"""What all simulators share: splitting a run into time slices, counting cycles, and detecting a hang."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.errors import RunError
from neural_cortex.golden.layout import Words, is_last

from .contract import Answer, Progress
from .resource import Closing, exclusive
from .storage import Storage

if TYPE_CHECKING:
    from neural_cortex.hdl.core import Core

SLICE_SECONDS = 0.1
"""About how long a simulator runs before progress is shown and Ctrl-C is heard."""
LONGEST_RESULT = 1 << 17
"""A result with more beats than this, and than the core's patience, is taken to be endless."""


class Limits(NamedTuple):
    """A time slice ends as soon as it has used up one of these."""

    clocks: int
    operations: int
    quiet: int
    """The allowance of consecutive clocks that move no beat, counted from the start of the slice."""
    patience: int
    """The value to which each beat resets `quiet`."""


class TimeSlice(NamedTuple):
    clocks: int
    sent: int
    """Command beats that the core took."""
    quiet: int
    """What is left of `Limits.quiet`."""
    words: Words
    times: NDArray[np.int64]
    """The clock, from 1, on which each of `words` moved."""


class ClockedBackend(Closing):
    """A `Backend` made of two steps, which every simulator takes on exactly the same clocks."""

    name: str
    _release: Callable[[], object]
    """Stops the simulator. It is a `weakref.finalize`, so it also runs if nobody calls `close`."""

    def __init__(self, core: "Core", storage_file: Path | None = None) -> None:
        self.storage = Storage.of(core, storage_file)
        self._patience = core.patience
        self._command_limbs = core.config.command_layout.limbs
        self._result_limbs = core.config.result_layout.limbs
        self._clocks = 64
        self._stopped: str | None = None
        self._hung = False
        self._lock = threading.RLock()

    @abstractmethod
    def _idle(self, reset: bool, clocks: int) -> bool:
        """With no command, run at most `clocks`, and say whether one found `command.ready` high."""

    @abstractmethod
    def _run(self, commands: Words, limits: Limits) -> TimeSlice:
        """Offer the commands back to back, and take every result beat."""

    @exclusive
    def reset(self) -> None:
        self._check_running()
        self._hung = False
        self._idle(True, 1)
        # A core may raise ready only once it sees valid, so one that stays low is not yet a hang.
        left = self._patience + 1
        while left > 0 and not self._idle(False, min(left, self._clocks)):
            left -= self._clocks

    @exclusive
    def exchange(self, commands: Words, progress: Progress | None = None) -> Answer:
        self._check_running()
        if self._hung:
            raise RunError(f"the core on {self.name} has hung; reset it first")
        commands = np.ascontiguousarray(commands, np.uint32)
        if commands.shape[1:] != (self._command_limbs,):
            raise ValueError(f"commands must have shape (beats, {self._command_limbs}), not {commands.shape}")
        if len(commands) and not is_last(commands)[-1]:
            raise ValueError("commands must be whole operations, but the final beat lacks `last`")
        try:
            return self._exchange(commands, progress)
        except BaseException:
            if not self._hung:
                self.close()
                self._stopped = "was stopped in the middle of an operation"
            raise

    @exclusive
    def close(self) -> None:
        if self._stopped is None:
            self._stopped = "is closed"
            self._release()

    def _check_running(self) -> None:
        if self._stopped:
            raise RunError(f"the {self.name} simulation {self._stopped}; start a new one")

    def _exchange(self, commands: Words, progress: Progress | None) -> Answer:
        operations = int(is_last(commands).sum())
        words = [np.zeros((0, self._result_limbs), np.uint32)]
        ends = [np.zeros(1, np.int64)]
        clock = sent = finished = unfinished_beats = 0
        quiet = patience = self._patience + 1
        while finished < operations:
            time_slice = self._paced_run(
                commands[sent:], Limits(self._clocks, operations - finished, quiet, patience)
            )
            lasts = np.flatnonzero(is_last(time_slice.words))
            words.append(time_slice.words)
            ends.append(clock + time_slice.times[lasts])
            clock, sent, quiet = clock + time_slice.clocks, sent + time_slice.sent, time_slice.quiet
            finished += len(lasts)
            unfinished_beats = len(time_slice.words) + (-lasts[-1] - 1 if len(lasts) else unfinished_beats)
            if progress and len(lasts):
                progress(len(lasts))
            where = f"at operation {finished + 1:,} of {operations:,}"
            if quiet == 0:
                raise self._hang(f"{where}: no beat moved for {patience:,} clocks")
            if unfinished_beats > max(LONGEST_RESULT, patience):
                raise self._hang(f"{where}: its result never ends")
        if sent < len(commands):
            raise self._hang(f"with {len(commands) - sent:,} command beats untaken: it gave too many results")
        return Answer(np.concatenate(words), np.diff(np.concatenate(ends)).astype(np.int64, copy=False))

    def _paced_run(self, commands: Words, limits: Limits) -> TimeSlice:
        start = time.perf_counter()
        time_slice = self._run(commands[: limits.clocks], limits)
        if time_slice.clocks == limits.clocks:
            fitting = limits.clocks * SLICE_SECONDS / max(time.perf_counter() - start, 1e-6)
            self._clocks = max(16, int(min(fitting, 8 * limits.clocks)))
        return time_slice

    def _hang(self, detail: str) -> RunError:
        self._hung = True
        return RunError(f"the core hung on {self.name} {detail}")
