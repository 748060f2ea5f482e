"""All that an index holds: the columns, and each name's size, label, context and taught bit."""

from typing import Any

import numpy as np

from .acceptance import Matches
from .column_memory import SetColumns, VectorColumns, widened
from .config import IndexConfig
from .intake import Request, Requests
from .loops import ROW
from .patterns import Array, Integers, Patterns

NO_CONTEXT = 255
"""The context of a free name. No query has it."""


class Memory:
    """Its arrays are indexed by name, and grow by whole rows with the highest name written.

    Their last place is never written, so that the name -1 reads as an empty match.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._names = config.names
        self.counter = np.min_scalar_type(config.max_score)
        self.columns = VectorColumns(config) if config.ordered else SetColumns(config)
        self.sizes: Array = np.zeros(0, np.int32)
        self.labels: Array = np.zeros(0, np.uint16)
        self.contexts: Array = np.zeros(0, np.uint8)
        self.taught: Array = np.zeros(0, bool)
        self.smallest = config.longest
        """No stored pattern has a smaller size."""
        self._widen(1)

    def write(self, name: int, request: Request) -> None:
        self._reach(name)
        self.columns.write(name, request.pattern, request.size)
        self.sizes[name], self.labels[name] = request.size, request.label
        self.contexts[name], self.taught[name] = request.context, request.taught
        if request.size < self.smallest:
            self.smallest = request.size

    def write_all(self, names: Integers, patterns: Patterns, batch: Requests) -> None:
        self._reach(int(names.max()))
        self.columns.write_all(names, patterns)
        self.sizes[names], self.labels[names] = batch.sizes, batch.labels
        self.contexts[names], self.taught[names] = batch.contexts, batch.taught
        self.smallest = min(self.smallest, int(batch.sizes.min()))

    def erase(self, name: int) -> None:
        self.columns.erase(name)
        self.contexts[name] = NO_CONTEXT

    def count(self, queries: Array, radius: int) -> Array:
        """The scores, shaped (queries, names), whatever the names' contexts."""
        scores = np.zeros((len(queries), len(self.sizes)), self.counter)
        self.columns.count(queries, radius, scores)
        return scores

    def matches(self, names: Integers, scores: Integers, query_size: Any, radius: int) -> Matches:
        reach, labels, taught = radius + 1, self.labels[names], self.taught[names]
        return Matches(names, scores, reach * self.sizes[names], labels, taught, reach * query_size)

    def _reach(self, name: int) -> None:
        if name + 1 >= len(self.sizes):
            self._widen(min(name + 1 + name // 8, self._names) + 1)  # A proportion keeps the copying linear.

    def _widen(self, names: int) -> None:
        names += -names % ROW
        self.columns.widen(names)
        self.sizes, self.labels = widened(self.sizes, names), widened(self.labels, names)
        self.contexts, self.taught = widened(self.contexts, names, NO_CONTEXT), widened(self.taught, names)
