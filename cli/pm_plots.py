"""The PM paper's figures: each module's weight strength by epoch, and the learned weights as images."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from neural_cortex.golden.files import File
from neural_cortex.golden.pm.config import PAPER_CLAMP, PMConfig
from neural_cortex.sim.pm.history import History

from .plots import figure

_MOST_MODULES = 48
_PER_ROW = 12
_MOST_DOTTED = 20
_COLOURS = 10
_NARROWEST_GUESS = 4


def plot_history(
    path: File,
    history: History,
    title: str = "",
    *,
    shape: Sequence[int] | None = None,
    figures: dict[str, Any] | None = None,
) -> None:
    """A panel for the first network of each level, top level first. `figures` are an experiment's.

    Weights are drawn in `shape`, or else by the configuration's `width`, as a square, or as a row a module.
    """
    levels, figures = [history, *reversed(history.below)], figures or {}
    shape, recall = shape or _picture_shape(history.config), figures.get("recall")
    if recall:
        levels = levels[:1]
    heights = [2.6 + 0.8 * (_rows(each) - 1) for each in levels] + [2.0] * bool(recall)
    with figure(Path(path), 8, sum(heights) + 0.3) as drawing:
        drawing.suptitle(title)
        panels: Any = drawing.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)
        for (panel,), level in zip(panels, levels, strict=False):
            curves, pictures = panel.subfigures(2, 1, height_ratios=[1.8, 0.8 * _rows(level)])
            _strengths(curves.subplots(), level, figures)
            if shape:
                _pictures(pictures, level, shape)
            else:
                _weight_rows(pictures.subplots(), level)
        if recall:
            _recall(panels[-1, 0].subplots(1, 2, sharey=True), recall)


def _picture_shape(config: PMConfig) -> tuple[int, int] | None:
    width = config.width or math.isqrt(config.inputs)
    is_picture = config.width or (width >= _NARROWEST_GUESS and width**2 == config.inputs)
    return (config.inputs // width, width) if is_picture else None


def _shown(history: History) -> int:
    return min(history.level.modules, _MOST_MODULES)


def _rows(history: History) -> int:
    return -(-_shown(history) // _PER_ROW)


def _strengths(axes: Any, history: History, figures: dict[str, Any]) -> None:
    epochs, strength = np.arange(1, len(history) + 1), np.where(history.enabled, history.strength, np.nan)
    # Spare modules keep changing, so they are drawn faintly; otherwise they would hide the rest.
    strong = np.where(strength > np.nanmax(strength, initial=0) / 2, strength, np.nan)
    line = ".-" if len(history) <= _MOST_DOTTED else "-"
    for module in range(_shown(history)):
        colour = f"C{module % _COLOURS}"
        axes.plot(epochs, strength[:, module], line, color=colour, linewidth=0.6, alpha=0.7)
        axes.plot(epochs, strong[:, module], color=colour, linewidth=1.4)
    for event in ("withheld", "restored"):
        if epoch := figures.get(f"{event}_at_epoch"):
            axes.axvline(epoch, color="black", linestyle=":", linewidth=1)
            axes.annotate(f"{event} ", (epoch, 0.7 * PAPER_CLAMP), fontsize=8, horizontalalignment="right")
    axes.set(xlim=(0, len(history)), ylabel="mean |weight|")
    axes.set_ylim(0, 1.05 * PAPER_CLAMP if history.config.signed else None)
    axes.set_xlabel("epoch", loc="right", labelpad=0)
    if len(history.config.levels) > 1:
        axes.set_title(f"level {history.level.number}, network 0", loc="left", fontsize=9)


def _pictures(panel: Any, history: History, shape: Sequence[int]) -> None:
    """White is a positive weight, and grey none. A frame has the colour of the module's curve."""
    count, pictures = _shown(history), history.pictures()
    cells = panel.subplots(_rows(history), -(-count // _rows(history)), squeeze=False).ravel()
    for module, axes in enumerate(cells[:count]):
        axes.imshow(pictures[module].reshape(shape), cmap="gray", vmin=-history.config.signed, vmax=1)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(color=f"C{module % _COLOURS}", linewidth=2)
    for axes in cells[count:]:
        axes.set_axis_off()


def _weight_rows(axes: Any, history: History) -> None:
    weights = history.pictures()[: _shown(history)]
    axes.imshow(
        weights, cmap="gray", vmin=-history.config.signed, vmax=1, aspect="auto", interpolation="nearest"
    )
    axes.set(xlabel="input", ylabel="module")
    axes.locator_params(integer=True)


def _recall(pair: Any, recall: dict[str, dict[str, float]]) -> None:
    titles = {"right": "noisy images named rightly, %", "false": "random images that fire the top, %"}
    for axes, (key, title), colour in zip(pair, titles.items(), ("C0", "C3"), strict=True):
        bars = axes.barh(list(recall), [100 * shares[key] for shares in recall.values()], color=colour)
        axes.bar_label(bars, fmt="%.1f", padding=2)
        axes.set_title(title, fontsize=9)
        axes.margins(x=0.15)
