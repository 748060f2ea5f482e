"""Proofs, by ABC, that a mutant never changes a register or an output of the core.

Comparing two whole cores would also excuse mutants that change only unused state, but takes a minute each.
"""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .mutants import SELECT_BITS, Mutant
from .solver import abc_program

_SCRIPT = "read miter.blif; strash; pdr -nct -F 24 -C 500"


def proved_equivalent(gates: str, mutants: Sequence[Mutant], cpu_seconds: int = 1) -> Iterator[Mutant]:
    """Inputs, stalls, resets and upsets are all free. A proof that takes too long counts as none."""
    miter = _miter(gates)
    command = ["sh", "-c", f'ulimit -t {cpu_seconds}; exec "$0" -c "$1"', abc_program(), _SCRIPT]
    with tempfile.TemporaryDirectory() as folder:
        for mutant in mutants:
            select = (
                f".names mutant[{bit}]'\n" + "1\n" * (mutant.number >> bit & 1) for bit in range(SELECT_BITS)
            )
            Path(folder, "miter.blif").write_text(f"{miter}\n{''.join(select)}.end\n", encoding="utf-8")
            log = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
            if "Property proved" in log and "clauses has failed" not in log:
                yield mutant


def _miter(gates: str) -> str:
    """The whole core, and on its registers a primed copy of the logic, whose select is left undriven."""
    lines = [
        line.split() for line in gates.splitlines() if line and not line.startswith(("#", ".model", ".end"))
    ]
    (inputs,), (outputs,), latches = (
        [line[1:] for line in lines if line[0] == kind] for kind in (".inputs", ".outputs", ".latch")
    )
    logic = [line for line in lines if line[0] not in (".inputs", ".outputs", ".latch")]
    select = [name for name in inputs if name.startswith("mutant[")]
    free = [name for name in inputs if name not in select]
    shared = {*free, *(latch[1] for latch in latches)}
    compared = sorted({*outputs, *(latch[0] for latch in latches)} - shared)

    miter = [[".model", "miter"], [".inputs", *free], [".outputs", "differs"], *logic]
    miter += [[".latch", *latch] for latch in latches] + [[".names", name] for name in select]
    for line in logic:
        is_gate = line[0] == ".names"
        miter.append(
            [line[0], *(net if net in shared else f"{net}'" for net in line[1:])] if is_gate else line
        )
    for net in compared:
        miter += [[".names", net, f"{net}'", f"{net}?"], ["01", "1"], ["10", "1"]]
    # PDR gives no verdict on an output that is plainly 0, so add a register that stays 0.
    faults = [*(f"{net}?" for net in compared), "zero"]
    miter += [[".latch", "zero", "zero", "0"], [".names", *faults, "differs"], ["0" * len(faults), "0"]]
    return "\n".join(map(" ".join, miter))
