"""Cross-validation: each part of a table is predicted by a classifier that was made from the other parts."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.errors import InputError, whole
from neural_cortex.golden.index.config import MAX_COLUMNS, IndexConfig
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.index.patterns import Integers
from neural_cortex.hdl.devices.catalog import BoardLike

from ..backends.contract import Progress
from ..backends.serial import is_board
from .evaluation import Scores
from .interface import Classifier, Predictions
from .planning import Plan, plan, training_columns, training_labels
from .tuning import Choices

DEFAULT_FOLDS = 5
MAX_FOLDS = 1000
_SIZES = ("regions", "columns", "names", "top_k", "radius", "label_bits")
"""A core that has more of these than a classifier needs can still give its answers."""


class Fold(NamedTuple):
    """What was chosen and learned without one part of the table, and how it did on that part."""

    plan: Plan
    scores: Scores
    lessons: Results
    names: int


class CrossValidation(NamedTuple):
    """`predictions`, `actual` and `fold` follow the table's rows. `fold` is a place in `folds`."""

    scores: Scores
    predictions: Predictions
    actual: NDArray[np.object_]
    fold: Integers
    folds: list[Fold]
    backend: str
    seconds: float
    """The time spent learning and predicting, without choosing settings or compiling."""


def cross_validate(
    table: Any,
    labels: Any,
    folds: int = DEFAULT_FOLDS,
    *,
    seed: int = 0,
    backend: str = "rtl",
    board: BoardLike | None = None,
    names: int | None = None,
    teach: bool = False,
    text: Collection[str] = (),
    progress: Progress | None = None,
    **choices: Any,
) -> CrossValidation:
    """The keywords are those of `Classifier.fit`. `progress` is called with 1 twice for each fold."""
    check_folds(folds, backend)
    data, given = training_columns(table, text), Choices(**choices)
    classes, codes = training_labels(data, labels, given)
    actual = np.array(classes, object)[codes]
    fold = stratified(codes, folds, seed)
    advance = progress or (lambda _: None)

    plans, checked = [], dataclasses.replace(given, codes=True)
    for number in range(folds):
        others = fold != number
        plans.append(plan(data.rows(others), actual[others], checked, board=board, names=names))
        advance(1)

    configs = [each.config for each in plans]
    # What `teach` keeps depends on the room, and it calibrates for the core as built.
    cores = configs if teach else [_shared(config, configs) for config in configs]
    done, parts, seconds = [], [], 0.0
    for number, (chosen, core) in enumerate(zip(plans, cores, strict=True)):
        others = fold != number
        with Classifier(chosen._replace(config=core), backend=backend, grows=False) as classifier:
            classifier.index.set(**_settings(chosen.config, core))
            rows = chosen.lessons(int(others.sum()), teach=teach)
            lessons = classifier.train(data.rows(others), actual[others], rows, teach=teach)
            parts.append(classifier.predict(data.rows(~others)))
            used = chosen._replace(config=classifier.config) if teach else chosen
        done.append(Fold(used, Scores.of(actual[~others], parts[-1].label), lessons, classifier.names))
        seconds += classifier.seconds
        advance(1)
    predictions = _joined(parts, np.argsort(np.argsort(fold, kind="stable")))
    scores = Scores.of(actual, predictions.label)
    return CrossValidation(scores, predictions, actual, fold, done, classifier.index.backend, seconds)


def check_folds(folds: int, backend: str) -> None:
    whole("folds", folds, 2, MAX_FOLDS)
    if is_board(backend):
        raise InputError("each fold has a design of its own, but a board holds one; choose a simulator")


def stratified(labels: Integers, folds: int, seed: int) -> Integers:
    """Each row's fold. The rows are dealt like cards, class after class, so every class is spread evenly."""
    if folds > len(labels):
        raise InputError(
            f"cross-validation in {folds:,} folds needs at least {folds:,} rows, but the table has "
            f"{len(labels):,}; ask for fewer folds, or test on a second table"
        )
    if np.bincount(labels).max() < 2:
        raise InputError(
            "every class has only one row, so a row that is held out can never be right; "
            "test on a second table instead"
        )
    shuffled = np.random.default_rng(whole("seed", seed, 0, 2**63)).permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return np.argsort(dealt) % folds


def _shared(config: IndexConfig, configs: list[IndexConfig]) -> IndexConfig:
    """One core for as many of the `configs` as can be, since each takes seconds to compile."""
    alike = [other for other in configs if other.witnesses == config.witnesses]  # No setting changes these.
    sizes = {key: max(getattr(other, key) for other in alike) for key in _SIZES}
    if sizes["regions"] * sizes["columns"] > MAX_COLUMNS:
        return config
    return max(alike, key=lambda other: other.regions).changed(sizes)


def _settings(config: IndexConfig, core: IndexConfig) -> dict[str, Any]:
    """The run-time settings with which the `core` answers as `config` would."""
    return {setting.name: getattr(config, setting.name) for setting in core.settings}


def _joined(parts: Sequence[Predictions], order: Integers) -> Predictions:
    fields: list[Any] = [
        None if each[0] is None else np.concatenate(each)[order] for each in zip(*parts, strict=True)
    ]
    return Predictions(*fields)
