"""The classifier beside exact 1-NN and a random forest, and the time that choosing its settings takes.

python benchmarks/classify.py accuracy TRAIN TEST [--label COLUMN] [--board BOARD] [--backend BACKEND]
python benchmarks/classify.py tuning [--rows N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from neural_cortex.cli.readers.labelled import read_training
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

    train, test = (read_training(path, arguments.label, (), ()) for path in (arguments.train, arguments.test))
    known, asked = (np.stack([table.data[name] for name in train.data], axis=1) for table in (train, test))
    peers = {
        "exact 1-NN": KNeighborsClassifier(1, algorithm="brute"),
        "random forest": RandomForestClassifier(100, random_state=0),
    }
    for name, peer in peers.items():
        print(f"{name:15} {peer.fit(known, train.labels).score(asked, test.labels):.2%}")
    if differing:
        sys.exit(1)


def tuning(arguments: argparse.Namespace) -> None:
    for columns in (16, 100, 500):
        table, labels = make_classification(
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
    part = parts.add_parser("tuning")
    part.add_argument("--rows", type=int, default=40_000)
    part.set_defaults(run=tuning)
    parsed = parser.parse_args()
    parsed.run(parsed)
