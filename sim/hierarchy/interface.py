"""`Hierarchy`: levels of indexes behind one interface, on the golden model, a simulator or a board."""

from typing import Any, ClassVar

from neural_cortex.golden.config import Config
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.hierarchy.config import NESTED_OPS, HierarchyConfig, LayeredConfig
from neural_cortex.golden.hierarchy.steps import Clear, Direct, ForwardPass, Nested, Step
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.operations import Operations, Results, is_one_of

from ..backends.contract import Progress
from ..base.interface import Interface
from .runner import HierarchyRunner


class Hierarchy(Interface):
    """Levels on any back end, as in `Hierarchy(levels=[{...}, {...}])`. `Interface` describes the arguments.

    Operations take a list of patterns, each nested as deep as there are levels, and return the top level's
    `Results`. A `level` counts from 0 at the bottom; -1 is the top.
    """

    config: LayeredConfig

    _config_type: ClassVar[type[Config]] = HierarchyConfig
    _runner_type = HierarchyRunner

    def query(self, patterns: Any, progress: Progress | None = None) -> Results:
        """Changes no level. A part that is not identified counts as a feature that matches nothing."""
        return self._forward(Op.QUERY, patterns, progress)

    def learn(self, patterns: Any, progress: Progress | None = None) -> Results:
        """Every level stores what it does not identify at its `learn_threshold`."""
        return self._forward(Op.LEARN, patterns, progress)

    def store(self, patterns: Any, progress: Progress | None = None) -> Results:
        """The lower levels learn, and the top one stores."""
        return self._forward(Op.STORE, patterns, progress)

    def read(self, names: Any, level: int = -1) -> Results:
        """The patterns are in the result's `features`: above the bottom, names of the level below."""
        return self.run(Direct(level, Operations.of(Op.READ, argument=names)))

    def forget(self, names: Any, level: int = -1) -> Results:
        """Free names, whose parts stay known below. One that the level above uses is `invalid`, and stays."""
        return self.run(Direct(level, Operations.of(Op.FORGET, argument=names)))

    def clear(self) -> Results:
        return self.run(Clear())

    def set(self, level: int = -1, **values: int | str) -> None:
        """Change a level's `threshold`, `learn_threshold`, `accept`, `radius` or `margin` at run time."""
        ops, arguments = self.config.levels[self._number(level)].encode_settings(values)
        self.run(Direct(level, Operations.of(ops, argument=arguments)))

    def run(self, step: Step, progress: Progress | None = None) -> Results:
        if isinstance(step, Direct):
            if is_one_of(step.operations.op, (*NESTED_OPS, Op.CLEAR)).any():
                raise InputError("query, store, learn and clear act on all levels, never on one alone")
            step = Direct(self._number(step.level), step.operations)
        results: Results = self._timed(self._runner.run, step, progress)
        results.lock = self._lock  # A deferred search reads the memory, which another thread may be writing.
        return results

    def _forward(self, op: Op, patterns: Any, progress: Progress | None) -> Results:
        return self.run(ForwardPass(op, Nested.of(patterns, len(self.config.levels))), progress)

    def _number(self, level: int) -> int:
        count = len(self.config.levels)
        if level not in range(-count, count):
            raise InputError(f"level must be from 0 to {count - 1}, or -1 for the top, not {level!r}")
        return int(level) % count
