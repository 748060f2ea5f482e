"""`classify`: learn labels from one table, and predict them in another or in folds of the same."""

import argparse
import time
from pathlib import Path

from neural_cortex.golden.errors import InputError
from neural_cortex.hdl.devices.catalog import BOARD_HELP, board_named
from neural_cortex.sim.classifier.folds import DEFAULT_FOLDS, check_folds

from .. import options
from ..classifying.confusion import plot_confusion
from ..classifying.inputs import CHOSEN, choices_of, loaded, planned, rows_to_predict
from ..classifying.runs import Outcome, run_classifier, run_folds
from ..classifying.summary import summary
from ..output import escape_foreign_letters, notice, write_report, write_rows
from ..readers.labelled import read_training
from ..readers.text import STANDARD_INPUT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "train", type=Path, metavar="TRAIN", help="rows to learn: a table, or - for standard input"
    )
    parser.add_argument(
        "test", nargs="?", type=Path, metavar="TEST", help="rows to predict, with or without their labels"
    )
    parser.add_argument(
        "--label", metavar="COLUMN", help="the column to predict, by name or by number from 1"
    )
    for option, meaning in (
        ("--drop", "leave a column out"),
        ("--text", "take a column's numbers as categories"),
    ):
        parser.add_argument(option, action="append", default=[], metavar="COLUMN", help=meaning)
    parser.add_argument(
        "--folds",
        type=options.whole_number,
        metavar="N",
        help=f"predict each of N parts of TRAIN from the others (default with no TEST: {DEFAULT_FOLDS})",
    )
    parser.add_argument(
        "--seed", type=options.whole_number, metavar="S", help="deals the rows into folds (default: 0)"
    )
    parser.add_argument("--balance", action="store_true", help="give rare classes an equal say")
    parser.add_argument("--board", help=f"stay within the capacity of {BOARD_HELP}")
    options.add(parser, "--names", "--replace")
    parser.add_argument("--teach", action="store_true", help="store only the rows that it would get wrong")
    parser.add_argument(
        "--load",
        type=Path,
        metavar="STATE",
        help="go on from a saved classifier; a single table is then TEST",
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
    _settle(arguments)
    report, answers = _from_state(arguments) if arguments.load else _from_training(arguments)
    write_report(arguments.report, report)
    if answers and arguments.plot:
        plot_confusion(arguments.plot, answers.actual, answers.predictions.label)
    if answers and (arguments.format != "table" or report["accuracy"] is None):
        write_rows(answers.records(), arguments.format)
    escape_foreign_letters()
    for line in summary(report):
        (print if arguments.format == "table" else notice)(line)
    return 0


def _settle(arguments: argparse.Namespace) -> None:
    """Refuse options that do not go together, and decide what a single table is for."""
    if arguments.board:
        arguments.board = board_named(arguments.board)
    if arguments.train == arguments.test == STANDARD_INPUT:
        raise InputError("only one of TRAIN and TEST can be standard input")
    if arguments.load:
        if arguments.folds is not None:
            raise InputError("--folds trains anew for each fold, so it cannot go on from --load")
        for key in (*CHOSEN, "text", "balance"):
            if (value := getattr(arguments, key)) or type(value) is int:
                raise InputError(f"--{key.replace('_', '-')} cannot change a classifier that --load brings")
        if not arguments.test:
            arguments.train, arguments.test = None, arguments.train
    elif not arguments.label:
        raise InputError("classify needs TRAIN and --label COLUMN, or else --load STATE and TEST")
    elif arguments.folds is None and not arguments.test:
        only_saves = arguments.save and not arguments.plot and arguments.format == "table"
        arguments.folds = None if only_saves else DEFAULT_FOLDS
    if arguments.folds is not None:
        check_folds(arguments.folds, arguments.backend)
    elif arguments.seed is not None:
        raise InputError("--seed deals the rows into folds, so it needs --folds")


def _from_state(arguments: argparse.Namespace) -> Outcome:
    began = time.perf_counter()
    inputs = loaded(arguments)
    timing = {"preparing_seconds": time.perf_counter() - began}
    report, answers = run_classifier(arguments, *inputs)
    return Outcome(report | timing, answers)


def _from_training(arguments: argparse.Namespace) -> Outcome:
    # A bad setting or a mistyped name is reported before any long work.
    choices_of(arguments)
    if arguments.test not in (None, STANDARD_INPUT):
        arguments.test.stat()
    began = time.perf_counter()
    training = read_training(arguments.train, arguments.label, arguments.drop, arguments.text)
    if not (arguments.test or arguments.save):
        return run_folds(arguments, training)

    chosen = planned(arguments, training)
    test = rows_to_predict(arguments, chosen.encoder) if arguments.test else None
    timing = {"preparing_seconds": time.perf_counter() - began}
    folds = run_folds(arguments, training) if arguments.folds else None
    report, answers = run_classifier(arguments, chosen, training, test)
    if folds and not test:
        return Outcome(report | folds.report | timing | {"names": report["names"]}, folds.answers)
    return Outcome(report | timing | ({"cross_validation": folds.report} if folds else {}), answers)
