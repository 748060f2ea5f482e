"""The two things that `classify` runs: one classifier, or one for each fold of a table."""

import argparse
import math
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.state import State
from neural_cortex.hdl.index.engines import engine_record
from neural_cortex.sim.classifier.folds import cross_validate
from neural_cortex.sim.classifier.interface import Classifier
from neural_cortex.sim.classifier.planning import Plan

from ..output import notice, progress
from ..readers.labelled import Labelled
from .inputs import choices_of
from .report import Answers, Report, on_answers, on_classifier, on_folds

# The `simulation_cost` that takes a simulator some tens of seconds.
_SLOW_WORK = {"verilator": 2.5e8, "cxxrtl": 1e8, "icarus": 1e5, "amaranth": 4e4}


class Outcome(NamedTuple):
    report: Report
    answers: Answers | None


def run_folds(arguments: argparse.Namespace, training: Labelled) -> Outcome:
    given = {key: getattr(arguments, key) for key in ("folds", "backend", "board", "names", "teach")}
    with progress(2 * arguments.folds, "cross-validating", "step") as advance:
        done = cross_validate(
            training.data,
            training.labels,
            seed=arguments.seed or 0,
            progress=advance,
            **given,
            **vars(choices_of(arguments)),
        )
    if not (arguments.test or arguments.save):  # Otherwise the whole table's plan says the same.
        for remark in done.folds[0].plan.remarks():
            notice(remark)
    if lone := [label for label, rows in done.scores.rows.items() if rows == 1]:
        notice(f"classes of one row, such as {lone[0]!r}, cannot be right when it is held out: {len(lone):,}")
    answers = Answers(training.rows, done.predictions, done.actual, done.fold)
    return Outcome(on_answers(answers, done.scores.rows, arguments.balance) | on_folds(done), answers)


def run_classifier(
    arguments: argparse.Namespace, start: Plan | State, training: Labelled | None, test: Labelled | None
) -> Outcome:
    """Learn, save and predict, as far as each is asked for."""
    grows = not (arguments.board or arguments.names)
    # Beside folds, a classifier that is only to be saved is not worth a second compilation.
    backend = "golden" if arguments.folds and not test else arguments.backend
    with Classifier(start, backend=backend, grows=grows) as classifier:
        _warn_if_slow(classifier, len(test.labels) if test else 0)
        lessons = _learn(arguments, classifier, start, training) if training else None
        if arguments.save:
            classifier.save(arguments.save)
        if not test:
            return Outcome(on_classifier(classifier, lessons, None), None)
        with progress(len(test.labels), "predicting", "row") as advance:
            predictions = classifier.predict(test.data, advance)
    encoder = classifier.encoder
    answers = Answers(test.rows, predictions, _actual_classes(arguments.test, encoder, test))
    learned = Counter(_spelled(encoder, training.labels)) if training and isinstance(start, Plan) else None
    report = on_answers(answers, learned, arguments.balance) | on_classifier(classifier, lessons, predictions)
    return Outcome(report, answers)


def _learn(
    arguments: argparse.Namespace, classifier: Classifier, start: Plan | State, training: Labelled
) -> Results:
    count, teach = len(training.labels), arguments.teach
    rows = start.lessons(count, teach=teach) if isinstance(start, Plan) else np.arange(count)
    with progress(len(rows), "learning", "row") as advance:
        learn = classifier.train if isinstance(start, Plan) else classifier.learn
        lessons = learn(training.data, training.labels, teach=teach, rows=rows, progress=advance)
    if arguments.balance:
        kept = len(np.unique(classifier.rows))
        notice(f"--balance stores {kept:,} of the {count:,} rows, and {classifier.names - kept:,} copies")
    _check_lessons(lessons, 0 if arguments.balance else count - len(rows), arguments)
    return lessons


def _warn_if_slow(classifier: Classifier, queries: int) -> None:
    index, config = classifier.index, classifier.index.config
    postings = queries * config.names * config.regions // 2  # A radius takes in about half of them.
    if engine_record(config).simulation_cost(config, queries, postings) > _SLOW_WORK.get(
        index.backend, math.inf
    ):
        notice(
            f"simulating on {index.backend} takes a while; --backend golden gives the same answers at once"
        )


def _check_lessons(lessons: Results, not_offered: int, arguments: argparse.Namespace) -> None:
    counts = Counter(lessons.status.tolist())
    if counts["full"] and arguments.load:
        raise RunError(
            f"the saved index has no room for {counts['full']:,} of the rows; try --teach or --names"
        )
    if left := counts["full"] + not_offered:
        limit = f"--names {arguments.names}" if arguments.names else f"the index on {arguments.board.name}"
        notice(f"{limit} has room for {counts['stored']:,} rows; {left:,} are left out")
    if replaced := lessons.replaced.sum():
        notice(f"rows that replaced the oldest of those learned after training: {replaced:,}")
    if counts["invalid"]:
        notice(f"rows not learned, since every column in use is a gap: {counts['invalid']:,}")


def _actual_classes(path: Path, encoder: TableEncoder, test: Labelled) -> Any:
    if unseen := Counter(label for label in test.labels[encoder.labels(test.labels) < 0] if label):
        notice(
            f"{path}: rows with a label that was never learned, such as {next(iter(unseen))!r}, "
            f"count as wrong: {unseen.total():,}"
        )
    return _spelled(encoder, test.labels)


def _spelled(encoder: TableEncoder, labels: Any) -> Any:
    """The labels as the training table spells them."""
    codes = encoder.labels(labels)
    return np.where(codes < 0, labels, np.array(encoder.classes, object)[codes])
