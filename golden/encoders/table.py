"""Rows of a table as ordered vectors."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..index.config import MAX_COLUMNS, IndexConfig
from ..index.patterns import GAP, Flags, Integers
from .categories import CategoryColumn, categories_of, codes_of
from .numeric import MAX_SAMPLE, EvenSteps, NumericColumn
from .outside import Fence, far_columns_for, far_key, moved_far
from .projection import Projection
from .reading import Reading

_NARROW_LIMIT = 2**31 - 1
BYTES_PER_BEAT = 4
_FEWEST_PACKED_INPUTS, _MOST_PACKED_OUTPUTS = 256, 32
"""Packing quadruples the multipliers, which pays only if taking a row lasts about as long as a search."""

Column = NumericColumn | CategoryColumn

Data = Mapping[str, NDArray[Any]]
"""A table's columns by name: floats with NaN for a gap, dates with NaT, or strings with ''."""


@dataclass(frozen=True)
class TableEncoder:
    """One region per field, or with `group` 2 or 3 per pair or triplet of neighbouring fields.

    A group's feature is its fields' levels read as the digits of one number, and a gap if any of them is.
    A classifier's encoder also names its `label` column and the `classes` that labels 0, 1, ... stand for.
    `header` has every column of the training table, for tables that name none of their own.

    A row with a sample far outside its column's bounds moves to the last `far_columns` columns, which lie
    `clearance` past the others. `watched` columns have no region, and count only toward that.

    With a `projection`, the regions are its outputs, and each mixes the levels of all the fields.
    """

    fields: tuple[Column, ...]
    group: int = 1
    label: str = ""
    classes: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    reading: Reading = dataclasses.field(default_factory=Reading)
    watched: tuple[NumericColumn, ...] = ()
    clearance: int = 0
    far_columns: int = 0
    projection: Projection | None = None
    calibration: tuple[float, ...] = ()
    """The numbers by which a host turns a classifier's results into confidence."""

    kind: ClassVar[str] = "table"

    def __post_init__(self) -> None:
        if not self.fields or self.group not in (1, 2, 3):
            raise InputError("a table encoder needs at least one field, and a group of 1, 2 or 3")
        names = [field.name for field in self.inputs]
        if not all(isinstance(text, str) for text in (self.label, *self.classes, *self.header, *names)):
            raise InputError("a table encoder's names and classes must be text")
        if len({(field.name, type(field)) for field in self.inputs}) > len({*names}):
            raise InputError("a table encoder cannot take one column both as numbers and as text")
        if self.projection:
            if self.group != 1:
                raise InputError("a table encoder with a projection needs a group of 1")
            self.projection.check_fits(self.fields)
        whole = all(type(size) is int and size >= 0 for size in (self.clearance, self.far_columns))
        if not whole or 0 < self.far_columns < self.near_columns:
            raise InputError(
                "a table encoder needs a whole clearance, and no far columns or one for each feature"
            )

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that it takes, in the order of the samples in hardware and in C."""
        return (*self.fields, *self.watched)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def groups(self) -> list[Sequence[Column]]:
        return [self.fields[start : start + self.group] for start in range(0, len(self.fields), self.group)]

    @property
    def features(self) -> int:
        """How many a row has, gaps included."""
        return self.projection.outputs if self.projection else len(self.groups)

    @property
    def regions(self) -> int:
        """At least 2, since an index of one region holds sets."""
        return max(self.features, 2)

    @property
    def levels(self) -> int:
        """The base in which a group's digits are read, or the levels of a projection's outputs."""
        return self.projection.levels if self.projection else max(field.levels for field in self.fields)

    @property
    def near_columns(self) -> int:
        """Those that ordinary rows use."""
        return int(self.levels**self.group)

    @property
    def first_far_column(self) -> int:
        return self.near_columns + self.clearance

    @property
    def columns(self) -> int:
        return self.first_far_column + self.far_columns

    @property
    def edges(self) -> list[tuple[int, ...]]:
        """Each field's; text has none."""
        return [field.edges if isinstance(field, NumericColumn) else () for field in self.fields]

    @cached_property
    def even_steps(self) -> list[EvenSteps]:
        """Each field's, or an empty list unless all their edges are so evenly spaced."""
        steps = [each for each in map(EvenSteps.of, self.edges) if each]
        return steps if len(steps) == len(self.fields) else []

    @cached_property
    def has_text(self) -> bool:
        return any(isinstance(field, CategoryColumn) for field in self.fields)

    @cached_property
    def samples_per_beat(self) -> int:
        """4 if hardware also takes rows *packed* as unsigned bytes, and otherwise 1."""
        if not (self.projection and self.projection.may_pack) or self.has_text or self.sample_bits > 32:
            return 1
        pays = len(self.inputs) >= _FEWEST_PACKED_INPUTS and self.features <= _MOST_PACKED_OUTPUTS
        marks = [*(edge for edges in self.edges for edge in edges), *(fence.centre for fence in self.fences)]
        return BYTES_PER_BEAT if pays and min(marks) >= 0 and max(marks) <= 0xFF else 1

    @cached_property
    def sample_bits(self) -> int:
        """The width of a signed sample in hardware and in C."""
        numeric = [column for column in self.inputs if isinstance(column, NumericColumn)]
        marks = (mark for column in numeric for mark in (*column.edges, *column.bounds))
        return 32 if all(abs(mark) < _NARROW_LIMIT for mark in marks) else 64

    @property
    def sample_limit(self) -> int:
        """The magnitude at which a sample saturates."""
        return _NARROW_LIMIT if self.sample_bits == 32 else MAX_SAMPLE

    @property
    def fences(self) -> list[Fence]:
        """Each input's."""
        limit = self.sample_limit
        return [Fence.of(column, limit) for column in self.inputs]

    def check_fits(self, config: IndexConfig) -> None:
        """A saved state can move to another configuration, but its encoder's features must still suit it."""
        for key, needed in (("regions", self.regions), ("columns", self.columns)):
            if getattr(config, key) < needed:
                raise InputError(f"[index] {key} must be at least {needed:,} for the saved encoder")
        if self.projection:
            return
        spacings = [field.spacing for field in self.fields if isinstance(field, CategoryColumn)]
        if config.radius >= (limit := min(spacings, default=config.radius + 1) if self.group == 1 else 1):
            raise InputError(
                f"[index] radius must be below {limit}, or it blurs the saved encoder's categories"
            )

    def encode(self, data: Data) -> NDArray[np.int64]:
        """Features shaped (rows, features), with -1 for a gap. `data` may lack watched columns."""
        features, keys = self.nearest(data), self.far_keys(data)
        far = keys != GAP
        features[far] = moved_far(features[far], keys[far], self.first_far_column, self.far_columns)
        return features

    def nearest(self, data: Data) -> NDArray[np.int64]:
        """Like `encode`, but a far sample takes the nearest level. It gives a far row's best guess."""
        shape = (len(data[self.fields[0].name]), len(self.fields))
        levels = np.empty(shape, np.int16, "F") if self.projection else np.empty(shape, np.int64)
        for place, field in enumerate(self.fields):
            levels[:, place] = field.encode(data[field.name])
        return self.combine(levels)

    def far_keys(self, data: Data) -> Integers:
        """For each row, a key made from its first far sample's place and zone, or -1 if it has none."""
        keys = np.full(len(data[self.fields[0].name]), GAP)
        for place, (column, fence) in enumerate(zip(self.inputs, self.fences, strict=True)):
            if isinstance(column, NumericColumn) and column.name in data:
                samples = column.samples(data[column.name])
                first: Flags = fence.far(samples) & ~np.isnan(data[column.name]) & (keys == GAP)
                keys[first] = far_key(place, fence.zones(samples[first]))
        return keys

    def lost_far_rows(self, data: Data, features: Integers, scores: Integers, radius: int) -> Flags:
        """The far rows whose best `scores` are no more than chance gives, which is up to about half.

        If such a row is `unknown`, its `nearest` levels give a better guess at its label.
        """
        full = (radius + 1) * (features != GAP).sum(axis=1)
        return np.asarray((self.far_keys(data) != GAP) & (2 * scores <= full))

    def with_far_columns(self, radius: int) -> Self:
        """This encoder, with columns for far rows if it can meet any and an index can have that many."""
        count = far_columns_for(self.regions, self.near_columns, radius)
        roomy = dataclasses.replace(self, clearance=radius, far_columns=count)
        has_numbers = any(isinstance(column, NumericColumn) for column in self.inputs)
        return roomy if has_numbers and roomy.regions * roomy.columns <= MAX_COLUMNS else self

    def admitting(self, data: Data) -> Self:
        """This encoder, able to store these rows. With no far columns, their samples must become outliers."""
        if self.far_columns:
            return self

        def admitted(column: Any, fence: Fence) -> Any:
            if not isinstance(column, NumericColumn) or column.name not in data:
                return column
            samples = column.samples(data[column.name])
            far = samples[fence.far(samples) & ~np.isnan(data[column.name])]
            one_per_zone = far[np.unique(fence.zones(far), return_index=True)[1]]
            return dataclasses.replace(column, outliers=(*column.outliers, *one_per_zone.tolist()))

        inputs, scored = tuple(map(admitted, self.inputs, self.fences)), len(self.fields)
        return dataclasses.replace(self, fields=inputs[:scored], watched=inputs[scored:])

    def combine(self, levels: NDArray[Any]) -> NDArray[np.int64]:
        """From a level per field to a feature per region."""
        if self.projection:
            return self.projection.features(self.fields, levels)
        if self.group == 1:
            return levels
        groups = np.split(levels, range(self.group, len(self.fields), self.group), axis=1)
        weights = self.levels ** np.arange(self.group)[::-1]
        features = [np.where((part < 0).any(axis=1), -1, part @ weights[-part.shape[1] :]) for part in groups]
        return np.stack(features, axis=1)

    def labels(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """Each class's label, or -1 if it has none."""
        return codes_of(texts, self.classes)

    def with_classes(self, texts: Iterable[str]) -> Self:
        """This encoder, with a label for each class that is new to it."""
        return dataclasses.replace(self, classes=tuple(categories_of(texts, self.classes)))

    def to_json(self) -> dict[str, Any]:
        columns = {"fields": [*map(_plain, self.fields)], "watched": [*map(_plain, self.watched)]}
        saved = {"kind": self.kind, **_plain(self), **columns, "reading": self.reading.to_json()}
        if projection := saved.pop("projection"):
            saved["projection"] = projection.to_json()
        if not self.calibration:
            del saved["calibration"]
        return saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        fields = tuple(
            _numeric(field)
            if "edges" in field
            else CategoryColumn(field["name"], tuple(field["categories"]), field["spacing"])
            for field in saved["fields"]
        )
        classes, header = tuple(saved["classes"]), tuple(saved["header"])
        encoder = cls(fields, saved["group"], saved["label"], classes, header, Reading.from_json(saved))
        encoder = dataclasses.replace(encoder, calibration=tuple(map(float, saved.get("calibration", ()))))
        if "far_columns" not in saved:
            limit = encoder.sample_limit
            bounded = (f.bounded_by_edges(limit) if isinstance(f, NumericColumn) else f for f in fields)
            return dataclasses.replace(encoder, fields=tuple(bounded))
        watched = tuple(map(_numeric, saved["watched"]))
        projection = Projection.from_json(saved["projection"]) if "projection" in saved else None
        far = {key: saved[key] for key in ("clearance", "far_columns")}
        return dataclasses.replace(encoder, watched=watched, projection=projection, **far)


def _numeric(saved: Mapping[str, Any]) -> NumericColumn:
    bounds, outliers = tuple(saved.get("bounds", ())), tuple(saved.get("outliers", ()))
    return NumericColumn(
        saved["name"], saved["decimals"], tuple(saved["edges"]), saved["dates"], bounds, outliers
    )


def _plain(record: Any) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}
