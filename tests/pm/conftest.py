from pathlib import Path

import numpy as np
import pytest

from neural_cortex.cli.main import main
from neural_cortex.sim.pm.patterns import pairs


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.toml").write_text("[pm]\nmodules = 2\ninputs = 4\n")
    np.save("pairs.npy", pairs())

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run
