"""Random faults in a core's netlist, made by Yosys's `mutate` and put behind one select input."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from neural_cortex.hdl.boards.tools import run_fpga_tool
from neural_cortex.sim.toolchain.cache import cached
from neural_cortex.sim.toolchain.verilog_source import TOP

from .bench import Simulator
from .rig import Rig

SELECT_BITS = 12
_CORE = f"{TOP}.core"
# Clocks, and the controls that Yosys requires to be constant on a memory's unclocked read port.
_FIXED_PORTS = re.compile(r"-port (CLK|WR_CLK|RD_CLK|RD_EN|RD_SRST|RD_ARST) ")


class Mutant(NamedTuple):
    number: int
    """From 1; with 0 selected the core is whole."""
    change: str

    def __str__(self) -> str:
        return f"{self.number}: {self.change}"


def _described(command: str) -> str:
    def option(name: str) -> list[str]:
        return re.findall(rf" -{name} (\S+)", command)

    sources = [source for source in option("src") if "/hdl/" in source and "/amaranth/" not in source]
    line = sources[0].rpartition("/hdl/")[2] if sources else "?"
    wires = zip(option("wire"), option("wirebit"), strict=True)
    wire = "".join(f" ({name}[{bit}])" for name, bit in wires if not name.startswith("_"))
    other = "".join(f" by bit {bit}" for bit in option("ctrlbit"))
    what = f"{option('mode')[0]}{other} on {option('port')[0]}[{option('portbit')[0]}]"
    return f"{what} of {option('cell')[0]} at {line}{wire}"


def _yosys(inputs: dict[str, str], *commands: str) -> Path:
    """The folder in which Yosys has run these commands on these files."""

    def build(folder: Path) -> None:
        for name, text in {**inputs, "script.ys": "\n".join(commands)}.items():
            (folder / name).write_text(text, encoding="utf-8")
        run_fpga_tool("yosys", ["-q", "script.ys"], folder, "yosys.log")

    return cached("mutants", [inputs, commands], build)


class Mutator:
    """Mutates the core's word-level cells after optimisation; not the rig, the RAMs' insides or the clock.

    `parts` narrows that to some of the core's submodules, such as "engine.counting", and those inside them.
    """

    def __init__(self, rig: Rig, count: int, seed: int, parts: Sequence[str] = ()) -> None:
        self._rig = rig
        rams = " ".join(f"{_CORE}.{path}" for path in rig.ram_paths)
        folder = _yosys(
            {"rig.il": rig.rtlil(sources=True)},
            "read_rtlil rig.il",
            "proc -norom",
            *(f"setattr -set chosen 1 {_CORE}.{part}/t:$* {_CORE}.{part}.*/t:$*" for part in parts),
            # The core becomes one module, so that constants and unused bits are seen through its parts.
            f"setattr -mod -set keep_hierarchy 1 {_CORE} {rams}",
            f"hierarchy -top {TOP}",
            "flatten",
            "memory_collect",
            "setattr -unset init w:* t:$*dff* %co1 %d",  # `opt` trips over a register's second initial value
            "opt -fine",
            "pmuxtree",  # a parallel case is undefined once a mutant selects two of its arms
            "wreduce",
            "opt -fine",
            "rename -enumerate",
            "write_rtlil whole.il",
            f"mutate -list {2 * count} -seed {seed} -o list.txt {_CORE}/t:$*" + " a:chosen %i" * bool(parts),
        )
        self._whole = (folder / "whole.il").read_text(encoding="utf-8")
        listed = (folder / "list.txt").read_text(encoding="utf-8").splitlines()
        self._commands = [line for line in listed if not _FIXED_PORTS.search(line)][:count]
        self.mutants = [Mutant(number, _described(each)) for number, each in enumerate(self._commands, 1)]

    def _with(self, mutants: Sequence[Mutant], *commands: str) -> Path:
        mutations = (
            f"{self._commands[number - 1]} -ctrl mutant {SELECT_BITS} {number}" for number, _ in mutants
        )
        return _yosys({"whole.il": self._whole}, "read_rtlil whole.il", *mutations, *commands)

    def simulator(self, mutants: Sequence[Mutant]) -> Simulator:
        folder = self._with(mutants, "opt_clean -purge", "write_verilog -noattr rig.v")
        rig, verilog = self._rig, (folder / "rig.v").read_text(encoding="utf-8")
        return Simulator(verilog, rig.config, rig.patience, rig.event_names, mutants=True)

    def gates(self, mutants: Sequence[Mutant]) -> str:
        """As BLIF, with the core's own outputs only, and the same junk in the RAMs whatever is selected."""
        folder = self._with(
            mutants,
            "setattr -mod -unset keep_hierarchy",
            "flatten",
            f"delete -output {TOP}/w:events",
            "memory_map",
            "techmap",
            "dffunmap",
            "setundef -undriven -zero",
            "setundef -init -random 1",
            "opt_clean -purge",
            "write_blif -noalias rig.blif",
        )
        return (folder / "rig.blif").read_text(encoding="utf-8")
