"""When an experiment counts as passed. Each check returns what went wrong, or None."""

import numpy as np

from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.network import Flags

from .history import History

WINDOW = 100
"""The last epochs, throughout which a result must hold."""
FORGOTTEN = 1.0
"""A module whose mean absolute weight, of at most 20, has fallen to this has forgotten."""
FEWEST_FIRING = 0.05
"""If a smaller share of the patterns fires a module, the user is told."""


class SilenceWarning(UserWarning):
    """Hardly anything fires after training."""


def silence(config: PMConfig, fires: Flags) -> str | None:
    """`fires` is shaped (patterns, modules)."""
    fired = int(fires.any(axis=1).sum())
    if fired >= FEWEST_FIRING * len(fires):
        return None
    few = f"Almost nothing fires: only {fired:,} of the {len(fires):,} patterns made a module fire."
    return (
        f"{few if fired else 'Nothing fires.'} The network may need longer training, or the patterns may be "
        f"too unlike those it has learned for tolerance = {config.tolerances[0]}. Unless tolerance is given, "
        "the first patterns that are learned choose it, so they should be a fair sample of the data."
    )


def one_module_each(history: History, count: int) -> str | None:
    """Exactly `count` modules are locked, and each distinct pattern fires just its own."""
    locked = history.locked[-WINDOW:]
    if locked[-1].sum() != count:
        return f"{locked[-1].sum()} modules are locked, not {count}"
    if (locked != locked[-1]).any():
        return f"the locked modules changed within the last {len(locked)} epochs"
    fires = history.probes
    if (
        (fires != fires[-1]).any()
        or (fires.sum(axis=2) != 1).any()
        or (fires[-1].any(axis=0) != locked[-1]).any()
    ):
        return "the patterns do not each fire just one locked module of their own"
    return None


def spares_thrash(history: History) -> str | None:
    """Each spare module changes its pattern of positive weights at least twice."""
    positive = history.steps[-WINDOW:] > 0
    changes = (positive[1:] != positive[:-1]).any(axis=2).sum(axis=0)
    stuck = np.flatnonzero((changes < 2) & ~history.locked[-1] & history.enabled[-1])
    return f"spare module {stuck[0]} has stopped thrashing" if len(stuck) else None


def forgets_one(before: History, during: History, pattern: int) -> str | None:
    """While a pattern is withheld, its module fades and the other locked ones keep their weights."""
    own = before.fires[pattern]
    if during.strength[:, own].min() > FORGOTTEN:
        return "the withheld pattern's module did not fade"
    others = before.locked[-1] & ~own
    if (during.steps[:, others] != before.steps[-1, others]).any():
        return "another module changed while the pattern was withheld"
    return None


def settling_epoch(history: History) -> int:
    """The epoch, counted from 1, after which the same modules stay locked."""
    locked = history.locked
    return int(np.flatnonzero(np.append(True, (locked != locked[-1]).any(axis=1)))[-1]) + 1
