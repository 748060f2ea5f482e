"""The patterns that an index is to hold and be asked for, from which its size and speed follow."""

from typing import NamedTuple

import numpy as np

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import SEARCH_OPS, Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations, is_one_of
from neural_cortex.golden.index.patterns import Patterns
from neural_cortex.golden.index.validation import check_patterns, why_invalid

from .speed import in_storing_order

_RANDOM_QUERIES = 64
_MOST_DRAWN = 1 << 22
"""For external memory, whose time grows in step with its names, no more features are drawn than this."""


class Workload(NamedTuple):
    roomy: IndexConfig
    """A configuration that refuses none of the operations for want of room."""
    stored: Patterns
    queries: Patterns
    names: int
    """The most names in use at once."""
    features: int
    """One more than the largest feature."""
    refused: int = 0
    """Operations that came out `full` or `invalid`."""
    reorders: bool = True
    """Whether the host may store the patterns in the order that suits the engine."""
    is_random: bool = False
    share: float = 1
    """The share of the index's patterns that `stored` holds."""

    @classmethod
    def of(cls, operations: Operations, config: IndexConfig, *, reorders: bool = True) -> "Workload":
        """What `operations` leave in an index of `config`. With no query, the stored patterns stand in."""
        changes = operations[operations.op != Op.QUERY]
        results = IndexModel(config).run(changes)
        kept = results.code == Status.STORED
        stored = check_patterns(config, changes.patterns[kept]).patterns
        asks = (
            operations.op == Op.QUERY if Op.QUERY in operations.op else is_one_of(operations.op, SEARCH_OPS)
        )
        checked = check_patterns(config, operations.patterns[asks])
        queries = checked.patterns[checked.valid] if checked.valid.any() else stored
        if not len(stored):
            for row in np.flatnonzero(results.code == Status.INVALID)[:1]:
                raise InputError(f"no pattern can be stored: {why_invalid(config, changes[row : row + 1])}")
            raise InputError("the inputs store no pattern; give the data with --store, --learn or --ops")
        names = int(results.name[kept].max()) + 1
        features = int(max(stored.features.max(), queries.features.max(initial=0))) + 1
        refused = int(np.isin(results.code, (Status.FULL, Status.INVALID)).sum())
        return cls(config, stored, queries, names, features, refused, reorders)

    @classmethod
    def uniform(cls, config: IndexConfig) -> "Workload":
        """A full index of patterns that are as long as it has room for, with uniformly random features."""
        room = max(min(config.longest, config.lane_postings // config.rows), 1)
        length = config.regions if config.ordered else room
        drawn = min(config.names, _MOST_DRAWN // length) if config.external else config.names
        chance = np.random.default_rng(0)
        stored, queries = (
            check_patterns(config, Patterns.from_matrix(features)).patterns
            for count in (drawn, _RANDOM_QUERIES)
            for features in [chance.integers(config.columns, size=(count, length), dtype=np.int32)]
        )
        return cls(
            config, stored, queries, config.names, config.columns, is_random=True, share=drawn / config.names
        )

    def held(self, config: IndexConfig) -> Patterns:
        """The patterns in an index of `config`, in the order of their names."""
        stored = self.stored[-self.names :]
        return in_storing_order(config, stored) if self.reorders else stored
