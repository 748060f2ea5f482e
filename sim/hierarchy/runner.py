"""The host's side of a hierarchy's core."""

from neural_cortex.golden.config import Contents
from neural_cortex.golden.hierarchy.contents import join_levels, loading_steps
from neural_cortex.golden.hierarchy.steps import Clear, Direct, Step
from neural_cortex.golden.hierarchy.words import addressed, decode_results, encode_step, repacked
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.layout import Words

from ..backends.contract import Progress
from ..base.runner import CoreRunner
from ..index.read_back import read_back
from ..index.runner import accepted_settings, check_loaded


class HierarchyRunner(CoreRunner):
    def run(self, step: Step, progress: Progress | None = None) -> Results:
        answer = self.backend.exchange(encode_step(self.config, step), progress)
        results = decode_results(self.config, step, *answer)
        if isinstance(step, Direct):
            self.settings[step.level] |= accepted_settings(results.config, step.operations, results)
        return results

    def contents(self) -> Contents:
        return join_levels([self._level_contents(number) for number in range(len(self.settings))])

    def _level_contents(self, number: int) -> Contents:
        config, level = self.config, self.config.levels[number]

        def exchange(commands: Words) -> Words:
            words = self.backend.exchange(addressed(config, number, commands)).words
            return repacked(words, config.result_layout, level.result_layout)

        return read_back(level, exchange, list(self.settings[number].values()))

    def load(self, contents: Contents) -> None:
        if self.is_board:
            self.run(Clear())
        for step in loading_steps(self.config, contents):
            check_loaded(self.name, self.run(step))
