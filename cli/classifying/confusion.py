"""The confusion matrix as a figure."""

import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_cortex.sim.classifier.evaluation import in_natural_order

from ..plots import figure

_MOST_CLASSES = 50


def plot_confusion(path: Path, actual: NDArray[Any], predicted: NDArray[Any]) -> None:
    """Rows whose `actual` label is '' are left out, and all but the commonest classes share a row."""
    actual, predicted = actual[actual != ""], predicted[actual != ""]
    common = Counter([*actual, *predicted]).most_common()
    classes = in_natural_order(name for name, _ in common[:_MOST_CLASSES])
    places = {name: place for place, name in enumerate(classes)}
    names = [textwrap.fill(name, 28, max_lines=1, placeholder="…") for name in classes]
    names += ["(others)"] * (len(common) > len(classes))
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, tuple([places.get(name, -1) for name in side] for side in (actual, predicted)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    side = 4.5 + 0.2 * len(names)
    with figure(path, side + 1, side) as drawing:
        axes = drawing.subplots()
        # The square root keeps rare mistakes visible beside a full diagonal.
        axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.35 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=8)
        slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if max(map(len, names)) > 3 else {}
        axes.set_xticks(range(len(names)), names, **slanted)
        axes.set_yticks(range(len(names)), names)
        title = f"{(actual == predicted).mean():.1%} of {len(actual):,} rows right"
        axes.set(xlabel="predicted", ylabel="actual", title=title)
