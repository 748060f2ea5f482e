"""The simulators and boards that can run a core, by name."""

from pathlib import Path
from typing import TYPE_CHECKING

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import File

from .contract import Backend
from .serial import SIMULATED, open_board
from .serial.backend import SerialBackend
from .simulators import open_simulator

if TYPE_CHECKING:
    from neural_cortex.hdl.core import Core


def open_backend(
    name: str, core: "Core", *, waves: File | None = None, verilog: File | None = None
) -> Backend:
    """Start `core`, reset and ready, on `rtl`, one of `SIMULATORS` or `serial:PORT`.

    `waves` is a VCD file to write. `verilog` is a file to simulate in place of the core's own RTL.
    """
    waves, verilog = (None if path is None else Path(path) for path in (waves, verilog))
    kind, _, port = name.partition(":")
    if kind != "serial" or not port:
        return open_simulator(name, core, waves=waves, verilog=verilog)
    if verilog is not None:
        raise InputError(f"the {name} back end cannot run a Verilog file; choose rtl, verilator or icarus")
    if port == SIMULATED:
        from .serial.simulated import SimulatedBoard

        return SerialBackend(SimulatedBoard(core, waves=waves))  # It starts with the core's own contents.
    if waves is not None:
        raise InputError("a board has no waveforms; choose a simulator, or serial:sim")
    from neural_cortex.hdl.devices.ram_forms import rams_in

    rams_in(core)  # Amaranth warns of each part that is made and never elaborated.
    return open_board(name, core.config)
