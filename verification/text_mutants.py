"""Random slips in the text of a core's Verilog, such as `<` for `>`, put behind one select input."""

import random
import re
from collections.abc import Sequence

from neural_cortex.sim.toolchain.verilog_source import TOP

from .bench import Simulator
from .mutants import SELECT_BITS, Mutant
from .rig import Rig

_SLIPS = {
    " > ": (" < ", " >= "),
    " >= ": (" <= ", " > "),
    " < ": (" > ", " <= "),
    " <= ": (" >= ", " < "),
    " == ": (" != ", " >= "),
    " != ": (" == ",),
    " + ": (" - ",),
    " - ": (" + ",),
    " & ": (" | ",),
    " | ": (" & ", " ^ "),
    " ^ ": (" | ",),
    " ~ ": (" ",),
}
_ASSIGNMENT = re.compile(r"(\s*assign .*? =)( .*);")


class TextMutator:
    """Changes one operator in a continuous assignment of the core."""

    def __init__(self, rig: Rig, count: int, seed: int) -> None:
        self._rig, self._lines = rig, rig.verilog().splitlines()
        edits, module = [], ""
        for at, line in enumerate(self._lines):
            module = line.split()[1].partition("(")[0] if line.startswith("module ") else module
            if module != TOP and (found := _ASSIGNMENT.fullmatch(line)):
                edits += [(at, module, old, new) for old in _SLIPS if old in found[2] for new in _SLIPS[old]]
        self._edits = random.Random(seed).sample(edits, min(count, len(edits)))
        self.mutants = [
            Mutant(number, f"`{new.strip()}` for `{old.strip()}` in {module}: {self._lines[at].strip()}")
            for number, (at, module, old, new) in enumerate(self._edits, 1)
        ]

    def simulator(self, mutants: Sequence[Mutant]) -> Simulator:
        lines = list(self._lines)
        for mutant in mutants:
            at, _, old, new = self._edits[mutant.number - 1]
            (target, whole), (_, so_far) = (_ASSIGNMENT.findall(each[at])[0] for each in (self._lines, lines))
            lines[at] = (
                f"{target} {TOP}.mutant == {mutant.number} ? ({whole.replace(old, new, 1)} ) : ({so_far} );"
            )
        verilog = re.sub(
            rf"^module {TOP}\(([^;]*;)",
            rf"module {TOP}(mutant, \1\n  input [{SELECT_BITS - 1}:0] mutant;",
            "\n".join(lines),
            flags=re.MULTILINE,
        )
        rig = self._rig
        return Simulator(verilog, rig.config, rig.patience, rig.event_names, mutants=True)
