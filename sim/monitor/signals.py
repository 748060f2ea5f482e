"""A made-up signal with faults in it, for the demo, the notebook and the benchmarks."""

from typing import NamedTuple

import numpy as np

from neural_cortex.golden.monitor.units import Floats

PERIOD = 50
CALIBRATION = 20 * PERIOD
_BEATS = 100


class FaultyPump(NamedTuple):
    pressure: Floats
    faults: dict[str, int]
    """The row, from 0, at which each fault begins."""


def faulty_pump(seed: int = 0, noise: float = 0.08) -> FaultyPump:
    """The pressure of a pump that beats every `PERIOD` rows. Only its spike leaves the usual range."""
    faults = {"dropped beat": 35, "reversed phase": 55, "spike": 70, "raised trough": 85}
    faults = {name: beat * PERIOD for name, beat in faults.items()}
    swing = np.sin(2 * np.pi * np.arange(_BEATS * PERIOD) / PERIOD)
    swing[faults["dropped beat"] :][:PERIOD] = 0
    swing[faults["reversed phase"] :] *= -1
    swing[faults["spike"]] = 2.5
    trough = swing[faults["raised trough"] :][: 3 * PERIOD]
    np.maximum(trough, -0.2, out=trough)
    return FaultyPump(4 + swing + noise * np.random.default_rng(seed).normal(size=len(swing)), faults)
