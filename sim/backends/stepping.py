"""The clock loop in Python, for Amaranth's simulator and cocotb. clock_loop.h is the same loop in C++."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import numpy as np

from neural_cortex.golden.layout import Words

from .clocked import ClockedBackend, Limits, TimeSlice
from .integers import from_integers, to_integers

Clock = Callable[[bool, int | None], Awaitable[tuple[bool, int | None]]]
"""Runs one clock with this reset and command; gives `command.ready` and the result before its edge."""
Job = Callable[[Clock], Awaitable[Any]]


class SteppedBackend(ClockedBackend):
    @abstractmethod
    def _do(self, job: Job) -> Any:
        """Run the job inside the simulator, and give what it returns."""

    def _pulse_reset(self) -> None:
        self._do(pulse_reset)

    def _await_ready(self, clocks: int) -> bool:
        return bool(self._do(partial(await_ready, clocks=clocks)))

    def _run(self, commands: Words, limits: Limits) -> TimeSlice:
        return TimeSlice(
            *self._do(partial(run, commands=commands, limits=limits, result_limbs=self._result_limbs))
        )


async def pulse_reset(clock: Clock) -> None:
    await clock(True, None)


async def await_ready(clock: Clock, clocks: int) -> bool:
    for _ in range(clocks):
        ready, _ = await clock(False, None)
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
