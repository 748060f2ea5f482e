"""The shortcut that writes a run of `store` or `restore` at once, if all of it fits and replaces nothing."""

import numpy as np

from .codes import Op, Status
from .control import Control
from .intake import Requests
from .operations import Results
from .patterns import Integers, Patterns, offsets_of

OPS = (Op.STORE, Op.RESTORE)
_FEWEST = 32  # Fewer are quicker one by one.
_NAMES_SEARCHED = 16  # for each that is needed, so that the time does not grow with the index


def written_at_once(index: Control, batch: Requests, results: Results) -> bool:
    """If it is False, nothing has changed."""
    if len(batch.rows) < _FEWEST or (names := _free_names(index, batch)) is None:
        return False
    if index.config.ordered:
        patterns = Patterns.from_matrix(batch.patterns)
    else:
        patterns = Patterns(offsets_of(batch.sizes), np.concatenate(batch.patterns.tolist()))
    postings = batch.sizes
    if free_columns := index.config.free_columns:
        postings = postings - patterns.count(np.isin(patterns.features, free_columns))
    if not index.writer.claim_all(names, postings):
        return False
    index.memory.write_all(names, patterns, batch)
    for name in names.tolist() if index.config.replaces else ():
        index.queue.append(name)
    results.code[batch.rows], results.name[batch.rows] = int(Status.STORED), names
    return True


def _free_names(index: Control, batch: Requests) -> Integers | None:
    """The name that each operation would take, if each can have one of its own."""
    count, in_use, lowest = len(batch.rows), index.writer.flags(), index.writer.lowest_free
    if batch.ops[0] == Op.STORE:
        names = lowest + np.flatnonzero(~in_use[lowest : lowest + _NAMES_SEARCHED * count])[:count]
        return names if len(names) == count else None
    names = batch.arguments.astype(np.int64)
    return names if np.diff(np.sort(names)).all() and not in_use[names].any() else None
