"""How right a classifier's answers are, in all and for each class."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from neural_cortex.golden.encoders.categories import categories_of, codes_of
from neural_cortex.golden.encoders.data import as_texts
from neural_cortex.golden.errors import InputError


@dataclass(frozen=True)
class Scores:
    """For each class: its `rows`, how many of them were `right`, and how often it was `predicted`."""

    rows: Counter[str]
    right: Counter[str]
    predicted: Counter[str]

    @classmethod
    def of(cls, actual: Any, predicted: Any) -> Self:
        """Labels are compared as a classifier compares them. A row with no `actual` label is left out."""
        actual, predicted = as_texts(actual), as_texts(predicted)
        if len(actual) != len(predicted):
            raise InputError(f"there are {len(actual):,} labels and {len(predicted):,} predictions")
        labelled = actual != ""
        classes = categories_of(actual, list(dict.fromkeys(predicted)))
        truth = [classes[code] for code in codes_of(actual[labelled], classes)]
        pairs = zip(truth, predicted[labelled], strict=True)
        right = Counter(label for label, answer in pairs if label == answer)
        return cls(Counter(truth), right, Counter(predicted))

    @property
    def accuracy(self) -> float | None:
        """None if no row has a label."""
        return self.right.total() / self.rows.total() if self.rows else None

    @property
    def recall(self) -> dict[str, float]:
        """The share of each class's rows that were right."""
        return {label: self.right[label] / self.rows[label] for label in in_natural_order(self.rows)}

    @property
    def balanced_accuracy(self) -> float | None:
        """The mean recall, in which a rare class counts as much as a common one."""
        return fmean(self.recall.values()) if self.rows else None

    @property
    def never_predicted(self) -> list[str]:
        """The classes that have rows, but that no row was given."""
        return [label for label in in_natural_order(self.rows) if not self.predicted[label]]


def in_natural_order(classes: Iterable[str]) -> list[str]:
    """Alphabetical, except that 2 comes before 10."""
    return sorted(classes, key=lambda name: name.zfill(12 * name.isdecimal()))
