"""`python -m verification`: the full runs behind docs/verification.md. Exits with 1 if a check fails."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from neural_cortex.golden.designs import load_config
from neural_cortex.golden.errors import RunError

from . import faults
from .bench import Simulator
from .corners import measure
from .designs import DESIGNS
from .formal.proofs import PROOFS
from .lines import measure_lines
from .mutants import Mutator
from .mutation import examine
from .short_runs import SMALL_INDEXES, measure_short_runs, shipped_rig
from .suite import rig_for
from .text_mutants import TextMutator

MUTANTS: dict[str, tuple[int, tuple[str, ...]]] = {
    "list": (120, ()),
    "bitmap": (150, ()),
    "pm": (250, ()),
    "pm-respond": (150, ()),
    "packed": (240, ("engine",)),
    "packed-jaccard": (80, ("engine.selector",)),
    "dense": (120, ("engine.counting",)),
    "pool": (160, ("engine.counting", "acceptance")),
    "bitmap-ranked": (120, ("engine.recounter", "acceptance")),
    "witnesses": (120, ("acceptance",)),
    "taught": (80, ("control", "acceptance")),
    "replacing": (100, ("control", "name_queue")),
    "sdram": (40, ("modelled.core.engine",)),
    "axi": (40, ("modelled.core.engine", "modelled.core.memory_master")),
    "monitor": (150, ()),
    "monitor-frozen": (60, ()),
}
"""How many each design gets, and in which of its parts. With none named, they are anywhere in the core."""
LEAST_SHARE = 0.95
SHORT_RUN_MUTANTS = 150
LEAST_SHORT_RUN_SHARE = 0.9


def formal(arguments: argparse.Namespace) -> bool:
    passed = True
    for name in arguments.only or PROOFS:
        proof = PROOFS[name]
        for what, verdict in (("claims", proof.check_claims()), ("covers", proof.check_covers())):
            outcome = "pass" if verdict.passed else "FAIL"
            print(f"{name} ({proof.method.name.lower()}) {what} {outcome}: {verdict.detail}", flush=True)
            passed &= verdict.passed
    return passed


def corners(arguments: argparse.Namespace) -> bool:
    reached: dict[str, list[str]] = {}
    passed = True
    for design in arguments.only or DESIGNS:
        rig = rig_for(design)
        coverage = measure(rig, Simulator.of(rig))
        print(f"{design}: {coverage.clocks:,} clocks, faults: {coverage.faults or 'none'}", flush=True)
        passed &= not coverage.faults
        for corner, hit in coverage.reached.items():
            reached.setdefault(corner, []).extend([design] * hit)
    for corner, designs in sorted(reached.items()):
        print(f"{corner}: {', '.join(designs) or 'NOT REACHED'}")
    print(dict(Counter(corner.partition(":")[0] for corner in sorted(reached))))
    print(f"{sum(map(bool, reached.values()))} of {len(reached)} corners reached")
    return passed and all(reached.values())


def lines(arguments: argparse.Namespace) -> bool:
    passed = True
    for design in arguments.only or DESIGNS:
        points, missed = measure_lines(DESIGNS[design])
        share = 1 - len(missed) / points
        print(
            f"{design}: {points - len(missed):,} of {points:,} points, {share:.2%}",
            *missed,
            sep="\n    ",
            flush=True,
        )
        passed &= share >= LEAST_SHARE
    return passed


def mutation(arguments: argparse.Namespace) -> bool:
    passed = True
    for design in arguments.only or MUTANTS:
        rig = rig_for(design)
        count, parts = MUTANTS.get(design, (200, ()))
        mutator = Mutator(rig, count, arguments.seed, parts)
        found = examine(rig, mutator)
        print(f"{design}: {len(found.caught)} caught, by round {dict(Counter(found.caught.values()))}")
        for kind in ("equivalent", "missed", "retimed", "silent"):
            print(f"  {len(getattr(found, kind))} {kind}", *getattr(found, kind), sep="\n    ", flush=True)
        caught, unproved = len(found.caught), len(mutator.mutants) - len(found.equivalent)
        differing = unproved - len(found.silent)
        print(f"  {caught / differing:.1%} of those that differ, {caught / unproved:.1%} of the unproved")
        passed &= caught >= LEAST_SHARE * differing and not found.missed
    return passed


def short_runs(arguments: argparse.Namespace) -> bool:
    passed = True
    configs = {str(file): load_config(file) for file in arguments.config}
    configs = configs or {name: SMALL_INDEXES[name] for name in arguments.only or SMALL_INDEXES}
    for name, config in configs.items():
        for kind, make in (("netlist", Mutator), ("text", TextMutator)):
            rig = shipped_rig(config)  # Amaranth converts a design only once
            catches = measure_short_runs(rig, make(rig, SHORT_RUN_MUTANTS, arguments.seed))
            counts, changing = [len(caught) for caught in catches.by_seed], len(catches.changing)
            print(
                f"{name}, {kind}: {changing} change a result, {len(catches.at_full_rate)} at full rate; "
                f"caught by each seed {counts}, {min(counts) / changing:.1%} to {max(counts) / changing:.1%}",
                *sorted(catches.changing - set.intersection(*catches.by_seed)),
                sep="\n    ",
                flush=True,
            )
            passed &= min(counts) >= LEAST_SHORT_RUN_SHARE * changing
    return passed


def inject(arguments: argparse.Namespace) -> bool:
    print("fault rate", *faults.RATES, sep="\t")
    for name, curves, what, accuracy in (
        ("index", faults.index_curves(8), "column memory bits", "right first match"),
        ("pm", faults.pm_accuracy(40), "code weight bits", "patterns with their own module"),
    ):
        faults.plot(curves, what, accuracy, arguments.plots / f"faults-{name}.png")
        for label, values in curves.items():
            print(label, *(f"{mean:.1%}" for mean in values.mean(axis=0)), sep="\t")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m verification", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def add(name: str, run: object, summary: str, choices: object = None) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary)
        command.set_defaults(run=run)
        if isinstance(choices, dict):
            command.add_argument("--only", nargs="+", choices=choices, help="these, instead of all")
        return command

    add("formal", formal, "prove the properties, and reach their covers", PROOFS)
    add("corners", corners, "measure functional coverage", DESIGNS)
    add("lines", lines, "measure line coverage", DESIGNS)
    add("mutation", mutation, "run mutants against the suite", DESIGNS).add_argument(
        "--seed", type=int, default=1
    )
    short = add(
        "short-runs", short_runs, "run mutants against `compare --random 500`, on five seeds", SMALL_INDEXES
    )
    short.add_argument("--seed", type=int, default=1, help="picks the mutants")
    short.add_argument(
        "--config", nargs="+", type=Path, default=[], help="these, instead of four small indexes"
    )
    add("faults", inject, "plot accuracy against fault rate").add_argument(
        "--plots", type=Path, default=Path("docs/images")
    )
    arguments = parser.parse_args()
    try:
        return 0 if arguments.run(arguments) else 1
    except RunError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
