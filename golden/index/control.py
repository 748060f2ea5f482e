"""The control: what each operation does, one at a time. It follows "The rules" of docs/theory.md."""

import dataclasses
from typing import NamedTuple

import numpy as np

from . import acceptance
from .acceptance import Matches, Settings
from .codes import Status
from .config import IndexConfig
from .intake import Request
from .memory import Memory
from .name_queue import NameQueue
from .name_writer import NameWriter
from .operations import NO_NAME
from .patterns import Array, Integers
from .selection import best_names, jaccard_bits


class Answer(NamedTuple):
    """`label` is the one voted for or read. The three fields after it are what `read` found."""

    status: Status
    name: int = NO_NAME
    matches: Matches | None = None
    label: int = 0
    context: int = 0
    pattern: Array | None = None
    taught: bool = False
    replaced: bool = False


class Control:
    """A subclass changes a rule by overriding a method, such as `score`, `rank`, `accepts` or `vote`.

    To edit a rule in this file instead, also switch off `takes_shortcuts` in `IndexModel`.
    """

    def __init__(self, config: IndexConfig) -> None:
        self.config = config
        self.settings = Settings(**{setting.name: setting.initial for setting in config.settings})
        self.memory = Memory(config)
        self.writer = NameWriter(config)
        self.queue = NameQueue()

    # The steps of a search.

    def score(self, pattern: Array) -> Integers:
        """A whole number for each name that the memory has room for. A vector's gaps are -1."""
        scores: Integers = self.memory.count(pattern[None], self.settings.radius)[0]
        return scores.astype(np.int64)

    def rank(self, scores: Integers, size: int) -> Integers:
        """The names that best match a query of this size, best first."""
        rule = self.settings.radius + 1, jaccard_bits(self.config), self.config.ranks
        return best_names(scores[None], np.array([size]), self.memory.sizes, *rule)[:, 0]

    def accepts(self, matches: Matches, threshold: int, margin: int) -> bool:
        """Whether the first match identifies the query."""
        return bool(acceptance.accepted(self.config, matches, threshold, margin, self.settings))

    def vote(self, matches: Matches) -> int:
        """The label that the matches stand for."""
        return int(acceptance.label_of(matches, self.settings.top_k))

    def scores_in_context(self, request: Request) -> Integers:
        scores: Integers = self.score(request.pattern) * (self.memory.contexts == request.context)
        return scores

    def search(self, request: Request) -> Matches:
        scores = self.scores_in_context(request)
        ranked = [name for name in self.rank(scores, request.size)[: self.config.ranks] if scores[name] > 0]
        names = np.array(ranked + [NO_NAME] * (self.config.ranks - len(ranked)))
        return self.memory.matches(names, scores[names], request.size, self.settings.radius)

    # The operations.

    def query(self, request: Request) -> Answer:
        matches = self.search(request)
        accepted = self.accepts(matches, self.settings.threshold, self.settings.margin)
        label = self.vote(matches)
        status, name = acceptance.identify(self.config, matches, accepted, label, self.settings)
        return Answer(Status(int(status)), int(name), matches, label)

    def store(self, request: Request) -> Answer:
        if self.writer.free_names or not self.queue:
            return self.write(self.writer.lowest_free, request)
        oldest = self.queue.oldest
        self.erase(oldest)
        return self.write(oldest, request)._replace(replaced=True)

    def learn(self, request: Request) -> Answer:
        matches = self.search(request)
        known = self.accepts(matches, self.settings.learn_threshold, margin=0)
        answer = Answer(Status.IDENTIFIED, matches.names[0]) if known else self.store(request)
        return Answer(answer.status, answer.name, matches, self.vote(matches), replaced=answer.replaced)

    def teach(self, request: Request) -> Answer:
        matches = self.search(request)
        label = self.vote(matches)
        accepted = self.accepts(matches, self.settings.threshold, self.settings.margin)
        if accepted and label == request.label:
            answer = Answer(Status.IDENTIFIED, matches.names[0])
        elif self.config.taught_bit and acceptance.is_exact(matches):
            # Another copy would rank behind this one, and so could be outvoted.
            answer = self.relabel(matches.names[0], request.label)
        else:
            answer = self.store(request._replace(taught=self.config.taught_bit))
        return Answer(answer.status, answer.name, matches, label, replaced=answer.replaced)

    def restore(self, request: Request) -> Answer:
        if self.writer.in_use(request.argument):
            return Answer(Status.INVALID)
        return self.write(request.argument, request)

    def forget(self, request: Request) -> Answer:
        if not self.writer.in_use(request.argument):
            return Answer(Status.INVALID)
        self.erase(request.argument)
        return Answer(Status.DONE)

    def read(self, request: Request) -> Answer:
        name, memory = request.argument, self.memory
        if not self.writer.in_use(name):
            return Answer(Status.INVALID)
        label, context, taught = memory.labels[name], memory.contexts[name], memory.taught[name]
        pattern = memory.columns.pattern(name)
        return Answer(Status.DONE, label=label, context=context, pattern=pattern, taught=taught)

    def clear(self, request: Request) -> Answer:
        self.memory, self.writer, self.queue = Memory(self.config), NameWriter(self.config), NameQueue()
        return Answer(Status.DONE)

    def protect(self, request: Request) -> Answer:
        self.queue = NameQueue()
        return Answer(Status.DONE)

    def oldest(self, request: Request) -> Answer:
        if request.argument >= len(self.queue):
            return Answer(Status.INVALID)
        return Answer(Status.DONE, self.queue.oldest_first()[request.argument])

    def set(self, request: Request) -> Answer:
        name = next(setting.name for setting in self.config.settings if setting.op == request.op)
        self.settings = dataclasses.replace(self.settings, **{name: request.argument})
        return Answer(Status.DONE)

    def write(self, name: int, request: Request) -> Answer:
        if not self.writer.claim(name, self.writer.postings(request.pattern, request.size)):
            return Answer(Status.FULL)
        self.memory.write(name, request)
        if self.config.replaces:
            self.queue.append(name)
        return Answer(Status.STORED, name)

    def erase(self, name: int) -> None:
        pattern, size = self.memory.columns.pattern(name), int(self.memory.sizes[name])
        self.writer.release(name, self.writer.postings(pattern, size))
        self.queue.remove(name)
        self.memory.erase(name)

    def relabel(self, name: int, label: int) -> Answer:
        self.memory.labels[name], self.memory.taught[name] = label, True
        return Answer(Status.STORED, name)
