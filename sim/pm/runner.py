"""PM's runners: the golden model and a running core, with the same methods.

Patterns are shaped (patterns, seeds, inputs), True for +1, and answers (patterns, seeds, modules).
"""

from typing import NamedTuple

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import RunError
from neural_cortex.golden.layout import Words
from neural_cortex.golden.pm import words as codec
from neural_cortex.golden.pm.codes import Op
from neural_cortex.golden.pm.contents import as_contents
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.network import Flags, Numbers

from ..backends.contract import Answer, Progress
from ..base.runner import CoreRunner, GoldenRunner
from ..base.vectors import first_difference


class Trace(NamedTuple):
    """The state at each epoch's end."""

    weights: Numbers
    """(epochs, seeds, modules, places)"""
    enabled: Flags
    """(epochs, seeds, modules)"""
    fires: Flags
    """(epochs, seeds, probes, modules)"""


class GoldenPM(GoldenRunner):
    model: PMModel
    cycles: int | None = None

    def exchange(self, commands: Words, progress: Progress | None = None) -> tuple[Words, None]:
        words = codec.answer(self.model, commands)
        if progress is not None:
            progress(len(commands))
        return words, None

    def run_epochs(self, epochs: Flags, probes: Flags) -> Trace:
        """Learn each epoch's patterns, then query the `probes` and read the weights."""
        model, ends = self.model, []
        unprobed = np.zeros((model.seeds, 0, self.config.total_modules), bool)
        for patterns in epochs:
            model.learn(patterns)
            fires = model.query(probes).swapaxes(0, 1) if len(probes) else unprobed
            ends.append((model.rows("weights"), model.rows("enabled") == 1, fires))
        return Trace(*map(np.stack, zip(*ends, strict=True)))


class PMRunner(CoreRunner):
    """One seed, in a simulator or on a board."""

    golden = GoldenPM
    cycles = operations = 0
    reference: PMModel | None = None
    """If there is one, every result word is compared with this model's."""

    def exchange(self, commands: Words, progress: Progress | None = None) -> Answer:
        answer = self.backend.exchange(commands, progress)
        if self.reference is not None:
            self._compare(commands, answer.words, codec.answer(self.reference, commands))
        self.cycles += int(answer.cycles.sum())
        self.operations += len(commands)
        for op, argument in codec.setting_commands(self.config, commands):
            codec.apply_setting(self.config, self.settings[0], op, argument)
        return answer

    def _compare(self, commands: Words, words: Words, expected: Words) -> None:
        if (at := first_difference(expected, words)) is not None:
            op = Op(self.config.command_layout.unpack(commands[at : at + 1])["op"][0]).name.lower()
            raise RunError(
                f"{self.name} differs from the golden model at operation {self.operations + at} ({op})"
            )

    def load(self, contents: Contents) -> None:
        self.exchange(codec.load_commands(self.config, contents))

    def contents(self) -> Contents:
        modules = codec.decode_modules(self.config, self.exchange(codec.commands(self.config, Op.READ)).words)
        return as_contents(self.config, modules, self.settings[0])

    def learn(self, patterns: Flags) -> Flags:
        return self._present(Op.LEARN, patterns)

    def query(self, patterns: Flags) -> Flags:
        return self._present(Op.QUERY, patterns)

    def respond(self, patterns: Flags) -> Numbers:
        words, _ = self.exchange(codec.commands(self.config, Op.RESPOND, inputs=patterns[:, 0]))
        return codec.decode_sums(self.config, words)[:, None]

    def _present(self, op: Op, patterns: Flags) -> Flags:
        words, _ = self.exchange(codec.commands(self.config, op, inputs=patterns[:, 0]))
        return codec.decode_fires(self.config, words)[:, None]

    def run_epochs(self, epochs: Flags, probes: Flags) -> Trace:
        config, (count, learns) = self.config, epochs.shape[:2]
        total, limbs = config.total_modules, config.result_layout.limbs
        learning = codec.commands(config, Op.LEARN, inputs=epochs.reshape(-1, config.inputs))
        ending = np.concatenate(
            [codec.commands(config, Op.QUERY, inputs=probes[:, 0]), codec.commands(config, Op.READ)]
        )
        commands = np.hstack(
            [learning.reshape(count, learns, -1), np.broadcast_to(ending, (count, *ending.shape))]
        )
        words = self.exchange(commands.reshape(-1, commands.shape[-1])).words.reshape(count, -1, limbs)
        modules = codec.decode_modules(config, words[:, -total:].reshape(-1, limbs), parts=2)
        return Trace(
            modules["weights"].astype(np.int16).reshape(count, 1, total, -1),
            modules["enabled"].astype(bool).reshape(count, 1, total),
            codec.decode_fires(config, words[:, learns:-total].reshape(-1, limbs)).reshape(
                count, 1, -1, total
            ),
        )
