"""A classifier: a table encoder in front of an index whose names carry labels."""

import dataclasses
import threading
import time
import warnings
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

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
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations, Results
from neural_cortex.golden.index.patterns import Integers, Patterns
from neural_cortex.golden.state import State
from neural_cortex.hdl.devices.catalog import BoardLike
from neural_cortex.hdl.index.engines import engine_record

from ..backends.contract import Progress
from ..backends.resource import Closing, exclusive
from ..backends.serial import is_board
from ..index.interface import Index
from ..index.parallel import query_in_parallel
from .planning import Plan, checked_labels, plan, training_columns
from .tuning import Choices


class Predictions(NamedTuple):
    label: NDArray[np.object_]
    """The class voted for, whatever the status. With no match at all it is the commonest class."""
    status: NDArray[np.str_]
    name: Integers
    """The best match, or -1, and its `score`."""
    score: Integers
    cycles: Integers | None


class Classifier(Closing):
    """A table is a 2-D array, a data frame, or a mapping from names to columns. Labels are taken as text.

    With `grows`, an index that lacks names or label bits is rebuilt larger, as hardware cannot be.
    """

    def __init__(self, state: State | Plan, *, backend: str = "rtl", grows: bool = True) -> None:
        self.encoder = classifier_encoder(state) if isinstance(state, State) else state.encoder
        self._lock = threading.RLock()
        self._backend = backend
        self._grows = grows and not is_board(backend)
        contents = state.contents if isinstance(state, State) else None
        self.index = Index(state.config, backend=backend, contents=contents)
        self.names = len(contents["names"]) if contents else 0
        """How many are in use."""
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
        """Plan and learn. `levels`, `radius`, `top_k` and `group` may be given; `text` names categories."""
        table = training_columns(table, text)
        chosen = plan(table, labels, Choices(**choices), board=board, names=names)
        for remark in chosen.remarks():
            warnings.warn(remark, stacklevel=2)
        classifier = cls(chosen, backend=backend, grows=board is None and names is None)
        classifier.train(table, labels, chosen.lessons(len(labels), teach=teach), teach=teach)
        return classifier

    @classmethod
    def load(cls, path: File, *, backend: str = "rtl") -> Self:
        return cls(State.load(path), backend=backend)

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
        then stored again.
        """
        data, config = self._read(table), self.index.config
        patterns = self.encode(data)

        def in_order(chosen: Integers) -> Integers:
            return chosen[engine_record(config).storing_order(config, patterns[chosen])]

        rows = rows if teach else in_order(rows)
        results = self.learn(data, labels, teach=teach, rows=rows, progress=progress)
        self.rows = rows[results.status == "stored"]
        if teach and not np.array_equal(ordered := in_order(self.rows), self.rows):
            self.index.forget(results.name[results.status == "stored"])
            self.names, self.rows = 0, ordered
            self.learn(data, labels, rows=ordered)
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
        """Store the rows, or with `teach` only those that it gets wrong. New classes get new labels."""
        data, texts = self._read(table), without_gap_marks(as_texts(labels), self.encoder.classes)
        encoder = self.encoder.with_classes(texts).admitting(data)
        patterns = Patterns.from_matrix(encoder.encode(data))
        lessons = Operations.of(
            Op.TEACH if teach else Op.STORE,
            patterns,
            label=checked_labels(encoder.labels(texts), len(patterns)),
        )
        lessons = lessons if rows is None else lessons[rows]
        self._make_room(self.names + len(lessons), encoder)
        self.encoder = encoder
        start = time.perf_counter()
        results = self.index.run(lessons, progress)
        self.seconds += time.perf_counter() - start
        self.names += int((results.status == "stored").sum())
        return results

    @exclusive
    def predict(self, table: Any, progress: Progress | None = None) -> Predictions:
        """A long simulation is shared among copies of the core, one per processor."""
        data = self._read(table)
        features = self.encoder.encode(data)
        found = self._query(features, progress)
        lost = self.encoder.lost_far_rows(data, features, found.score, self.index.config.radius)
        lost &= found.status == "unknown"
        if lost.any():
            guessed = self._query(self.encoder.nearest(data.rows(lost)), None)
            found.label[lost] = guessed.label
            if found.cycles is not None and guessed.cycles is not None:
                found.cycles[lost] += guessed.cycles
        return found

    def _query(self, features: Integers, progress: Progress | None) -> Predictions:
        queries = Operations.of(Op.QUERY, Patterns.from_matrix(features))
        start = time.perf_counter()
        found = query_in_parallel(self.index, queries, self.names, progress)
        self.seconds += time.perf_counter() - start
        unnamed = range(len(self.encoder.classes), found.label.max(initial=0) + 1)  # stored by number
        classes = np.array([*self.encoder.classes, *map(str, unnamed)], object)
        return Predictions(
            classes[found.label], found.status, found.match_names[:, 0], found.score, found.cycles
        )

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
        if self._grows and (names > config.names or label_bits > config.label_bits):
            larger = dataclasses.replace(config, names=max(config.names, 2 * names), label_bits=label_bits)
            contents = self.index.contents()
            self.index.close()
            self.index = Index(larger, backend=self._backend, contents=contents)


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
