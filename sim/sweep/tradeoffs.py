"""The Pareto front of a sweep's rows."""

import numpy as np

from .jobs import Figures

_MORE_IS_BETTER = {"capacity": 1, "per_second": 1, "luts": -1, "block_rams": -1}


def mark_best(rows: list[Figures]) -> list[Figures]:
    """`best` marks a passing row unless another for the same board is better in one way and worse in none."""
    for row in rows:
        row["best"] = False
    for board in {row["board"] for row in rows}:
        rivals = [row for row in rows if row["board"] == board and row["status"] == "ok"]
        merits = np.array([_merits(row) for row in rivals])
        for row, own in zip(rivals, merits, strict=True):
            row["best"] = not ((merits >= own).all(axis=1) & (merits > own).any(axis=1)).any()
    return rows


def _merits(row: Figures) -> list[float]:
    signs = _MORE_IS_BETTER if "per_second" in row else {**_MORE_IS_BETTER, "cycles": -1}
    return [sign * row[key] for key, sign in signs.items() if key in row]
