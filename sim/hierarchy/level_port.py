"""One level of a running hierarchy, spoken to in that level's own words."""

from collections.abc import Sequence

from neural_cortex.golden.config import Contents
from neural_cortex.golden.hierarchy.config import LayeredConfig
from neural_cortex.golden.hierarchy.contents import join_levels
from neural_cortex.golden.hierarchy.words import addressed, repacked
from neural_cortex.golden.layout import Words

from ..backends.contract import Answer, Backend, Progress
from ..index.read_back import read_back


class LevelPort:
    """A `Backend` for the operations that do not climb."""

    def __init__(self, rtl: Backend, config: LayeredConfig, number: int) -> None:
        self._rtl, self._config, self._number = rtl, config, number
        self.level = config.levels[number]
        self.name, self.reset, self.close = rtl.name, rtl.reset, rtl.close

    def exchange(self, commands: Words, progress: Progress | None = None) -> Answer:
        words, cycles = self._rtl.exchange(addressed(self._config, self._number, commands), progress)
        return Answer(repacked(words, self._config.result_layout, self.level.result_layout), cycles)


def read_levels(config: LayeredConfig, rtl: Backend, settings: Sequence[Sequence[int]]) -> Contents:
    """`read_back` of every level."""
    ports = (LevelPort(rtl, config, number) for number in range(len(config.levels)))
    return join_levels([read_back(port.level, port, own) for port, own in zip(ports, settings, strict=True)])
