"""The shortcut for a few queries, where each call to NumPy would cost more than a whole search.

One compiled loop answers whole vectors in an index with no labels, contexts or margin. It leaves any
other batch alone.
"""

from typing import Any

import numpy as np

from .. import compiler
from .acceptance import passes
from .codes import Op, Status
from .column_memory import VectorColumns
from .control import Control
from .counters import weight
from .loops import count_vectors_loop, highest_of, sweep_loop
from .operations import NO_NAME, Operations, Results
from .patterns import Array
from .selection import jaccard_bits, merit, sort_key

_MOST_QUERIES = 128
_MOST_SCORES = 1 << 20
_QUERY, _IDENTIFIED, _UNKNOWN = int(Op.QUERY), int(Status.IDENTIFIED), int(Status.UNKNOWN)


def answered_in_one_call(index: Control, operations: Operations, results: Results) -> bool:
    config, memory, settings = index.config, index.memory, index.settings
    shape = len(operations.op), len(memory.sizes)
    if not (
        compiler.is_compiling()
        and isinstance(memory.columns, VectorColumns)
        and not (config.label_bits or config.context_bits or settings.margin)
        and config.regions <= config.max_features
        and 0 < shape[0] <= min(_MOST_QUERIES, _MOST_SCORES // shape[1])
        and operations.op[0] == _QUERY
        and not np.count_nonzero(operations.taught)
    ):
        return False
    patterns = operations.patterns
    asked = operations.op, operations.label, operations.context, patterns.offsets, patterns.features
    held = memory.columns.features, memory.sizes, memory.smallest, np.zeros(shape, memory.counter)
    rules = config.columns, settings.radius + 1, jaccard_bits(config), settings.threshold, settings.two_sided
    answers = results.code, results.name, results.match_names, results.match_scores
    return bool(_answer_loop()(asked, held, rules, settings.top_k, answers))


def _answer(asked: tuple[Array, ...], held: Any, rules: Any, top_k: int, answers: tuple[Array, ...]) -> bool:
    ops, labels, contexts, offsets, places = asked
    features, sizes, smallest, scores = held
    columns, reach, bits, threshold, two_sided = rules
    code, name, match_names, match_scores = answers
    regions = len(features)

    queries, query_sizes = np.empty((len(ops), regions), features.dtype), np.empty(len(ops), np.int64)
    for query in range(len(ops)):
        query_sizes[query] = offsets[query + 1] - offsets[query]
        if ops[query] != _QUERY or labels[query] or contexts[query] or query_sizes[query] != regions:
            return False
        for region in range(regions):
            queries[query, region] = feature = places[offsets[query] + region]
            if not 0 <= feature < columns:
                return False

    count_vectors_loop(features, queries, features.dtype.type(reach), scores)
    ranked = sweep_loop(scores, query_sizes, sizes, smallest, reach, bits, top_k)
    for query in range(len(ops)):
        for rank in range(top_k):
            match_names[query, rank] = ranked[rank, query]
            match_scores[query, rank] = scores[query, ranked[rank, query]]
        first = ranked[0, query]
        known = passes(match_scores[query, 0], reach * regions, reach * sizes[first], threshold, two_sided)
        code[query], name[query] = (_IDENTIFIED, first) if known else (_UNKNOWN, NO_NAME)
    return True


_answer_loop = compiler.compiled(
    _answer, calls=(weight, count_vectors_loop, merit, sort_key, highest_of, sweep_loop, passes)
)
