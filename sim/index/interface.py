"""`Index`: one interface over the golden model, each simulator and a board."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.patterns import Integers, Patterns, is_one_pattern
from neural_cortex.golden.index.validation import are_flags, patterns_for

from ..backends.contract import Progress
from ..backends.resource import exclusive
from ..base.interface import Interface
from .runner import IndexRunner


class Index(Interface):
    """An index on any back end. `Interface` describes the constructor's arguments.

    Patterns are a 2-D array, or a list of lists or sets. None, NaN and masked cells are gaps. Each
    operation returns `Results`, with one entry per pattern or name.
    """

    config: IndexConfig

    _config_type = IndexConfig
    _runner_type = IndexRunner

    def query(self, patterns: Any, *, context: Any = 0) -> Results:
        return self._run_patterns(Op.QUERY, patterns, context=context)

    def store(self, patterns: Any, labels: Any = 0, *, context: Any = 0) -> Results:
        return self._run_patterns(Op.STORE, patterns, label=labels, context=context)

    def learn(self, patterns: Any, labels: Any = 0, *, context: Any = 0) -> Results:
        """Store each pattern unless it is identified at `learn_threshold`."""
        return self._run_patterns(Op.LEARN, patterns, label=labels, context=context)

    def teach(self, patterns: Any, labels: Any, *, context: Any = 0) -> Results:
        """Store each pattern unless the index already gets its label right.

        With `taught_bit`, the pattern then gets that label, even if copies of it are stored under another.
        """
        if not self.config.label_bits:
            raise InputError("teach needs labels, but [index] label_bits is 0")
        return self._run_patterns(Op.TEACH, patterns, label=labels, context=context)

    def restore(
        self, names: Any, patterns: Any, labels: Any = 0, *, context: Any = 0, taught: Any = 0
    ) -> Results:
        """Store each pattern under its name, with the `label`, `context` and `taught` that `read` gave."""
        tags = {"label": labels, "context": context, "taught": taught}
        return self._run_patterns(Op.RESTORE, patterns, argument=names, **tags)

    def forget(self, names: Any) -> Results:
        return self.run(Operations.of(Op.FORGET, argument=names))

    def read(self, names: Any) -> Results:
        """The patterns are in the result's `features`."""
        return self.run(Operations.of(Op.READ, argument=names))

    def clear(self) -> Results:
        return self.run(Operations.of(Op.CLEAR))

    def protect(self) -> Results:
        """Keep every name that is now in use from being replaced. `forget` can still free it."""
        self._check_replaces("protect")
        return self.run(Operations.of(Op.PROTECT))

    def oldest(self, places: Any = 0) -> Results:
        """The result's `name` is the one to be replaced next, or after `places` others."""
        self._check_replaces("oldest")
        return self.run(Operations.of(Op.OLDEST, argument=places))

    def set(self, **values: int | str) -> None:
        """Change run-time settings, by their names in `settings`. If one is refused, none changes."""
        ops, arguments = self.config.encode_settings(values)
        self.run(Operations.of(ops, argument=arguments))

    def run(self, operations: Operations, progress: Progress | None = None, *, lazy: bool = True) -> Results:
        """Run a batch of any operations, in order. `lazy` is as for `IndexModel.run`."""
        results: Results = self._timed(self._runner.run, operations, progress, lazy=lazy)
        results.lock = self._lock  # A deferred search reads the memory, which another thread may be writing.
        return results

    @exclusive
    def column(self, region: int = 0, feature: int | None = None) -> Integers:
        """The names in one column, in ascending order. A set index has only region 0."""
        if feature is None:
            raise InputError(
                "name the column's feature, as in column(region=3, feature=17) or column(feature=17)"
            )
        names: Integers = self._runner.model.column(region, feature)
        return names

    @exclusive
    def scores(self, query: Any, *, context: Any = 0) -> Integers:
        """Every name's score for one query, or a row of them for each of several, counted on the host."""
        query = list(query) if isinstance(query, Iterator) else query
        scores: Integers = self._runner.model.scores(self._patterns(query), context)
        return scores[0] if is_one_pattern(query) else scores

    @exclusive
    def __len__(self) -> int:
        return len(self._runner.model)

    def __bool__(self) -> bool:
        return True

    def _check_replaces(self, operation: str) -> None:
        if not self.config.replaces:
            raise InputError(f"{operation} needs [index] when_full = 'replace'; this index replaces no name")

    def _run_patterns(self, op: Op, patterns: Any, **fields: Any) -> Results:
        return self.run(Operations.of(op, self._patterns(patterns), **fields))

    def _patterns(self, given: Any) -> Patterns:
        patterns = patterns_for(self.config, given)
        if self.config.ordered or not hasattr(given, "__array__"):
            return patterns
        if getattr(given, "dtype", None) == np.bool_ or (self.config.columns > 2 and are_flags(patterns)):
            raise InputError(
                "a set lists its features; for rows of flags, True and False or 1 and 0, "
                "give numpy.flatnonzero(row)"
            )
        return patterns
