"""The search for a recipe: a few knobs at a time, on fixed folds, so the same data gives the same recipe."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from neural_cortex.golden.encoders.scales import SCALINGS, Numbers
from neural_cortex.golden.index.patterns import Integers

from .. import balance
from .examples import Examples
from .folds import Sample
from .projecting import WIDE
from .recipe import Blend, Choices, Recipe
from .trial import FEW_ROWS, Part, Trial

Progress = Callable[[int], object] | None

# A trial takes time in proportion to queries x stored rows x (regions + 16).
_TRIAL_WORK = 2e9
_MOST_STORED = 20_000
_QUERIES = (1_000, 6_000)
_TOP_KS = (1, 3, 5, 7, 9, 12, 16)
_LARGE_TOP_KS = (24, 32, 48)
_ROWS_PER_VOTE = 10
_WIDTHS = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.5)
_FEWEST_PROJECTED_ROWS = 12
_NARROW_LEVELS = 88  # With the radius and the far columns, a level still fits 8 bits.
# In standard errors. Among many trials a few look better by chance, and following those costs accuracy.
_SOME_EVIDENCE, _GOOD_EVIDENCE = 1.0, 2.0


def finalists(
    examples: Examples, choices: Choices, order: Integers, affordable: int, progress: Progress
) -> tuple[Sample, list[Trial]]:
    """The best trial without a projection and the best with one, the better first, and their sample."""
    search = _Search(examples, choices, order, len(examples.columns), affordable, progress)
    plain = search.refined(search.best_plain())
    may_project = choices.projection and choices.group == 1
    if not may_project or len(examples) < _FEWEST_PROJECTED_ROWS or not examples.labels.any():
        return search.sample, [plain]
    # A wide table's projection is quicker to try than its columns, and needs more rows.
    if _sample_size(examples, affordable) > len(search.sample):
        search = _Search(examples, choices, order, affordable, affordable, progress)
        plain = dataclasses.replace(search.trial(plain.recipe), top_ks=plain.top_ks)
    projected = search.refined(search.best_projected(plain.recipe.scaling))
    gains = projected.gain_over(plain, affordable, 0) > 0
    return search.sample, [projected, plain] if gains else [plain, projected]


def best_balanced(trial: Trial, choices: Choices, room: int) -> tuple[Trial, int]:
    """The trial at its best size of a class, and that size."""
    top_ks = trial.top_ks if choices.top_k else _TOP_KS + _LARGE_TOP_KS
    sizes = balance.class_sizes(trial.labels, room)
    stored = (balance.resampled(trial.labels, size)[:room] for size in sizes)
    trials = [dataclasses.replace(trial, top_ks=top_ks, stored=rows) for rows in stored]
    place = balance.largest_good([each.right.mean() for each in trials])
    return trials[place], sizes[place]


def _sample_size(examples: Examples, regions: int) -> int:
    return min(len(examples), _MOST_STORED, int(_TRIAL_WORK / (regions + 16) / _QUERIES[0]))


class _Search:
    """Its sample is as large as trials of this many `regions` allow."""

    def __init__(
        self,
        examples: Examples,
        choices: Choices,
        order: Integers,
        regions: int,
        affordable: int,
        progress: Progress,
    ) -> None:
        self.sample = Sample(examples, choices, order[: _sample_size(examples, regions)])
        self.folds = self.sample.folds(
            int(np.clip(_TRIAL_WORK / (regions + 16) / len(self.sample), *_QUERIES))
        )
        self.affordable, self.progress = affordable, progress
        # With noisy labels the best recipe may show only among many votes, which a small table can afford.
        many = [top_k for top_k in _LARGE_TOP_KS if _ROWS_PER_VOTE * top_k <= len(examples) <= FEW_ROWS]
        self.top_ks = (choices.top_k,) if choices.top_k else (*_TOP_KS, *many)
        self.numbers = sum(isinstance(column, Numbers) for column in examples.columns)
        self.tried: set[object] = set()
        self.stored = np.arange(len(self.sample))
        if choices.balance:
            sizes = balance.class_sizes(self.sample.labels)
            self.stored = balance.resampled(self.sample.labels, sizes[len(sizes) // 2])

    def best_plain(self) -> Trial:
        best = self.trial(Recipe())
        starts = [Recipe(width=1.0), Recipe(), Recipe(weighting="information", width=3.0)]
        scaled = (dataclasses.replace(start, scaling=scaling) for start in starts for scaling in SCALINGS)
        best = self.best_of(best, scaled, 0)
        if self.sample.choices.group == 1:
            best = self.vary(best, "weighting", ["neighbours"], _GOOD_EVIDENCE)
        weighted = best.recipe
        if weighted.weighting == "equal":
            weighted = dataclasses.replace(weighted, weighting="information")
        shares = [share for share in (1 / 2, 1 / 4, 1 / 16, 1 / 64) if share * len(self.sample.bins) >= 1]
        return self.best_of(
            best, (dataclasses.replace(weighted, kept=kept) for kept in shares), _GOOD_EVIDENCE
        )

    def best_projected(self, plain_scaling: str) -> Trial:
        """The blend of all three kinds of output is seldom far from the best, so others must show a gain."""
        blend = Blend(self.affordable)
        narrow = self.affordable <= 32
        best = self.trial(Recipe("spread", blend=blend, width=3.0, levels=_NARROW_LEVELS if narrow else 128))
        others = [
            Blend(self.affordable, columns=False, discriminants=False),
            Blend(self.affordable, columns=False),
            Blend(self.affordable, columns=False, gentle=True),
        ]
        best = self.vary(best, "blend", others)
        if self.numbers:
            other = "shared" if plain_scaling == "shared" or self.numbers > WIDE else "rank"
            best = self.vary(best, "scaling", [other])
        blend = best.recipe.blend or blend
        if narrow and len(self.sample.bins) >= 4 * blend.outputs:
            best = self.vary(best, "blend", [dataclasses.replace(blend, outputs=2 * blend.outputs)])
        return best

    def refined(self, best: Trial) -> Trial:
        """With the best width, levels and number of votes."""
        while True:
            place = _WIDTHS.index(best.recipe.width)
            if best is (best := self.vary(best, "width", _WIDTHS[max(place - 2, 0) : place + 3])):
                break
        if not best.recipe.blend:
            # At the largest radius, levels can grow finer only if the width shrinks with them.
            finer = ((128, best.recipe.width), (256, best.recipe.width), (256, best.recipe.width / 4))
            recipes = (
                dataclasses.replace(best.recipe, levels=levels, width=width) for levels, width in finer
            )
            best = self.best_of(best, recipes, _GOOD_EVIDENCE)
        # Labels may be noisy, which more votes outweigh.
        if best.top_k == _TOP_KS[-1] and not self.sample.choices.top_k:
            more = dataclasses.replace(best, top_ks=_TOP_KS + _LARGE_TOP_KS)
            best = more if more.gain_over(best, self.affordable, _SOME_EVIDENCE) > 0 else best
        return best

    def vary(self, best: Trial, knob: str, values: Iterable[Any], errors: float = _SOME_EVIDENCE) -> Trial:
        return self.best_of(
            best, [dataclasses.replace(best.recipe, **{knob: each}) for each in values], errors
        )

    def best_of(self, start: Trial, recipes: Iterable[Recipe], errors: float) -> Trial:
        """`start`, unless a recipe gains on it by this many standard errors."""
        best, most = start, 0.0
        for trial in (self.trial(recipe) for recipe in recipes if recipe != start.recipe):
            key = tuple((encoding.encoder, encoding.radius) for encoding, _ in trial.parts)
            if key not in self.tried and (gain := trial.gain_over(start, self.affordable, errors)) > most:
                best, most = trial, gain
            self.tried.add(key)
            if self.progress:
                self.progress(1)
        return best

    def trial(self, recipe: Recipe) -> Trial:
        if recipe.weighting == "equal" and not recipe.blend:  # It is the same in every fold.
            queries = np.concatenate([fold.queries for fold in self.folds])
            parts = [Part(self.folds[0].encode(recipe), queries)]
        else:
            parts = [Part(fold.encode(recipe), fold.queries) for fold in self.folds]
        return Trial(recipe, self.top_ks, parts, self.sample.labels, self.stored, self.sample.choices.balance)
