"""A classifier: a table encoder in front of an index whose names carry labels."""

import dataclasses
import threading
import time
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.designs import configured
from neural_cortex.golden.encoders import TableEncoder, encoder_from_json
from neural_cortex.golden.encoders.data import (
    ReadColumns,
    as_columns,
    as_texts,
    read_columns,
    without_gap_marks,
)
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.files import File
from neural_cortex.golden.index.codes import Op, Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.contents import patterns_of, writing_order
from neural_cortex.golden.index.operations import NO_NAME, Operations, Results
from neural_cortex.golden.index.patterns import GAP, Integers, Patterns
from neural_cortex.golden.state import State
from neural_cortex.hdl.devices.catalog import BoardLike
from neural_cortex.hdl.index.engines import engine_record

from ..backends.contract import Progress
from ..backends.resource import Closing, exclusive
from ..backends.serial import board_config, is_board
from ..index.interface import Index
from ..index.parallel import query_in_parallel
from ..sizing.amending import amended_state
from .planning import Plan, checked_labels, plan, rehearsed, rehearsed_on, room_for_training, training_columns
from .teaching import by_majority, review
from .tuning import Choices, Rehearsal
from .tuning.trust import Calibration, HeldOut, calibrated, calibration_of, held_out_matches

# `teach` stores a row that is unknown, so the usual threshold would keep many that it gets right.
_UNKNOWN_WHILE_TEACHING = 0.01


class Predictions(NamedTuple):
    label: NDArray[np.object_]
    """The class voted for, whatever the status. With no match at all it is the commonest class."""
    status: NDArray[np.str_]
    name: Integers
    """The best match, or -1, and its `score`."""
    score: Integers
    cycles: Integers | None
    confidence: NDArray[np.float64]
    """The chance that the label is right, from 0 to 1."""


class Classifier(Closing):
    """A table is a 2-D array, a data frame, or a mapping from names to columns. Labels are taken as text.

    With `grows`, an index that lacks names or label bits is rebuilt larger, as hardware cannot be. One that
    replaces its oldest rows keeps its number of names once it is trained.
    """

    def __init__(self, state: State | Plan, *, backend: str = "rtl", grows: bool = True) -> None:
        self.encoder = classifier_encoder(state) if isinstance(state, State) else state.encoder
        self._lock = threading.RLock()
        self._backend = backend
        self._grows = grows and not is_board(backend)
        self._rehearsals = () if isinstance(state, State) else state.rehearsals
        contents = state.contents if isinstance(state, State) else None
        self.index = Index(_as_built(state, backend), backend=backend, contents=contents)
        self.names = len(contents["names"]) if contents else 0
        """How many are in use."""
        self._class_sizes = Counter(contents["labels"].tolist() if contents else ())
        self._replaceable: dict[int, int] = {}
        """For each name that is not protected, the label under which it is counted."""
        if contents:
            rows = writing_order(self.index.config, contents)[1]
            names, labels = contents["names"][rows].tolist(), contents["labels"][rows].tolist()
            self._replaceable = dict(zip(names, labels, strict=True))
        if contents and self.names and not self.encoder.calibration:
            self._calibrate_on_names(contents)
        self.rows: Integers = np.zeros(0, np.int64)
        """After `fit`, the training row that each name holds."""
        self.seconds = 0.0
        """The time spent learning and predicting, without compiling."""

    @classmethod
    def fit(
        cls,
        table: Any,
        labels: Any,
        *,
        backend: str = "rtl",
        board: BoardLike | None = None,
        names: int | None = None,
        teach: bool = False,
        text: Collection[str] = (),
        **choices: Any,
    ) -> Self:
        """Plan and learn. `choices` are fields of `Choices`, such as `replace`; `text` names categories."""
        table = training_columns(table, text)
        chosen = plan(table, labels, Choices(**choices), board=board, names=names)
        for remark in chosen.remarks():
            warnings.warn(remark, stacklevel=2)
        classifier = cls(chosen, backend=backend, grows=board is None and names is None)
        classifier.train(table, labels, chosen.lessons(len(labels), teach=teach), teach=teach)
        if caution := classifier.caution():
            warnings.warn(caution, stacklevel=2)
        return classifier

    @classmethod
    def load(cls, path: File, *, backend: str = "rtl", replace: bool = False) -> Self:
        """With `replace`, a classifier that was saved without it gains it, and its rows are protected."""
        state = State.load(path)
        return cls(amended_state(state, {"when_full": "replace"}) if replace else state, backend=backend)

    @exclusive
    def state(self) -> State:
        return State(self.index.config, self.index.contents(), self.encoder.to_json())

    def save(self, path: File) -> None:
        self.state().save(path)

    @exclusive
    def train(
        self,
        table: Any,
        labels: Any,
        rows: Integers,
        *,
        teach: bool = False,
        progress: Progress | None = None,
    ) -> Results:
        """Learn these rows in an empty index, and leave them in the order that its engine searches fastest.

        What `teach` keeps depends on the order, so it gets the rows as they come, and those that it keeps are
        then stored again. They are few and unlike the others, so the classifier is calibrated anew.
        In an index that replaces names, the rows are then protected.
        """
        data = self._read(table)
        lessons, config = self._lessons(data, labels, rows, teach=teach), self.index.config

        def as_it_is(stored: Integers, *, taught: bool = False) -> HeldOut:
            features = lessons.patterns.matrix(self.encoder.regions)
            rehearsal = Rehearsal(self.encoder, config.radius, np.unique(rows))
            return rehearsed_on(features, rehearsal, config, lessons.label, stored, taught=taught)

        def in_order(chosen: Integers) -> Integers:
            return chosen[engine_record(config).storing_order(config, lessons.patterns[chosen])]

        if teach:
            self.index.set(threshold=as_it_is(rows).threshold(_UNKNOWN_WHILE_TEACHING))
        offered = by_majority(lessons, rows, config.regions) if teach else in_order(rows)
        results = self._run(lessons[offered], progress)
        self.protect()
        stored = np.flatnonzero(results.code == Status.STORED)
        room = room_for_training(config, len(stored)) if config.replaces else len(stored)
        self.rows = in_order(offered[stored[:room]]) if teach else offered[stored[:room]]
        if not np.array_equal(self.rows, offered[stored]):
            self.index.forget(np.unique(results.name[stored]))
            self.names, self._class_sizes = 0, Counter()
            kept = {"label": lessons.label[self.rows], "taught": int(teach and config.taught_bit)}
            self._run(Operations.of(Op.STORE, lessons.patterns[self.rows], **kept))
            self.protect()
            left_out = stored[room:]
            results.code[left_out], results.name[left_out] = Status.FULL, NO_NAME
            results.replaced[left_out] = False
        if not teach:
            return results

        if self._rehearsals:  # The encoder itself has seen these rows' labels, and would flatter them.
            answers = rehearsed(
                self._rehearsals, config, data, lessons.label, self.rows, taught=config.taught_bit
            )
        else:
            answers = as_it_is(self.rows, taught=config.taught_bit)
        self.encoder, anew = calibrated(self.encoder, config, answers)
        self.index.set(threshold=anew.threshold, **({"quorum": anew.quorum} if anew.witnesses else {}))
        return results

    @exclusive
    def learn(
        self,
        table: Any,
        labels: Any,
        *,
        teach: bool = False,
        rows: Integers | None = None,
        progress: Progress | None = None,
    ) -> Results:
        """Store the rows, or with `teach` only those that it gets wrong. New classes get new labels.

        Afterwards each row that was taught gets its label. So does each row of a class that still has no more
        than `top_k` names, which its neighbours would otherwise outvote.
        """
        lessons = self._lessons(table, labels, rows, teach=teach)
        lessons = lessons if rows is None else lessons[rows]
        results = self._run(lessons, progress)
        for places, again in self._review(lessons, teach=teach):
            wrote = np.isin(again.status, ("stored", "full"))
            results.code[places[wrote]], results.name[places[wrote]] = again.code[wrote], again.name[wrote]
            results.replaced[places] |= again.replaced
            if results.cycles is not None and again.cycles is not None:
                results.cycles[places] += again.cycles
        return results

    @exclusive
    def protect(self) -> None:
        """Keep the rows that it now holds from being replaced. Without `replace`, none ever is."""
        if self.index.config.replaces:
            self.index.protect()
            self._replaceable.clear()

    @exclusive
    def review(self, table: Any, labels: Any, *, teach: bool = False) -> None:
        """Make rows that were given to `fit` get their labels, as they would after `learn`."""
        self._review(self._lessons(table, labels, None, teach=teach), teach=teach)

    @exclusive
    def predict(self, table: Any, progress: Progress | None = None) -> Predictions:
        """A long simulation is shared among copies of the core, one per processor."""
        found, confidence, classes = self._answers(table, progress)
        labels = np.array(classes, object)[found.label]
        return Predictions(
            labels, found.status, found.match_names[:, 0], found.score, found.cycles, confidence
        )

    @exclusive
    def predict_proba(self, table: Any, progress: Progress | None = None) -> NDArray[np.float64]:
        """A column for each of `encoder.classes`. A row's largest is its label's, and is its `confidence`."""
        found, confidence, classes = self._answers(table, progress)
        return self.calibration.probabilities(found.label, found.rival, confidence, len(classes))

    @property
    def config(self) -> IndexConfig:
        """The index's, with the threshold and quorum now in force. Training by `teach` sets them anew."""
        settings = self.index.settings
        now: dict[str, Any] = {key: settings[key] for key in ("threshold", "quorum") if key in settings}
        return self.index.config.changed(now)

    @property
    def calibration(self) -> Calibration:
        return Calibration(*self.encoder.calibration)

    def caution(self) -> str | None:
        """A sentence, unless the held-out training rows show that `identified` is at least 93% right."""
        return self.calibration.caution()

    def _answers(
        self, table: Any, progress: Progress | None
    ) -> tuple[Results, NDArray[np.float64], list[str]]:
        """The index's results, their confidence, and the class of each label."""
        data, radius = self._read(table), int(self.index.settings["radius"])
        features = self.encoder.encode(data)
        found = self._query(features, progress)
        lost = self.encoder.lost_far_rows(data, features, found.score, radius)
        lost &= found.status == "unknown"
        if lost.any():
            guessed = self._query(self.encoder.nearest(data.rows(lost)), None)
            found.label[lost], found.rival[lost] = guessed.label, guessed.rival
            if found.cycles is not None and guessed.cycles is not None:
                found.cycles[lost] += guessed.cycles
        highest = max(found.label.max(initial=0), found.rival.max(initial=0))
        unnamed = range(len(self.encoder.classes), highest + 1)  # stored by number
        classes = [*self.encoder.classes, *map(str, unnamed)]
        fulls = (radius + 1) * (features != GAP).sum(axis=1)
        # What a lost row matched by chance says nothing for the label that was guessed.
        return found, self.calibration.confidence(found, np.where(lost, 0, fulls), len(classes)), classes

    def _query(self, features: Integers, progress: Progress | None) -> Results:
        queries = Operations.of(Op.QUERY, Patterns.from_matrix(features))
        start = time.perf_counter()
        found = query_in_parallel(self.index, queries, self.names, progress)
        self.seconds += time.perf_counter() - start
        return found

    def _lessons(self, table: Any, labels: Any, rows: Integers | None, *, teach: bool) -> Operations:
        """An operation for every row of the table, once the index has room for those in `rows`."""
        data, texts = self._read(table), without_gap_marks(as_texts(labels), self.encoder.classes)
        encoder = self.encoder.with_classes(texts).admitting(data)
        patterns = Patterns.from_matrix(encoder.encode(data))
        numbers = checked_labels(encoder.labels(texts), len(patterns))
        self._make_room(self.names + len(numbers if rows is None else numbers[rows]), encoder)
        self.encoder = encoder
        return Operations.of(Op.TEACH if teach else Op.STORE, patterns, label=numbers)

    def _run(self, lessons: Operations, progress: Progress | None = None) -> Results:
        start = time.perf_counter()
        results = self.index.run(lessons, progress)
        self.seconds += time.perf_counter() - start
        self._count(lessons.label, results)
        return results

    def _review(self, lessons: Operations, *, teach: bool) -> list[tuple[Integers, Results]]:
        rare = [label for label, size in self._class_sizes.items() if size <= self.index.config.top_k]
        places = np.flatnonzero(teach | np.isin(lessons.label, rare))
        if self.index.config.replaces:  # Earlier lessons would push the latest out.
            unprotected = self.index.config.names - self.names + len(self._replaceable)
            places = places[places >= len(lessons) - unprotected]
        start = time.perf_counter()
        batches = review(self.index, lessons, places)
        self.seconds += time.perf_counter() - start
        for places, results in batches:
            self._count(lessons.label[places], results)
        return batches

    def _count(self, labels: NDArray[Any], results: Results) -> None:
        took_a_name = (results.status == "stored") & ~results.relabelled
        self.names += int(took_a_name.sum() - results.replaced.sum())
        self._class_sizes.update(labels[took_a_name].tolist())
        if self.index.config.replaces:
            for name, label in zip(
                results.name[took_a_name].tolist(), labels[took_a_name].tolist(), strict=True
            ):
                if name in self._replaceable:
                    self._class_sizes[self._replaceable[name]] -= 1
                self._replaceable[name] = label

    def _calibrate_on_names(self, contents: Contents) -> None:
        """A classifier that was saved with no calibration gets one from the rows that it holds."""
        config = self.index.config.changed(self.index.settings)
        features, names = patterns_of(contents).matrix(config.regions), np.arange(self.names)
        answers = held_out_matches(config, features, contents["labels"], names, names)
        self.encoder = dataclasses.replace(self.encoder, calibration=tuple(calibration_of(config, answers)))

    def encode(self, table: Any) -> Patterns:
        return Patterns.from_matrix(self.encoder.encode(self._read(table)))

    def _read(self, table: Any) -> ReadColumns:
        if isinstance(table, ReadColumns):
            return table
        names = [name for name in self.encoder.header if name != self.encoder.label]
        return read_columns(as_columns(table, names), self.encoder)

    @exclusive
    def close(self) -> None:
        self.index.close()

    def __getstate__(self) -> tuple[State, str, bool]:
        """A simulator cannot be copied, but what it holds can."""
        return self.state(), self._backend, self._grows

    def __setstate__(self, saved: tuple[State, str, bool]) -> None:
        Classifier.__init__(self, saved[0], backend=saved[1], grows=saved[2])

    def _make_room(self, names: int, encoder: TableEncoder) -> None:
        config = self.index.config
        label_bits = label_bits_for(encoder, config, grows=self._grows)
        names = 0 if config.replaces and self.names else names
        if self._grows and (names > config.names or label_bits > config.label_bits):
            larger = dataclasses.replace(config, names=max(config.names, 2 * names), label_bits=label_bits)
            contents = self.index.contents()
            self.index.close()
            self.index = Index(larger, backend=self._backend, contents=contents)


def _as_built(state: State | Plan, backend: str) -> Config:
    """A state from before `taught_bit` gains it on loading, but must still run on the board built for it."""
    config, built = state.config, board_config(backend)
    if isinstance(state, State) and isinstance(built, IndexConfig) and not built.taught_bit:
        return config.changed({"taught_bit": False})
    return config


def classifier_encoder(state: State) -> TableEncoder:
    encoder = encoder_from_json(state.encoder)
    if not isinstance(encoder, TableEncoder) or not encoder.classes:
        raise InputError("the saved state is not a classifier's; `classify --save` writes one")
    encoder.check_fits(configured(IndexConfig, state.config, {}))
    return encoder


def label_bits_for(encoder: TableEncoder, config: IndexConfig, *, grows: bool) -> int:
    """Enough for the encoder's classes. An index that cannot grow must have them already."""
    classes = len(encoder.classes)
    label_bits = max(config.label_bits, max(classes - 1, 0).bit_length())
    if label_bits > config.label_bits and not grows:
        raise InputError(f"there are now {classes:,} classes, too many for label_bits = {config.label_bits}")
    return label_bits
