"""Making lessons take: afterwards each pattern gets the label that it was last given."""

import numpy as np

from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.patterns import Integers

from ..index.interface import Index


def by_majority(lessons: Operations, rows: Integers, regions: int) -> Integers:
    """`rows`, with each replaced by the first that has its pattern and that pattern's commonest label.

    Taught as they are, copies that disagree would leave the pattern with whichever label came last.
    """
    pattern = np.unique(lessons.patterns[rows].matrix(regions), axis=0, return_inverse=True)[1].reshape(-1)
    pairs = np.c_[pattern, lessons.label[rows]]
    kinds, firsts, counts = np.unique(pairs, axis=0, return_index=True, return_counts=True)
    order = np.lexsort((firsts, -counts, kinds[:, 0]))
    commonest = firsts[order][np.unique(kinds[order, 0], return_index=True)[1]]
    return np.asarray(rows[commonest[pattern]])


def review(index: Index, lessons: Operations, places: Integers) -> list[tuple[Integers, Results]]:
    """Teach again those of the lessons at `places` that the index gets wrong, until it gets none wrong.

    A lesson that was right in its turn is not stored, and a later one may outvote it. One that is stored
    stays right, so the rounds end. Each batch of queries or teaches is returned, with its places.
    """
    if not index.config.taught_bit:
        return []
    patterns = lessons.patterns[places].matrix(index.config.regions)
    # Of the lessons that have one pattern, the last counts.
    places = np.sort(places[::-1][np.unique(patterns[::-1], axis=0, return_index=True)[1]])
    batches = []
    while len(places):
        found = index.run(Operations.of(Op.QUERY, lessons.patterns[places]))
        batches.append((places, found))
        is_wrong = (found.label != lessons.label[places]) & (found.code != Status.INVALID)
        if not is_wrong.any():
            break
        wrong = places[is_wrong]
        results = index.run(Operations.of(Op.TEACH, lessons.patterns[wrong], label=lessons.label[wrong]))
        batches.append((wrong, results))
        # A relabelled name keeps its age, so the lesson may yet be replaced.
        may_be_lost = (results.code == Status.IDENTIFIED) | (results.relabelled & index.config.replaces)
        places = np.setdiff1d(places, wrong[~may_be_lost])
    return batches
