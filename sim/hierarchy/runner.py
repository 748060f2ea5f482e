"""The host's side of a hierarchy's core."""

from neural_cortex.golden.config import Contents
from neural_cortex.golden.hierarchy.config import LayeredConfig
from neural_cortex.golden.hierarchy.contents import join_levels, loading_steps
from neural_cortex.golden.hierarchy.steps import Clear, Direct, Step
from neural_cortex.golden.hierarchy.words import addressed, decode_results, encode_step, repacked
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.layout import Words

from ..backends.contract import Answer, Backend, Progress
from ..base.runner import CoreRunner
from ..index.read_back import read_back
from ..index.runner import accepted_settings, check_loaded


class HierarchyRunner(CoreRunner):
    def run(self, step: Step, progress: Progress | None = None) -> Results:
        results = decode_results(self.config, step, *self.backend.exchange(self._encode(step), progress))
        if isinstance(step, Direct):
            self.settings[step.level] |= accepted_settings(results.config, step.operations, results)
        return results

    def contents(self) -> Contents:
        ports = (_LevelPort(self.backend, self.config, number) for number in range(len(self.settings)))
        levels = zip(ports, self.settings, strict=True)
        return join_levels([read_back(port.level, port, [*settings.values()]) for port, settings in levels])

    def load(self, contents: Contents) -> None:
        if self.is_board:
            self.run(Clear())
        for step in loading_steps(self.config, contents):
            check_loaded(self.name, self.run(step))

    def _encode(self, step: Step) -> Words:
        return encode_step(self.config, step)


class _LevelPort:
    """One level of a running hierarchy, as a `Backend` that takes and gives that level's own words."""

    def __init__(self, rtl: Backend, config: LayeredConfig, number: int) -> None:
        self._rtl, self._config, self._number = rtl, config, number
        self.level = config.levels[number]
        self.name, self.reset, self.close = rtl.name, rtl.reset, rtl.close

    def exchange(self, commands: Words, progress: Progress | None = None) -> Answer:
        words, cycles = self._rtl.exchange(addressed(self._config, self._number, commands), progress)
        return Answer(repacked(words, self._config.result_layout, self.level.result_layout), cycles)
