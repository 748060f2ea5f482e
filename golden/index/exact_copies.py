"""The shortcut that makes learning linear.

At 100% of both sizes only an exact copy is accepted, and the copy with the lowest name ranks first. So a
dictionary can decide a `learn`, and the search for its matches can wait until somebody reads them.
"""

import heapq
import pickle
from array import array
from collections.abc import Callable

import numpy as np

from . import batch_search
from .acceptance import Settings
from .codes import Status
from .config import IndexConfig
from .control import Answer
from .intake import Request, Requests, as_rows
from .memory import Memory
from .operations import NO_NAME, Results
from .patterns import Array, Integers


class ExactCopies:
    """The names of each stored pattern. It starts from those `names` that are in the memory."""

    def __init__(self, config: IndexConfig, memory: Memory, names: Integers) -> None:
        self._ordered, self._memory = config.ordered, memory
        self.memory_is_lent = False
        """Whether a deferred search may still read the memory."""
        self._lowest: dict[bytes, int] = {}
        self._others: dict[bytes, list[int]] = {}  # These are heaps, for patterns stored more than once.
        self._added = array("i")  # The names in the order of their writing, since the last other change.
        patterns = as_rows(config, memory.columns.patterns(names))
        for name, pattern, context in zip(names.tolist(), patterns, memory.contexts[names], strict=True):
            self.add(name, self.key(pattern, context))

    def key(self, pattern: Array, context: int) -> bytes:
        """Equal exactly for patterns that are copies of each other in one context."""
        places = (pattern if self._ordered else np.sort(pattern)).tobytes()
        return places + bytes([context]) if context else places

    def find(self, pattern: Array, context: int) -> int | None:
        return self._lowest.get(self.key(pattern, context))

    def learn(self, request: Request, store: Callable[[Request], Answer]) -> Answer:
        key = self.key(request.pattern, request.context)
        if key in self._lowest:
            return Answer(Status.IDENTIFIED, self._lowest[key])
        answer = store(request)
        if answer.name != NO_NAME:
            self.add(answer.name, key)
        return answer

    def add(self, name: int, key: bytes) -> None:
        self._added.append(name)
        lowest = self._lowest.setdefault(key, name)
        if lowest != name:
            self._lowest[key] = min(name, lowest)
            heapq.heappush(self._others.setdefault(key, []), max(name, lowest))

    def memory_to_change(self) -> Memory:
        """The memory, or from now on a copy of it if a deferred search needs its names as they are."""
        if self.memory_is_lent:  # Pickling copies a large dictionary far more quickly than `deepcopy`.
            self._memory, self.memory_is_lent = pickle.loads(pickle.dumps(self._memory)), False
        self._added = array("i")
        return self._memory

    def remove(self, name: int) -> Memory:
        """Returns the memory to erase the name from."""
        self.memory_to_change()
        key = self.key(self._memory.columns.pattern(name), self._memory.contexts[name])
        others = self._others.get(key, [])
        if name != self._lowest[key]:
            others.remove(name)
            heapq.heapify(others)
        elif others:
            self._lowest[key] = heapq.heappop(others)
        else:
            del self._lowest[key]
        return self._memory

    def search_as_learned(
        self, settings: Settings, lessons: Requests, codes: Array
    ) -> Callable[[Results], None]:
        """The search for the patterns just learned, in which each finds only the names written before it."""
        memory, added, stored = self._memory, self._added, codes == Status.STORED.value
        start = len(added) - np.count_nonzero(stored)

        def search(results: Results) -> None:
            order = np.zeros(len(memory.sizes), np.int32)
            order[added[start:]] = np.arange(1, len(added) - start + 1)
            earlier = (np.cumsum(stored) - stored).astype(np.int32)
            batch_search.report(memory, settings, lessons, results, lambda rows: order <= earlier[rows, None])

        return search
