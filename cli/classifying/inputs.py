"""From the files that `classify` is given to a plan or a saved classifier, and the rows for it."""

import argparse
import dataclasses

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.text import fold
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.state import State
from neural_cortex.sim.classifier.interface import classifier_encoder
from neural_cortex.sim.classifier.planning import Plan, plan
from neural_cortex.sim.classifier.tuning import Choices
from neural_cortex.sim.sizing.amending import amended_state

from ..output import notice, progress
from ..readers.labelled import Labelled, read_more_examples, read_rows_to_predict

CHOSEN = ("levels", "radius", "top_k", "group")


def choices_of(arguments: argparse.Namespace) -> Choices:
    """The reader has already refused a label that is a measurement, in the command's own words."""
    given = {key: value for key in CHOSEN if (value := getattr(arguments, key)) is not None}
    return Choices(**given, balance=arguments.balance, replace=arguments.replace, codes=True)


def planned(arguments: argparse.Namespace, training: Labelled) -> Plan:
    with progress(None, "choosing settings", "trial") as advance:
        chosen = plan(
            training.data,
            training.labels,
            choices_of(arguments),
            board=arguments.board,
            names=arguments.names,
            progress=advance,
        )
    for remark in chosen.remarks():
        notice(remark)
    _tell_what_was_given_up(chosen)
    encoder = dataclasses.replace(chosen.encoder, label=training.label, header=training.header)
    return chosen._replace(encoder=encoder)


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
    if tuned.witnesses and not config.witnesses:
        notice("to fit the logic, the core counts no witnesses, so its statuses and confidence say less")


def loaded(arguments: argparse.Namespace) -> tuple[State, Labelled | None, Labelled]:
    """The state of `--load`, any rows for it to learn, and those to predict."""
    state = State.load(arguments.load)
    encoder = classifier_encoder(state)
    if arguments.names is not None:
        state = amended_state(state, {"names": arguments.names})
    if arguments.replace:
        state = amended_state(state, {"when_full": "replace"})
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
    return state, training, rows_to_predict(arguments, encoder)


def rows_to_predict(arguments: argparse.Namespace, encoder: TableEncoder) -> Labelled:
    test = read_rows_to_predict(arguments.test, encoder, () if arguments.train else arguments.drop)
    if fold(encoder.label) not in map(fold, test.header):
        notice(f"{arguments.test} has no column {encoder.label!r}, so there is no accuracy to report")
    if arguments.plot and not any(test.labels):
        raise InputError(f"--plot needs the true labels, but {arguments.test} has none in {encoder.label!r}")
    return test
