"""`PM`: a network or hierarchy of predictability-minimization modules, on any back end."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.errors import InputError, whole
from neural_cortex.golden.files import File
from neural_cortex.golden.pm import words as codec
from neural_cortex.golden.pm.config import Level, PMConfig
from neural_cortex.golden.pm.contents import is_untrained
from neural_cortex.golden.pm.network import Flags, Numbers
from neural_cortex.golden.state import State

from ..backends.contract import Progress
from ..backends.resource import exclusive
from ..backends.serial import is_board
from ..base.interface import Interface
from ..base.runner import GOLDEN
from . import fitting, verdicts
from .checks import numbers, shaped_for
from .cut import Cut
from .history import History
from .trainer import Trainer

_BATCH_VALUES = 1 << 22
_MOST_EPOCHS = 500
_INPUTS_PER_MODULE, _FEWEST_INPUTS = 2000, 24_000
_SILENT_INPUTS_PER_MODULE = 50
"""A module takes some tens of inputs to start firing, so `learn` is expected to be silent for a while."""


def usual_epochs(config: PMConfig, patterns: int) -> int:
    """The paper's 500, or for a larger data set as many as give each module enough inputs."""
    inputs = max(_FEWEST_INPUTS, _INPUTS_PER_MODULE * sum(config.each("modules")))
    return min(_MOST_EPOCHS, -(-inputs // max(1, patterns)))


class PM(Interface):
    """Takes the arguments of `Interface` too. The seed gives the starting weights and the shuffles.

    Patterns are shaped (patterns, inputs) or (patterns, height, width). The first that are learned choose
    the `cut` for values other than ±1 and booleans, and `tolerance` unless that is given. `level` counts from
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
        cut: str | float = "auto",
        **keywords: Any,
    ) -> None:
        self._seed, self._rule, self._check = seed, rule, check
        self._way, self._waves = cut, keywords.get("waves")
        self._has_learned, self._silent_inputs = False, 0
        given = Cut().as_given(cut)
        super().__init__(config, **keywords)
        self.encoder = given.added_to(None)
        self._options |= {"rule": rule, "check": check, "cut": cut}

    @classmethod
    def _from_state(cls, state: State, keywords: dict[str, Any]) -> Self:
        cut = Cut.saved_in(state.encoder, cast(PMConfig, state.config).inputs)
        encoder = cut.as_given(keywords.get("cut", "auto")).added_to(state.encoder)
        return super()._from_state(replace(state, encoder=encoder), keywords)

    def _open(self, contents: Contents | None, **options: Any) -> Any:
        seed, check = self._seed, self._check
        if contents is not None and seed is not None:
            contents = {name: array for name, array in contents.items() if name != "shuffle"}
        as_found = is_board(options["backend"]) and seed is None and contents is None and not check
        options |= {"rule": self._rule, "check": check, "contents": contents, "as_found": as_found}
        self._trainer = Trainer(self.config, [0 if seed is None else seed], **options)
        return self._trainer.runner

    def _rebuild(self, config: PMConfig, contents: Contents) -> None:
        """Go on in another design. A failure leaves the old one running, unless it had waves to finish."""
        old = self._runner
        options = {key: self._options[key] for key in ("backend", "core", "model")}
        options |= {"rule": self._rule, "check": self._check, "contents": contents, "waves": self._waves}
        if self._waves:
            old.close()
        self._trainer = Trainer(config, [0], **options)
        self.config, self._runner = config, self._trainer.runner
        if old.is_clocked:
            self._runner.cycles += old.cycles
        old.close()

    @exclusive
    def contents(self) -> Contents:
        return self._trainer.state().contents

    @property
    def cycles(self) -> int | None:
        """Clocks so far, reading and loading included; None on the golden model."""
        return self._trainer.runner.cycles

    @property
    def cut(self) -> Cut:
        """What turns values into signs. It is saved with the state."""
        return Cut.saved_in(self.encoder, self.config.inputs)

    # Patterns

    @exclusive
    def train(
        self,
        patterns: ArrayLike,
        epochs: int | None = None,
        *,
        order: str = "shuffled",
        probe: int = 1,
        progress: Progress | None = None,
    ) -> History:
        """Learn for some epochs, reading the weights after each, and what fires after the last `probe`.

        An epoch shows each pattern once, "shuffled" or as "given", or makes as many "random" draws.
        """
        cut, rows = self._to_learn(patterns)
        epochs = usual_epochs(self.config, len(rows)) if epochs is None else epochs
        self._trainer.check_training(rows, epochs, order, probe)
        self._begin_learning(cut, rows, epochs, order)
        self._trainer.progress = progress
        history = self._timed(self._trainer.train, rows, epochs, order=order, probe=probe)[0]
        self._warn_of_silence(history.fires)
        return history

    @exclusive
    def learn(self, patterns: ArrayLike, level: int = -1) -> Flags:
        """Learn from each pattern in turn, keeping no history. Returns what fired: (patterns, modules)."""
        chosen, (cut, rows) = self._level(level), self._to_learn(patterns)
        if len(rows):
            self._begin_learning(cut, rows, 1, "given")
        fires = self._present(self._runner.learn, rows, chosen, bool)
        if self.settings["learning"]:
            self._silent_inputs = 0 if fires.any() else self._silent_inputs + len(rows)
        if self._silent_inputs >= _SILENT_INPUTS_PER_MODULE * self.config.total_modules:
            self._silent_inputs = 0
            self._warn_of_silence(fires)
        return fires

    @exclusive
    def query(self, patterns: ArrayLike, level: int = -1) -> Flags:
        """What fires, with learning frozen: (patterns, modules)."""
        rows = self.cut.rows(self.config, patterns)
        return self._present(self._runner.query, rows, self._level(level), bool)

    @exclusive
    def respond(self, patterns: ArrayLike, level: int = -1) -> Numbers:
        """Each module's sum of weights times inputs, with learning frozen: (patterns, modules).

        A simulated core that was built without `respond` is built again with it, and keeps what it holds.
        """
        rows, chosen = self.cut.rows(self.config, patterns), self._level(level)
        if not self.config.respond and self.backend != GOLDEN:
            if self._runner.is_board:
                raise InputError(
                    "the board was built without respond = true; only a new bitstream can add it"
                )
            if self._waves:
                raise InputError("building the core again would lose its waves; give PM respond=True")
            self._rebuild(self.config.changed({"respond": True}), self.contents())
        return self._present(self._runner.respond, rows, chosen, float if self._rule == "printed" else int)

    def _present(self, run: Any, rows: Flags, level: Level, dtype: type) -> Numbers:
        config = self.config
        batch = max(1, _BATCH_VALUES // (config.inputs + config.total_modules * config.result_layout.limbs))
        answers: Numbers = np.empty((len(rows), level.size), dtype)
        for start in range(0, len(rows), batch):
            part = slice(start, start + batch)
            answers[part] = self._timed(run, rows[part, None])[:, 0, level.span]
        return answers

    def _to_learn(self, patterns: ArrayLike) -> tuple[Cut, Flags]:
        """The cut that these patterns would be learned with, and their signs."""
        cut = self.cut
        if cut.at is None and not self._has_learned:
            cut = Cut.choose(shaped_for(self.config, patterns), self._way)
            if cut.at is not None and self._way == "auto" and not is_untrained(self.config, self.contents()):
                cut = self.cut  # A network that has learned signs takes only signs.
        return cut, cut.rows(self.config, patterns)

    def _begin_learning(self, cut: Cut, rows: Flags, epochs: int, order: str) -> None:
        """The first patterns to be learned settle the cut, and the keys that were left open."""
        self.encoder = cut.added_to(self.encoder)
        if self._has_learned or not self.settings["learning"]:
            return
        may_change = self._rule == "integer" and not self._runner.is_board
        if (
            may_change
            and fitting.is_open(self.config)
            and is_untrained(self.config, start := self.contents())
        ):
            coming = partial(self._trainer.coming, rows, order=order)
            config, contents = fitting.fitted(self.config, start, rows, epochs * len(rows), coming)
            if config != self.config:
                self._rebuild(config, contents)
        self.config, self._has_learned = replace(self.config), True  # The copy leaves no key open.

    def _warn_of_silence(self, fires: Flags) -> None:
        if message := verdicts.silence(self.config, fires):
            warnings.warn(message, verdicts.SilenceWarning, stacklevel=4)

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
