"""The `[pm]` table, and every size and word layout that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from ..config import Config, Setting
from ..errors import InputError, whole
from ..layout import Field, Layout
from .codes import OP_BITS, STATUS_BITS, Op, Status

MAX_LEVELS = 8
MAX_INPUTS = 1 << 14
MAX_NETWORK_INPUTS = 1 << 12
MAX_NETWORK_MODULES = 1 << 10
MAX_MODULES = 1 << 14
MAX_WEIGHTS = 1 << 22
MAX_FOLD = 4 * MAX_NETWORK_MODULES
MAX_WAIT = (1 << 24) - 1
MOST_PARALLEL_WEIGHTS = 256
"""Above this many weights the default is to fold."""
TOLERANCE_BITS = 8
USUAL_TOLERANCE = 16
COIN_BITS = 16
PAPER_CLAMP = 20.0
FITTED_KEYS = ("tolerance", "threshold", "damping", "idle_limit", "hold_limit", "respond")
"""If `tolerance` is not given, the first data that is learned chooses those of these that are not."""

PerLevel = int | Sequence[int]
_DERIVED = cast(Any, None)  # a default that depends on other keys


def waits(gap: int) -> tuple[int, int]:
    """The idle and hold limits that suit patterns which return, on average, within `gap` inputs."""
    return max(31, 3 * gap + 1), 20 * gap


@dataclass(frozen=True)
class Level:
    """Equal networks side by side. Modules are numbered network by network, from level 0 up."""

    number: int
    networks: int
    modules: int
    inputs: int
    first: int
    """The number of its first module."""

    @property
    def size(self) -> int:
        return self.networks * self.modules

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.size)

    @property
    def places(self) -> dict[str, int]:
        """How many weights of each kind a module has. Its predictor weight for itself is never used."""
        return {"weights": self.inputs, "predictors": self.modules}


@dataclass(frozen=True)
class PMConfig(Config):
    """The shape and learning rule of a network or a hierarchy; docs/pm.md explains each key."""

    modules: PerLevel
    inputs: int
    networks: PerLevel = _DERIVED
    width: int | None = None
    patch_width: int | None = None
    fold: int = _DERIVED
    weight_limit: int = 80
    signed: bool = True
    start_weight: int = _DERIVED
    tolerance: PerLevel = _DERIVED
    threshold: PerLevel = _DERIVED
    code_shift: int = 2
    damping: int | None = None
    predictor: bool = True
    predictor_bits: int = 6
    predictor_shift: int = 2
    idle_limit: int = _DERIVED
    hold_limit: int = _DERIVED
    feedback: int = 0
    priming: PerLevel = _DERIVED
    relief: PerLevel = _DERIVED
    attention: int = 0
    start_modules: PerLevel = _DERIVED
    respond: bool = _DERIVED

    table = "pm"
    ops = Op
    statuses = Status

    def __post_init__(self) -> None:
        super().__post_init__()
        self._leave_open({key for key in FITTED_KEYS if getattr(self, key) is None})
        self._check_shape()
        self._check_rule()
        self._check_extras()

    def _leave_open(self, keys: set[str]) -> None:
        self.open_keys: set[str]
        """The `FITTED_KEYS` that were not given. Until data chooses them, they have the paper's values."""
        object.__setattr__(self, "open_keys", keys)

    def _check_shape(self) -> None:
        depth = len(self.modules) if isinstance(self.modules, list | tuple) else 1
        if isinstance(self.networks, list | tuple) and not isinstance(self.modules, list | tuple):
            depth = len(self.networks)
        if not 1 <= depth <= MAX_LEVELS:
            raise InputError(f"[pm] modules and networks must list 1 to {MAX_LEVELS} levels, not {depth}")
        self._per_level("modules", 1, [MAX_NETWORK_MODULES] * depth)
        self._whole("inputs", 1, MAX_INPUTS)
        self._per_level("networks", 1, [MAX_MODULES] * depth, [1 << n for n in reversed(range(depth))])
        for below, above in zip((self.inputs, *self.each("networks")), self.each("networks"), strict=False):
            if below % above:
                raise InputError(
                    f"[pm] networks {list(self.each('networks'))} must share {self.inputs} inputs equally, "
                    f"and each level the networks below it: {above} does not divide {below}"
                )
        for what, count, most in (
            ("inputs to one network", self.most_inputs, MAX_NETWORK_INPUTS),
            ("modules", self.total_modules, MAX_MODULES),
            ("weights", self.total_weights, MAX_WEIGHTS),
        ):
            if count > most:
                raise InputError(
                    f"[pm] modules, inputs and networks give {count:,} {what}; the limit is {most:,}"
                )
        self._check_patches()
        folded = max(4 * self.most_modules, *(-(-level.size // 4) for level in self.levels))
        self._whole("fold", 1, MAX_FOLD, default=1 if self.total_weights <= MOST_PARALLEL_WEIGHTS else folded)

    def _check_patches(self) -> None:
        if self.width is None and self.patch_width is None:
            return
        self._whole("width", 1, self.inputs)
        width = cast(int, self.width)
        self._whole("patch_width", 1, width, default=width)
        across, cells = cast(int, self.patch_width), self.levels[0].inputs
        if (
            self.inputs % width
            or width % across
            or cells % across
            or self.inputs // width % (cells // across)
        ):
            raise InputError(
                f"[pm] patches of {cells} inputs and patch_width {across} "
                f"do not tile an image of {self.inputs} inputs and width {width}"
            )

    def _check_rule(self) -> None:
        self._flag("signed")
        self._flag("predictor")
        self._whole("weight_limit", 1, 2047)
        self._whole("start_weight", 0, self.weight_limit, default=self.weight_limit // 20)
        full = [self.full(level) for level in self.levels]
        self._per_level("tolerance", 0, [1 << TOLERANCE_BITS] * len(full), [USUAL_TOLERANCE] * len(full))
        if len(set(self.tolerances)) == 1:
            object.__setattr__(self, "tolerance", self.tolerances[0])
        usual = [
            total - max(1, total * tolerance >> TOLERANCE_BITS)
            for total, tolerance in zip(full, self.tolerances, strict=True)
        ]
        self._per_level("threshold", 0, full, usual)
        self._whole("predictor_bits", 2, 12)
        self._whole("predictor_shift", 0, self.predictor_bits)
        self._whole("code_shift", 0, self.predictor_bits)
        if self.damping is not None:
            self._whole("damping", 0, self.predictor_bits - self.code_shift)
        # A network holds at most as many patterns as it has modules, which bounds the gap between repeats.
        idle_limit, hold_limit = waits(self.most_modules)
        self._whole("idle_limit", 1, MAX_WAIT, default=idle_limit)
        self._whole("hold_limit", 1, MAX_WAIT, default=max(self.idle_limit, hold_limit))

    def _check_extras(self) -> None:
        if self.respond is None:
            object.__setattr__(self, "respond", False)
        self._flag("respond")
        self._whole("feedback", 0, 15)
        if self.feedback and len(self.levels) == 1:
            raise InputError("[pm] feedback needs two levels or more: give modules as a list")
        full = [self.full(level) for level in self.levels]
        wrong = 2 * self.weight_limit  # what one wrong input costs a locked module
        self._per_level("priming", 0, [2 * total for total in full], [wrong] * len(full))
        relief = [min(2 * total, wrong * (1 if number else 2)) for number, total in enumerate(full)]
        self._per_level("relief", 0, [2 * total for total in full], relief)
        self._whole("attention", 0, MAX_WAIT)
        if self.attention and not self.signed:
            raise InputError("[pm] attention needs signed weights, to tell when a module is locked")
        modules = self.each("modules")
        self._per_level("start_modules", 0, modules, [min(3, n) if self.attention else n for n in modules])

    def _per_level(
        self, key: str, low: int, highs: Sequence[int], default: Sequence[int] | None = None
    ) -> None:
        """Check a key that is one number for all levels or a list; keep a number if there is one level."""
        given = default if getattr(self, key) is None else getattr(self, key)
        values = given if isinstance(given, list | tuple) else [given] * len(highs)
        if len(values) != len(highs):
            raise InputError(
                f"[pm] {key} must be one number, or one for each of {len(highs)} levels, not {given}"
            )
        checked = [whole(f"[pm] {key}", value, low, high) for value, high in zip(values, highs, strict=True)]
        object.__setattr__(self, key, tuple(checked) if len(checked) > 1 else checked[0])

    def to_table(self) -> dict[str, Any]:
        """`respond` only when it is set, so that a design without it keeps its fingerprint."""
        return {key: value for key, value in super().to_table().items() if key != "respond" or value}

    def changed(self, keys: Mapping[str, Any]) -> Self:
        copy = super().changed(keys)
        copy._leave_open(self.open_keys - {key for key, value in keys.items() if value is not None})
        return copy

    def following(self, saved: Config) -> Self:
        if "tolerance" not in self.open_keys or saved.meaning != self.meaning:
            return self
        return replace(self, **{key: getattr(saved, key) for key in self.open_keys})

    def each(self, key: str) -> tuple[int, ...]:
        """A per-level key, as a value for each level."""
        value = getattr(self, key)
        return value if isinstance(value, tuple) else (value,)

    # Shape

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        levels, lines, first = [], self.inputs, 0
        for number, (networks, modules) in enumerate(
            zip(self.each("networks"), self.each("modules"), strict=True)
        ):
            levels.append(Level(number, networks, modules, lines // networks, first))
            lines = networks * modules
            first += lines
        return tuple(levels)

    @property
    def top(self) -> Level:
        return self.levels[-1]

    @property
    def meaning(self) -> dict[str, object]:
        keys: dict[str, object] = {key: list(self.each(key)) for key in ("modules", "networks")}
        for key in ("inputs", "patch_width", "weight_limit", "signed", "predictor_bits"):
            keys[key] = getattr(self, key)
        keys["width"] = self.patch_width and self.width
        return {f"[pm] {key} =": value for key, value in keys.items()}

    @cached_property
    def wiring(self) -> NDArray[np.intp]:
        """The inputs in the order that level 0 takes them: patch by patch, each row by row."""
        order = np.arange(self.inputs)
        if self.width is None or self.patch_width is None:
            return order
        rows = self.levels[0].inputs // self.patch_width
        return (
            order.reshape(-1, rows, self.width // self.patch_width, self.patch_width).swapaxes(1, 2).ravel()
        )

    @property
    def total_modules(self) -> int:
        return self.top.span.stop  # type: ignore[no-any-return]

    @property
    def total_weights(self) -> int:
        return sum(level.size * (level.inputs + level.modules) for level in self.levels)

    @property
    def most_inputs(self) -> int:
        return max(level.inputs for level in self.levels)

    @property
    def most_modules(self) -> int:
        return max(level.modules for level in self.levels)

    def lanes(self, level: Level) -> int:
        """The datapaths that a level's modules share."""
        return -(-level.size // self.fold)

    def slots(self, level: Level) -> int:
        """The modules that each of those serves."""
        return -(-level.size // self.lanes(level))

    # The rule's constants

    def full(self, level: Level) -> int:
        """The strength of a locked module."""
        return level.inputs * self.weight_limit

    @property
    def lowest_weight(self) -> int:
        return -self.weight_limit if self.signed else 0

    @property
    def weight_bits(self) -> int:
        return self.weight_limit.bit_length() + self.signed

    @property
    def one(self) -> int:
        """1.0 in a predictor's units."""
        return 1 << self.predictor_bits

    @property
    def surprise(self) -> int:
        """A response counts as unpredicted if its error is above this."""
        return self.one >> 2

    @property
    def tolerances(self) -> tuple[int, ...]:
        each = self.each("tolerance")
        return each * (len(self.levels) // len(each))

    def needed_sums(self, level: Level) -> NDArray[np.int64]:
        """For each strength, the sum at which a module responds."""
        strengths = np.arange(self.full(level) + 1)
        return strengths - (strengths * self.tolerances[level.number] >> TOLERANCE_BITS)

    def step_shifts(self, level: Level) -> NDArray[np.int64]:
        """For each strength, the shift that turns a module's error into its step."""
        strengths = np.arange(self.full(level) + 1)
        return self.code_shift + np.searchsorted(self.damping_steps(level), strengths, side="right")

    def damping_steps(self, level: Level) -> list[int]:
        """The strengths at which a code unit's step halves; 0 for the halvings that always apply."""
        if self.damping is not None:
            return [0] * self.damping
        # The step never halves to nothing, or a module could not reach the limit.
        first = 8 << (level.inputs - 1).bit_length()
        steps = [first << n for n in range(self.predictor_bits - self.code_shift)]
        return [strength for strength in steps if strength <= self.full(level)]

    @property
    def countdown_bits(self) -> int:
        return max(self.idle_limit, self.hold_limit).bit_length()

    # Words

    @cached_property
    def settings(self) -> tuple[Setting, ...]:
        longest = (1 << self.countdown_bits) - 1
        return (
            Setting("learning", Op.SET_LEARNING, 1, 1, "0 freezes the weights: a learn is then a query"),
            Setting(
                "idle_limit", Op.SET_IDLE_LIMIT, self.idle_limit, longest, "inputs until a module decays"
            ),
            Setting("hold_limit", Op.SET_HOLD_LIMIT, self.hold_limit, longest, "the same for one that fired"),
            Setting("feedback", Op.SET_FEEDBACK, self.feedback, self.feedback, "further passes of a query"),
            *(
                Setting(
                    f"threshold_{level.number}",
                    Op(Op.SET_THRESHOLD_0 + level.number),
                    threshold,
                    self.full(level),
                    f"a module of level {level.number} fires above this",
                )
                for level, threshold in zip(self.levels, self.each("threshold"), strict=True)
            ),
        )

    def module_fields(self, inputs: int, modules: int) -> tuple[Field, ...]:
        """The whole state of one module, in a network of this size."""
        return (
            Field("weights", self.weight_bits, "read: its code weights, two's complement if signed", inputs),
            Field("enabled", 1, "read: 1 if it is in use"),
            Field("predictors", self.predictor_bits * self.predictor, "read: its predictor weights", modules),
            Field("countdown", self.countdown_bits, "read: inputs left until it decays"),
            Field("coin", COIN_BITS, "read: its random generator"),
            Field("trial", self.attention.bit_length(), "read: inputs since it was locked or added"),
        )

    @property
    def sum_fields(self) -> tuple[Field, ...]:
        """What `respond` adds to a module's beat in a result."""
        bits = (self.most_inputs * self.weight_limit).bit_length() + 1
        return (Field("sum", bits, "respond: its weighted sum, two's complement"),) * self.respond

    @cached_property
    def command_layout(self) -> Layout:
        # Every numeric field has a code beyond its range, so that a host can pass on a bad value as bad.
        largest = max((1 << COIN_BITS) - 1, self.attention, *(setting.maximum for setting in self.settings))
        return Layout(
            Field("op", OP_BITS, "the operation; beats before the last are ignored"),
            Field("argument", largest.bit_length() + 1, "a value to write or set"),
            Field("module", self.total_modules.bit_length(), "the module to write"),
            Field("place", max(self.most_inputs, self.most_modules).bit_length(), "which of its weights"),
            Field("inputs", 1, "the pattern, row by row: 1 for +1, 0 for -1", self.inputs),
        )

    @cached_property
    def result_layout(self) -> Layout:
        return Layout(
            Field("status", STATUS_BITS, "the outcome; 0 before the last beat"),
            *self.module_fields(self.most_inputs, self.most_modules),
            *self.sum_fields,
            Field("fires", 1, "query and learn: 1 for each module that fires", self.total_modules),
        )
