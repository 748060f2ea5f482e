"""The `[monitor]` table, and every size and word layout that follows from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from ..config import Config, Setting
from ..errors import InputError
from ..layout import Field, Layout
from .codes import OP_BITS, STATUS_BITS, Op, Status
from .views import LEVELS, View, make_views

MAX_CHANNELS = 32
MIN_CALIBRATION = 32
MAX_CALIBRATION_VALUES = 1 << 22
MAX_WINDOW = 4096
WINDOWS_TO_CALIBRATE = 4
MAX_NAMES = 1 << 14
MAX_LEVELS_AT_ONCE = 1024  # lanes × levels in a pattern, which sets the size of the logic
MAX_SENSITIVITY = 1000
USUAL_SENSITIVITY = 100
_GUARD_BITS = 2  # A running mean stops short of its input by less than 2**-_GUARD_BITS.

_DERIVED = cast(Any, None)  # a default that depends on other keys


def usual_rest(*, frozen: bool) -> int:
    """A frozen monitor's alarm stays on for as long as the fault lasts."""
    return 0 if frozen else 32


@dataclass(frozen=True)
class MonitorConfig(Config):
    """The shape and rules of one sensor monitor; docs/monitor.md explains each key."""

    channels: int
    calibration: int
    frozen: bool = False
    window: int = 1
    sensitivity: int = USUAL_SENSITIVITY
    rest: int = _DERIVED
    sample_bits: int = 24
    names: int = 512
    lanes: int = _DERIVED

    table = "monitor"
    ops = Op
    statuses = Status

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("channels", 1, MAX_CHANNELS)
        self._whole("window", 1, MAX_WINDOW)
        self._check_calibration()
        self._flag("frozen")
        self._whole("sensitivity", 0, MAX_SENSITIVITY)
        self._whole("rest", 0, 65535, default=usual_rest(frozen=self.frozen))
        self._whole("sample_bits", 8, 24)
        self._whole("names", 8, MAX_NAMES)
        wanted = 2 if self.regions == 1 else 8 if self.regions <= 16 else 2
        most_lanes = min(self.names // 2, 64, MAX_LEVELS_AT_ONCE // self.regions)
        self._whole("lanes", 1, most_lanes, default=min(wanted, self.names // 2))
        for key in ("names", "lanes"):
            if (value := getattr(self, key)).bit_count() != 1:
                raise InputError(f"[monitor] {key} must be a power of two, not {value:,}")

    def _check_calibration(self) -> None:
        self._whole("calibration", 0, 1 << 62)
        rows, most = self.calibration, MAX_CALIBRATION_VALUES // self.channels
        if rows < (least := max(MIN_CALIBRATION, WINDOWS_TO_CALIBRATE * self.window)):
            why = f" with a window of {self.window:,}" if least > MIN_CALIBRATION else ""
            raise InputError(
                f"a calibration of {rows:,} rows is too short to show what is normal: it needs at least "
                f"{least:,}{why}, and several times that is better"
            )
        if rows > most:
            raise InputError(
                f"a calibration of {rows:,} rows is too long: it may hold {MAX_CALIBRATION_VALUES:,} "
                f"values, which is {most:,} of these rows"
            )

    @cached_property
    def views(self) -> tuple[View, ...]:
        return make_views(self.channels, self.calibration, self.frozen, self.window, self.names)

    @property
    def regions(self) -> int:
        """The levels in the longest pattern."""
        return max(view.regions for view in self.views)

    @property
    def fraction_bits(self) -> int:
        """Of a running mean, and of the origin and the step of its scale."""
        return max(view.shift for view in self.views) + _GUARD_BITS

    @property
    def mean_bits(self) -> int:
        return self.sample_bits + self.fraction_bits

    @property
    def least_step(self) -> int:
        """A flicker of one count in a constant channel must stay below every floor."""
        return 1 << self.fraction_bits - (2 if self.frozen else 0)

    @property
    def distance_bits(self) -> int:
        return (self.regions * (LEVELS - 1)).bit_length()

    @property
    def usual_fraction_bits(self) -> int:
        return max(max(view.usual_shifts) for view in self.views) + _GUARD_BITS

    @property
    def row_bits(self) -> int:
        """The rules ask only about early rows and a row's low bits, so the counter's top bit stays set."""
        return (self.calibration + max(view.reach for view in self.views)).bit_length() + 1

    @property
    def word_bits(self) -> int:
        """The widest word of the state."""
        usual_bits = self.distance_bits + self.usual_fraction_bits
        return max(self.mean_bits, usual_bits, self.row_bits, self.rest.bit_length(), self.names.bit_length())

    @property
    def meaning(self) -> dict[str, object]:
        keys = ("channels", "calibration", "frozen", "window", "sample_bits", "names")
        return {key: getattr(self, key) for key in keys}

    @property
    def settings(self) -> tuple[Setting, ...]:
        percent = "percent; 200 halves every limit, and 0 silences the alarm"
        sensitivity = Setting("sensitivity", Op.SET_SENSITIVITY, self.sensitivity, MAX_SENSITIVITY, percent)
        learning = Setting(
            "learning", Op.SET_LEARNING, 1, 1, "0 pauses the learning that follows calibration"
        )
        return (sensitivity,) if self.frozen else (sensitivity, learning)

    @cached_property
    def command_layout(self) -> Layout:
        return Layout(
            Field("op", OP_BITS, "the operation"),
            Field("gap", 1, "1 if the channel has no value in this sample", self.channels),
            Field("value", self.sample_bits, "the channel's raw value, in two's complement", self.channels),
            Field("argument", self.word_bits, "a setting's value, or a word to restore"),
        )

    @cached_property
    def result_layout(self) -> Layout:
        views, names = len(self.views), ", ".join(view.name for view in self.views)
        most = sum(view.regions for view in self.views) * (LEVELS - 1)
        return Layout(
            Field("status", STATUS_BITS, "the outcome; 0 before the last beat"),
            Field("alarm", 1, "1 if the sample raises the alarm"),
            Field("causes", views, f"a bit for each view that is over its limit, lowest first: {names}"),
            Field("novelty", most.bit_length(), "the views' distances to their nearest patterns, added up"),
            Field("word", self.word_bits, "before the last beat of a read, a word of the state"),
        )
