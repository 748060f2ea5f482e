"""What `balance` gains and costs on tables with rare classes. It needs the `sklearn` extra."""

import argparse
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits

from neural_cortex.sim import Classifier, Scores

Table = tuple[Any, Any]
_TEST_ROWS = 300  # of each class, if it has so many left


def clouds(classes: int, distance: float, chance: np.random.Generator) -> Table:
    """Normal clouds in six columns, each `distance` standard deviations from the others."""
    labels = np.repeat(range(classes), 2500)
    return np.eye(6)[labels] * distance / 2**0.5 + chance.normal(size=(len(labels), 6)), labels


TABLES: dict[str, tuple[Callable[[np.random.Generator], Table], Sequence[int]]] = {
    "clouds, 1.3 apart": (partial(clouds, 2, 1.3), [560, 40]),
    "clouds, 2.5 apart": (partial(clouds, 2, 2.5), [2000, 20]),
    "clouds, 3 apart": (partial(clouds, 3, 3), [400, 400, 3]),
    "breast cancer": (lambda _: load_breast_cancer(return_X_y=True), [12, 250]),
    "digits": (lambda _: load_digits(return_X_y=True), [120, 80, 53, 35, 23, 15, 10, 7, 5, 3]),
}


def measure(name: str, seed: int) -> list[float]:
    chance = np.random.default_rng(seed)
    make, sizes = TABLES[name]
    table, labels = make(chance)
    classes = [chance.permutation(np.flatnonzero(labels == label)) for label in range(len(sizes))]
    train = chance.permutation(
        np.concatenate([rows[:size] for rows, size in zip(classes, sizes, strict=True)])
    )
    test = np.concatenate([rows[size:][:_TEST_ROWS] for rows, size in zip(classes, sizes, strict=True)])
    figures = []
    for balance in (False, True):
        classifier = Classifier.fit(table[train], labels[train], backend="golden", balance=balance)
        scores = Scores.of(labels[test], classifier.predict(table[test]).label)
        figures.append(100 * (scores.balanced_accuracy or 0))
    return [*figures, len(set(classifier.rows)), classifier.names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore")  # The digits have constant columns.
    print("| table | training rows of each class | plain | balanced | rows kept | names |")
    for name, (_, sizes) in TABLES.items():
        plain, balanced, kept, names = np.mean([measure(name, seed) for seed in seeds], axis=0)
        rows = ", ".join(map(str, sizes))
        print(
            f"| {name} | {rows} | {plain:.1f}% | {balanced:.1f}% | {kept:,.0f} | {names:,.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
