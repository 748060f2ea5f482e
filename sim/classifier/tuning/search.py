"""The search for a design: one knob at a time, on a fixed sample, so the same data gives the same design."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.scales import SCALINGS
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.model import IndexModel
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.patterns import Integers, Patterns

from . import weights
from .examples import Examples
from .recipe import Choices, Recipe, encode, watching
from .trial import Trial, config_for

Capacity = Callable[[IndexConfig], int]
"""The most names that there is room for in an index of this shape."""

# A trial takes time in proportion to queries x stored rows x (columns + 16).
_TRIAL_WORK = 2.5e9
_MOST_STORED = 20_000
_QUERIES = (1_000, 6_000)
_TOP_KS = (1, 3, 5, 7, 9, 12, 16)
_LARGE_TOP_KS = (24, 32, 48)
_WIDTHS = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.5)
_TOLERATED_LOSS = 0.005


class Design(NamedTuple):
    encoder: TableEncoder
    config: IndexConfig
    rows: Integers
    """The examples to store: all of them, unless there is no room. Those most needed come first.

    They are shuffled, since a tie goes to the lower name and a sorted table would favour one class.
    """
    enough_rows: int
    """This many of the first `rows` are nearly as accurate as all of them."""


def choose_design(
    examples: Examples,
    choices: Choices,
    capacity: Capacity,
    progress: Callable[[int], object] | None = None,
) -> Design:
    """`progress` is called with 1 after each trial. The encoder has no columns for far rows yet."""
    search = _Search(examples, choices, progress)
    search.refine()
    rows = search.shrink(capacity)
    if not len(rows):
        raise RunError(
            "there is no room for even one example; leave some columns out, or take a larger board"
        )
    encoder = watching(search.best.encoding.encoder, examples)
    share = search.enough_share() if len(rows) < len(examples) else 1
    return Design(encoder, search.config(search.best, len(rows)), rows, math.ceil(share * len(rows)))


class _Search:
    def __init__(
        self, examples: Examples, choices: Choices, progress: Callable[[int], object] | None
    ) -> None:
        self.examples = examples
        self.choices = choices
        self.progress = progress
        self.top_ks = (choices.top_k,) if choices.top_k else _TOP_KS
        pairs = _TRIAL_WORK / (len(examples.columns) + 16)
        self.order = np.random.default_rng(0).permutation(len(examples))
        self.sample = self.order[: min(_MOST_STORED, int(pairs / _QUERIES[0]))]
        self.stored = np.arange(len(self.sample))
        self.queries = self.stored[: int(np.clip(pairs / len(self.sample), *_QUERIES))]
        self.best = self.trial(Recipe(weights=(1.0,) * len(examples.columns)))
        self.tried = {(self.best.encoding.encoder, self.best.encoding.radius)}

    def trial(self, recipe: Recipe) -> Trial:
        encoding = encode(self.examples, recipe, self.choices, self.sample)
        labels = self.examples.labels[self.sample]
        return Trial(recipe, self.top_ks, encoding, labels, self.stored, self.queries)

    def config(self, trial: Trial, names: int) -> IndexConfig:
        config = config_for(trial.encoding, names, self.examples.labels, trial.top_k)
        return dataclasses.replace(config, threshold=trial.threshold)

    def refine(self) -> None:
        self.vary("scaling", SCALINGS)
        self.vary("weights", weights.by_information(self.examples))
        self.walk_widths()
        for _ in range(3 if self.choices.group == 1 else 0):
            if not self.vary("weights", weights.by_neighbours(self.best)):
                break
        self.vary("scaling", SCALINGS)
        self.walk_widths()
        self.vary("levels", (32, 128, 256))
        # At the largest radius, levels can grow finer only if the width shrinks with them.
        self.consider([dataclasses.replace(self.best.recipe, levels=256, width=self.best.recipe.width / 4)])
        # Labels may be noisy, which more votes outweigh.
        if not self.choices.top_k and self.best.top_k == _TOP_KS[-1]:
            self.keep_best([dataclasses.replace(self.best, top_ks=_TOP_KS + _LARGE_TOP_KS)])

    def vary(self, knob: str, values: Iterable[Any]) -> bool:
        """Try each value of one knob, and say whether any was better."""
        return self.consider([dataclasses.replace(self.best.recipe, **{knob: value}) for value in values])

    def consider(self, recipes: Iterable[Recipe]) -> bool:
        return self.keep_best(filter(self.is_new, map(self.trial, recipes)))

    def is_new(self, trial: Trial) -> bool:
        before = len(self.tried)
        self.tried.add((trial.encoding.encoder, trial.encoding.radius))
        return len(self.tried) > before

    def keep_best(self, trials: Iterable[Trial]) -> bool:
        start, most = self.best, 0.0
        for trial in trials:
            if (gain := trial.gain_over(start)) > most:
                self.best, most = trial, gain
            if self.progress:
                self.progress(1)
        return self.best is not start

    def walk_widths(self) -> None:
        while True:
            place = _WIDTHS.index(self.best.recipe.width)
            if not self.vary("width", _WIDTHS[max(place - 2, 0) : place + 3]):
                return

    def shrink(self, capacity: Capacity) -> Integers:
        """Trade fineness for names until the design fits, and return the examples that it has room for."""
        wanted = len(self.examples)
        recipe = self.best.recipe
        if capacity(self.config(self.best, wanted)) >= wanted:
            return self.order

        # The queries are now held out, since which rows are stored depends on their labels.
        self.queries = self.queries[: math.ceil(len(self.sample) / 5)]
        others = self.stored[len(self.queries) :] if len(self.sample) > 1 else self.stored
        taught = _first(self.needed(others), others)
        needed_first = {}
        for levels in (64, 32, 16, 8):
            whole = self.trial(dataclasses.replace(recipe, levels=levels))
            if room := capacity(config_for(whole.encoding, wanted, self.examples.labels, self.best.top_k)):
                share = math.ceil(room * len(others) / wanted)
                for order in (others, taught):
                    needed_first[dataclasses.replace(whole, stored=order[:share])] = order is taught
        if not needed_first:
            return self.order[:0]
        self.best = max(needed_first, key=lambda trial: trial.right.mean())
        order = self.order
        if needed_first[self.best]:
            order = _first(self.sample[self.needed(self.stored)], order)
        return order[: capacity(self.config(self.best, wanted))]

    def enough_share(self) -> float:
        """The least share of the stored rows, down to half, that costs at most half a point of accuracy."""
        best, enough = self.best, 1.0
        for share in (7 / 8, 6 / 8, 5 / 8, 4 / 8):
            fewer = dataclasses.replace(best, stored=best.stored[: math.ceil(share * len(best.stored))])
            if best.right.mean() - fewer.right.mean() > _TOLERATED_LOSS:
                break
            enough = share
        return enough

    def needed(self, rows: Integers) -> Integers:
        """Those of these rows that `teach` stores."""
        encoding = self.best.encoding
        model = IndexModel(
            dataclasses.replace(config_for(encoding, len(rows), self.best.labels, 1), threshold=0)
        )
        lessons = Patterns.from_matrix(encoding.features[rows])
        results = model.run(Operations.of(Op.TEACH, lessons, label=self.best.labels[rows]))
        return np.compress(results.code == Status.STORED.value, rows)


def _first(chosen: Integers, rows: Integers) -> Integers:
    """`rows`, with the chosen ones moved to the front."""
    return np.append(chosen, rows[~np.isin(rows, chosen)])
