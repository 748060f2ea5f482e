"""Icarus Verilog through cocotb: four-state, so it shows an X. It runs icarus_server in a child process."""

import contextlib
import shutil
import subprocess
import tempfile
import threading
import time
import weakref
from collections import deque
from pathlib import Path
from typing import IO, Any, cast

from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.core import Core

from ..toolchain.cocotb_launch import WAVES_PLUSARG, simulation_command, simulation_environment
from ..toolchain.verilog_source import design_for
from . import messages
from .stepping import Job, SteppedBackend
from .storage import STORAGE_VARIABLE

STUCK_SECONDS = 120.0
"""A job is sized to take a fraction of a second."""
# These override the user's own cocotb settings: run only our test, and do not load pytest.
_SERVER_SETTINGS = {"COCOTB_TEST_FILTER": "", "COCOTB_REWRITE_ASSERTION_FILES": ""}


class IcarusBackend(SteppedBackend):
    name = "icarus"

    def __init__(self, core: Core, *, waves: Path | None = None, verilog: Path | None = None) -> None:
        design = design_for(core, verilog, waves=waves is not None)
        command = simulation_command("icarus", design)
        folder = tempfile.TemporaryDirectory(prefix="neural-cortex-")
        storage_file = Path(folder.name, "storage")
        super().__init__(core, storage_file)
        settings = _SERVER_SETTINGS | {STORAGE_VARIABLE: str(storage_file)}
        self._process = subprocess.Popen(
            [*command, *([f"+{WAVES_PLUSARG}=waves.vcd"] if waves else [])],
            cwd=folder.name,
            env=simulation_environment("icarus", design, f"{__package__}.icarus_server") | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._release = weakref.finalize(self, _stop, self._process, folder, waves)
        self.reset()

    def _do(self, job: Job) -> Any:
        log: deque[bytes] = deque(maxlen=12)
        with contextlib.suppress(BrokenPipeError):  # The log will say why.
            messages.send(cast(IO[bytes], self._process.stdin), job)
        start, watchdog = time.monotonic(), threading.Timer(STUCK_SECONDS, self._process.kill)
        watchdog.start()
        try:
            outcome = messages.receive(cast(IO[bytes], self._process.stdout), log.append)
        except EOFError:
            if time.monotonic() - start >= STUCK_SECONDS:
                raise RunError("icarus stopped: its time stands still, as in a combinational loop") from None
            raise RunError(f"icarus stopped:\n{b''.join(log).decode(errors='replace').rstrip()}") from None
        finally:
            watchdog.cancel()
        if isinstance(outcome, RunError):
            raise outcome
        return outcome


def _stop(
    process: subprocess.Popen[bytes], folder: tempfile.TemporaryDirectory[str], waves: Path | None
) -> None:
    with folder:
        try:
            process.communicate(timeout=10)  # The simulation ends when its input does.
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
        # Icarus cannot write to every path that a user may choose.
        if waves and Path(folder.name, "waves.vcd").exists():
            shutil.copyfile(Path(folder.name, "waves.vcd"), waves)
