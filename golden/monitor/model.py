"""The golden model of the sensor monitor. The RTL must agree with it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..config import Contents
from ..index.patterns import Integers
from .config import USUAL_SENSITIVITY, MonitorConfig
from .contents import check_contents, is_calibrated
from .means import GAP, running_means
from .scale import Scale, find_scale
from .views import View
from .watcher import Watcher

Flags = NDArray[np.bool_]


class Samples(NamedTuple):
    """Signed whole numbers, and where they are missing. Both are shaped (rows, channels)."""

    values: Integers
    gaps: Flags

    def rows(self, start: int, stop: int | None = None) -> "Samples":
        return Samples(self.values[start:stop], self.gaps[start:stop])


class Readings(NamedTuple):
    """What the monitor says of each sample. While it calibrates, all but `calibrating` are 0."""

    calibrating: Flags
    novelty: Integers
    alarm: Flags
    causes: Integers
    """Bit v is set if view v is over its limit."""
    cycles: Integers | None = None
    """The clocks since the result before, with samples offered back to back. The golden model has none."""


class MonitorModel:
    def __init__(self, config: MonitorConfig, contents: Contents | None = None) -> None:
        self.config = config
        names = (setting.name for setting in config.settings)
        self.settings = dict(zip(names, config.starting_settings(contents), strict=True))
        self.clear()
        if contents is not None:
            check_contents(config, contents)
            self.load(contents)

    def clear(self) -> None:
        """Forget everything but the settings, and calibrate again."""
        self._buffer: list[Integers] = []
        self._watchers: list[Watcher] = []
        self._row = 0
        self._resting = 0

    def set(self, name: str, value: int) -> None:
        self.settings[name] = value

    def watch(self, samples: Samples) -> Readings:
        config, rows = self.config, len(samples.values)
        # A word of the buffer is the value, offset so that it is not negative, and above that its gap.
        words = samples.values + (1 << config.sample_bits - 1) | samples.gaps * (1 << config.sample_bits)
        gathered = 0 if self._watchers else min(rows, config.calibration - self._row)
        if gathered:
            self._buffer.append(words[:gathered])
            self._row += gathered
            if self._row == config.calibration:
                self._calibrate(np.concatenate(self._buffer))

        novelty, causes = np.zeros((2, rows), np.int64)
        if gathered < rows:
            values, learning = self._values(words[gathered:]), bool(self.settings.get("learning"))
            for bit, watcher in enumerate(self._watchers):
                distances, limits = watcher.watch(values, self._row, learning)
                novelty[gathered:] += distances
                causes[gathered:] |= self.exceeds(distances, limits) << bit
            self._row += rows - gathered
        alarm = np.append(np.zeros(gathered, bool), self._alarms(causes[gathered:]))
        return Readings(np.arange(rows) < gathered, novelty, alarm, causes)

    def exceeds(self, distances: Integers, limits: Integers) -> Flags:
        """The sensitivity divides the limit plus a half, so that it acts on a limit of 0 too."""
        return 2 * distances * self.settings["sensitivity"] > (2 * limits + 1) * USUAL_SENSITIVITY

    def _alarms(self, causes: Integers) -> Flags:
        """A row with a cause raises the alarm, unless one did in the `rest` rows before it."""
        alarm, awake_from = np.zeros(len(causes), bool), self._resting
        for row in np.flatnonzero(causes).tolist():
            if row >= awake_from:
                alarm[row], awake_from = True, row + 1 + self.config.rest
        self._resting = max(awake_from - len(causes), 0)
        return alarm

    def _values(self, words: Integers) -> Integers:
        config = self.config
        return np.where(words >> config.sample_bits, GAP, words << config.fraction_bits)

    def _calibrate(self, words: Integers) -> None:
        """Go through the buffer once to find the scales, and again to learn."""
        config, values = self.config, self._values(words)
        start = words[0] % (1 << config.sample_bits) << config.fraction_bits  # even if it is marked as a gap
        for view in config.views:
            scale = find_scale(config, view, running_means(start, values, view.shift))
            self._watchers.append(Watcher(config, view, start, scale))
            self._watchers[-1].watch(values, 0, learning=True)
        self._buffer = []

    # Saving and loading. `contents.py` describes the arrays.

    def current_settings(self) -> list[dict[str, int]]:
        return [dict(self.settings)]

    def contents(self) -> Contents:
        config, top = self.config, 1 << self.config.row_bits - 1
        held = {"buffer": np.concatenate([np.zeros((0, config.channels), np.int64), *self._buffer])}
        if self._watchers:
            row = self._row if self._row < top else top + self._row % top
            held = {"row": np.array([[row]]), "resting": np.array([[self._resting]])}
        for watcher in self._watchers:
            memory = watcher.memory
            parts = {
                "means": watcher.means,
                "origins": watcher.scale.origins,
                "steps": watcher.scale.steps,
                "history": watcher.history[::-1],
                "patterns": memory.patterns,
                "protected": memory.protected,
                "next": memory.next_name,
                "usual": watcher.usual,
            }
            held |= {
                f"{watcher.view.name}_{key}": np.array(each, np.int64, ndmin=2) for key, each in parts.items()
            }
        return held | {"settings": np.array(list(self.settings.values()))}

    def load(self, contents: Contents) -> None:
        """Take all of `contents` but the settings."""
        self.clear()
        if is_calibrated(contents):
            self._row, self._resting = contents["row"].item(), contents["resting"].item()
            self._watchers = [self._loaded(view, contents) for view in self.config.views]
        else:
            self._buffer, self._row = [contents["buffer"].astype(np.int64)], len(contents["buffer"])

    def _loaded(self, view: View, contents: Contents) -> Watcher:
        def part(key: str) -> Integers:
            return contents[f"{view.name}_{key}"].astype(np.int64)

        watcher = Watcher(self.config, view, part("means")[0], Scale(part("origins")[0], part("steps")[0]))
        watcher.history, watcher.usual = part("history")[::-1].astype(np.int16), part("usual").item()
        for pattern in part("patterns"):
            watcher.memory.store(pattern, protect=False)
        watcher.memory.protected, watcher.memory.next_name = part("protected").item(), part("next").item()
        return watcher
