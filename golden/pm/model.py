"""Levels of networks, each learning from what fires in the one below."""

from typing import Any

import numpy as np

from ..config import Contents
from .config import Level, PMConfig
from .contents import PARTS, as_contents, blank_contents, check_contents
from .network import Flags, Networks, Numbers


class PMModel:
    """The golden model of a network or a hierarchy, as independent copies that run side by side.

    A copy is called a seed, and a new model has one. Patterns are shaped (patterns, seeds, inputs), True
    for +1, and answers (patterns, seeds, modules). `rule` is the class that makes each level learn.
    """

    def __init__(
        self, config: PMConfig, contents: Contents | None = None, rule: type[Networks] = Networks
    ) -> None:
        self.config, self._rule = config, rule
        self.load(contents or blank_contents(config))

    def load(self, *starts: Contents) -> None:
        """Start again with one seed for each of `starts`. All take the first one's settings."""
        config = self.config
        for contents in starts:
            check_contents(config, contents)
        self.seeds = len(starts)
        values = starts[0]["settings"].tolist()
        self.settings = {setting.name: value for setting, value in zip(config.settings, values, strict=True)}
        rows = {part: np.stack([contents[part] for contents in starts], axis=-1) for part in PARTS}
        self.levels = [
            self._rule(config, level, {part: _view(rows[part], part, level) for part in PARTS}, self.settings)
            for level in config.levels
        ]

    def rows(self, part: str) -> Numbers:
        """One part of the state as `Contents` has it, behind an axis of seeds."""
        config = self.config
        places = {"weights": (config.most_inputs,), "predictors": (config.most_modules,)}.get(part, ())
        dtype = np.result_type(np.int8, *(getattr(networks, part) for networks in self.levels))
        rows = np.zeros((config.total_modules, *places, self.seeds), dtype)
        for networks in self.levels:
            _view(rows, part, networks.level)[...] = getattr(networks, part)
        return np.moveaxis(rows, -1, 0)

    def contents(self, seed: int = 0) -> dict[str, Any]:
        return as_contents(self.config, {part: self.rows(part)[seed] for part in PARTS}, self.settings)

    def current_settings(self) -> list[dict[str, int]]:
        return [self.settings]

    def write(self, part: str, module: int, place: int, value: int) -> None:
        """Set one value in every seed. `place` counts only for weights and predictors."""
        networks = next(each for each in self.levels if module < each.level.span.stop)
        values = getattr(networks, part)
        (values[place] if values.ndim == 4 else values)[
            divmod(module - networks.level.first, networks.level.modules)
        ] = value

    def learn(self, patterns: Flags) -> Flags:
        """Learn from each pattern in turn. Returns what fired for each, before its update."""
        if not self.settings["learning"]:
            return self.query(patterns)
        fires = np.empty((len(patterns), self.config.total_modules, self.seeds), bool)
        lines = self._lines(patterns)
        # Nothing flows down while learning, so a level can take all the patterns before the next starts.
        for networks in self.levels:
            level = networks.level
            fired = fires[:, level.span].reshape(-1, level.networks, level.modules, self.seeds)
            for step, x in enumerate(self._signs(lines, networks)):
                fired[step] = networks.learn(x)
            lines = fires[:, level.span]
        return fires.swapaxes(1, 2)

    def query(self, patterns: Flags) -> Flags:
        """What fires for each pattern, with learning frozen."""
        return self._evaluate(patterns)[0]

    def respond(self, patterns: Flags) -> Numbers:
        """Each module's sum Y in the last pass of a query, whether or not the module is enabled."""
        return self._evaluate(patterns)[1]

    def _evaluate(self, patterns: Flags) -> tuple[Flags, Numbers]:
        config = self.config
        # Per level, the modules whose line has a positive weight in a parent that the last pass primed.
        expected: list[Any] = [False] * len(self.levels)
        inputs = self._lines(patterns)
        for _ in range(1 + self.settings["feedback"]):
            lines, fires, sums = inputs, [], []
            for number, networks in enumerate(self.levels):
                x = self._signs(lines, networks)[:, :, :, 0]
                output = np.einsum("jkis,pjks->pkis", networks.weights, x)
                shape = (len(patterns), networks.level.size, self.seeds)
                relief = np.where(expected[number], config.each("relief")[number], 0)
                excess = (output.reshape(shape) - networks.threshold + relief).reshape(output.shape)
                lines = ((excess > 0) & networks.enabled).reshape(shape)
                fires.append(lines)
                sums.append(output.reshape(shape))
                if number and self.settings["feedback"]:
                    primed = (excess > -config.each("priming")[number]) & networks.enabled
                    wanted = np.einsum("jkis,pkis->pkjs", networks.weights > 0, primed)
                    expected[number - 1] = wanted.reshape(fires[-2].shape)
        return np.concatenate(fires, axis=1).swapaxes(1, 2), np.concatenate(sums, axis=1).swapaxes(1, 2)

    def _lines(self, patterns: Flags) -> Flags:
        wired = patterns.swapaxes(1, 2)[:, self.config.wiring]
        return np.broadcast_to(wired, (len(patterns), self.config.inputs, self.seeds))

    def _signs(self, lines: Flags, networks: Networks) -> Numbers:
        """Lines shaped (patterns, lines, seeds) as the ±1 inputs of a level."""
        level = networks.level
        shared = lines.reshape(-1, level.networks, level.inputs, 1, self.seeds).swapaxes(1, 2)
        signs: Numbers = 2 * shared.astype(networks.dtype, order="C") - 1
        return signs


def _view(rows: Numbers, part: str, level: Level) -> Numbers:
    """A level's share of rows shaped (modules, [places,] seeds), with the axes that `Networks` has."""
    share = rows[level.span].reshape(level.networks, level.modules, *rows.shape[1:])
    if rows.ndim == 2:
        return share
    return share[:, :, : level.places[part]].transpose(2, 0, 1, 3)
