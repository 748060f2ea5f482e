"""`PM`: a network or hierarchy of predictability-minimization modules, on any back end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.errors import InputError, whole
from neural_cortex.golden.files import File
from neural_cortex.golden.pm import words as codec
from neural_cortex.golden.pm.config import Level, PMConfig
from neural_cortex.golden.pm.network import Flags, Numbers

from ..backends.contract import Progress
from ..backends.resource import exclusive
from ..backends.serial import is_board
from ..base.interface import Interface
from .checks import input_rows, numbers
from .history import History
from .trainer import Trainer

_BATCH_VALUES = 1 << 22


class PM(Interface):
    """Takes the arguments of `Interface` too. The seed gives the starting weights and the shuffles.

    Patterns are ±1 or boolean, shaped (patterns, inputs) or (patterns, height, width). `level` counts from
    0 at the inputs, and is by default the top. With `check`, an RTL back end's every answer is compared with
    the golden model's. Without a seed it is 0, saved shuffles go on, and a real board keeps what it holds.
    """

    config: PMConfig

    _config_type = PMConfig

    def __init__(
        self,
        config: Config | File | None = None,
        *,
        seed: int | None = None,
        rule: str = "integer",
        check: bool = False,
        **keywords: Any,
    ) -> None:
        self._seed, self._rule, self._check = seed, rule, check
        super().__init__(config, **keywords)
        self._options |= {"rule": rule, "check": check}

    def _open(self, contents: Contents | None, **options: Any) -> Any:
        seed, check = self._seed, self._check
        if contents is not None and seed is not None:
            contents = {name: array for name, array in contents.items() if name != "shuffle"}
        as_found = is_board(options["backend"]) and seed is None and contents is None and not check
        options |= {"rule": self._rule, "check": check, "contents": contents, "as_found": as_found}
        self._trainer = Trainer(self.config, [0 if seed is None else seed], **options)
        return self._trainer.runner

    @exclusive
    def contents(self) -> Contents:
        return self._trainer.state().contents

    @property
    def cycles(self) -> int | None:
        """Clocks so far, reading and loading included; None on the golden model."""
        return self._trainer.runner.cycles

    # Patterns

    @exclusive
    def train(
        self,
        patterns: ArrayLike,
        epochs: int = 500,
        *,
        order: str = "shuffled",
        probe: int = 1,
        progress: Progress | None = None,
    ) -> History:
        """Learn for some epochs, reading the weights after each, and what fires after the last `probe`.

        An epoch shows each pattern once, "shuffled" or as "given", or makes as many "random" draws.
        """
        self._trainer.progress = progress
        return self._timed(self._trainer.train, patterns, epochs, order=order, probe=probe)[0]

    def learn(self, patterns: ArrayLike, level: int = -1) -> Flags:
        """Learn from each pattern in turn, keeping no history. Returns what fired: (patterns, modules)."""
        return self._present(self._runner.learn, patterns, level)

    def query(self, patterns: ArrayLike, level: int = -1) -> Flags:
        """What fires, with learning frozen: (patterns, modules)."""
        return self._present(self._runner.query, patterns, level)

    @exclusive
    def _present(self, run: Any, patterns: ArrayLike, level: int) -> Flags:
        rows, chosen = input_rows(self.config, patterns), self._level(level)
        batch = max(1, _BATCH_VALUES // (self.config.inputs + self.config.total_modules))
        fires = np.empty((len(rows), chosen.size), bool)
        for start in range(0, len(rows), batch):
            part = slice(start, start + batch)
            fires[part] = self._timed(run, rows[part, None])[:, 0, chosen.span]
        return fires

    # Weights and settings

    @exclusive
    def read_weights(self, level: int = -1) -> Numbers:
        """(modules, inputs), in the hardware's units: whole numbers up to `weight_limit`."""
        chosen = self._level(level)
        return self._runner.contents()["weights"][chosen.span, : chosen.inputs].astype(np.int64)  # type: ignore[no-any-return]

    @exclusive
    def write_weights(self, weights: ArrayLike, level: int = -1) -> None:
        config, chosen, values = self.config, self._level(level), numbers("weights", weights)
        if values.shape != (chosen.size, chosen.inputs):
            raise InputError(f"weights must be shaped {chosen.size, chosen.inputs}, not {values.shape}")
        if not np.isin(values, np.arange(config.lowest_weight, config.weight_limit + 1)).all():
            raise InputError(
                f"weights must be whole numbers from {config.lowest_weight} to {config.weight_limit}"
            )
        module, place = np.indices(values.shape).reshape(2, -1)
        self._runner.exchange(
            codec.write_commands(config, "weights", chosen.first + module, place, values.ravel())
        )

    @exclusive
    def enable(self, module: int, enabled: bool = True, level: int = -1) -> None:
        """A module that is not enabled never fires, and keeps its code weights."""
        chosen = self._level(level)
        number = chosen.first + whole("module", module, 0, chosen.size - 1)
        self._runner.exchange(codec.write_commands(self.config, "enabled", number, 0, bool(enabled)))

    @exclusive
    def set(self, **values: int) -> None:
        """Change run-time settings, by their names in `settings`. If one is refused, none changes."""
        self._trainer.set(**values)

    def _level(self, level: int) -> Level:
        levels = self.config.levels
        return levels[whole("level", level, -len(levels), len(levels) - 1)]
