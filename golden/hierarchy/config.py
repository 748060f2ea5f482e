"""The `[hierarchy]` table, and the word layouts of any design that is built on levels of indexes."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..config import Config, Setting
from ..errors import InputError, about
from ..index.codes import OP_BITS, Op, Status
from ..index.config import IndexConfig
from ..layout import Field, Layout

MAX_LEVELS = 255

NESTED_OPS = (Op.QUERY, Op.STORE, Op.LEARN)
"""The operations that make a forward pass: the pattern enters at the bottom and goes through every level."""


class LayeredConfig(Config):
    """A design with `levels`, bottom first. Its run-time settings are the top level's."""

    levels: tuple[IndexConfig, ...]

    ops = Op
    statuses = Status

    @property
    def top(self) -> IndexConfig:
        return self.levels[-1]

    @property
    def parts(self) -> tuple[IndexConfig, ...]:
        return self.levels

    @property
    def settings(self) -> tuple[Setting, ...]:
        return self.top.settings

    @property
    def meaning(self) -> dict[str, object]:
        return {"a level count of": len(self.levels)} | {
            f"level {number}'s {what}": value
            for number, level in enumerate(self.levels)
            for what, value in level.meaning.items()
        }

    @property
    @abstractmethod
    def input_field(self) -> Field:
        """The command field that only this kind of design has."""

    @cached_property
    def command_layout(self) -> Layout:
        def widest(name: str) -> int:
            return max(level.command_layout[name].width for level in self.levels)

        return Layout(
            Field("op", OP_BITS, "the operation, the same on every beat"),
            Field("empty", 1, "1 if the beat carries no place"),
            Field("present", 1, "1 if the place holds a feature, 0 for a gap"),
            Field("feature", widest("feature"), "the place's feature"),
            Field("argument", widest("argument"), "a name or a setting's value, read on the last beat"),
            Field(
                "depth",
                (len(self.levels) - 1).bit_length(),
                "on the first beat of restore, read, forget or a setting: how far below the top it acts",
            ),
            self.input_field,
        )

    @cached_property
    def result_layout(self) -> Layout:
        same_fields = zip(*(level.result_layout.fields[1:] for level in self.levels), strict=True)
        return Layout(*(max(fields, key=lambda field: field.width) for fields in same_fields))


@dataclass(frozen=True)
class HierarchyConfig(LayeredConfig):
    """Levels given as `IndexConfig`s or as tables of their keys; docs/hierarchies.md has the rules."""

    levels: tuple[IndexConfig, ...]

    table = "hierarchy"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.levels, list | tuple) or not 1 <= len(self.levels) <= MAX_LEVELS:
            raise InputError(f"[hierarchy] needs 1 to {MAX_LEVELS} [[hierarchy.levels]] tables, bottom first")
        levels: list[IndexConfig] = []
        for given in self.levels:
            with about(f"[hierarchy] level {len(levels)}"):
                levels.append(_level(given, levels[-1] if levels else None))
        object.__setattr__(self, "levels", tuple(levels))

    @property
    def input_field(self) -> Field:
        width = (len(self.levels) - 1).bit_length()
        return Field("ends", width, "how many levels' patterns end with this beat; `last` ends them all")

    def to_table(self) -> dict[str, Any]:
        return super().to_table() | {"levels": [level.to_table() for level in self.levels]}


def _level(given: Any, below: IndexConfig | None) -> IndexConfig:
    if isinstance(given, Mapping):
        if below is not None and "columns" not in given:
            shape = IndexConfig.from_table({**given, "columns": below.names + 1})
            given = {**given, "columns": below.names + (1 if shape.ordered else shape.max_features)}
        given = IndexConfig.from_table(given)
    if not isinstance(given, IndexConfig):
        raise InputError(f"a level is a table of [index] keys, not {given!r}")
    if not given.engine_kind.can_be_level or given.label_bits or given.context_bits:
        raise InputError("a level uses the list engine in block RAM, without label_bits or context_bits")
    if given.replaces:
        raise InputError("when_full must be 'refuse': a replaced name would change the patterns that use it")
    if given.keep_on_reset:
        raise InputError("keep_on_reset holds for all levels, so it stands under [hierarchy]")
    if below is not None and given.columns <= below.names:
        raise InputError(
            f"columns must be more than the {below.names:,} names below, to leave a spare column "
            f"for unknown parts, not {given.columns:,}"
        )
    return given
