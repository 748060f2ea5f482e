"""How many mutants a short `compare --random` catches, of those that can change a result."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.sim.designs import vectors

from .bench import Round
from .events import watch
from .mutants import Mutant, Mutator
from .mutation import catch
from .rig import Rig
from .suite import suite
from .text_mutants import TextMutator

OPERATIONS = 500
SEEDS = range(5)
LONG_RUN = 10_000
SMALL_INDEXES: dict[str, Config] = {
    "list": IndexConfig(regions=6, columns=8, names=24, lanes=2),
    "bitmap": IndexConfig(regions=6, columns=8, names=24, lanes=2, engine="bitmap"),
    "packed": IndexConfig(regions=3, columns=12, names=256, lanes=4, radius=2, engine="packed"),
    "dense": IndexConfig(regions=1, columns=64, names=64, max_features=6, lanes=2, dense=(3, 4, 17, 40, 41)),
}


class Catches(NamedTuple):
    by_seed: list[set[Mutant]]
    at_full_rate: set[Mutant]
    """Those that any of the short runs catches, or a long one."""
    changing: set[Mutant]
    """Those, and the ones that only the suite catches, with its idles, stalls, resets and dumps."""


def shipped_rig(config: Config) -> Rig:
    """With the RAMs that `compare` simulates, which forgive more than the suite's own."""
    return Rig(config, partial(watch, pace=False), strict=False)


def measure_short_runs(rig: Rig, mutator: Mutator | TextMutator, seeds: Sequence[int] = SEEDS) -> Catches:
    def run(count: int, seed: int) -> list[Round]:
        return [Round("compare", *vectors(rig.config, count, seed))]

    mutants = mutator.mutants
    simulator = mutator.simulator(mutants)
    by_seed = [set(catch(simulator, run(OPERATIONS, seed), mutants)) for seed in seeds]
    caught = set().union(*by_seed)
    # A simulator with only the survivors is faster.
    left = [mutant for mutant in mutants if mutant not in caught]
    simulator = mutator.simulator(left)
    at_full_rate = caught | set(catch(simulator, run(LONG_RUN, max(seeds) + 1), left))
    left = [mutant for mutant in left if mutant not in at_full_rate]
    return Catches(by_seed, at_full_rate, at_full_rate | set(catch(simulator, suite(rig), left)))
