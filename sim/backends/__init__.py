"""The simulators and boards that can run a core, by name."""

import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, cast

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import refuse_other_kind

from ..toolchain.tools import VERILATOR, find_compiler
from .contract import Backend

if TYPE_CHECKING:
    from neural_cortex.hdl.core import Core

SIMULATORS = ("amaranth", "cxxrtl", "verilator", "icarus")
_READ_VERILOG = ("verilator", "icarus")

File = str | os.PathLike[str]


def fastest_simulator(*, for_verilog: bool = False) -> str:
    """What the name `rtl` stands for on this machine."""
    if find_compiler() is None:
        return "icarus" if for_verilog else "amaranth"
    if VERILATOR.find():
        return "verilator"
    return "icarus" if for_verilog else "cxxrtl"


def open_backend(
    name: str, core: "Core", *, waves: File | None = None, verilog: File | None = None
) -> Backend:
    """Start `core`, reset and ready, on `rtl`, one of `SIMULATORS` or `serial:PORT`.

    `waves` is a VCD file to write. `verilog` is a file to simulate in place of the core's own RTL.
    """
    if name == "rtl":
        name = fastest_simulator(for_verilog=verilog is not None)
    kind, _, port = name.partition(":")
    if name not in SIMULATORS and not (kind == "serial" and port):
        raise InputError(f"no back end {name!r}; choose golden, rtl, {', '.join(SIMULATORS)} or serial:PORT")
    if verilog is not None and name not in _READ_VERILOG:
        raise InputError(f"the {name} back end cannot run a Verilog file; choose rtl, verilator or icarus")
    wave_file = None if waves is None else checked_wave_file(Path(waves))
    # Importing only the chosen back end keeps start-up short.
    if kind == "serial":
        from .serial import open_serial

        return open_serial(port, core, waves=wave_file)
    simulator = getattr(importlib.import_module(f"{__name__}.{name}"), f"{name.title()}Backend")
    options = {} if verilog is None else {"verilog": Path(verilog)}
    return cast(Backend, simulator(core, waves=wave_file, **options))


def checked_wave_file(path: Path) -> Path:
    if path.suffix.lower() != ".vcd":
        raise InputError(f"{path}: waveforms are written as VCD, so the name must end in .vcd")
    refuse_other_kind(path, "a VCD file", lambda file: file.read(256).lstrip().startswith(b"$"))
    path.open("ab").close()  # a folder that is missing or read-only fails now, not after the compiler has run
    return path.absolute()
