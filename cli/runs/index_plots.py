"""`run --plot`: how tall the columns are, and what an operation costs as the index fills."""

from pathlib import Path

import numpy as np

from neural_cortex.golden.index.codes import Status
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import OP_NAMES, Results
from neural_cortex.golden.index.patterns import Integers, Patterns
from neural_cortex.golden.index.traffic import column_heights

from ..plots import figure

_POINTS = 40


def plot_usage(
    path: Path, config: IndexConfig, held: Patterns, names_held: Integers, results: Results
) -> None:
    with figure(path, 10, 4) as drawing:
        columns, costs = drawing.subplots(1, 2)
        heights = column_heights(config, held).reshape(-1)
        tallest_first = np.sort(heights[heights > 0])[::-1]
        columns.plot(np.arange(len(tallest_first)) + 1, tallest_first, drawstyle="steps-mid")
        columns.set(
            title=f"Column heights: {len(tallest_first):,} of {len(heights):,} in use",
            xlabel="column, tallest first",
            ylabel="names in the column",
        )
        if len(tallest_first) and tallest_first[0] > 50 * np.median(tallest_first):
            columns.set(xscale="log", yscale="log")
            for axis in (columns.xaxis, columns.yaxis):  # The usual labels need math text.
                axis.set_major_formatter("{x:,.0f}")
                axis.set_minor_formatter("")
        else:
            columns.set_ylim(bottom=0)

        costs.set(
            title="Cycles against names stored", xlabel="names stored", ylabel="mean cycles an operation"
        )
        if results.cycles is None:
            costs.set(xticks=[], yticks=[])
            costs.text(
                0.5, 0.5, "The golden model has no cycles:\nuse an RTL back end.", ha="center", va="center"
            )
            return
        bins = names_held * _POINTS // (names_held.max(initial=0) + 1)
        valid = results.code != Status.INVALID
        for op in np.unique(results.op[valid]):
            rows = valid & (results.op == op)
            counts = np.bincount(bins[rows])
            names, cycles = (
                np.bincount(bins[rows], each[rows])[counts > 0] / counts[counts > 0]
                for each in (names_held, results.cycles)
            )
            costs.plot(names, cycles, marker="o", markersize=4, label=OP_NAMES[op])
        costs.set_ylim(bottom=0)
        if valid.any():
            costs.legend()
