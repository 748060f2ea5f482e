"""The intake: it turns the operations that `validation` finds valid into requests for the control."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .config import IndexConfig
from .operations import Operations
from .patterns import Array, Integers, Patterns, Rows
from .validation import check_operations


class Request(NamedTuple):
    """One operation. A vector has a place for every region, and a set has no repeats."""

    op: int
    pattern: Array
    size: int
    argument: int
    label: int
    context: int
    taught: int = 0


class Requests(NamedTuple):
    """The same fields for a batch, and the `rows` that its operations have among all those given."""

    rows: Integers
    ops: Array
    patterns: Array
    sizes: Integers
    arguments: Array
    labels: Array
    contexts: Array
    taught: Array

    def take(self, rows: Rows) -> "Requests":
        return Requests(*[array[rows] for array in self])

    def each(self) -> Iterator[Request]:
        fields = self.sizes, self.arguments, self.labels, self.contexts, self.taught
        numbers = (array.tolist() for array in fields)
        return map(Request._make, zip(self.ops.tolist(), self.patterns, *numbers, strict=True))

    def runs(self, longest: Callable[[int], int]) -> Iterator[tuple[int, "Requests"]]:
        """Each stretch of operations that have one opcode, in pieces of at most `longest(opcode)`."""
        stop = 0
        for op, run in itertools.groupby(self.ops.tolist()):
            start, stop = stop, stop + len(list(run))
            for first in range(start, stop, step := longest(op)):
                last = min(first + step, stop)
                yield op, self if last - first == len(self.rows) else self.take(slice(first, last))


def valid_requests(config: IndexConfig, operations: Operations) -> Requests:
    patterns, sizes, valid = check_operations(config, operations)
    fields = operations.argument, operations.label, operations.context, operations.taught
    requests = Requests(np.arange(len(valid)), operations.op, as_rows(config, patterns), sizes, *fields)
    return requests if np.count_nonzero(valid) == len(valid) else requests.take(valid)


def as_rows(config: IndexConfig, patterns: Patterns) -> Array:
    """Checked patterns as an array whose item i is the array of pattern i's places."""
    places = patterns.features.astype(np.int32, copy=False)
    if config.ordered:
        return places.reshape(-1, config.regions)
    return np.fromiter((places[a:b] for a, b in itertools.pairwise(patterns.offsets.tolist())), object)
