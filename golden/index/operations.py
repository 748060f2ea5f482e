"""Batches of operations and of their results: what the golden model and every back end exchange."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .codes import BARE_OPS, NAMED_OPS, OP_BITS, PATTERN_OPS, SEARCH_OPS, Op, Status
from .config import IndexConfig
from .patterns import GAP, OUT_OF_RANGE, Flags, Integers, Patterns, Rows, whole_numbers

NO_NAME = -1
_ROWS_AT_ONCE = 1024

OP_NAMES = [Op(code).name.lower() if code in list(Op) else code for code in range(1 << OP_BITS)]
_STATUS_NAMES = np.array(
    [Status(code).name.lower() if code < len(Status) else "undefined" for code in range(8)]
)


def is_one_of(op: NDArray[Any], ops: Sequence[int]) -> Flags:
    chosen = np.zeros(1 << OP_BITS, bool)
    chosen[list(ops)] = True
    return chosen.take(op)


def _numbers(values: Any, what: str) -> int | NDArray[np.int32]:
    """One number, or an array of them."""
    if isinstance(values, int) and 0 <= values < OUT_OF_RANGE:
        return int(values)
    numbers = whole_numbers(values, what)
    if GAP in numbers:
        raise InputError(f"a {what} must be a whole number, but one is missing")
    return numbers if numbers.ndim else int(numbers)


def _has_booleans(given: Any) -> bool:
    """A boolean mask would be read as the names 0 and 1, and nothing says what it is a mask of."""
    values = given if isinstance(given, list | tuple) else np.asarray(given).ravel()
    typed = isinstance(values, np.ndarray) and values.dtype != object
    return not {bool, np.bool_}.isdisjoint(map(type, values[:1] if typed else values))


def _filled(shape: int | tuple[int, int], value: int, dtype: type = np.int64) -> NDArray[Any]:
    """Like `np.full`, in a third of its time for a short batch."""
    array: NDArray[Any] = np.empty(shape, dtype)
    array.fill(value)
    return array


def _rows_of(arrays: Sequence[NDArray[Any]]) -> Iterator[tuple[Any, ...]]:
    """Their entries side by side. Python's values take far more memory, so few are made at a time."""
    for start in range(0, len(arrays[0]), _ROWS_AT_ONCE):
        yield from zip(*(array[start : start + _ROWS_AT_ONCE].tolist() for array in arrays), strict=True)


@dataclass(frozen=True, eq=False)
class Operations:
    """One entry per operation in each array. `argument` is a name, a setting's value or a place in the queue.

    `taught` is 1 to store a pattern as taught, which is how `restore` brings back what `read` found.
    """

    op: NDArray[np.int32]
    patterns: Patterns
    argument: NDArray[np.int32]
    label: NDArray[np.int32]
    context: NDArray[np.int32]
    taught: NDArray[np.int32]

    @classmethod
    def of(
        cls,
        op: Any,
        patterns: Any = None,
        *,
        argument: Any = 0,
        label: Any = 0,
        context: Any = 0,
        taught: Any = 0,
    ) -> Self:
        """From users' values. A single value of anything but `patterns` applies to every operation."""
        given = {
            "op": op,
            "name or value": argument,
            "label": label,
            "context": context,
            "taught bit": taught,
        }
        columns = [_numbers(values, what) for what, values in given.items()]
        if patterns is None:
            batch = Patterns.empty(next((len(each) for each in columns if not isinstance(each, int)), 1))
        else:
            batch = Patterns.of(patterns)
        fields = np.empty((len(given), len(batch)), np.int32)
        for field, (what, column) in enumerate(zip(given, columns, strict=True)):
            if not isinstance(column, int) and column.shape != (len(batch),):
                found = f"{column.size:,}" if column.ndim == 1 else f"shape {column.shape}"
                raise InputError(f"give one {what}, or one for each of the {len(batch):,}, not {found}")
            fields[field] = column
        ops = np.minimum(fields[0], len(OP_NAMES) - 1)
        if type(argument) is not int and _has_booleans(argument) and is_one_of(ops, NAMED_OPS).any():
            raise InputError(
                "names are whole numbers, not True and False; for a mask over results give "
                "results.name[mask], and for a mask over names numpy.flatnonzero(mask)"
            )
        return cls(ops, batch, fields[1], fields[2], fields[3], fields[4])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        op, *fields = (
            np.concatenate([getattr(part, key) for part in parts])
            for key in ("op", "argument", "label", "context", "taught")
        )
        return cls(op, Patterns.concatenate([part.patterns for part in parts]), *fields)

    def __len__(self) -> int:
        return len(self.op)

    def __getitem__(self, rows: Rows) -> Self:
        fields = self.argument, self.label, self.context, self.taught
        return type(self)(self.op[rows], self.patterns[rows], *(field[rows] for field in fields))

    def batches(self, size: int) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def check_sendable(self, config: IndexConfig) -> None:
        """A core without labels or contexts has no field in which it could be told of one."""
        for key, bits in (("label", config.label_bits), ("context", config.context_bits)):
            if not bits and np.count_nonzero(getattr(self, key)):
                raise InputError(f"an operation has a {key}, but [index] {key}_bits is 0")
        if not config.taught_bit and np.count_nonzero(self.taught):
            raise InputError("an operation is marked as taught, but [index] taught_bit is false")

    def records(self) -> Iterator[dict[str, Any]]:
        """Each operation as a line of an operations file."""
        columns = (self.op, self.patterns, self.argument, self.label, self.context, self.taught)
        for op, features, argument, label, context, taught in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            record: dict[str, Any] = {"op": OP_NAMES[op]}
            if op in PATTERN_OPS:
                record["features"] = features
            if op in NAMED_OPS:
                record["name"] = argument
            elif op not in (*PATTERN_OPS, *BARE_OPS):
                record["value"] = argument
            if label or op == Op.TEACH:
                record["label"] = label
            if context:
                record["context"] = context
            if taught:
                record["taught"] = True
            yield record


class Results:
    """One entry per operation in each array.

    - `status`: "identified", "stored" and so on; `code` holds the same as `Status` numbers.
    - `name`: the name identified, stored or given by `oldest`, else -1.
    - `replaced`: whether the name stored was taken from an older pattern. It needs `when_full = "replace"`.
    - `match_names`, `match_scores`: shaped (operations, top_k), best first; an empty place is -1 and 0.
    - `score`: the first match's.
    - `label`: the vote of a search, or the label read. `context` and `patterns` are what `read` found.
    - `taught`: 1 if that label is a taught name's. It needs `taught_bit`.
    - `agreement`, `rival`: how many `witnesses` have that label, and their best other label or else that one.
    - `cycles`: the clocks since the previous result, or None from the golden model.
    """

    lock = threading.RLock()
    """Held during a deferred search. Whoever shares the model between threads puts its own lock here."""

    def __init__(self, config: IndexConfig, op: NDArray[np.int32]) -> None:
        count = len(op)
        self.config = config
        self.op = op
        self.code = _filled(count, int(Status.INVALID), np.uint8)
        self.name = _filled(count, NO_NAME)
        self.replaced: Flags = np.zeros(count, bool)
        self.context = np.zeros(count, np.int64)
        self.cycles: Integers | None = None
        self._match_names = _filled((count, config.top_k), NO_NAME)
        self._match_scores = np.zeros((count, config.top_k), np.int64)
        self._label = np.zeros(count, np.int64)
        self._evidence = np.zeros((count, len(config.evidence)), np.int64)
        self._deferred: list[Callable[[Results], None]] = []

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The results of consecutive batches that hold no `read`."""
        if len(parts) == 1:
            return parts[0]
        joined = cls(parts[0].config, np.concatenate([part.op for part in parts]))
        of_searches = "_match_names", "_match_scores", "_label", "_evidence"
        for key in ("code", "name", "replaced", "cycles", *of_searches):
            if getattr(parts[0], key) is not None:
                setattr(joined, key, np.concatenate([getattr(part._completed(), key) for part in parts]))
        return joined

    def __len__(self) -> int:
        return len(self.op)

    def __repr__(self) -> str:
        return f"Results(status={self.status}, name={self.name})"

    def set_matches(self, rows: Rows | int, names: Integers, scores: Integers) -> None:
        """The leading matches, on the last axis. Any places after them stay empty."""
        count = names.shape[-1]
        self._match_names[rows, :count], self._match_scores[rows, :count] = names, scores

    def set_labels(self, rows: Rows | int, labels: Integers | int, **evidence: Any) -> None:
        """The keywords are among `config.evidence`."""
        self._label[rows] = labels
        for field, values in evidence.items():
            self._evidence[rows, self.config.evidence.index(field)] = values

    def defer(self, search: Callable[["Results"], None]) -> None:
        """Leave a search that fills in matches and labels until someone looks at them."""
        self._deferred.append(search)

    def _completed(self) -> Self:
        if self._deferred:
            with self.lock:
                while self._deferred:  # A search leaves the list only when done, so other threads wait.
                    self._deferred[-1](self)
                    self._deferred.pop()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self._completed()).items() if key != "lock"}

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns.empty(len(self))

    @property
    def status(self) -> NDArray[np.str_]:
        return _STATUS_NAMES.take(self.code)

    @property
    def match_names(self) -> Integers:
        return self._completed()._match_names

    @property
    def match_scores(self) -> Integers:
        return self._completed()._match_scores

    @property
    def score(self) -> Integers:
        return self.match_scores[:, 0]

    @property
    def label(self) -> Integers:
        return self._completed()._label

    @property
    def evidence(self) -> dict[str, Integers]:
        """Those of `taught`, `agreement` and `rival` that the configuration has."""
        return dict(zip(self.config.evidence, self._completed()._evidence.T, strict=True))

    @property
    def taught(self) -> Integers:
        return self.evidence.get("taught", np.zeros_like(self.name))

    @property
    def agreement(self) -> Integers:
        return self.evidence.get("agreement", np.zeros_like(self.name))

    @property
    def rival(self) -> Integers:
        return self.evidence.get("rival", self.label)

    @property
    def relabelled(self) -> Flags:
        """The teaches that are `stored` under the name of an exact copy, and so took no free name."""
        same_name: Flags = (self.code == Status.STORED) & (self.name == self._match_names[:, 0])
        return same_name & ~self.replaced

    @property
    def searched(self) -> Flags:
        """Which operations have matches to report, even if none."""
        valid: Flags = self.code != Status.INVALID
        return valid & is_one_of(self.op, SEARCH_OPS)

    @property
    def features(self) -> list[list[int | None]]:
        """What each `read` found: a vector with None for its gaps, or a set in ascending order."""
        return self._features_of(self.patterns)

    def _features_of(self, patterns: Patterns) -> list[list[int | None]]:
        return (patterns if self.config.ordered else patterns.sorted()).tolist()

    def records(self) -> Iterator[dict[str, Any]]:
        """Each result as a line of `run --format jsonl`."""
        config = self.config
        fields, replaces = config.evidence, config.replaces
        arrays = (
            self.op,
            self.code,
            self.name,
            self.match_names,
            self.match_scores,
            self.label,
            self.context,
            self._evidence,
            self.replaced,
            np.full(len(self), None) if self.cycles is None else self.cycles,
        )
        statuses, reading = _STATUS_NAMES.tolist(), int(Op.READ)
        read = iter(self._features_of(self.patterns[self.op == reading]))
        for op, code, name, names, scores, label, context, evidence, replaced, clocks in _rows_of(arrays):
            matches = [{"name": n, "score": scores[at]} for at, n in enumerate(names) if n != NO_NAME]
            record = {
                "op": OP_NAMES[op],
                "status": statuses[code],
                "name": None if name < 0 else name,
                "matches": matches,
            }
            was_read = op == reading and code == Status.DONE
            if op == reading:
                features = next(read)
                record["features"] = features if was_read else None
            if config.label_bits:
                record["label"] = label if matches or was_read else None
            if config.context_bits:
                record["context"] = context if was_read else None
            for field, value in zip(fields, evidence, strict=True) if fields else ():
                if field == "taught":
                    record[field] = bool(value) if matches or was_read else None
                else:
                    record[field] = value if matches else None
            if replaces:
                record["replaced"] = replaced
            record["cycles"] = clocks
            yield record
