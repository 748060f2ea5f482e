"""The monitor's runner for a core. It has the golden model's methods."""

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.layout import Words
from neural_cortex.golden.monitor import words as codec
from neural_cortex.golden.monitor.codes import Op, Status
from neural_cortex.golden.monitor.model import Readings, Samples

from ..backends.contract import Answer
from ..base.runner import CoreRunner


class MonitorRunner(CoreRunner):
    def watch(self, samples: Samples) -> Readings:
        words, cycles = self._exchange(codec.watch_commands(self.config, samples))
        return codec.decode_readings(self.config, words)._replace(cycles=cycles)

    def set(self, name: str, value: int) -> None:
        self._exchange(codec.commands(self.config, *self.config.encode_settings({name: value})))
        self.settings[0][name] = value

    def clear(self) -> None:
        self._exchange(codec.commands(self.config, Op.CLEAR))

    def contents(self) -> Contents:
        held = codec.decode_contents(self.config, self._exchange(codec.commands(self.config, Op.READ)).words)
        return {**held, "settings": np.array(list(self.settings[0].values()))}

    def load(self, contents: Contents) -> None:
        self._exchange(codec.loading_commands(self.config, contents))
        self.assume_settings(self.config.starting_settings(contents))

    def _exchange(self, commands: Words) -> Answer:
        answer = self.backend.exchange(commands)
        if (self.config.result_layout.unpack(answer.words)["status"] == Status.INVALID).any():
            raise RunError("the core refused a valid command")
        return answer
