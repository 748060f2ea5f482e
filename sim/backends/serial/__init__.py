"""The `serial:PORT` back end, and `serial:sim`, a simulated board behind the same host code."""

from pathlib import Path
from typing import TYPE_CHECKING

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError

from .backend import SerialBackend
from .port import Port

if TYPE_CHECKING:
    from neural_cortex.hdl.core import Core

SIMULATED = "sim"


def is_board(backend: str) -> bool:
    """Whether this back end is real hardware, which still holds whatever it last learned."""
    kind, _, port = backend.partition(":")
    return kind == "serial" and port not in ("", SIMULATED)


def board_config(backend: str) -> Config | None:
    """The configuration that a real board reports; None for any other back end."""
    if not is_board(backend):
        return None
    with SerialBackend(Port(backend.partition(":")[2])) as board:
        return board.config


def open_serial(port: str, core: "Core", *, waves: Path | None = None) -> SerialBackend:
    if port == SIMULATED:
        from .simulated import SimulatedBoard

        # It starts with the core's own contents and settings.
        return SerialBackend(SimulatedBoard(core, waves=waves))
    if waves is not None:
        raise InputError("a board has no waveforms; choose a simulator, or serial:sim")
    from neural_cortex.hdl.devices.ram_forms import rams_in

    rams_in(core)  # Amaranth warns of each part that is made and never elaborated
    return SerialBackend(Port(port), core.config)
