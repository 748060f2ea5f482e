"""A design as the iCE40 cells that a build makes of it, in a file that the Verilog back ends can run."""

from os import PathLike
from pathlib import Path
from typing import Any

from neural_cortex.hdl.boards.flow import synthesise
from neural_cortex.hdl.devices.catalog import BOARDS

_MODELS = "cell_models.v"
_CELLS = "cells.v"
# Verilog-2005 has no default values for ports.
_PREAMBLE = "`define NO_ICE40_DEFAULT_ASSIGNMENTS\n"


def ice40_netlist(core: Any, directory: str | PathLike[str], *, reserved_blocks: int = 0) -> Path:
    """Synthesise `core` for the iCEBreaker, and join the netlist to Yosys's own models of its cells."""
    directory = Path(directory)
    write = [
        # With buses left whole, a simulator wakes every reader of a bus for each bit that changes.
        "splitnets",
        "opt_clean -purge",
        f"write_verilog -noattr {_CELLS}",
        f"write_file {_MODELS} +/ice40/cells_sim.v",
    ]
    synthesise(core, BOARDS["icebreaker"], directory, reserved_blocks=reserved_blocks, afterwards=write)
    netlist = directory / "netlist.v"
    texts = ((directory / name).read_text(encoding="utf-8") for name in (_MODELS, _CELLS))
    netlist.write_text(_PREAMBLE + "\n".join(texts), encoding="utf-8")
    return netlist
