"""Building a design for cocotb on Icarus or Verilator, and the command and environment that start it.

cocotb's own runner is not used: it blocks until the simulation ends, and recompiles Verilator's runtime for
every design.
"""

import os
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import cocotb_tools.config
import find_libpython

from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.hdl.programs import run_tool

from .cache import cached
from .tools import ICARUS
from .verilate import Verilation, remove_intermediates
from .verilog_source import Design

WAVES_PLUSARG = "waves"
RESULTS = "results.xml"
_PROGRAM = "simulation"

_ICARUS_WAVES = """
module {top}_waves;
  reg [8*4096-1:0] file;
  initial if ($value$plusargs("{plusarg}=%s", file)) begin
    $dumpfile(file);
    $dumpvars(0, {top});
  end
endmodule
"""

_VERILATOR_STOPS = """
void vl_fatal(const char *, int, const char *, const char *message) { puts(message); exit(1); }
void vl_finish(const char *, int, const char *) { Verilated::gotFinish(true); }
"""


def simulation_command(simulator: str, design: Design) -> list[str]:
    if simulator == "icarus":
        return _icarus(design)
    if simulator == "verilator":
        return _verilator(design)
    raise InputError(f"cocotb benches run on icarus or verilator, not {simulator!r}")


def simulation_environment(simulator: str, design: Design, module: str) -> dict[str, str]:
    """Runs the cocotb tests of `module`, and writes `RESULTS` in the working folder."""
    return {
        **os.environ,
        "PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), str(cocotb_tools.config.libs_dir)]),
        "PYTHONPATH": os.pathsep.join(os.path.abspath(folder) for folder in sys.path),  # noqa: PTH100
        "PYGPI_PYTHON_BIN": sys.executable,
        "GPI_USERS": f"{_libpython()};{cocotb_tools.config.pygpi_entry_point()}",
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": design.top,
        "COCOTB_TEST_MODULES": module,
        "COCOTB_RESULTS_FILE": RESULTS,
        "COCOTB_ANSI_OUTPUT": "0",
        "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator == "verilator")),
    }


@cache
def _libpython() -> str:
    path = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if path is None:
        raise RunError("cocotb needs this Python's shared library, libpython, which is not installed")
    return str(path)


def _icarus(design: Design) -> list[str]:
    tool = ICARUS.install()
    waves = _ICARUS_WAVES.format(top=design.top, plusarg=WAVES_PLUSARG)

    def build(folder: Path) -> None:
        (folder / "options").write_text("+timescale+1ns/1ps\n")
        (folder / "waves.v").write_text(waves)
        with design.written_in(folder) as source:
            tops = ["-s", design.top, "-s", f"{design.top}_waves"]
            run_tool(
                [tool.path, "-g2012", "-f", "options", *tops, "-o", _PROGRAM, source, "waves.v"],
                folder,
            )

    # The program names Icarus's own modules by their full paths.
    folder = cached("icarus", [design.text, waves, tool], build)
    vpi = cocotb_tools.config.lib_entry("vpi", "icarus")
    return [str(tool.path.with_stem("vvp")), "-n", "-m", vpi, str(folder / _PROGRAM)]


def _verilator(design: Design) -> list[str]:
    verilation, libraries = Verilation(vpi=True), cocotb_tools.config.libs_dir
    main = (cocotb_tools.config.share_dir / "lib/verilator/verilator.cpp").read_text(encoding="utf-8")

    def build(folder: Path) -> None:
        objects = verilation.objects(design, main + _VERILATOR_STOPS, folder)
        flags = ["-rdynamic", "-Xlinker", "-rpath", "-Xlinker", str(libraries), f"-L{libraries}"]
        verilation.compiler.link(folder / _PROGRAM, objects, [*flags, "-lcocotbvpi_verilator"])
        remove_intermediates(folder)

    inputs = [design.text, design.top, _VERILATOR_STOPS, verilation.identity, version("cocotb"), libraries]
    return [str(cached("cocotb", inputs, build) / _PROGRAM)]
