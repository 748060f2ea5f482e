"""`compare` on a board, here a simulated one behind a mock port, never costs it what it has learned."""

import numpy as np
import pytest
from boards.lines import Borrowed

from neural_cortex.golden.errors import InputError
from neural_cortex.golden.state import State
from neural_cortex.hdl.designs import make_core
from neural_cortex.sim import PM, Hierarchy, Index, compare
from neural_cortex.sim.backends.serial.simulated import SimulatedBoard, quick_link

pytestmark = pytest.mark.needs_compiler

BACKEND = "serial:mock"
DESIGNS = {
    "index": (Index, dict(regions=2, columns=8, names=8), [[1, 2], [3, 4]]),
    "replacing": (
        Index,
        dict(regions=2, columns=8, names=3, when_full="replace"),
        [[n, n] for n in range(5)],
    ),
    "hierarchy": (
        Hierarchy,
        dict(levels=[dict(regions=2, columns=4, names=8), dict(regions=2, names=4)]),
        [[[1, 2], [3, 0]]],
    ),
    "pm": (PM, dict(modules=2, inputs=2), [[1, -1], [-1, 1]] * 20),
}


class Killed(BaseException):
    pass


class Cable(Borrowed):
    """Once its host is dead, no byte reaches the board, whatever clean-up the host would have done."""

    name, dead = BACKEND, False

    def __init__(self, board):
        self.line, self.seconds = board, board.seconds

    def write(self, data):
        if self.dead:
            raise Killed
        self.line.write(data)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_board_gets_back_what_it_had_learned(name, tmp_path, monkeypatch):
    design, keys, patterns = DESIGNS[name]
    config = design(**keys, backend="golden").config
    board = SimulatedBoard(make_core(config))
    cable, folder = Cable(board), tmp_path / "state"
    monkeypatch.setattr("neural_cortex.sim.backends.serial.Port", lambda port: cable)
    monkeypatch.setattr("neural_cortex.sim.base.board_backup.user_state_path", lambda *_, **__: folder)

    def held():
        with design(backend=BACKEND) as opened:
            return dict(opened.contents())

    with design(backend=BACKEND) as opened:
        opened.learn(patterns)
        with pytest.raises(InputError, match="only one board"):
            opened.__reduce__()
    learned = held()

    folder.touch()  # a file where the folder should be, so no copy can be written
    with pytest.raises(InputError, match="copied to disk first"):
        compare(config, random=30, backend=BACKEND)
    folder.unlink()
    compare(config, random=30, backend=BACKEND).assert_equal()
    np.testing.assert_equal(held(), learned)
    assert not list(folder.iterdir())

    with pytest.raises(Killed):
        compare(config, random=30, backend=BACKEND, progress=lambda _: setattr(cable, "dead", True))
    cable.dead = False
    (backup,) = folder.iterdir()
    assert State.load(backup).config == config
    np.testing.assert_equal(held(), learned)
    assert not backup.exists()
    board.close()


def test_an_index_reports_the_settings_that_a_trained_board_was_built_with(monkeypatch):
    trained = Index(**DESIGNS["index"][1], backend="golden")
    trained.set(threshold=37)
    contents = trained.contents()
    board = SimulatedBoard(quick_link(make_core(trained.config, contents), contents))
    monkeypatch.setattr("neural_cortex.sim.backends.serial.Port", lambda port: Cable(board))
    with Index(backend=BACKEND) as index:
        assert index.settings == trained.settings
        np.testing.assert_equal(index.contents(), contents)
    board.close()
