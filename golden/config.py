"""What every design's configuration provides, so that back ends, buses and boards serve them all."""

import contextlib
import dataclasses
import difflib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, one_of, whole
from .layout import Layout

Contents = Mapping[str, NDArray[Any]]
"""What a design has learned, as named arrays: the part of a saved state that a core can start with."""


@dataclass(frozen=True)
class Setting:
    """A value up to `maximum`, changed at run time by a one-beat command with `op` and `argument`."""

    name: str
    op: int
    initial: int
    maximum: int
    meaning: str
    words: tuple[str, ...] = ()
    """What users call its values, in the order of their numbers, if they do not give the numbers."""
    minimum: int = 0
    sizes_results: bool = False
    """Whether its configured value also fixes the length of a result, so that no other build can stand in."""

    def allows(self, number: Any) -> Any:
        """Whether a number, or each in an array, is in range."""
        return (self.minimum <= number) & (number <= self.maximum)

    def number(self, value: Any) -> int:
        """The `argument` for a user's value."""
        if self.words:
            return self.words.index(one_of(self.name, value, self.words))
        number: Any = value
        if not isinstance(value, Real | np.bool_) or not self.allows(number) or number % 1:
            raise InputError(
                f"{self.name} must be a whole number from {self.minimum} to {self.maximum:,}, not {value!r}"
            )
        return int(number)


@dataclass(frozen=True)
class Config(ABC):
    """A frozen, validated table of settings that gives every width of one design."""

    table: ClassVar[str]
    """The name of its TOML table."""
    ops: ClassVar[type[IntEnum]]
    """The values of a command's `op` field."""
    statuses: ClassVar[type[IntEnum]]
    """The values of a result's `status` field."""

    keep_on_reset: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        self._flag("keep_on_reset")

    def retains(self, contents: Contents | None) -> bool:
        """Whether a core that starts with `contents`, or blank, keeps what it holds through a reset."""
        return self.keep_on_reset or contents is not None

    def starting_settings(self, contents: Contents | None) -> list[int]:
        """The value of each run-time setting in a core that starts with `contents`, or blank."""
        if contents is None or "settings" not in contents:
            return [setting.initial for setting in self.settings]
        return [int(value) for value in contents["settings"]]

    def encode_settings(self, values: Mapping[str, Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The `op` and the `argument` of a command for each value, after checking them all."""
        settings = {setting.name: setting for setting in self.settings}
        ops, arguments = np.zeros((2, len(values)), np.int64)
        for row, (name, value) in enumerate(values.items()):
            if name not in settings:
                raise InputError(f"{name!r} is no run-time setting; those are {', '.join(settings)}")
            ops[row], arguments[row] = settings[name].op, settings[name].number(value)
        return ops, arguments

    @property
    def parts(self) -> tuple["Config", ...]:
        """The configurations that each have run-time settings of their own. The last one's are `settings`."""
        return (self,)

    @property
    def external(self) -> bool:
        """Whether it keeps its contents in a memory outside the FPGA."""
        return False

    @property
    def possible_statuses(self) -> tuple[IntEnum, ...]:
        """Its `statuses`, of which `fault` needs an external memory."""
        return tuple(status for status in self.statuses if self.external or status.name != "FAULT")

    @property
    def meaning(self) -> dict[str, object]:
        """The keys that give the stored numbers their meaning, which a saved state cannot change."""
        return {}

    @property
    @abstractmethod
    def command_layout(self) -> Layout: ...

    @property
    @abstractmethod
    def result_layout(self) -> Layout: ...

    @property
    @abstractmethod
    def settings(self) -> tuple[Setting, ...]: ...

    @classmethod
    def check_keys(cls, values: Mapping[str, Any]) -> None:
        fields = [field.name for field in dataclasses.fields(cls)]
        for key in values:
            if key not in fields:
                near = difflib.get_close_matches(key.lower(), fields, n=1)
                hint = f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(fields)}"
                raise InputError(f"[{cls.table}] has no key {key!r}; {hint}")

    @classmethod
    def from_table(cls, values: Mapping[str, Any]) -> Self:
        cls.check_keys(values)
        for field in dataclasses.fields(cls):
            if field.default is dataclasses.MISSING and field.name not in values:
                raise InputError(f"[{cls.table}] needs the key {field.name!r}")
        return cls(**values)

    def to_table(self) -> dict[str, Any]:
        """Every key that has a value, and `keep_on_reset` only when it is set."""
        table = {key: value for key, value in dataclasses.asdict(self).items() if value is not None}
        if not self.keep_on_reset:
            del table["keep_on_reset"]
        return table

    def changed(self, keys: Mapping[str, Any]) -> Self:
        """A copy with `keys` changed. A key whose value was derived from the others is derived again."""
        table = self.to_table()
        for field in dataclasses.fields(self):
            if field.default is None and field.name in table:
                others = {key: value for key, value in table.items() if key != field.name}
                with contextlib.suppress(InputError):
                    if self.from_table(others) == self:
                        table = others
        return self.from_table({**table, **keys})

    def following(self, saved: "Config") -> Self:
        """With a saved state's values for the keys that are left open, to be chosen from data."""
        return self

    def _whole(self, key: str, low: int, high: int, default: int | None = None) -> None:
        """Check that `key` is a whole number in range, after filling in a default that depends on others."""
        value = default if getattr(self, key) is None else getattr(self, key)
        object.__setattr__(self, key, whole(f"[{self.table}] {key}", value, low, high))

    def _flag(self, key: str) -> None:
        if not isinstance(value := getattr(self, key), bool):
            raise InputError(f"[{self.table}] {key} must be true or false, not {value!r}")

    def _choice(self, key: str, choices: Sequence[str]) -> None:
        one_of(f"[{self.table}] {key}", getattr(self, key), choices)
