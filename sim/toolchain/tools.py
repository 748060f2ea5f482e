"""Finding the simulators and a C++ compiler, and installing the simulators from conda-forge without root."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.programs import ToolError, run_tool

TOOLS_VARIABLE = "NEURAL_CORTEX_TOOLS"


@dataclass(frozen=True)
class Tool:
    path: Path
    version: str


@dataclass(frozen=True)
class Simulator:
    """A program that is taken from PATH if it is recent enough, and otherwise from conda-forge."""

    title: str
    program: str
    version_flag: str
    oldest: tuple[int, int]
    package: str
    download: str

    @property
    def prefix(self) -> Path:
        root = os.environ.get(TOOLS_VARIABLE) or user_data_path("neural-cortex", appauthor=False)
        return Path(root).absolute() / self.program

    @property
    def _installed(self) -> Path:
        """A marker file that is written last, so that an interrupted download does not count."""
        return self.prefix / "installed"

    def find(self) -> Tool | None:
        own = str(self.prefix / "bin") if self._installed.exists() else ""
        for path in filter(None, (shutil.which(self.program), shutil.which(self.program, path=own))):
            number = re.search(r"(\d+)\.(\d+)", _first_line(path, self.version_flag))
            if number and (int(number[1]), int(number[2])) >= self.oldest:
                return Tool(Path(path), number[0])
        return None

    def install(self) -> Tool:
        """The program, downloaded first if it is not installed."""
        from .cache import locked

        if tool := self.find():
            return tool
        with locked(self.prefix, TOOLS_VARIABLE):
            self.prefix.mkdir(exist_ok=True)
            if not self._installed.exists():
                print(f"Installing {self.title} ({self.download}) into {self.prefix}", file=sys.stderr)
                try:
                    _install_from_conda_forge(self.package, self.prefix)
                except Exception as error:  # py-rattler's errors share no narrower base
                    raise RunError(
                        f"could not install {self.title} from conda-forge: {error}\n"
                        f"Check the network, or install {self.program} with your system's package manager."
                    ) from error
                self._installed.touch()
        if tool := self.find():
            return tool
        raise RunError(f"{self.title} does not run from {self.prefix}; delete that folder and try again")


ICARUS = Simulator("Icarus Verilog", "iverilog", "-V", (11, 0), "iverilog >=12", "about 15 MB")
VERILATOR = Simulator("Verilator", "verilator", "--version", (5, 36), "verilator >=5.36,<6", "about 250 MB")


def find_compiler() -> Tool | None:
    """Find $CXX if it is set, and otherwise the system's C++ compiler or the one that came with Verilator."""
    chosen = os.environ.get("CXX")
    candidates = [shutil.which(name) for name in ([chosen] if chosen else ["g++", "c++", "clang++"])]
    if not chosen:
        candidates += map(str, VERILATOR.prefix.glob("bin/*-conda-*-g++"))
    for path in filter(None, candidates):
        if version := _first_line(path, "--version"):
            return Tool(Path(path), version)
    return None


def fastest_simulator(*, for_verilog: bool = False) -> str:
    """The simulator that the back end `rtl` stands for on this machine."""
    if find_compiler() and VERILATOR.find():
        return "verilator"
    return "icarus" if for_verilog else "cxxrtl" if find_compiler() else "amaranth"


@cache
def _first_line(program: str, flag: str) -> str:
    try:
        return run_tool([program, flag], Path(program).absolute().parent).partition("\n")[0]
    except (OSError, ToolError):
        return ""


def _install_from_conda_forge(package: str, prefix: Path) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    import rattler

    async def install() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [package], virtual_packages=system)
        await rattler.install(records, prefix, show_progress=sys.stderr.isatty())

    # This runs in a new thread, because a notebook's own thread already runs an event loop.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, install()).result()
