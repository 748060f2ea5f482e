"""Training data, and which of its columns can tell anything about a label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.scales import Numbers, Texts
from neural_cortex.golden.encoders.table import Data
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.config import MAX_COLUMNS
from neural_cortex.golden.index.patterns import Integers

from .flaws import CONSTANT, flaws_of, row_counters

MAX_CLASSES = 1 << 16
MAX_FIELDS = 1 << 10
MAX_CATEGORIES = 1 << 16


class Examples:
    """Labelled rows. `columns` are those worth encoding, and `flaws` says what is wrong with others."""

    def __init__(self, data: Data, labels: Integers) -> None:
        if labels.max() >= MAX_CLASSES:
            raise InputError(f"there are {labels.max() + 1:,} different labels; the limit is {MAX_CLASSES:,}")
        self.labels = labels
        flaws = flaws_of(data)
        # A poor column is better than none.
        sound = [name for name in data if name not in flaws] or list(data)
        categories = min(MAX_CATEGORIES, MAX_COLUMNS // (2 * min(len(sound), MAX_FIELDS)))
        columns = [_column(name, data[name], categories) for name in sound]
        information = np.array([_information(column, labels) for column in columns])
        flaws |= row_counters(data, dict(zip(sound, _shares(information, labels), strict=True)), labels)
        self.flaws = {name: flaws[name] for name in data if name in flaws}
        kept = np.flatnonzero([name not in self.flaws for name in sound])
        kept = kept if len(kept) else np.arange(len(sound))
        best = np.sort(kept[np.argsort(-information[kept], kind="stable")[:MAX_FIELDS]])
        self.columns: Sequence[Numbers | Texts] = [columns[place] for place in best]
        constant = (name for name in flaws if flaws[name] == CONSTANT and data[name].dtype.kind == "f")
        self.constants = [Numbers(name, data[name]) for name in constant if name not in sound]

    def __len__(self) -> int:
        return len(self.labels)


def _column(name: str, values: NDArray[Any], categories: int) -> Numbers | Texts:
    return Numbers(name, values) if values.dtype.kind in "fM" else Texts(name, values, categories)


def _bins(labels: Integers) -> int:
    return int(min(16, max(2, round(len(labels) ** (1 / 3)))))


def _shares(information: NDArray[np.float64], labels: Integers) -> list[float]:
    """Information as a share of the label's entropy, or 0 if it is within three standard errors of none."""
    error = np.sqrt(_bins(labels) * labels.max()) / len(labels)
    whole = entropy(labels)
    return [value / whole if value > 3 * error else 0.0 for value in information]


def bins_of(column: Numbers | Texts, rows: Integers) -> Integers:
    """For each of these rows its category, or which of a few equal shares its number is in. A gap is -1."""
    if isinstance(column, Texts):
        return column.codes[rows]
    ranks = column.scale("rank")(column.values[rows])
    return np.nan_to_num(ranks * (_bins(rows) - 1e-9), nan=-1).astype(np.int64)


def _information(column: Numbers | Texts, labels: Integers) -> float:
    """Mutual information with the label, in nats, less what a shuffled label shows by chance."""
    codes = bins_of(column, np.arange(len(labels)))
    shuffled = np.random.default_rng(0).permutation(labels)
    by_chance, joint = (entropy((codes + 1) * MAX_CLASSES + given) for given in (shuffled, labels))
    return max(by_chance - joint, 0.0)


def entropy(codes: Integers) -> float:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return float(-shares @ np.log(shares))
