"""How far the classifier's statuses and probabilities can be trusted, beside a random forest's.

python benchmarks/confidence.py tables [TABLE.csv | TRAIN.csv,TEST.csv ...] [--splits N]
python benchmarks/confidence.py novelty

`tables` takes scikit-learn's four small tables and any that are given, whose class is in the column `label`.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from page import markdown
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from neural_cortex.sim import Classifier

BUILT_IN = ("wine", "breast_cancer", "iris", "digits")
BINS = 10


def calibration_error(confidence: Any, right: Any) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width weighted by their rows."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def squared_errors(probabilities: Any, classes: Any, truth: Any) -> Any:
    """For each row. Their mean is the Brier score."""
    return ((probabilities - (truth[:, None] == np.array(classes))) ** 2).sum(axis=1)


def read(path: str) -> tuple[Any, Any]:
    frame = pandas.read_csv(path)
    return frame.drop(columns="label").to_numpy(float), frame["label"].to_numpy(str)


def splits(source: str, count: int) -> Iterator[list[Any]]:
    """The training rows, the test rows, and the labels of each."""
    if "," in source:
        (train, known), (test, truth) = map(read, source.split(","))
        yield [train, test, known, truth]
        return
    table, labels = (
        getattr(datasets, f"load_{source}")(return_X_y=True) if source in BUILT_IN else read(source)
    )
    for seed in range(count):
        yield train_test_split(table, labels.astype(str), test_size=1 / 3, stratify=labels, random_state=seed)


def measure(source: str, count: int) -> dict[str, str]:
    parts, cautions = [], []
    for train, test, known, truth in splits(source, count):
        classifier = Classifier.fit(train, known, backend="golden")
        found, forest = (
            classifier.predict(test),
            RandomForestClassifier(100, random_state=0).fit(train, known),
        )
        ours = squared_errors(classifier.predict_proba(test), classifier.encoder.classes, truth)
        votes = forest.predict_proba(test)
        theirs = (
            votes.max(axis=1),
            forest.predict(test) == truth,
            squared_errors(votes, forest.classes_, truth),
        )
        parts.append((found.status, found.confidence, found.label == truth, ours, *theirs))
        cautions.append(classifier.caution() is not None)
    status, confidence, right, errors, *forests = map(np.concatenate, zip(*parts, strict=True))
    return {
        "table": Path(source.split(",")[0]).stem.removesuffix("-train").replace("_", " "),
        "right": f"{right.mean():.1%}",
        "`unknown`": f"{(status == 'unknown').mean():.1%}",
        "`identified`": f"{(status == 'identified').mean():.0%}",
        "of those, right": f"{right[status == 'identified'].mean():.1%}",
        "cautions": f"{sum(cautions)} of {len(cautions)}",
        "calibration error": f"{calibration_error(confidence, right):.3f}",
        "the forest's": f"{calibration_error(*forests[:2]):.3f}",
        "Brier score": f"{errors.mean():.3f}",
        "the forest's Brier": f"{forests[2].mean():.3f}",
    }


def tables(arguments: argparse.Namespace) -> None:
    print(markdown([measure(source, arguments.splits) for source in (*arguments.sources, *BUILT_IN)]))


def novelty(arguments: argparse.Namespace) -> None:
    """Each digit is left out in turn. Two thirds of the other rows are learned, and the rest are asked."""
    table, labels = datasets.load_digits(return_X_y=True)
    shares = np.empty((2, 10))
    for digit in range(10):
        others = labels != digit
        train, test, known, _ = train_test_split(
            table[others], labels[others], test_size=1 / 3, random_state=0
        )
        classifier = Classifier.fit(train, known, backend="golden")
        shares[:, digit] = [
            (classifier.predict(rows).status == "unknown").mean() for rows in (table[~others], test)
        ]
    rows = [
        {
            "`unknown`": name,
            **{str(digit): f"{share:.0%}" for digit, share in enumerate(row)},
            "mean": f"{row.mean():.1%}",
        }
        for name, row in zip(("of the digit left out", "of the other test rows"), shares, strict=True)
    ]
    print(markdown(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("tables")
    part.add_argument("sources", nargs="*", metavar="TABLE")
    part.add_argument("--splits", type=int, default=5)
    part.set_defaults(run=tables)
    parts.add_parser("novelty").set_defaults(run=novelty)
    parsed = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # The cautions are counted instead.
    parsed.run(parsed)
