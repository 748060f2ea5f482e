"""Views: the ways in which a monitor looks at its channels. Each has a scale, a memory and a limit."""

from dataclasses import dataclass, replace

LEVELS = 256
"""A level is 0 to 255, with the middle of the calibrated range between 127 and 128."""
MEAN_SHIFT = 4
_LONGEST_SHIFT = 6
_SLOWEST_USUAL = 12
_FROZEN_LAG = 16


@dataclass(frozen=True)
class View:
    """One view of `channels`, in a monitor that calibrates on `calibration` rows."""

    name: str
    channels: int
    calibration: int
    frozen: bool
    most_names: int
    shift: int
    """Each sample moves the running mean by 1 / 2**shift of their difference."""
    span_bits: int
    """The calibrated range takes at most 2**span_bits levels."""
    noise: float
    """A level is at least this many of the running mean's average moves, so noise spans few levels."""
    gain: int
    """The limit is `floor` plus `gain` halves of the usual distance."""
    floor: int
    lag: int = 0
    """A pattern is learned this many rows late, or its own recent past would explain a slow change."""
    taps: int = 1
    stride: int = 1
    """A pattern has every channel's level at `taps` rows, this far apart."""
    pace: int = 1
    """After calibration, one row in this many is due to be learned. It is a power of two."""

    @property
    def regions(self) -> int:
        return self.taps * self.channels

    @property
    def names(self) -> int:
        return min(self.most_names, LEVELS) if self.regions == 1 else self.most_names

    @property
    def settling(self) -> int:
        """The rows that the running mean takes to forget the sample that it started from."""
        return min(3 << self.shift, self.calibration // 4) if self.shift else 0

    @property
    def noise_divisor(self) -> int:
        """Divides the sum of the running mean's moves to give `noise` times their average."""
        return max(round((self.calibration - self.settling - 1) / self.noise), 1)

    @property
    def reach(self) -> int:
        """How many earlier rows' levels are kept."""
        return (self.taps - 1) * self.stride + self.lag

    @property
    def first_lesson(self) -> int:
        """The row at which the first whole pattern is learned."""
        return self.settling + self.reach

    @property
    def thinning(self) -> int:
        """Calibration stores a pattern on one row in this many, so that its patterns fit their share."""
        share = self.names - self.names // 8 if self.frozen else self.names // 2
        if self.regions == 1 and self.names == LEVELS:
            return 1
        return _power_of_two(-(-(self.calibration - self.first_lesson + self.lag) // share))

    def thinning_masks(self) -> list[int]:
        """A row is due if it has an even number of 1s under each mask.

        Evenly spaced rows could meet a periodic signal at the same few phases each time.
        """
        bits, rows = self.thinning.bit_length() - 1, self.calibration + self.lag
        return [sum(1 << bit for bit in range(first, rows.bit_length(), bits)) for first in range(bits)]

    @property
    def usual_shifts(self) -> tuple[int, int]:
        """How slowly the usual distance follows during calibration, and after it."""
        calibrating = max((self.calibration - self.first_lesson).bit_length() - 3, 0)
        watching = 6 if self.taps == 1 else max(4 + self.stride.bit_length(), 7)
        return min(calibrating, _SLOWEST_USUAL), min(watching, _SLOWEST_USUAL)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def make_views(channels: int, calibration: int, frozen: bool, window: int, names: int) -> tuple[View, ...]:
    """The floors keep a million rows of Gaussian noise quiet. More channels add up to more noise."""
    shared = channels, calibration, frozen, names
    doublings = (channels - 1).bit_length()
    if frozen:
        lag = min(_FROZEN_LAG, calibration // 4)
        value = View("value", *shared, 0, span_bits=4, noise=0.5, gain=3, floor=4 + 5 * doublings, lag=lag)
        mean = View("mean", *shared, MEAN_SHIFT, 4, noise=2, gain=3, floor=5 + 2 * doublings, lag=lag)
    else:
        value = View("value", *shared, 0, span_bits=6, noise=0.5, gain=3, floor=1 + 3 * doublings)
        mean = View("mean", *shared, MEAN_SHIFT, span_bits=6, noise=8, gain=3, floor=0)
        if channels > 1:
            # A mean's move in one row is below this floor, so learning every row would hide any shift.
            mean = replace(mean, span_bits=5, noise=3, floor=5 + 3 * doublings, pace=2 << MEAN_SHIFT)
    if window == 1:
        return value, mean

    taps = min(window, 8 if channels <= 8 else 4)
    stride, regions = -(-window // taps), taps * channels
    shape = View(
        "shape",
        *shared,
        shift=min(stride.bit_length(), _LONGEST_SHIFT),
        span_bits=5,
        noise=0.25,
        gain=6 if regions <= 16 else 4,
        floor=6 + 3 * max(8 - regions, 0),
        lag=taps * stride,
        taps=taps,
        stride=stride,
        pace=_power_of_two(stride + 1) // 2,  # Windows within a stride are alike.
    )
    return value, mean, shape
