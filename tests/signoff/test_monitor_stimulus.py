"""What a monitor's first random operations catch."""

import numpy as np
import pytest

from neural_cortex.golden.monitor.config import MonitorConfig
from neural_cortex.golden.monitor.model import MonitorModel
from neural_cortex.golden.monitor.words import Responder
from neural_cortex.sim.designs import vectors


class Lenient(MonitorModel):
    def exceeds(self, distances, limits):
        return super().exceeds(distances, 2 * limits)


@pytest.mark.parametrize("config", [MonitorConfig(1, 1000), MonitorConfig(5, 1000, frozen=True)])
def test_a_doubled_limit_is_caught_on_every_seed(config):
    for seed in range(10):
        commands, results = vectors(config, 500, seed)
        assert not np.array_equal(Responder(Lenient(config)).answer(commands), results)
