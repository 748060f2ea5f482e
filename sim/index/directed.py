"""Directed cases: the edges of the index's rules, which random operations seldom meet exactly."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from neural_cortex.golden.index.codes import PATTERN_OPS, SEARCH_OPS, UNUSED_OPCODES, Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations

_ROUNDS = 8
# Bounds that keep a round short, whatever the size of the index.
_MOST_FEATURES, MOST_NAMES, _MOST_EPOCHS, _MOST_FRACTIONS = 256, 40, 64, 80


class _Step(NamedTuple):
    op: int
    pattern: Sequence[int | None] = ()
    argument: int = 0
    label: int = 0


_Steps = Iterator[_Step]


def directed_cases(config: IndexConfig, rng: np.random.Generator) -> Iterator[Operations]:
    """Every case, in rounds that each have a random share of every kind and start by clearing the index."""
    ops = [op for op in Op if op not in config.absent_ops]
    arguments = list(product(ops, range(config.command_layout["argument"].width)))
    percents, singles = (np.array_split(rng.permutation(count), _ROUNDS) for count in (101, len(arguments)))
    size = min(config.longest, config.lane_postings, _MOST_FEATURES)
    fractions = rng.permutation(np.transpose(np.triu_indices(size)) + 1)[:_MOST_FRACTIONS]
    for number in range(_ROUNDS):
        cases, share = _Cases(config, rng, size), percents[number].tolist()
        thresholds = list(cases.thresholds(share, fractions[number::_ROUNDS].tolist()))
        steps = [
            *cases.fill(),
            *(thresholds if number % 2 else cases.across_an_epoch_wrap(thresholds)),
            *(() if number % 2 else cases.refusals()),
            *cases.only_free_name(number),
            *cases.drain(),
            *cases.margins(share),
            *cases.teaching(number),
            *cases.replacing(number),
            *cases.scores_left_by_clear(number % 4),
            # Each operation, with each bit of its argument set alone.
            *(_Step(op, [0], 1 << bit) for op, bit in (arguments[at] for at in singles[number])),
        ]
        codes, patterns, values, labels = zip(*steps, strict=True)
        yield Operations.of(codes, patterns, argument=values, label=labels)


class _Cases:
    """The thresholds are tried on `target`, with queries made of its features and of the `unused` ones.

    The `fillers` take up the other names. They have their first feature in common and, if there are columns
    enough, none in common with those queries.
    """

    def __init__(self, config: IndexConfig, rng: np.random.Generator, size: int) -> None:
        self.config, self.rng, self.size = config, rng, size
        count = min(config.names, MOST_NAMES) - 1
        if config.ordered:
            first = rng.integers(config.columns, size=size)
            far = config.columns // 2  # beyond the radius, if any column is
            others = rng.integers(1, max(config.columns - 1, 2), (count, size))
            features = (
                first + np.vstack([[0] * size, [far] * size, others + (others >= far)])
            ) % config.columns
        else:
            drawn = rng.choice(config.columns, min(config.columns, 4 * size), replace=False)
            spare = drawn[min(2 * size, len(drawn) - 1) :]
            features = np.vstack([np.resize(drawn, (2, size)), rng.choice(spare, (count, size))])
        features[2:, 0] = features[-1, 0]
        self.target, self.unused, *fillers = features.tolist()
        self.fillers = [
            filler[: size if rng.random() < 0.5 else rng.integers(size) + 1] for filler in fillers
        ]

    def _query(self, hits: int, size: int) -> list[int]:
        return [*self.target[:hits], *self.unused[hits:size]]

    def fill(self) -> _Steps:
        """Take every name, so that one column holds them all, and find each one again."""
        yield _Step(Op.CLEAR)
        yield from (_Step(Op.STORE, pattern) for pattern in (self.target, *self.fillers, self.unused[:1]))
        yield from (_Step(Op.QUERY, pattern) for pattern in self.fillers)

    def only_free_name(self, first: int) -> _Steps:
        """Over all the rounds, each name is freed alone and must be the next one taken."""
        for name, pattern in list(enumerate((self.target, *self.fillers)))[first::_ROUNDS]:
            yield from (_Step(Op.FORGET, argument=name), _Step(Op.STORE, pattern))

    def drain(self) -> _Steps:
        """Forget names from all along that column, search for them, take some again, and forget all."""
        names = self.rng.permutation(len(self.fillers))[:4].tolist()
        for name in names:
            yield from (_Step(op, self.fillers[name], name + 1) for op in (Op.READ, Op.FORGET, Op.QUERY))
        for name in names[:2]:
            yield from (_Step(op, self.fillers[name]) for op in (Op.STORE, Op.QUERY))
        yield from (_Step(Op.FORGET, argument=name) for name in range(len(self.fillers), -1, -1))

    def refusals(self) -> _Steps:
        """Each unknown opcode, and each operation with one thing wrong, down to one bit of its argument."""
        config, target = self.config, self.target
        yield from (_Step(op) for op in (*config.absent_ops, *UNUSED_OPCODES))
        limits = dict.fromkeys((Op.RESTORE, Op.FORGET, Op.READ), config.names)
        limits |= {Op(each.op): each.maximum + 1 for each in config.settings}
        bits = [1 << bit for bit in range(config.command_layout["argument"].width)]
        for op, limit in limits.items():
            yield from (_Step(op, target, value) for value in (limit, *(bit for bit in bits if bit > limit)))
        yield from (_Step(Op.SET_TOP_K, argument=top_k) for top_k in (0, 1, config.top_k))
        for op in PATTERN_OPS:
            spoiled = list(target)
            spoiled[self.rng.integers(self.size)] = config.columns
            yield from (_Step(op, pattern, len(self.fillers) + 1) for pattern in (spoiled, ()))

    def thresholds(self, percents: list[int], fractions: list[list[int]]) -> _Steps:
        """Queries that just pass and just fail, by one feature or by one percent.

        A fraction is a number of hits and a query's size.
        """
        rng = self.rng
        yield _Step(Op.SET_RADIUS, argument=int(rng.integers(self.config.radius + 1)))
        for one_sided in (0, 1):
            yield _Step(Op.SET_ACCEPT, argument=one_sided)
            for percent in percents[one_sided::2]:
                size = int(rng.integers(self.size)) + 1
                passing = -(-percent * (size if one_sided else self.size) // 100)
                queries = [self._query(max(passing - less, 0), size) for less in (0, 1)]
                yield from self._searches([percent], queries)
            for hits, size in fractions if one_sided else fractions[:3]:
                percent = 100 * hits // (size if one_sided else self.size)
                yield from self._searches([percent, percent + 1], [self._query(hits, size)])
        yield _Step(Op.SET_RADIUS, argument=self.config.radius)

    def _searches(self, percents: list[int], queries: list[list[int]]) -> _Steps:
        learns = self.rng.random() < 0.3
        for percent in percents:
            yield _Step(Op.SET_LEARN_THRESHOLD if learns else Op.SET_THRESHOLD, argument=percent)
            yield from (_Step(Op.LEARN if learns else Op.QUERY, query) for query in queries)

    def across_an_epoch_wrap(self, steps: list[_Step]) -> _Steps:
        """Score every filler, and again when the counters' epoch is the same, with `steps` in between."""
        epochs = 1 << self.config.epoch_bits
        if not self.config.engine_kind.has_epochs or epochs > _MOST_EPOCHS or not self.fillers:
            yield from steps
            return
        common = _Step(Op.QUERY, self.fillers[0][:1])
        searches = sum(step.op in SEARCH_OPS and len(step.pattern) > 0 for step in steps)
        yield from (common, *steps)
        for _ in range((-1 - searches) % epochs):
            yield _Step(Op.QUERY, self._query(*sorted((self.rng.integers(self.size, size=2) + 1).tolist())))
        yield common

    def margins(self, percents: list[int]) -> _Steps:
        """Leads that are just enough and just too small."""
        if not self.config.margin:
            return
        rival = int(self.rng.integers(max(self.size // 2, 1))) + 1
        yield from (_Step(Op.CLEAR), _Step(Op.SET_THRESHOLD, argument=0))
        yield from (_Step(Op.STORE, self.target), _Step(Op.STORE, self.target[:rival]))
        for percent in percents:
            enough = min(-(-100 * rival // max(100 - percent, 1)), self.size)
            yield _Step(Op.SET_MARGIN, argument=percent)
            yield from (_Step(Op.QUERY, self.target[:hits]) for hits in (enough, enough - 1))

    def teaching(self, copies: int) -> _Steps:
        """A pattern is taught against its own copies and back again, and a quorum is met and missed."""
        config, target, part = self.config, self.target, self.target[:-1]
        if not config.evidence:
            return
        other = (1 << config.label_bits) - 1
        yield from (
            _Step(Op.CLEAR),
            _Step(Op.SET_THRESHOLD, argument=50),
            *[_Step(Op.STORE, target)] * copies,
        )
        for pattern, label in ((target, other), (part, other), (target, 0)):
            yield from (_Step(Op.TEACH, pattern, label=label), _Step(Op.READ), _Step(Op.QUERY, target))
            for quorum in (max(copies - 1, 0), copies):
                yield from (_Step(Op.SET_QUORUM, argument=quorum), _Step(Op.QUERY, part))
        # The name is taken again, and must not be taught any more.
        yield from (_Step(Op.FORGET), _Step(Op.STORE, target, label=other), _Step(Op.QUERY, target))

    def replacing(self, protected: int) -> _Steps:
        """Names are replaced in the order of their writing, also after one has left the queue's middle."""
        if not self.config.replaces:
            return
        patterns = [self.target, *self.fillers]
        names = self.rng.permutation(len(patterns)).tolist()
        written = [_Step(Op.RESTORE, patterns[name], name) for name in names]
        listed = [_Step(Op.OLDEST, argument=place) for place in range(len(names) + 1)]
        yield from (_Step(Op.CLEAR), *written[:protected], _Step(Op.PROTECT), *written[protected:])
        for name in (names[0], names[len(names) // 2], names[-1]):
            yield from (_Step(Op.FORGET, argument=name), _Step(Op.STORE, patterns[name]))
            yield from (_Step(Op.LEARN, self.unused), _Step(Op.STORE, self.target[:1]))
        yield from listed
        yield from (_Step(Op.QUERY, patterns[name]) for name in names[: protected + 4])
        yield from (_Step(Op.PROTECT), _Step(Op.STORE, self.target), listed[0])

    def scores_left_by_clear(self, searches: int) -> _Steps:
        """The highest names score and are cleared. After `searches` more, only the last is brought back."""
        names, query = self.config.names, _Step(Op.QUERY, self.target[:1])
        highest = [_Step(Op.RESTORE, query.pattern, name) for name in range(max(names - 4, 0), names)]
        yield from (*highest, query, _Step(Op.CLEAR), *[query] * searches, highest[-1], query)
