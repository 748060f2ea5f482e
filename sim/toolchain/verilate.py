"""Turning Verilog into object files with Verilator, whose runtime is compiled only once."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from neural_cortex.golden.errors import RunError
from neural_cortex.hdl.programs import run_tool

from .cache import cached
from .cxx import Compiler
from .tools import VERILATOR
from .verilog_source import Design

_OPTIONS = (
    *("--cc", "--prefix", "Vtop", "-O3", "--no-timing", "--timescale", "1ns/1ps"),
    *("--x-assign", "unique", "--x-initial", "unique"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--output-split", "0", "--output-split-cfuncs", "2000"),
)
_GENERATED = "generated"
_PRELUDE = """
#include "verilated.h"
// Code that runs once, such as a memory's initial values, is not worth optimising.
#undef VL_ATTR_COLD
#if __has_attribute(optnone)
#define VL_ATTR_COLD __attribute__((optnone, noinline))
#else
#define VL_ATTR_COLD __attribute__((optimize("O0")))
#endif
"""


class Verilation:
    """A Verilator build, optionally with waveforms, line coverage or the VPI that cocotb needs."""

    def __init__(self, *, waves: bool = False, coverage: bool = False, vpi: bool = False) -> None:
        tool = VERILATOR.find()
        if tool is None:
            raise RunError("Verilator 5.36 or later is not installed; run `neural-cortex doctor --install`")
        self._tool = tool
        self.compiler = Compiler()
        self._options = [*_OPTIONS]
        self._runtime = ["verilated", "verilated_threads"]
        self._flags = ["-O1" if vpi else "-O2", f"-DVM_TRACE={waves:d}", f"-DVM_COVERAGE={coverage:d}"]
        if waves:
            self._options += ["--trace"]
            self._runtime += ["verilated_vcd_c"]
        if coverage:
            self._options += ["--coverage-line"]
            self._runtime += ["verilated_cov"]
        if vpi:
            self._options += ["--vpi", "--public-flat-rw"]
            self._runtime += ["verilated_vpi", "verilated_dpi"]
        self.identity = (tool.version, self.compiler.identity, self._options, self._flags, _PRELUDE)

    def objects(self, design: Design, main: str, folder: Path) -> list[Path]:
        """The design with the C++ text `main`, and the runtime, ready to link."""
        with design.written_in(folder) as source:
            command = [*self._options, "--Mdir", _GENERATED, "--top-module", design.top, source]
            run_tool([self._tool.path, *command], folder)
        root = Path(run_tool([self._tool.path, "--getenv", "VERILATOR_ROOT"], folder).strip())
        includes = [f"-I{root / 'include'}", f"-I{root / 'include' / 'vltstd'}"]
        # A single translation unit compiles Verilator's headers only once.
        parts = [f'#include "{file.name}"\n' for file in sorted((folder / _GENERATED).glob("*.cpp"))]
        (folder / "all.cpp").write_text("".join([_PRELUDE, *parts, main]), encoding="utf-8")
        model = self.compiler.compile(
            folder, folder / "all.cpp", [*self._flags, *includes, f"-I{_GENERATED}"]
        )
        return [model, *(self._runtime_object(root, name, includes) for name in self._runtime)]

    def _runtime_object(self, root: Path, name: str, includes: Sequence[str]) -> Path:
        flags = ["-O1", "-DVL_USER_FATAL", "-DVL_USER_FINISH"]
        if name == "verilated_vpi":
            flags += ["-fvisibility=default"]  # cocotb's library calls into it

        def build(folder: Path) -> None:
            self.compiler.compile(folder, root / "include" / f"{name}.cpp", [*flags, *includes])

        return (
            cached("runtime", [name, self._tool.version, self.compiler.identity, flags], build) / f"{name}.o"
        )


def remove_intermediates(folder: Path) -> None:
    shutil.rmtree(folder / _GENERATED)
    for file in [*folder.glob("*.cpp"), *folder.glob("*.o")]:
        file.unlink()
