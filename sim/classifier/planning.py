"""From a training table to an encoder, a configuration and the rows to store."""

import dataclasses
import itertools
import warnings
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.categories import categories_of, codes_of
from neural_cortex.golden.encoders.cells import CellError
from neural_cortex.golden.encoders.data import (
    ReadColumns,
    as_columns,
    as_texts,
    has_names,
    settle_columns,
    without_gap_marks,
)
from neural_cortex.golden.encoders.projection import MAX_OUTPUTS
from neural_cortex.golden.errors import InputError, RunError, whole
from neural_cortex.golden.index.config import MAX_NAMES, IndexConfig
from neural_cortex.golden.index.patterns import Array, Integers, Patterns
from neural_cortex.hdl.devices.catalog import BoardLike, board_named

from ..backends.contract import Progress
from ..sizing.speed import best_without_board, classifier_shapes, held_out
from .measurements import refuse_measurement
from .tuning import Choices, Examples, Rehearsal, choose_design
from .tuning.trust import HeldOut, calibrated, held_out_matches, with_trust


class Plan(NamedTuple):
    """What `plan` chose. `rows` are the examples to learn, and `flaws` says why a column is of no use."""

    encoder: TableEncoder
    config: IndexConfig
    rows: Integers
    flaws: dict[str, str]
    tuned: IndexConfig
    """The names and votes that were best for accuracy, before a board's logic and speed had their say."""
    balanced: bool = False
    """Whether `rows` repeats and leaves out examples, to give each class an equal say."""
    rehearsals: Sequence[Rehearsal] = ()
    """What it takes to calibrate again, if other rows are stored."""

    def remarks(self) -> list[str]:
        """A sentence for each of the first columns that have a flaw."""
        return [
            f"column {name!r} {'can tell little' if name in self.encoder.names else 'is left out'}: {reason}"
            for name, reason in list(self.flaws.items())[:10]
        ]

    def lessons(self, count: int, *, teach: bool) -> Integers:
        """Which of the `count` examples to offer. `teach` may find room for more than `rows`."""
        if not teach or self.balanced:
            return self.rows
        others = np.setdiff1d(np.arange(count), self.rows)
        return np.append(self.rows, np.random.default_rng(0).permutation(others))


def plan(
    table: Any,
    labels: Any,
    choices: Choices | None = None,
    *,
    board: BoardLike | None = None,
    names: int | None = None,
    text: Collection[str] = (),
    progress: Progress | None = None,
) -> Plan:
    """Choose an encoder and a configuration from training data, within a board's capacity if one is named.

    The engine and its lanes are chosen by their speed on the rows. `names` fixes the index's capacity.
    """
    data, choices = training_columns(table, text), choices or Choices()
    classes, numbers = training_labels(data, labels, choices)
    examples = Examples(data, numbers)
    most = MAX_NAMES if names is None else whole("names", names, 1 + choices.replace, MAX_NAMES)
    device = None if board is None else board_named(board)
    if device:
        from neural_cortex.hdl.estimate.encoder import board_beside, encoder_for

        from ..sizing.classifier import Needs, fitted_to_board, names_beside, regions_on_board

    def equipped(config: IndexConfig) -> IndexConfig:
        return with_trust(config.changed({"when_full": "replace"}) if choices.replace else config)

    def capacity(config: IndexConfig, encoder: TableEncoder) -> int:
        return min(most, names_beside(encoder, equipped(config), device)) if device else most

    regions = regions_on_board(device) if device else MAX_OUTPUTS
    with threadpool_limits(1):  # Threads would slow these small products, and change how they round.
        design = choose_design(examples, choices, capacity, progress, regions)
    encoder, tuned, rows, enough_rows, _ = design
    if not names and 2 * enough_rows <= len(rows):  # Twice the speed is worth the little that this costs.
        tuned, rows = tuned.changed({"names": enough_rows}), rows[:enough_rows]
    tuned = equipped(tuned)
    config = tuned.changed({"names": most if names else _with_spare_names(tuned.names)})
    patterns = Patterns.from_matrix(encoder.encode(data)[rows])
    with_far = encoder.with_far_columns(config.radius)
    if device:
        wanted = len(rows) if choices.balance else len(examples)
        wanted = _with_spare_names(wanted) if choices.replace else wanted
        needs = Needs(names or wanted, bool(names), bool(choices.top_k), with_far.columns, enough_rows)
        encoder, with_far = encoder_for(encoder, device), encoder_for(with_far, device)
        if encoder.projection:
            needs = needs._replace(fewest_clocks=len(encoder.fields) / encoder.samples_per_beat)
        try:
            config = fitted_to_board(config, board_beside(encoder, device), patterns, needs)
        except RunError:
            if not encoder.projection:
                raise
            plain = dataclasses.replace(choices, projection=False)  # Its logic left too little for the index.
            return plan(data, labels, plain, board=board, names=names, progress=progress)
        if choices.balance and config.top_k < tuned.top_k:  # The best size of a class depends on k.
            fewer = dataclasses.replace(choices, top_k=config.top_k)
            again = plan(data, labels, fewer, board=board, names=names, progress=progress)
            return again._replace(tuned=again.tuned.changed({"top_k": tuned.top_k}))
    else:
        shapes = classifier_shapes(config.changed({"columns": with_far.columns}))
        config = best_without_board(shapes, *held_out(patterns))
    encoder = with_far if config.columns == with_far.columns else encoder
    rows = rows[: room_for_training(config, len(rows))]
    answers = rehearsed(design.rehearsals, config, data, examples.labels, rows)
    encoder, config = calibrated(encoder, config, answers)
    label = next(name for more in itertools.count() if (name := "label" + "_" * more) not in data)
    encoder = dataclasses.replace(
        encoder, label=label, classes=classes, header=(*data, label), reading=data.reading
    )
    return Plan(encoder, config, rows, examples.flaws, tuned, choices.balance, design.rehearsals)


def _with_spare_names(rows: int) -> int:
    """By default there are an eighth more names than rows, so that trained hardware can go on learning."""
    return rows + max(rows // 8, 16)


def room_for_training(config: IndexConfig, rows: int) -> int:
    """How many of the rows to store. If they took every name and were protected, none could be replaced."""
    if config.replaces and rows >= config.names:
        return config.names - max(config.names // 9, 1)
    return min(rows, config.names)


def rehearsed(
    rehearsals: Sequence[Rehearsal],
    config: IndexConfig,
    data: ReadColumns,
    labels: Array,
    stored: Integers,
    *,
    taught: bool = False,
) -> HeldOut:
    """What an index that holds the `stored` rows answers to each rehearsal's queries."""
    return HeldOut.joined(
        [
            rehearsed_on(each.encoder.encode(data), each, config, labels, stored, taught=taught)
            for each in rehearsals
        ]
    )


def rehearsed_on(
    features: Array,
    rehearsal: Rehearsal,
    config: IndexConfig,
    labels: Array,
    stored: Integers,
    *,
    taught: bool = False,
) -> HeldOut:
    """The same for one rehearsal, whose encoder has already made the `features`."""
    encoder, radius, queries = rehearsal
    shaped = config.changed({"regions": encoder.regions, "columns": encoder.columns, "radius": radius})
    return held_out_matches(shaped, features, labels, stored, queries, taught=taught)


def training_columns(table: Any, text: Collection[str]) -> ReadColumns:
    if isinstance(table, ReadColumns):
        return table
    try:
        data = settle_columns(as_columns(table), text, header=has_names(table))
    except CellError as error:
        raise InputError(f"{error}; if the column holds categories, name it in `text`") from None
    for doubt in data.doubts:
        warnings.warn(f"{doubt}, so the whole column is taken as categories", stacklevel=3)
    return data


def training_labels(data: ReadColumns, labels: Any, choices: Choices) -> tuple[tuple[str, ...], Integers]:
    """The classes, commonest first, and each row's place among them."""
    texts = without_gap_marks(as_texts(labels))
    classes = tuple(categories_of(texts))
    numbers = checked_labels(codes_of(texts, classes), len(next(iter(data.values()))))
    if not choices.codes:
        refuse_measurement(texts, data, str(getattr(labels, "name", None) or ""), "codes=True")
    return classes, numbers


def checked_labels(labels: Integers, rows: int) -> Integers:
    if len(labels) != rows or not rows:
        raise InputError(f"there are {rows:,} rows and {len(labels):,} labels; each row needs one")
    if labels.min() < 0:
        raise InputError(f"row {labels.argmin()} has no label")
    return labels
