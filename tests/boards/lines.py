"""Lines that misbehave, wrapped around a good one."""

import numpy as np


class Borrowed:
    """Passes everything on, but leaves the line open for the next host."""

    def __init__(self, line):
        self.line = line
        self.name, self.seconds = line.name, line.seconds

    def write(self, data):
        self.line.write(data)

    def read(self):
        return self.line.read()

    def close(self):
        pass


def plugged_in(board, monkeypatch, backups):
    """A line to a simulated board that hosts take for a real one, under the line's `name`."""
    cable = Borrowed(board)
    cable.name = "serial:mock"
    monkeypatch.setattr("neural_cortex.sim.backends.serial.Port", lambda port: cable)
    monkeypatch.setattr("neural_cortex.sim.base.board_backup.user_state_path", lambda *_, **__: backups)
    return cable


class Noisy(Borrowed):
    """Corrupts, drops and inserts bytes in both directions, each with probability `rate`."""

    def __init__(self, line, rate, seed):
        super().__init__(line)
        self.rate, self.random, self.faults = rate, np.random.default_rng(seed), 0

    def _damaged(self, data):
        data = np.frombuffer(data, np.uint8)
        corrupted, dropped, doubled = self.random.random((3, len(data))) < self.rate
        self.faults += int((corrupted | dropped | doubled).sum())
        flips = self.random.integers(1, 256, len(data), dtype=np.uint8)
        return np.repeat(data ^ flips * corrupted, ~dropped * (1 + doubled)).tobytes()

    def write(self, data):
        self.line.write(self._damaged(data))

    def read(self):
        while data := self.line.read():
            if data := self._damaged(data):
                return data
        return b""


class Killed(Exception):
    pass


class Doomed(Borrowed):
    """Its host is killed once it has written `budget` more bytes, usually in the middle of a frame."""

    budget = 1 << 60

    def write(self, data):
        self.line.write(data[: self.budget])
        self.budget -= len(data)
        if self.budget < 0:
            self.budget = Doomed.budget
            raise Killed
