"""The golden model of the index: the rules of `Control`, run on batches. The RTL must agree with it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..config import Contents
from ..errors import InputError
from . import acceptance, batch_search, batch_store
from .acceptance import Matches
from .codes import SETTING_OPS, Op, Status
from .config import IndexConfig
from .contents import check_contents, loading_operations, make_contents
from .control import Answer, Control
from .exact_copies import ExactCopies
from .few_queries import answered_in_one_call
from .intake import Request, Requests, valid_requests
from .operations import Operations, Results
from .patterns import Array, Integers, Patterns, offsets_of

_BATCH = 1 << 12
_BATCH_OF_WRITES = 1 << 16  # Each column that a batch touches costs about as much as one write.
_WORTH_DEFERRING = 32
_RULES = [name for name in vars(Control) if not name.startswith("_")]


class IndexModel(Control):
    """The shortcuts `batch_search`, `batch_store`, `few_queries` and `exact_copies` give the answers sooner.

    They hold only for the rules as written, so a subclass that overrides a method of `Control` takes none.
    """

    def __init__(self, config: IndexConfig, contents: Contents | None = None) -> None:
        super().__init__(config)
        self.takes_shortcuts = all(getattr(type(self), name) is getattr(IndexModel, name) for name in _RULES)
        self._copies: ExactCopies | None = None
        if contents is not None:
            check_contents(config, contents)
            self.run(loading_operations(config, contents))

    def __len__(self) -> int:
        return self.config.names - self.writer.free_names

    def run(
        self, operations: Operations, progress: Callable[[int], object] | None = None, *, lazy: bool = True
    ) -> Results:
        """`progress` is called with the number of operations finished since its previous call.

        With `lazy`, a long run of exact learning searches for its matches only when they are looked at.
        """
        results = Results(self.config, operations.op)  # Each is `invalid` until it is answered.
        if self.takes_shortcuts and not progress and answered_in_one_call(self, operations, results):
            return results
        requests = valid_requests(self.config, operations)
        reads: dict[int, Array] = {}
        for op, batch in requests.runs(lambda op: _BATCH_OF_WRITES if op in batch_store.OPS else _BATCH):
            if op == Op.QUERY and self.takes_shortcuts:
                self._query_batch(batch, results)
            elif op == Op.LEARN and self._learns_exactly(len(batch.rows)):
                self._learn_exactly(batch, results, lazy)
            elif not self._writes_at_once(op, batch, results):
                self._run_each(Op(op), batch, results, reads)
            if progress:
                progress(len(batch.rows))
        if progress:
            progress(len(operations) - len(requests.rows))
        if reads:
            lengths = np.zeros(len(results), np.int64)
            lengths[list(reads)] = list(map(len, reads.values()))
            results.patterns = Patterns(offsets_of(lengths), np.concatenate(list(reads.values())))
        return results

    def _writes_at_once(self, op: int, batch: Requests, results: Results) -> bool:
        may = op in batch_store.OPS and self.takes_shortcuts and not self._copies
        return may and batch_store.written_at_once(self, batch, results)

    def _run_each(self, op: Op, batch: Requests, results: Results, reads: dict[int, Array]) -> None:
        execute = self.set if op in SETTING_OPS else getattr(self, op.name.lower())
        for row, request in zip(batch.rows.tolist(), batch.each(), strict=True):
            status, name, matches, label, context, pattern, taught, replaced = execute(request)
            results.code[row], results.name[row] = int(status), name
            if replaced:
                results.replaced[row] = True
            if matches:
                top_k = self.settings.top_k
                results.set_matches(row, matches.names[:top_k], matches.scores[:top_k])
                results.set_labels(row, label, **acceptance.evidence(self.config, matches, label))
            if pattern is not None:
                results.context[row], reads[row] = context, pattern
                results.set_labels(row, label, **({"taught": taught} if taught else {}))
            # A name that is stored and was also the first match was relabelled, unless it was replaced.
            if (
                self._copies
                and status == Status.STORED
                and (replaced or not matches or name != matches.names[0])
            ):
                self._copies.add(name, self._copies.key(request.pattern, request.context))

    def contents(self) -> Contents:
        names, memory = self.writer.names_in_use(), self.memory
        held = memory.columns.patterns(names), memory.labels[names], memory.contexts[names]
        settings = list(self.current_settings()[0].values())
        return make_contents(
            self.config, names, *held, memory.taught[names], settings, self.queue.oldest_first()
        )

    def current_settings(self) -> list[dict[str, int]]:
        """The run-time settings of each of `config.parts`."""
        return [{setting.name: int(getattr(self.settings, setting.name)) for setting in self.config.settings}]

    def scores(self, queries: Any, context: Any = 0) -> Integers:
        """Every name's score for each query, shaped (queries, names)."""
        operations = Operations.of(Op.QUERY, queries, context=context)
        requests = valid_requests(self.config, operations)
        if len(requests.rows) < len(operations):
            raise InputError(
                "a query is invalid: it is too long, or a feature or its context is out of range"
            )
        scores = np.zeros((len(operations), self.config.names), np.int64)
        for row, request in zip(scores, requests.each(), strict=True):
            counted = self.scores_in_context(request)[: len(row)]
            row[: len(counted)] = counted
        return scores

    def column(self, region: int, feature: int) -> Integers:
        """The names in one column, in ascending order."""
        for what, value, limit in (
            ("region", region, self.config.regions),
            ("feature", feature, self.config.columns),
        ):
            if value not in range(limit):
                raise InputError(f"{what} must be a whole number from 0 to {limit - 1:,}, not {value!r}")
        return self.memory.columns.column(int(region), int(feature))

    # Searching in compiled loops, and for many queries at once.

    def search(self, request: Request) -> Matches:
        if not self.takes_shortcuts:
            return super().search(request)
        query = request.pattern[None], np.array([request.size]), np.array([request.context])
        names, scores = batch_search.search(self.config, self.memory, self.settings.radius, *query)
        return self.memory.matches(names[:, 0], scores[:, 0], request.size, self.settings.radius)

    def _query_batch(self, batch: Requests, results: Results) -> None:
        config, settings = self.config, self.settings
        matches, labels = batch_search.report(self.memory, settings, batch, results)
        accepted = acceptance.accepted(config, matches, settings.threshold, settings.margin, settings)
        status, name = acceptance.identify(config, matches, accepted, labels, settings)
        results.code[batch.rows], results.name[batch.rows] = status, name

    # Learning by a dictionary, which must hear of every change to the memory.

    def _only_copies_pass(self, threshold: int) -> bool:
        return self.takes_shortcuts and threshold == 100 and self.settings.two_sided

    def _learns_exactly(self, lessons: int) -> bool:
        """A search can be put off only if no name that it might find is replaced meanwhile."""
        may_replace = self.config.replaces and lessons > self.writer.free_names
        return not may_replace and self._only_copies_pass(self.settings.learn_threshold)

    def _exact_copies(self) -> ExactCopies:
        if self._copies is None:
            self._copies = ExactCopies(self.config, self.memory, self.writer.names_in_use())
        return self._copies

    def _learn_exactly(self, lessons: Requests, results: Results, lazy: bool) -> None:
        copies = self._exact_copies()
        for row, request in zip(lessons.rows.tolist(), lessons.each(), strict=True):
            answer = copies.learn(request, self.store)
            results.code[row], results.name[row] = int(answer.status), answer.name
        search = copies.search_as_learned(self.settings, lessons, results.code[lessons.rows])
        if lazy and len(lessons.rows) > _WORTH_DEFERRING:
            results.defer(search)
            copies.memory_is_lent = True
        else:
            search(results)

    def erase(self, name: int) -> None:
        if self._copies:
            self.memory = self._copies.remove(name)
        super().erase(name)

    def relabel(self, name: int, label: int) -> Answer:
        if self._copies:
            self.memory = self._copies.memory_to_change()
        return super().relabel(name, label)

    def clear(self, request: Request) -> Answer:
        self._copies = None
        return super().clear(request)
