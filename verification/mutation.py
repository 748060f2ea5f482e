"""Mutation testing: how many random faults the comparison suite catches, and what the rest are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .bench import Bench, Round, Simulator
from .equivalence import proved_equivalent
from .events import NEVER
from .mutants import Mutant, Mutator
from .rig import Rig
from .suite import OPERATIONS, suite

WATCHED = "watched"
FURTHER_SEED = 1000
FURTHER_OPERATIONS = 2 * OPERATIONS


@dataclass
class Findings:
    """The survivors that are not proved equivalent face a longer suite, with other seeds."""

    caught: dict[Mutant, str] = field(default_factory=dict)
    """With the title of the round that failed, or `WATCHED`."""
    equivalent: list[Mutant] = field(default_factory=list)
    missed: list[Mutant] = field(default_factory=list)
    """The longer suite shows a wrong result or a hang."""
    retimed: list[Mutant] = field(default_factory=list)
    """Every result is right, but some come on other clocks."""
    silent: list[Mutant] = field(default_factory=list)
    """No difference was seen, and none was ruled out."""


def _play(
    simulator: Simulator, rounds: Sequence[Round], mutant: int, seed: int, *, watches: bool = True
) -> tuple[str | None, list[int]]:
    """The title of the first round to fail, and the clocks of the random rounds and the clusters.

    With `watches`, a fault that the rig watches for fails a round too, until the memories are damaged.
    """
    clocks = []
    with Bench(simulator, seed, mutant=mutant) as bench:
        for round in rounds:
            played = bench.play(round)
            if played.failed:
                return round.title, []
            watches &= round.upsets is None
            if watches and any(name.startswith(NEVER) for name in bench.seen):
                return WATCHED, []
            clocks += [played.clocks] * (round.title in ("cluster", "random"))
    return None, clocks


def _whole_clocks(simulator: Simulator, rounds: Sequence[Round], seed: int) -> list[int]:
    failure, clocks = _play(simulator, rounds, 0, seed)
    if failure:
        raise AssertionError(f"the core fails a {failure} round with no mutant selected")
    return clocks


def catch(
    simulator: Simulator, rounds: Sequence[Round], mutants: Sequence[Mutant], *, watches: bool = False
) -> dict[Mutant, str]:
    _whole_clocks(simulator, rounds, 0)
    failures = {mutant: _play(simulator, rounds, mutant.number, 0, watches=watches)[0] for mutant in mutants}
    return {mutant: title for mutant, title in failures.items() if title}


def examine(rig: Rig, mutator: Mutator) -> Findings:
    # Most mutants fall in the first round, and a simulator without them is faster.
    rounds = suite(rig)
    found = Findings(catch(mutator.simulator(mutator.mutants), rounds[:1], mutator.mutants, watches=True))
    left = [mutant for mutant in mutator.mutants if mutant not in found.caught]
    simulator = mutator.simulator(left)
    found.caught |= catch(simulator, rounds, left, watches=True)
    left = [mutant for mutant in left if mutant not in found.caught]
    if not rig.has_external_memory:  # As registers, its words are too many for ABC.
        found.equivalent = list(proved_equivalent(mutator.gates(left), left))

    further = suite(rig, FURTHER_SEED, FURTHER_OPERATIONS)
    usual = _whole_clocks(simulator, further, FURTHER_SEED)
    for mutant in left:
        if mutant not in found.equivalent:
            failure, clocks = _play(simulator, further, mutant.number, FURTHER_SEED)
            (found.missed if failure else found.retimed if clocks != usual else found.silent).append(mutant)
    return found
