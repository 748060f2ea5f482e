"""What the stress bench is to do, worked out before the simulator starts."""

from typing import NamedTuple, Self

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Words

from ..base.vectors import words_between

PLAN_VARIABLE = "NEURAL_CORTEX_PLAN"
PACES = ((0.4, 0.4), (0.0, 0.0), (0.0, 0.85), (0.7, 0.0))
"""The chances of an idle and of a stall, round by round."""


class Round(NamedTuple):
    """Operations for a core just out of reset: a blank one, unless the core retains its contents."""

    commands: Words
    results: Words
    idle: float
    stall: float

    def between(self, start: int, stop: int | None = None) -> Self:
        """Only the operations from `start` up to `stop`."""
        commands, results = (words_between(words, start, stop) for words in (self.commands, self.results))
        return self._replace(commands=commands, results=results)


class Plan(NamedTuple):
    config: Config
    patience: int
    seed: int
    rounds: list[Round]
    retains: bool
