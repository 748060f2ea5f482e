"""The clock loop in Python, for Amaranth's simulator and cocotb. clock_loop.h is the same loop in C++."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import numpy as np

from neural_cortex.golden.layout import Words, from_integers, to_integers

from .clocked import ClockedBackend, Limits, TimeSlice

Clock = Callable[[bool, int | None], Awaitable[tuple[bool, int | None]]]
"""Runs one clock with this reset and command; gives `command.ready` and the result before its edge."""
Job = Callable[[Clock], Awaitable[Any]]


class SteppedBackend(ClockedBackend):
    @abstractmethod
    def _do(self, job: Job) -> Any:
        """Run the job inside the simulator, and give what it returns."""

    def _idle(self, reset: bool, clocks: int) -> bool:
        return bool(self._do(partial(idle, reset=reset, clocks=clocks)))

    def _run(self, commands: Words, limits: Limits) -> TimeSlice:
        job = partial(run, commands=commands, limits=limits, result_limbs=self._result_limbs)
        return TimeSlice(*self._do(job))


async def idle(clock: Clock, reset: bool, clocks: int) -> bool:
    for _ in range(clocks):
        ready, _ = await clock(reset, None)
        if ready:
            return True
    return False


async def run(clock: Clock, commands: Words, limits: Limits, result_limbs: int) -> TimeSlice:
    offers = [*to_integers(commands), None]
    results: list[int] = []
    times: list[int] = []
    clocks = sent = finished = 0
    quiet = limits.quiet
    while clocks < limits.clocks and finished < limits.operations and quiet > 0:
        ready, result = await clock(False, offers[sent])
        clocks += 1
        quiet -= 1
        if ready and offers[sent] is not None:
            sent += 1
            quiet = limits.patience
        if result is not None:
            results.append(result)
            times.append(clocks)
            finished += result & 1
            quiet = limits.patience
    return TimeSlice(clocks, sent, quiet, from_integers(results, result_limbs), np.array(times, np.int64))
