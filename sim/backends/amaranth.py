"""Amaranth's own simulator: slow, but it needs nothing beyond Python."""

import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from neural_cortex.hdl.core import Core
from neural_cortex.hdl.memory.models.core import modelled
from neural_cortex.hdl.memory.models.storage import STORAGE

from .stepping import Job, SteppedBackend
from .storage import Storage

PERIOD = 10e-9


class _Bench:
    """A testbench that never ends, so that the design keeps its state from one job to the next."""

    def __init__(self, core: Core, storage: Storage | None) -> None:
        self.core, self.storage = core, storage
        self.domain = ClockDomain("sync")
        self.job: Job | None = None
        self.outcome: Any = None

    async def serve(self, context: Any) -> None:
        command, result = self.core.command, self.core.result
        driven = (self.domain.rst, command.valid, command.payload.as_value())
        sampled = (command.ready, result.valid, result.payload.as_value())
        held = [0, 0, 0]
        port: Any = getattr(self.core, STORAGE, None)
        asked = (port.enable, port.address, port.data, port.mask) if self.storage else ()

        async def clock(reset: bool, word: int | None) -> tuple[bool, int | None]:
            for place, value in enumerate((reset, word is not None, word or 0)):
                if held[place] != value:  # Each write makes the whole design settle.
                    held[place] = value
                    context.set(driven[place], value)
            _, _, ready, valid, payload, *access = await context.tick().sample(*sampled, *asked)
            if self.storage and access[0]:
                context.set(port.word, self.storage.serve(*access[1:]))
            return ready, payload if valid else None

        context.set(result.ready, 1)
        while True:
            if self.job is not None:
                self.outcome, self.job = await self.job(clock), None
            await context.delay(0)


class AmaranthBackend(SteppedBackend):
    name = "amaranth"

    def __init__(self, core: Core, *, waves: Path | None = None) -> None:
        super().__init__(core)
        self._bench = _Bench(modelled(core), self.storage)
        top = Module()
        top.domains.sync = self._bench.domain
        top.submodules.core = self._bench.core
        self._simulator = Simulator(top)
        self._simulator.add_clock(PERIOD)
        self._simulator.add_testbench(self._bench.serve)
        files = ExitStack()
        if waves is not None:
            files.enter_context(self._simulator.write_vcd(str(waves)))
        self._release = weakref.finalize(self, files.close)
        self.reset()

    def _do(self, job: Job) -> Any:
        self._bench.job = job
        while self._bench.job is not None:
            self._simulator.advance()
        return self._bench.outcome
