"""Giving rare classes an equal say, by what is stored alone, so that the core needs no logic for it.

Every class is brought to one size: a larger class is thinned, and a smaller one's rows are stored repeatedly.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.index.patterns import Integers

MOST_COPIES = 16
"""By now one row's copies decide any vote that it leads, so more would only take names."""
MOST_NAMES_PER_ROW = 2
_SIZES_TRIED = 6
_ROWS_OF_DOUBT = 4
_TOLERATED_LOSS = 0.005


def importance(labels: Integers) -> NDArray[np.float64]:
    """A weight for each row, so that the mean of weight x right is the classes' mean recall.

    A class of very few rows counts for less, since one lucky row would otherwise decide a search.
    """
    weights = 1 / (np.bincount(labels)[labels] + _ROWS_OF_DOUBT)
    return np.asarray(weights / weights.mean())


def resampled(labels: Integers, size: int) -> Integers:
    """Places in `labels`, `size` of each class as far as copies allow. The classes take turns."""
    counts = np.bincount(labels)
    wanted = _wanted(counts, size)
    label = np.repeat(np.arange(len(counts)), wanted)
    turn = np.arange(len(label)) - _starts(wanted)[label]
    places = np.argsort(labels, kind="stable")[_starts(counts)[label] + turn % counts[label]]
    return np.asarray(places[np.lexsort((places, turn))])


def in_turns(labels: Integers) -> Integers:
    """Every place once, in an order whose every beginning is as balanced as it can be."""
    places = np.argsort(labels, kind="stable")
    turn = np.arange(len(labels)) - _starts(np.bincount(labels))[labels[places]]
    return places[np.lexsort((places, turn))]


def class_sizes(labels: Integers, room: int | None = None) -> list[int]:
    """The sizes worth trying, from the rarest class's up to the largest for which there is `room`."""
    counts = np.unique(labels, return_counts=True)[1]
    most = MOST_NAMES_PER_ROW * len(labels)
    names = most if room is None else min(room, most)
    largest = max(bisect_right(range(1, counts.max() + 1), names, key=lambda n: _wanted(counts, n).sum()), 1)
    sizes = np.geomspace(min(counts.min(), largest), largest, _SIZES_TRIED)
    return sorted({round(size) for size in sizes})


def largest_good(accuracies: Sequence[float]) -> int:
    """The place of the last size that is nearly the best, each being steadied by its neighbours."""
    steady = np.convolve(np.pad(accuracies, 1, mode="edge"), np.array([1, 4, 1]) / 6, mode="valid")
    return int(np.flatnonzero(steady >= steady.max() - _TOLERATED_LOSS)[-1])


def beyond_sample(size: int, sample: Integers, labels: Integers, room: int) -> int:
    """If a sample's largest size was best, the whole table's classes grow as far as they stay even."""
    if size < class_sizes(sample, room)[-1]:
        return size
    rarest = int(np.unique(labels, return_counts=True)[1].min())
    return max(size, min(class_sizes(labels, room)[-1], MOST_COPIES * rarest))


def with_copies(rows: Integers, scores: Integers, stored: Integers) -> tuple[Integers, Integers]:
    """Each query's ranked matches among distinct rows, as they rank once all of `stored` is in the index."""
    copies = np.where(scores > 0, np.bincount(stored, minlength=1)[rows], 1)
    if (copies == 1).all():
        return rows, scores
    ranks = np.arange(rows.shape[1])
    places = (copies.cumsum(axis=1)[:, None, :] <= ranks[:, None]).sum(axis=2)
    return np.take_along_axis(rows, places, 1), np.take_along_axis(scores, places, 1)


def _wanted(counts: Integers, size: int) -> Integers:
    return np.minimum(MOST_COPIES * counts, size)


def _starts(counts: Integers) -> Integers:
    return np.asarray(counts.cumsum() - counts)
