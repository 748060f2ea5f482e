"""A plot of a monitor's channels, its novelty and its alarms."""

from pathlib import Path
from typing import Any

import numpy as np

from neural_cortex.golden.monitor.model import Readings
from neural_cortex.sim.monitor.series import Series

from ..plots import figure

_MOST_POINTS = 4000
_LONGEST_LABEL = 24


def plot_readings(path: Path, series: Series, readings: Readings) -> None:
    """A long series is drawn as the lowest and highest of each few rows, so that no spike is lost."""
    rows, channels = series.values.shape
    starts = np.arange(0, rows, -(-rows // _MOST_POINTS) or 1)
    alarms = starts[np.logical_or.reduceat(readings.alarm, starts)] + 1
    height = 2.2 if channels == 1 else 0.9

    def draw(axes: Any, values: Any, label: str, colour: str) -> None:
        ends = np.column_stack([each.reduceat(values, starts) for each in (np.fmin, np.fmax)])
        axes.plot(np.repeat(starts + 1, 2), ends.ravel(), color=colour, linewidth=0.7)
        axes.set_ylabel(label[:_LONGEST_LABEL], rotation=0, ha="right", va="center")
        across = {"transform": axes.get_xaxis_transform(), "zorder": 0}
        axes.vlines(alarms, 0, 1, color="#f2a3a0", linewidth=1.5, label="alarm", **across)
        if calibration := readings.calibrating.sum():
            axes.axvspan(1, calibration, color="0.9", zorder=0, label="calibration")

    with figure(path, 11, 2.2 + height * channels) as drawing:
        panels = drawing.subplots(channels + 1, sharex=True, height_ratios=[*[height] * channels, 1.6])
        for axes, name, values in zip(panels, series.names, series.values.T, strict=False):
            draw(axes, values, name, "tab:blue")
        draw(panels[-1], readings.novelty, "novelty", "black")
        panels[-1].set(xlabel="row", xlim=(1, max(rows, 2)))
        drawing.legend(
            *panels[-1].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
        )
