"""The cocotb test inside Icarus that runs jobs from `stepping` until its input ends."""

import contextlib
import sys
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

from neural_cortex.golden.errors import RunError

from . import messages
from .cocotb_ports import StoragePort, known


class _Pins:
    def __init__(self, top: Any) -> None:
        self._top = top
        self._edge = RisingEdge(top.clk)
        self._storage = StoragePort.of(top)
        self._held: tuple[bool, int | None] | None = None

    async def clock(self, reset: bool, word: int | None) -> tuple[bool, int | None]:
        top = self._top
        if self._held != (reset, word):
            self._held = reset, word
            top.rst.value = reset
            top.command_valid.value = word is not None
            top.command_payload.value = word or 0
        await self._edge
        if self._storage:
            self._storage.serve()
        if reset:
            return False, None
        ready, valid = known(top.command_ready), known(top.result_valid)
        return bool(ready), known(top.result_payload) if valid else None


@cocotb.test()
async def serve(top: Any) -> None:
    top.result_ready.value = 1
    Clock(top.clk, 10, "ns", impl="gpi").start(start_high=False)
    pins = _Pins(top)
    with contextlib.suppress(EOFError):
        while True:
            job = messages.receive(sys.stdin.buffer, print)
            try:
                outcome = await job(pins.clock)
            except RunError as error:
                outcome = error
            messages.send(sys.stdout.buffer, outcome)
