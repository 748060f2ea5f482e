"""The golden model and a running core, behind one interface."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import InputError, RunError
from neural_cortex.golden.layout import Words, is_last
from neural_cortex.golden.pm import words as codec
from neural_cortex.golden.pm.codes import Op
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.contents import as_contents
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.network import Flags, Networks, Numbers

from ..backends.contract import Answer, Progress
from ..launch import File, launch


class Trace(NamedTuple):
    """The state at each epoch's end."""

    weights: Numbers
    """(epochs, seeds, modules, places)"""
    enabled: Flags
    """(epochs, seeds, modules)"""
    fires: Flags
    """(epochs, seeds, probes, modules)"""


class Machine(Protocol):
    """Patterns are shaped (patterns, seeds, inputs), True for +1, and answers (patterns, seeds, modules)."""

    config: PMConfig
    name: str
    settings: dict[str, int]
    cycles: int | None

    def load(self, starts: Sequence[Contents]) -> None: ...

    def contents(self, seed: int = 0) -> dict[str, Any]: ...

    def exchange(self, commands: Words, progress: Progress | None = None) -> tuple[Words, Numbers | None]:
        """Any operations' result words, and from a core each one's clocks."""

    def learn(self, patterns: Flags) -> Flags: ...

    def query(self, patterns: Flags) -> Flags: ...

    def run_epochs(self, epochs: Flags, probes: Flags) -> Trace:
        """Learn each epoch's patterns, then query the `probes` and read the weights."""

    def close(self) -> None: ...


class Golden(PMModel):
    name = "golden"
    cycles: int | None = None

    def exchange(self, commands: Words, progress: Progress | None = None) -> tuple[Words, None]:
        words = codec.answer(self, commands)
        if progress is not None:
            progress(len(commands))
        return words, None

    def run_epochs(self, epochs: Flags, probes: Flags) -> Trace:
        unprobed = np.zeros((self.seeds, 0, self.config.total_modules), bool)
        ends = []
        for patterns in epochs:
            self.learn(patterns)
            fires = self.query(probes).swapaxes(0, 1) if len(probes) else unprobed
            ends.append((self.rows("weights"), self.rows("enabled") == 1, fires))
        return Trace(*map(np.stack, zip(*ends, strict=True)))

    def close(self) -> None:
        """There is nothing to release."""


class Hardware:
    """One seed, in a simulator or on a board. With `check`, each word is compared with the golden model's."""

    def __init__(
        self,
        config: PMConfig,
        backend: str,
        *,
        waves: File | None = None,
        check: bool = False,
    ) -> None:
        self.config = config
        self._backend = launch(backend, config, waves=waves)
        self._golden = PMModel(config) if check else None
        self.name = self._backend.name
        self.settings = {setting.name: setting.initial for setting in config.settings}
        self.cycles: int | None = 0
        self.operations = 0

    def exchange(self, commands: Words, progress: Progress | None = None) -> Answer:
        answer = self._backend.exchange(commands, progress)
        if self._golden is not None:
            self._compare(commands, answer.words, codec.answer(self._golden, commands))
        self.cycles = (self.cycles or 0) + int(answer.cycles.sum())
        self.operations += len(commands)
        # A core's settings cannot be read back, so follow the commands that change them.
        for op, argument in codec.setting_commands(self.config, commands):
            codec.apply_setting(self.config, self.settings, op, argument)
        return answer

    def _compare(self, commands: Words, words: Words, expected: Words) -> None:
        if np.array_equal(words, expected):
            return
        shared = min(len(words), len(expected))
        beat = int(np.argmax(np.append((words[:shared] != expected[:shared]).any(axis=1), True)))
        at = min(int(is_last(expected[:beat]).sum()), len(commands) - 1)
        op = Op(self.config.command_layout.unpack(commands[at : at + 1])["op"][0]).name.lower()
        raise RunError(
            f"{self.name} differs from the golden model at operation {self.operations + at} ({op})"
        )

    def load(self, starts: Sequence[Contents]) -> None:
        (contents,) = starts
        self.exchange(codec.load_commands(self.config, contents))

    def contents(self, seed: int = 0) -> dict[str, Any]:
        modules = codec.decode_modules(self.config, self.exchange(codec.commands(self.config, Op.READ)).words)
        return as_contents(self.config, modules, self.settings)

    def learn(self, patterns: Flags) -> Flags:
        return self._present(Op.LEARN, patterns)

    def query(self, patterns: Flags) -> Flags:
        return self._present(Op.QUERY, patterns)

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

    def close(self) -> None:
        self._backend.close()


def open_machine(
    config: PMConfig,
    backend: str,
    starts: Sequence[Contents] = (),
    *,
    rule: type[Networks] = Networks,
    waves: File | None = None,
    check: bool = False,
) -> Machine:
    """With no `starts` it is blank, or, on a real board, as it was left.

    A core is built blank and loaded through commands, so that one cached build serves every seed and state.
    """
    if backend == "golden":
        if waves is not None or check:
            raise InputError("waveforms and comparison need an RTL back end, not golden")
        golden = Golden(config, rule=rule)
        if starts:
            golden.load(starts)
        return golden
    if rule is not Networks or len(starts) > 1:
        what = "several seeds at once" if rule is Networks else "the printed rule"
        raise InputError(f"only the golden back end runs {what}, not {backend}")
    machine = Hardware(config, backend, waves=waves, check=check)
    if starts:
        machine.load(starts)
    return machine
