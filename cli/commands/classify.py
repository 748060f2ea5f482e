"""`classify`: learn labels from one table and predict them in another."""

import argparse
import dataclasses
import math
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.text import fold
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.state import State
from neural_cortex.hdl.devices.catalog import BOARD_HELP, board_named
from neural_cortex.hdl.index.engines import engine_record
from neural_cortex.sim.classifier.interface import Classifier, Predictions, classifier_encoder
from neural_cortex.sim.classifier.planning import Plan, plan
from neural_cortex.sim.classifier.tuning import Choices
from neural_cortex.sim.sizing.amending import amended_state

from .. import options
from ..confusion import plot_confusion
from ..output import notice, progress, write_report, write_rows
from ..readers.labelled import Labelled, read_more_examples, read_rows_to_predict, read_training
from ..readers.text import STANDARD_INPUT

_CHOSEN = ("levels", "radius", "top_k", "group")
# The `simulation_cost` that takes a simulator some tens of seconds.
_SLOW_WORK = {"verilator": 2.5e8, "cxxrtl": 1e8, "icarus": 1e5, "amaranth": 4e4}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "train", nargs="?", type=Path, metavar="TRAIN", help="rows to learn: a table, or - for standard input"
    )
    parser.add_argument(
        "test", type=Path, metavar="TEST", help="rows to predict, with or without their labels"
    )
    parser.add_argument(
        "--label", metavar="COLUMN", help="the column to predict, by name or by number from 1"
    )
    for option, meaning in (
        ("--drop", "leave a column out"),
        ("--text", "take a column's numbers as categories"),
    ):
        parser.add_argument(option, action="append", default=[], metavar="COLUMN", help=meaning)
    parser.add_argument("--board", help=f"stay within the capacity of {BOARD_HELP}")
    options.add(parser, "--names")
    parser.add_argument("--teach", action="store_true", help="store only the rows that it would get wrong")
    parser.add_argument(
        "--load", type=Path, metavar="STATE", help="go on from a saved classifier; TRAIN is optional"
    )
    options.add(parser, "--save")
    options.add_plot(parser, "draw the confusion matrix")
    options.add(parser, "--backend", "--format", "--report")
    chosen = parser.add_argument_group("settings", "chosen from TRAIN unless given")
    for option, meaning in (
        ("--levels", "levels of the widest column of numbers"),
        ("--radius", "how many levels apart two values still score"),
        ("--top-k", "matches that vote"),
        ("--group", "2 or 3 joins neighbouring columns into pairs or triplets (default: 1)"),
    ):
        chosen.add_argument(option, type=options.whole_number, metavar="N", help=meaning)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    began = time.perf_counter()
    start, training, test = _from_state(arguments) if arguments.load else _from_training(arguments)
    preparing = time.perf_counter() - began

    grows = not (arguments.board or arguments.names)
    with Classifier(start, backend=arguments.backend, grows=grows) as classifier:
        _warn_if_slow(classifier, len(test.labels))
        lessons = None
        if training is not None:
            count = len(training.labels)
            rows = (
                start.lessons(count, teach=arguments.teach) if isinstance(start, Plan) else np.arange(count)
            )
            with progress(len(rows), "learning", "row") as advance:
                learn = classifier.train if isinstance(start, Plan) else classifier.learn
                lessons = learn(
                    training.data, training.labels, teach=arguments.teach, rows=rows, progress=advance
                )
            _check_lessons(lessons, count - len(rows), arguments)
        if arguments.save:
            classifier.save(arguments.save)
        with progress(len(test.labels), "predicting", "row") as advance:
            predictions = classifier.predict(test.data, advance)
    actual = _actual_classes(arguments.test, classifier.encoder, test)

    report = _report(classifier, lessons, predictions, actual) | {"preparing_seconds": preparing}
    write_report(arguments.report, report)
    if arguments.plot:
        plot_confusion(arguments.plot, actual, predictions.label)
    if arguments.format != "table" or report["accuracy"] is None:
        write_rows(_rows(predictions, actual), arguments.format)
    for line in _summary(report):
        (print if arguments.format == "table" else notice)(line)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    if arguments.board:
        arguments.board = board_named(arguments.board)
    if not arguments.load and not (arguments.train and arguments.label):
        raise InputError("classify needs TRAIN, TEST and --label COLUMN, or else --load STATE and TEST")
    if arguments.train == arguments.test == STANDARD_INPUT:
        raise InputError("only one of TRAIN and TEST can be standard input")
    if arguments.load:
        for key in (*_CHOSEN, "text"):
            if getattr(arguments, key) not in (None, []):
                raise InputError(f"--{key.replace('_', '-')} cannot change a classifier that --load brings")


def _from_training(arguments: argparse.Namespace) -> tuple[Plan, Labelled, Labelled]:
    choices = Choices(**{key: value for key in _CHOSEN if (value := getattr(arguments, key)) is not None})
    training = read_training(arguments.train, arguments.label, arguments.drop, arguments.text)
    if arguments.test != STANDARD_INPUT:
        arguments.test.stat()  # A mistyped name is reported before the long search.
    with progress(None, "choosing settings", "trial") as advance:
        chosen = plan(
            training.data,
            training.labels,
            choices,
            board=arguments.board,
            names=arguments.names,
            progress=advance,
        )
    for remark in chosen.remarks():
        notice(remark)
    _tell_what_was_given_up(chosen)
    encoder = dataclasses.replace(chosen.encoder, label=training.label, header=training.header)
    return chosen._replace(encoder=encoder), training, _test(arguments, encoder)


def _tell_what_was_given_up(chosen: Plan) -> None:
    config, tuned = chosen.config, chosen.tuned
    if config.names < tuned.names:
        notice(
            f"for speed or to fit the logic, the index has {config.names:,} names; "
            f"--names {tuned.names} asks for all that the memory holds"
        )
    if config.top_k < tuned.top_k:
        notice(
            f"to fit the logic, k is {config.top_k}; --top-k {tuned.top_k} was more accurate, "
            "but may need fewer names or a larger board"
        )


def _from_state(arguments: argparse.Namespace) -> tuple[State, Labelled | None, Labelled]:
    state = State.load(arguments.load)
    encoder = classifier_encoder(state)
    if arguments.names is not None:
        state = amended_state(state, {"names": arguments.names})
    if arguments.board:
        from neural_cortex.hdl.estimate import check_fit
        from neural_cortex.hdl.estimate.resources import as_loaded

        check_fit(as_loaded(state.config), arguments.board)
    if arguments.label and not arguments.label.isdecimal():
        header = tuple(arguments.label if name == encoder.label else name for name in encoder.header)
        encoder = dataclasses.replace(encoder, label=arguments.label, header=header)
    training = read_more_examples(arguments.train, encoder, arguments.drop) if arguments.train else None
    if training:
        encoder = encoder.with_classes(training.labels)
    return state, training, _test(arguments, encoder)


def _test(arguments: argparse.Namespace, encoder: TableEncoder) -> Labelled:
    test = read_rows_to_predict(arguments.test, encoder, () if arguments.train else arguments.drop)
    if fold(encoder.label) not in map(fold, test.header):
        notice(f"{arguments.test} has no column {encoder.label!r}, so there is no accuracy to report")
    if arguments.plot and not any(test.labels):
        raise InputError(f"--plot needs the true labels, but {arguments.test} has none in {encoder.label!r}")
    return test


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
    if counts["invalid"]:
        notice(f"rows not learned, since every column in use is a gap: {counts['invalid']:,}")


def _actual_classes(path: Path, encoder: TableEncoder, test: Labelled) -> Any:
    """The test labels as the training table spells them."""
    codes = encoder.labels(test.labels)
    if unseen := Counter(label for label in test.labels[codes < 0] if label):
        notice(
            f"{path}: rows with a label that was never learned, such as {next(iter(unseen))!r}, "
            f"count as wrong: {unseen.total():,}"
        )
    return np.where(codes < 0, test.labels, np.array(encoder.classes, object)[codes])


def _rows(predictions: Predictions, actual: Any) -> Iterator[dict[str, Any]]:
    labelled = any(actual)
    cycles = [None] * len(actual) if predictions.cycles is None else predictions.cycles.tolist()
    columns = (predictions.label, actual, predictions.status.tolist(), predictions.score.tolist(), cycles)
    for row, (label, truth, status, score, clocks) in enumerate(zip(*columns, strict=True), 1):
        known = {"actual": truth or None} if labelled else {}
        yield {"row": row, "label": label, **known, "status": status, "score": score, "cycles": clocks}


def _report(
    classifier: Classifier, lessons: Results | None, predictions: Predictions, actual: Any
) -> dict[str, Any]:
    labelled = int((actual != "").sum())
    right = int((predictions.label == actual).sum())
    batches = {"learn_cycles": lessons, "query_cycles": predictions}
    cycles = {
        key: 0 if done is None or done.cycles is None else int(done.cycles.sum())
        for key, done in batches.items()
    }
    cycles["cycles"] = sum(cycles.values())
    return {
        "accuracy": right / labelled if labelled else None,
        "right": right,
        "labelled": labelled,
        "rows": len(actual),
        "statuses": dict(Counter(predictions.status.tolist()).most_common()),
        "names": classifier.names,
        "backend": classifier.index.backend,
        **(dict.fromkeys(cycles) if predictions.cycles is None else cycles),
        "seconds": classifier.seconds,
        "columns_used": classifier.encoder.names,
        "levels": classifier.encoder.levels,
        "config": classifier.index.config.to_table(),
    }


def _summary(report: dict[str, Any]) -> Iterator[str]:
    config, columns = report["config"], len(report["columns_used"])
    if report["accuracy"] is not None:
        yield f"accuracy  {report['accuracy']:.2%} ({report['right']:,} of {report['labelled']:,} rows)"
    yield "answers   " + ", ".join(f"{count:,} {status}" for status, count in report["statuses"].items())
    yield f"names     {report['names']:,} used of {config['names']:,}"
    yield (
        f"settings  {columns:,} column{'s' * (columns > 1)}, {report['levels']:,} levels, "
        f"radius {config['radius']}, k = {config['top_k']}"
    )
    yield f"engine    {config['engine']}, lanes = {config['lanes']}"
    if report["cycles"] is None:
        yield "cycles    not counted by the golden model"
    else:
        yield (
            f"cycles    {report['query_cycles'] / report['rows']:,.0f} a query, "
            f"{report['learn_cycles']:,} to learn, on {report['backend']}"
        )
