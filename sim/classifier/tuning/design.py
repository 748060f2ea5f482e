"""From the search's recipe to a design: fitted on all the rows, or on those for which there is room."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.projection import MAX_OUTPUTS
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.patterns import Integers

from .. import balance
from .condensing import most_needed_first
from .examples import Examples
from .folds import Fold, Sample
from .matching import config_for
from .recipe import Choices, Encoding, watching
from .search import Progress, best_balanced, finalists
from .trial import Part, Trial

Capacity = Callable[[IndexConfig, TableEncoder], int]
"""The most names that there is room for in an index of this shape, beside this encoder."""

_QUICK_LEVELS = 100_000  # Rows x regions, which an FPGA searches in about a hundred clocks.
_MOST_FITTED_CELLS, _MOST_FITTED_ROWS = 1 << 26, 60_000
_MOST_HELD_OUT = 6_000
_CONDENSING_WORK = 6e10  # rows x rows x (regions + 16)
_TOLERATED_LOSS = 0.005
_NO_ROOM = "there is no room for even one example; leave some columns out, or take a larger board"


class Rehearsal(NamedTuple):
    """An encoder like a design's, and examples whose labels shaped neither it nor the choice of rows."""

    encoder: TableEncoder
    radius: int
    queries: Integers


class Design(NamedTuple):
    encoder: TableEncoder
    config: IndexConfig
    rows: Integers
    """The examples to store: all of them, unless there is no room. Those most needed come first.

    They are shuffled, since a tie goes to the lower name and a sorted table would favour one class.
    """
    enough_rows: int
    """This many of the first `rows` are nearly as accurate as all of them."""
    rehearsals: list[Rehearsal]


def choose_design(
    examples: Examples,
    choices: Choices,
    capacity: Capacity,
    progress: Progress = None,
    most_regions: int = MAX_OUTPUTS,
) -> Design:
    """`progress` is called with 1 after each trial. The encoder has no columns for far rows yet.

    A design with more than `most_regions` must be the more accurate for it.
    """
    wanted = len(examples)
    order = np.random.default_rng(0).permutation(wanted)
    if choices.balance:
        order = order[balance.in_turns(examples.labels[order])]
    fewest_regions = 12 if len(examples.columns) <= MAX_OUTPUTS else 16
    affordable = max(min(_QUICK_LEVELS // wanted, most_regions, MAX_OUTPUTS), fewest_regions)
    tried, (best, *others) = finalists(examples, choices, order, affordable, progress)

    def room(encoding: Encoding, top_k: int, most: int = wanted) -> int:
        return capacity(config_for(encoding, most, examples.labels, top_k), encoding.encoder)

    def design(trial: Trial, sample: Sample, encoding: Encoding, rows: Integers, enough: int) -> Design:
        config = config_for(encoding, len(rows), examples.labels, trial.top_k)
        rehearsals = [Rehearsal(*each.encoding[:2], sample.rows[each.queries]) for each in trial.parts]
        return Design(watching(encoding.encoder, examples), config, rows, enough, rehearsals)

    fitted = order[: min(_MOST_FITTED_CELLS // len(examples.columns), _MOST_FITTED_ROWS)]
    sample = tried if len(fitted) == len(tried) else Sample(examples, choices, fitted)
    if choices.balance:
        encoding, labels = Fold(sample, order[:0]).encode(best.recipe), examples.labels[order]
        if not (names := room(encoding, best.top_k, balance.MOST_NAMES_PER_ROW * wanted)):
            raise RunError(_NO_ROOM)
        best, size = best_balanced(best, choices, names)
        rows = order[balance.resampled(labels, balance.beyond_sample(size, tried.labels, labels, names))][
            :names
        ]
        return design(best, tried, encoding, rows, len(rows))
    if (names := room(best.parts[0].encoding, best.top_k)) >= wanted:
        encoding = Fold(sample, order[:0]).encode(best.recipe)
        if room(encoding, best.top_k) >= wanted:
            return design(best, tried, encoding, order, wanted)

    # Which rows are stored now depends on their labels, so one fold's queries stay out of every choice.
    fold = Fold(sample, np.arange(min(math.ceil(len(sample) / 6), _MOST_HELD_OUT)))
    roomier = [other for other in others if room(other.parts[0].encoding, other.top_k) > names]
    shrunk = [each for trial in (best, *roomier) for each in _shrunk(trial, fold, room)]
    if not shrunk:
        raise RunError(_NO_ROOM)
    best = max(shrunk, key=lambda trial: trial.right.mean())
    encoding = best.parts[0].encoding
    stored = sample.rows[best.stored]
    rows = np.append(stored, order[~np.isin(order, stored)])[: room(encoding, best.top_k)]
    enough = len(rows) if len(rows) == wanted else math.ceil(_enough_share(best) * len(rows))
    return design(best, sample, encoding, rows, enough)


def _shrunk(trial: Trial, fold: Fold, room: Callable[[Encoding, int], int]) -> list[Trial]:
    """Trials that trade fineness for names. They store random rows, or those that are most needed."""
    labels, found = fold.sample.labels, []
    orders: list[Integers] = []
    for levels in (64, 32, 16, 8):
        recipe = dataclasses.replace(trial.recipe, levels=levels)
        encoding = fold.encode(recipe)
        if not (names := room(encoding, trial.top_k)):
            continue
        if not orders:
            rows = fold.fitted[: math.isqrt(int(_CONDENSING_WORK / (encoding.encoder.regions + 16)))]
            orders = [rows, most_needed_first(encoding, labels, rows, math.ceil(names / 4))]
        parts = [Part(encoding, fold.queries)]
        found += [Trial(recipe, trial.top_ks, parts, labels, order[:names]) for order in orders]
    return found


def _enough_share(best: Trial) -> float:
    """The least share of the stored rows, down to a quarter, that costs at most half a point of accuracy."""
    enough = 1.0
    for share in (7 / 8, 6 / 8, 5 / 8, 4 / 8, 3 / 8, 2 / 8):
        fewer = dataclasses.replace(best, stored=best.stored[: math.ceil(share * len(best.stored))])
        if best.right.mean() - fewer.right.mean() > _TOLERATED_LOSS:
            break
        enough = share
    return enough
