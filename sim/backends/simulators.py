"""The simulators, by name."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, cast

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import refuse_other_kind

from .contract import Backend

if TYPE_CHECKING:
    from neural_cortex.hdl.core import Core

SIMULATORS = ("amaranth", "cxxrtl", "verilator", "icarus")
_READ_VERILOG = ("verilator", "icarus")


def open_simulator(
    name: str, core: "Core", *, waves: Path | None = None, verilog: Path | None = None
) -> Backend:
    from ..toolchain.tools import fastest_simulator  # The golden back end starts sooner without the tools.

    if name == "rtl":
        name = fastest_simulator(for_verilog=verilog is not None)
    if name not in SIMULATORS:
        raise InputError(f"no back end {name!r}; choose golden, rtl, {', '.join(SIMULATORS)} or serial:PORT")
    if verilog is not None and name not in _READ_VERILOG:
        raise InputError(f"the {name} back end cannot run a Verilog file; choose rtl, verilator or icarus")
    # Importing only the chosen simulator keeps start-up short.
    simulator = getattr(importlib.import_module(f"{__package__}.{name}"), f"{name.title()}Backend")
    options = {} if verilog is None else {"verilog": verilog}
    return cast(Backend, simulator(core, waves=waves and checked_wave_file(waves), **options))


def checked_wave_file(path: Path) -> Path:
    if path.suffix.lower() != ".vcd":
        raise InputError(f"{path}: waveforms are written as VCD, so the name must end in .vcd")
    refuse_other_kind(path, "a VCD file", lambda file: file.read(256).lstrip().startswith(b"$"))
    path.open("ab").close()  # a folder that is missing or read-only fails now, not after the compiler has run
    return path.absolute()
