"""One view at work: it turns values into patterns, measures how new each is, and learns."""

import numpy as np

from ..index.patterns import Array, Integers
from .config import MonitorConfig
from .levels import levels_of
from .means import running_means
from .memory import PatternMemory
from .scale import Scale
from .taps import patterns_of
from .views import View


class Watcher:
    def __init__(self, config: MonitorConfig, view: View, means: Integers, scale: Scale) -> None:
        self.config, self.view, self.means, self.scale = config, view, means, scale
        self.history: Array = np.zeros((view.reach, view.channels), np.int16)
        """The levels of the latest rows, oldest first."""
        self.memory = PatternMemory(view)
        self.usual = 0
        """A running mean of the distance, in fixed point."""

    def watch(self, values: Integers, first_row: int, learning: bool) -> tuple[Integers, Integers]:
        """The distance of each row's pattern, and the limit that it is held to."""
        view, memory, calibration = self.view, self.memory, self.view.calibration
        fraction_bits, (early_shift, late_shift) = self.config.usual_fraction_bits, view.usual_shifts
        first_lesson, masks, pace = view.first_lesson, view.thinning_masks(), view.pace
        distances, limits = [], []
        for row, (pattern, lesson) in enumerate(zip(*self._patterns(values), strict=True), first_row):
            distance = memory.distance(pattern)
            limit = view.floor + (view.gain * self.usual >> fraction_bits + 1)
            distances.append(distance)
            limits.append(limit)

            if row < calibration or learning:
                shift = early_shift if row < calibration else late_shift
                self.usual += (distance << fraction_bits) - self.usual >> shift

            from_calibration = row - view.lag < calibration
            if row >= first_lesson and (from_calibration or learning):
                if from_calibration:
                    is_due = not any((row & mask).bit_count() % 2 for mask in masks)
                else:
                    is_due = row % pace == 0
                lesson_distance = memory.distance(lesson) if view.lag else distance
                if lesson_distance > (0 if is_due else limit) or not memory.count:
                    memory.store(lesson, protect=from_calibration)
        return np.array(distances), np.array(limits)

    def _patterns(self, values: Integers) -> tuple[Array, Array]:
        """Each row's own pattern, and the one that is learned on that row."""
        view, history = self.view, self.history
        means = running_means(self.means, values, view.shift)
        levels = levels_of(means, self.scale).astype(np.int16)
        self.means, self.history = means[-1], np.concatenate([history, levels])[len(levels) :]
        return patterns_of(view, history, levels), patterns_of(view, history, levels, view.lag)
