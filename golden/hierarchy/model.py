"""The golden model of a hierarchy. The RTL must give the same answers."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ..config import Contents
from ..index.codes import Op, Status
from ..index.intake import Requests
from ..index.model import IndexModel
from ..index.operations import NO_NAME, Operations, Results
from ..index.patterns import GAP, OUT_OF_RANGE
from .config import LayeredConfig
from .contents import check_contents, join_levels, loading_steps
from .link import link
from .steps import Clear, Direct, Nested, Step


class _LowerLevel(IndexModel):
    """Its matches are never reported, so at 100% of both sizes a dictionary takes the place of a search."""

    def _query_batch(self, batch: Requests, results: Results) -> None:
        if not self._only_copies_pass(self.settings.threshold):
            super()._query_batch(batch, results)
            return
        copies = self._exact_copies()
        found = (copies.find(pattern, 0) for pattern in batch.patterns)
        names = np.fromiter((NO_NAME if name is None else name for name in found), np.int64)
        results.name[batch.rows] = names
        results.code[batch.rows] = np.where(names == NO_NAME, Status.UNKNOWN, Status.IDENTIFIED)


class HierarchyModel:
    """No level depends on those above it, so each takes a whole batch before the next one starts."""

    def __init__(self, config: LayeredConfig, contents: Contents | None = None) -> None:
        self.config = config
        self.levels = [*map(_LowerLevel, config.levels[:-1]), IndexModel(config.top)]
        if contents is not None:
            check_contents(config, contents)
            for step in loading_steps(config, contents):
                self.run(step)

    def run(self, step: Step, progress: Callable[[int], object] | None = None) -> Results:
        if isinstance(step, Direct):
            results = self.levels[step.level].run(self._sparing_used_names(step))
        elif isinstance(step, Clear):
            results = [level.run(Operations.of(Op.CLEAR)) for level in self.levels][-1]
        else:
            results = self._forward(step.op, step.inputs)
        if progress:
            progress(len(results))
        return results

    def current_settings(self) -> list[dict[str, int]]:
        return [settings for level in self.levels for settings in level.current_settings()]

    def contents(self) -> Contents:
        return join_levels([level.contents() for level in self.levels])

    def _sparing_used_names(self, step: Direct) -> Operations:
        """A `forget` is invalid while a pattern of the level above would score for that name.

        Otherwise the name would go to a new pattern, which would then be mistaken for the old one.
        """
        operations = step.operations
        forgets = operations.op == Op.FORGET
        if step.level == len(self.levels) - 1 or not forgets.any():
            return operations
        above = self.levels[step.level + 1]
        features, radius = np.unique(above.contents()["features"]), above.settings.radius
        used = np.add.outer(features[features != GAP], np.arange(-radius, radius + 1))
        refused = forgets & np.isin(operations.argument, used)
        return dataclasses.replace(operations, argument=np.where(refused, OUT_OF_RANGE, operations.argument))

    def _forward(self, op: Op, inputs: Nested) -> Results:
        lower_op = Op.QUERY if op == Op.QUERY else Op.LEARN
        patterns = inputs.bottom
        full_below = np.zeros(len(patterns), bool)
        for below, above, groups in zip(self.levels, self.levels[1:], inputs.groups, strict=False):
            answers = below.run(Operations.of(lower_op, patterns))
            patterns = link(below.config, above.config, answers.code, answers.name, groups)
            full_below = patterns.count(full_below | (answers.code == Status.FULL)) > 0
        results = self.levels[-1].run(Operations.of(op, patterns))
        results.code[full_below] = Status.FULL
        return results
