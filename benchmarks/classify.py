"""The classifier beside exact 1-NN and a random forest, and the time that choosing its settings takes.

python benchmarks/classify.py accuracy TRAIN TEST [--label COLUMN] [--board BOARD] [--backend BACKEND]
python benchmarks/classify.py splits [TABLE ...] [--label COLUMN]
python benchmarks/classify.py tuning [--rows N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

from neural_cortex.cli.readers.labelled import read_training
from neural_cortex.sim import Classifier
from neural_cortex.sim.classifier.planning import plan

COMMAND = [sys.executable, "-c", "import sys; from neural_cortex.cli.main import main; sys.exit(main())"]


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def classify(arguments: argparse.Namespace, backend: str) -> tuple[list[tuple[str, str, int]], dict]:
    """The whole command's answers and report."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        options = ["--label", arguments.label, "--backend", backend, "--format", "jsonl", "--report", path]
        options += ["--board", arguments.board] if arguments.board else []
        before = children_seconds()
        done = subprocess.run(
            [*COMMAND, "classify", arguments.train, arguments.test, *options], capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        report = json.loads(path.read_text()) | {"cpu_seconds": children_seconds() - before}
    rows = map(json.loads, done.stdout.splitlines())
    return [(row["label"], row["status"], row["score"]) for row in rows], report


def numbers_in(path: Path, label: str) -> tuple[np.ndarray, np.ndarray]:
    table = read_training(path, label, (), ())
    return np.stack(list(table.data.values()), axis=1), np.array(table.labels)


def accuracy(arguments: argparse.Namespace) -> None:
    expected, golden = classify(arguments, "golden")
    answers, report = classify(arguments, arguments.backend)
    differing = sum(ours != theirs for ours, theirs in zip(answers, expected, strict=True))
    config = report["config"]
    print(f"neural-cortex   {report['accuracy']:.2%} on {report['backend']}")
    print(f"  {differing} of {len(answers):,} answers differ from the golden model's")
    print(f"  {report['names']:,} names, {config}")
    if report["cycles"]:
        print(f"  {report['query_cycles'] / report['rows']:,.0f} cycles a query")
    print(f"  CPU seconds: {report['cpu_seconds']:.0f}, and {golden['cpu_seconds']:.0f} on the golden model")

    train, test = (numbers_in(path, arguments.label) for path in (arguments.train, arguments.test))
    peers = {
        "exact 1-NN": KNeighborsClassifier(1, algorithm="brute"),
        "random forest": RandomForestClassifier(100, random_state=0),
    }
    for name, peer in peers.items():
        print(f"{name:15} {peer.fit(*train).score(*test):.2%}")
    if differing:
        sys.exit(1)


def splits(arguments: argparse.Namespace) -> None:
    """Means over five stratified 2:1 splits of each table, on the golden model."""
    tables = {path.stem: numbers_in(path, arguments.label) for path in arguments.tables}
    for name in ("wine", "breast_cancer", "iris", "digits"):
        tables[name] = getattr(datasets, f"load_{name}")(return_X_y=True)
    warnings.simplefilter("ignore", UserWarning)
    print("| table | rows | columns | Neural Cortex | random forest | splits projected | CPU seconds a fit |")
    means = []
    for name, (table, labels) in tables.items():
        found = np.array([one_split(table, labels.astype(str), seed) for seed in range(5)])
        ours, forest, projected, seconds = found.mean(axis=0)
        means.append((ours, forest))
        cells = f"{ours:.1%} | {forest:.1%} | {5 * projected:.0f} | {seconds:.1f}"
        print(f"| {name} | {len(table):,} | {table.shape[1]} | {cells} |", flush=True)
    print("| mean | | | {:.2%} | {:.2%} | | |".format(*np.mean(means, axis=0)))


def one_split(table: np.ndarray, labels: np.ndarray, seed: int) -> tuple[float, float, bool, float]:
    """Our accuracy, the forest's, whether we chose a projection, and the CPU seconds of our fit."""
    known, asked, given, truth = train_test_split(
        table, labels, train_size=2 / 3, random_state=seed, stratify=labels
    )
    start = time.process_time()
    classifier = Classifier.fit(known, given, backend="golden")
    seconds = time.process_time() - start
    ours = (classifier.predict(asked).label == truth).mean()
    forest = RandomForestClassifier(100, random_state=0).fit(known, given).score(asked, truth)
    return ours, forest, bool(classifier.encoder.projection), seconds


def tuning(arguments: argparse.Namespace) -> None:
    for columns in (16, 100, 500):
        table, labels = datasets.make_classification(
            arguments.rows, columns, n_informative=12, n_classes=10, random_state=0
        )
        start = time.process_time()
        plan(table, labels)
        print(f"{arguments.rows:,} rows x {columns} columns: {time.process_time() - start:.0f} CPU seconds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("accuracy", help="the peers need tables of numbers")
    part.add_argument("train", type=Path)
    part.add_argument("test", type=Path)
    part.add_argument("--label", default="label")
    part.add_argument("--board")
    part.add_argument("--backend", default="rtl")
    part.set_defaults(run=accuracy)
    part = parts.add_parser("splits", help="these tables of numbers, and four of scikit-learn's")
    part.add_argument("tables", type=Path, nargs="*")
    part.add_argument("--label", default="label")
    part.set_defaults(run=splits)
    part = parts.add_parser("tuning")
    part.add_argument("--rows", type=int, default=40_000)
    part.set_defaults(run=tuning)
    parsed = parser.parse_args()
    parsed.run(parsed)
