"""Runs SymbiYosys on a harness: its claims, and then its covers."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from neural_cortex.hdl.boards.tools import require_tool
from neural_cortex.hdl.programs import environment_for

from ..solver import abc_program
from .harness import TOP, Harness

SECONDS = 600
"""Every run's time limit."""
_Z3_COVER_DEPTH = 16
_Z3 = "smtbmc --unroll z3 -- --logic QF_BV"


class Method(Enum):
    """An engine, and its SymbiYosys mode. Only induction makes do with tools from PyPI."""

    INDUCTION = _Z3, "prove"
    PDR = "abc scorr; dc2; pdr -nct -l", "prove"  # -l undoes the one that SymbiYosys adds, which crashes -n
    BOUNDED = "abc scorr; dc2; bmc3", "bmc"
    BOUNDED_CADICAL = "abc scorr; dc2; bmc3 -c", "bmc"  # quicker where the data decide the timing


class Verdict(NamedTuple):
    passed: bool
    detail: str


@dataclass(frozen=True)
class Proof:
    """`depth` bounds the induction or the bounded proof, and `cover_depth` the search for each cover."""

    make: Callable[[], Harness]
    method: Method
    depth: int = 1
    cover_depth: int = 80

    @property
    def has_quick_covers(self) -> bool:
        return self.method is Method.INDUCTION and self.cover_depth <= _Z3_COVER_DEPTH

    def check_claims(self) -> Verdict:
        harness = self.make()
        engine, mode = self.method.value
        run = _sby(harness.rtlil(harness.claims, "$assert"), engine, mode, self.depth)
        return Verdict(run.passed, ", ".join(harness.claims) if run.passed else run.failure())

    def check_covers(self) -> Verdict:
        harness = self.make()
        harness.m.d.comb += harness.hints
        if self.has_quick_covers:
            run = _sby(harness.rtlil(harness.covers, "$cover"), _Z3, "cover", self.cover_depth)
            return Verdict(run.passed, ", ".join(harness.covers) if run.passed else run.failure())
        # SymbiYosys has no cover mode for ABC, so ask for a counterexample to each cover's opposite.
        never = {name: ~event for name, event in harness.covers.items()}
        run = _sby(harness.rtlil(never, "$assert"), "abc scorr; dc2; bmc3 -a -x", "bmc", self.cover_depth)
        reached = run.refuted()
        detail = (f"{name} at clock {reached[name]}" if name in reached else f"NOT {name}" for name in never)
        return Verdict(reached.keys() == never.keys(), ", ".join(detail))


class _Run(NamedTuple):
    passed: bool
    log: str
    outputs: list[str]
    """The assertions, in the order that ABC numbers them."""

    def refuted(self) -> dict[str, int]:
        found = re.findall(r"Output +(\d+) .*was asserted in frame +(\d+)", self.log)
        return {self.outputs[int(output)]: int(frame) for output, frame in found}

    def failure(self) -> str:
        refuted = [f"{name} fails at clock {clock}" for name, clock in self.refuted().items()]
        return "\n".join(refuted or self.log.splitlines()[-14:])


def _sby(rtlil: str, engine: str, mode: str, depth: int) -> _Run:
    sections = {
        "options": f"mode {mode}\ndepth {depth}\ntimeout {SECONDS}\nvcd off"
        + "\naigsmt none" * (mode != "cover"),
        "engines": engine,
        # Memories this small are easier on the solvers as plain registers.
        "script": f"read_rtlil design.il\nprep -flatten -top {TOP}\nmemory_map -keepdc\nopt -keepdc -fast",
        "files": "design.il",
    }
    programs = {"yosys": "yosys", "smtbmc": "yosys-smtbmc", "witness": "yosys-witness"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "design.il").write_text(rtlil, encoding="utf-8")
        script = "".join(f"[{title}]\n{text}\n\n" for title, text in sections.items())
        (folder / "proof.sby").write_text(script, encoding="utf-8")
        sby = require_tool("sby")
        options = [f"--{option}={require_tool(program)}" for option, program in programs.items()]
        if engine.startswith("abc"):
            options.append(f"--abc={abc_program()}")
        done = subprocess.run(
            [sby, *options, "proof.sby"],
            cwd=folder,
            env=environment_for(Path(sby)),  # so that it finds z3 in an environment that is not active
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        outputs = [
            path[-1].lstrip("\\")
            for file in folder.glob("proof/model/*.ywa")
            for path in json.loads(file.read_text(encoding="utf-8"))["asserts"]
        ]
    # PDR checks the invariant that it found, but reports a proof either way.
    return _Run(done.returncode == 0 and "clauses has failed" not in done.stdout, done.stdout, outputs)
