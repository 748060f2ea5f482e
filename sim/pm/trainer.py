"""Epochs, their shuffles and their records, for one seed on any back end or many on the golden model."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neural_cortex.golden.config import Contents
from neural_cortex.golden.designs import ModelMaker, make_model
from neural_cortex.golden.errors import InputError, one_of, whole
from neural_cortex.golden.pm import words as codec
from neural_cortex.golden.pm.config import Level, PMConfig
from neural_cortex.golden.pm.contents import MAX_SEED, check_contents, seeded_contents
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.network import Flags, Networks, Numbers
from neural_cortex.golden.pm.printed import PrintedNetworks
from neural_cortex.golden.state import State

from ..backends.contract import Progress
from ..base.launch import open_runner
from ..base.runner import GOLDEN
from .checks import input_rows
from .history import History
from .runner import GoldenPM, PMRunner, Trace

RULES = {"integer": Networks, "printed": PrintedNetworks}
ORDERS = ("shuffled", "random", "given")
MAX_SEEDS = 10_000
MAX_HISTORY_VALUES = 1 << 30
_BLOCK_VALUES = 1 << 21  # inputs and weights to handle at a time
_BLOCK_INPUTS = {"amaranth": 50, "icarus": 200}  # so that slow back ends show progress


class Trainer:
    """Independent copies of one design, trained in step. `rule` is a key of `RULES` or a class like them.

    Each starts from its seed, or from `contents`, or `as_found` with whatever a board holds.
    With `check`, a core's every answer is compared with the model's. `options` are those of `open_runner`.
    """

    def __init__(
        self,
        config: PMConfig,
        seeds: Sequence[int],
        backend: str = "golden",
        *,
        rule: str | type[Networks] = "integer",
        contents: Contents | None = None,
        as_found: bool = False,
        model: ModelMaker | None = None,
        check: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        self.config, self.progress = config, progress
        self.rule = RULES[one_of("the rule", rule, RULES)] if isinstance(rule, str) else rule
        most = min(MAX_SEEDS, MAX_HISTORY_VALUES // 16 // config.total_weights)
        if not 1 <= len(seeds[: most + 1]) <= most:
            raise InputError(f"this configuration runs from 1 to {most:,} seeds at once")
        self.seeds = [whole("a seed", seed, 0, MAX_SEED) for seed in seeds]
        self._drawn = 0
        starts = [seeded_contents(config, seed) if contents is None else contents for seed in self.seeds]
        if contents is not None:
            check_contents(config, contents)
            if "shuffle" in contents:
                seed, self._drawn = contents["shuffle"].tolist()
                self.seeds = [seed]
        if backend == GOLDEN and check:
            raise InputError("a comparison needs an RTL back end, not golden")
        if backend != GOLDEN and (self.rule is not Networks or len(starts) > 1):
            what = "several seeds at once" if self.rule is Networks else "the printed rule"
            raise InputError(f"only the golden back end runs {what}, not {backend}")
        if self.rule is not Networks:
            model = partial(model or PMModel, rule=self.rule)
        self.runner: GoldenPM | PMRunner = open_runner(
            PMRunner, config, backend=backend, model=model, **options
        )
        if check and isinstance(self.runner, PMRunner):
            self.runner.reference = make_model(config, kind=model)
        if not as_found:
            self.runner.load(*starts)
        self._bits = [np.random.PCG64([seed, 1]).advance(self._drawn) for seed in self.seeds]

    def draw(self, *shape: int) -> NDArray[np.uint64]:
        """Each seed's next random numbers, along a last axis. A saved state remembers how many were drawn."""
        self._drawn += int(np.prod(shape))
        return np.stack([bits.random_raw(shape) for bits in self._bits], axis=-1)

    def train(
        self, patterns: ArrayLike, epochs: int, *, order: str = "shuffled", probe: int = 1
    ) -> list[History]:
        """Returns a history for each seed, in which the last `probe` epochs also show what fires."""
        rows = input_rows(self.config, patterns)
        self.check_training(rows, epochs, order, probe)
        return self.run(
            lambda count: rows[self._shown(len(rows), count, order)], epochs, len(rows), rows, probe
        )

    def check_training(self, rows: Flags, epochs: int, order: str, probe: int) -> None:
        one_of("the order", order, ORDERS)
        if not len(rows):
            raise InputError("there are no patterns to train on")
        self._check_length(epochs, probe)

    def _check_length(self, epochs: int, probe: int) -> None:
        recorded = len(self.seeds) * sum(level.size * level.inputs for level in self._recorded_levels)
        whole("epochs", epochs, 1, max(1, MAX_HISTORY_VALUES // recorded))
        whole("probe", probe, 1, MAX_HISTORY_VALUES)

    def coming(self, rows: Flags, count: int, order: str) -> Flags:
        """The first `count` inputs that `train` would show to the first seed. It will still show them."""
        ahead = copy.copy(self)
        ahead._bits = copy.deepcopy(self._bits)
        return rows[ahead._shown(len(rows), -(-count // len(rows)), order)[..., 0].ravel()[:count]]

    def _shown(self, patterns: int, epochs: int, order: str) -> Numbers:
        """The numbers of the next epochs' patterns, shaped (epochs, patterns, seeds)."""
        if order == "given":
            return np.broadcast_to(np.arange(patterns)[:, None], (epochs, patterns, 1))
        draws = self.draw(epochs, patterns)
        return draws.argsort(axis=1, kind="stable") if order == "shuffled" else draws % patterns

    @property
    def _recorded_levels(self) -> tuple[Level, ...]:
        return self.config.levels if len(self.seeds) == 1 else self.config.levels[-1:]

    def run(
        self, next_epochs: Callable[[int], Flags], epochs: int, length: int, probes: Flags, probe: int = 1
    ) -> list[History]:
        """Train on epochs of `length` patterns, which come shaped (epochs, length, seeds, inputs).

        With several seeds only the top level is recorded.
        """
        config, seeds, levels = self.config, len(self.seeds), self._recorded_levels
        self._check_length(epochs, probe)
        unprobed = max(0, epochs - probe)
        size = seeds * (
            length * (config.inputs + config.total_modules) + config.total_modules * config.most_inputs
        )
        block = max(1, min(_BLOCK_VALUES // size, _BLOCK_INPUTS.get(self.runner.name, 5000) // length))
        narrow = np.min_scalar_type(-config.weight_limit - 1) if self.rule is not PrintedNetworks else float

        traces: list[list[Trace]] = [[] for _ in levels]
        for first, stop, asked in ((0, unprobed, probes[:0]), (unprobed, epochs, probes)):
            for start in range(first, stop, block):
                count = min(block, stop - start)
                weights, enabled, fires = self.runner.run_epochs(next_epochs(count), asked[:, None])
                for level, trace in zip(levels, traces, strict=True):
                    kept = weights[:, :, level.span, : level.inputs].astype(narrow)
                    trace.append(Trace(kept, enabled[..., level.span].copy(), fires[..., level.span].copy()))
                if self.progress is not None:
                    self.progress(count)

        histories: list[tuple[History, ...]] = [()] * seeds
        for level, trace in zip(levels, traces, strict=True):
            weights = np.concatenate([part.weights for part in trace])
            enabled = np.concatenate([part.enabled for part in trace])
            fires = np.concatenate([part.fires for part in trace if part.fires.size])
            histories = [
                (*below, History(config, level, weights[:, seed], enabled[:, seed], fires[:, seed], below))
                for seed, below in enumerate(histories)
            ]
        return [history[-1] for history in histories]

    def set(self, **values: int) -> None:
        """Change run-time settings, by the names in `config.settings`."""
        ops, arguments = self.config.encode_settings(values)
        self.runner.exchange(codec.commands(self.config, ops, argument=arguments))

    def state(self) -> State:
        """All that the first seed needs to go on as if it had never stopped."""
        if self.rule is PrintedNetworks:
            raise InputError("the printed rule's floating-point weights cannot be saved")
        shuffle = np.array([self.seeds[0], self._drawn], np.int64)
        return State(self.config, {**self.runner.contents(), "shuffle": shuffle})
