"""Finding and running Yosys, nextpnr and the bitstream packers."""

import os
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from neural_cortex.golden.errors import RunError

from ..programs import ToolError, run_tool, wasm_environment

_PINNED = {
    name: f"yowasp-{name}"
    for name in (
        *("yosys", "sby", "yosys-smtbmc", "yosys-witness"),
        *("nextpnr-ice40", "nextpnr-ecp5", "nextpnr-himbaechel-gowin", "icepack", "ecppack"),
    )
} | {"gowin_pack": "gowin_pack"}
"""The programs of the `fpga` extra, under their usual names."""
_INSTALL = "pip install '.[fpga]' in a clone"


def _pinned_folder() -> Path | None:
    """Where the `fpga` extra's programs are, which may be in an environment that is not active."""
    search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    yosys = shutil.which(_PINNED["yosys"], path=search)
    return Path(yosys).parent if yosys else None


def find_tool(name: str) -> str | None:
    """Find a tool in the `fpga` extra if that is installed, and otherwise on PATH.

    The two are never mixed, because each tool must understand what the one before it wrote.
    """
    if name in _PINNED and (folder := _pinned_folder()):
        return shutil.which(_PINNED[name], path=folder)
    # A native nextpnr-himbaechel serves several families, and is not named after one.
    return shutil.which(name) or shutil.which(name.removesuffix("-gowin"))


def require_tool(name: str) -> str:
    if program := find_tool(name):
        return program
    remedy = f"the `fpga` extra provides it: {_INSTALL}" if name in _PINNED else "put it on PATH"
    raise RunError(f"{name} is missing; {remedy}")


def run_fpga_tool(name: str, arguments: Sequence[str], directory: Path, log: str, own_log: str = "") -> None:
    """Run in `directory`, with all output in the file `log`. YoWASP tools need relative paths.

    `own_log` is a file that the tool writes itself, where a failure's cause is looked for instead.
    """
    try:
        run_tool([require_tool(name), *arguments], directory, log=log, environment=wasm_environment("YoWASP"))
    except ToolError as error:
        log = own_log if own_log and (directory / own_log).exists() else log
        lines = (directory / log).read_text(errors="replace").splitlines()
        errors = [line for line in lines if "ERROR" in line] or lines[-1:]
        cause = f"{' '.join(errors[:2])} (see {directory / log})"
        if not _pinned_folder():
            cause += f"\nIt came from PATH; the `fpga` extra has the versions that are tested: {_INSTALL}"
        raise RunError(f"{name} failed with status {error.status}: {cause}") from None
