"""`Hierarchy`: levels of indexes behind one interface, on the golden model, a simulator or a board."""

import time
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.hierarchy.config import NESTED_OPS, HierarchyConfig, LayeredConfig
from neural_cortex.golden.hierarchy.contents import loading_steps
from neural_cortex.golden.hierarchy.model import HierarchyModel
from neural_cortex.golden.hierarchy.steps import Clear, Direct, ForwardPass, Nested, Step
from neural_cortex.golden.hierarchy.words import decode_results, encode_step
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import ACCEPT_RULES
from neural_cortex.golden.index.operations import Operations, Results, is_one_of
from neural_cortex.golden.layout import Words

from ..backends.contract import Backend, Progress
from ..backends.serial import is_board
from ..interface import Interface, checked_names
from ..launch import File, launch
from ..locking import exclusive, lock_deferred_searches
from .level_port import read_levels


class Hierarchy(Interface):
    """Levels on a back end: `golden`, `rtl` (the fastest simulator), a simulator's name or `serial:PORT`.

    `config` is a configuration or a TOML file, and keywords give or change its keys, as in
    `Hierarchy(levels=[{...}, {...}])`. Operations take a list of patterns, each nested as deep as there are
    levels, and return the top level's `Results`. A `level` counts from 0 at the bottom; -1 is the top.
    """

    config: LayeredConfig

    _config_type: ClassVar[type[LayeredConfig]] = HierarchyConfig
    _model_type: ClassVar[Callable[..., HierarchyModel]] = HierarchyModel

    def __init__(
        self,
        config: Config | File | None = None,
        *,
        backend: str = "rtl",
        contents: Contents | None = None,
        waves: File | None = None,
        **keys: Any,
    ) -> None:
        super().__init__(config, keys, backend=backend)
        self.seconds = 0.0
        """The time spent running operations, without compiling or loading."""
        self._settings = [{each.op: each.initial for each in level.settings} for level in self.config.levels]
        contents = self._starting(contents, keys)
        if backend == "golden" and waves:
            raise InputError("the golden back end has no RTL, so it writes no waves")
        self._runner: HierarchyModel | Backend = (
            type(self)._model_type(self.config)
            if backend == "golden"
            else launch(backend, self.config, waves=waves)
        )
        if contents is not None:
            self._load(contents, clear=is_board(backend))

    @property
    def backend(self) -> str:
        """The back end's name, with `rtl` resolved to a simulator."""
        return "golden" if isinstance(self._runner, HierarchyModel) else self._runner.name

    @exclusive
    def query(self, patterns: Any, progress: Progress | None = None) -> Results:
        """Changes no level. A part that is not identified counts as a feature that matches nothing."""
        return self._forward(Op.QUERY, patterns, progress)

    @exclusive
    def learn(self, patterns: Any, progress: Progress | None = None) -> Results:
        """Every level stores what it does not identify at its `learn_threshold`."""
        return self._forward(Op.LEARN, patterns, progress)

    @exclusive
    def store(self, patterns: Any, progress: Progress | None = None) -> Results:
        """The lower levels learn, and the top one stores."""
        return self._forward(Op.STORE, patterns, progress)

    def read(self, names: Any, level: int = -1) -> Results:
        """The patterns are in the result's `features`: above the bottom, names of the level below."""
        return self.run(Direct(self._number(level), Operations.of(Op.READ, argument=checked_names(names))))

    def forget(self, names: Any, level: int = -1) -> Results:
        """Free names, whose parts stay known below. One that the level above uses is `invalid`, and stays."""
        return self.run(Direct(self._number(level), Operations.of(Op.FORGET, argument=checked_names(names))))

    def clear(self) -> Results:
        return self.run(Clear())

    @exclusive
    def set(self, level: int = -1, **values: int | str) -> None:
        """Change a level's `threshold`, `learn_threshold`, `accept`, `radius` or `margin` at run time."""
        number = self._number(level)
        ops = {setting.name: setting.op for setting in self.config.levels[number].settings}
        for key, value in values.items():
            if key not in ops:
                raise InputError(f"{key!r} is no run-time setting; those are {', '.join(ops)}")
            argument = ACCEPT_RULES.index(value) if key == "accept" and value in ACCEPT_RULES else value
            if self.run(Direct(number, Operations.of(ops[key], argument=argument))).code[0] != Status.DONE:
                raise InputError(f"{key} cannot be {value!r} at level {number}")

    @exclusive
    def run(self, step: Step, progress: Progress | None = None) -> Results:
        if isinstance(step, Direct):
            if is_one_of(step.operations.op, (*NESTED_OPS, Op.CLEAR)).any():
                raise InputError("query, store, learn and clear act on all levels, never on one alone")
            step = Direct(self._number(step.level), step.operations)
        start = time.perf_counter()
        if isinstance(self._runner, HierarchyModel):
            results = self._runner.run(step)
            lock_deferred_searches(results, self._lock)
            if progress:
                progress(len(results))
        else:
            results = decode_results(self.config, step, *self._runner.exchange(self._encode(step), progress))
        self.seconds += time.perf_counter() - start
        if isinstance(step, Direct):
            changes = (results.op > Op.CLEAR) & (results.code == Status.DONE)
            ops, values = results.op[changes].tolist(), step.operations.argument[changes].tolist()
            self._settings[step.level].update(zip(ops, values, strict=True))
        return results

    @exclusive
    def contents(self) -> Contents:
        if isinstance(self._runner, HierarchyModel):
            return self._runner.contents()
        return read_levels(self.config, self._runner, [[*held.values()] for held in self._settings])

    @exclusive
    def close(self) -> None:
        if not isinstance(self._runner, HierarchyModel):
            self._runner.close()

    def _forward(self, op: Op, patterns: Any, progress: Progress | None) -> Results:
        return self.run(ForwardPass(op, Nested.of(patterns, len(self.config.levels))), progress)

    def _encode(self, step: Step) -> Words:
        return encode_step(self.config, step)

    def _number(self, level: int) -> int:
        count = len(self.config.levels)
        if level not in range(-count, count):
            raise InputError(f"level must be from 0 to {count - 1}, or -1 for the top, not {level!r}")
        return int(level) % count

    def _load(self, contents: Contents, *, clear: bool) -> None:
        if clear:
            self.clear()
        for step in loading_steps(self.config, contents):
            if not np.isin(self.run(step).code, (Status.STORED, Status.DONE)).all():
                self.close()
                raise RunError(f"the core on {self.backend} refused part of level {step.level}'s saved state")
        self.seconds = 0.0
