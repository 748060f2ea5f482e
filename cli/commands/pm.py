"""`neural-cortex pm`: predictability-minimization modules, in an experiment or on a data set."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neural_cortex.golden.designs import load_config
from neural_cortex.golden.errors import InputError, about
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.network import Flags
from neural_cortex.sim.backends.serial import board_config
from neural_cortex.sim.pm.experiments import (
    EXPERIMENTS,
    Outcome,
    experiment_images,
    run_experiment,
    total_epochs,
)
from neural_cortex.sim.pm.history import History
from neural_cortex.sim.pm.trainer import ORDERS, RULES

from .. import options, pm_data
from ..output import notice, progress, write_report, write_rows
from ..pm_plots import plot_history
from ..readers.table import read_array

_ON_DATA = {"learn": pm_data.learn, "respond": pm_data.respond}


class _Unchosen(str):
    """Marks the default back end, which the golden model replaces for jobs that only it can run."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    number = options.whole_number
    parser.add_argument(
        "experiment", choices=[*EXPERIMENTS, *_ON_DATA], help="an experiment, or what to do with FILE"
    )
    file = parser.add_argument(
        "train", type=Path, metavar="[FILE]", help="a table, an .npy, a picture or a folder of pictures"
    )
    file.required = False  # With nargs="?", argparse would refuse a FILE that follows an option.
    parser.add_argument("--config", type=Path, metavar="CONFIG", help="a [pm] table to use, not the paper's")
    parser.add_argument(
        "--patterns", type=Path, metavar="FILE", help="an .npy of +1 and -1, shaped (patterns, height, width)"
    )
    parser.add_argument(
        "--seed", type=number, default=0, metavar="S", help="for weights and order (default: 0)"
    )
    parser.add_argument(
        "--seeds", type=number, default=1, metavar="N", help="run N seeds from S at once, on the golden model"
    )
    parser.add_argument("--epochs", type=number, metavar="N", help="train for this long, not the usual time")
    parser.add_argument(
        "--order",
        choices=ORDERS,
        default=ORDERS[0],
        help="random is independent draws (default: %(default)s)",
    )
    parser.add_argument(
        "--rule",
        choices=RULES,
        default="integer",
        help="printed is the paper's equations, on the golden model",
    )
    parser.add_argument(
        "--compare", action="store_true", help="check every RTL answer against the golden model"
    )
    options.add_plot(parser, "draw strength by epoch, and the weights")
    options.add(parser, "--save", "--backend", "--format", "--report", "--waves")
    pm_data.add_options(parser)
    parser.set_defaults(backend=_Unchosen("rtl"))


def run(arguments: argparse.Namespace) -> int:
    if arguments.train and arguments.patterns:
        raise InputError("give FILE or --patterns, not both")
    arguments.patterns = arguments.train or arguments.patterns
    if arguments.experiment in _ON_DATA:
        if arguments.seeds != 1 or arguments.rule != "integer":
            raise InputError(f"--seeds and --rule are for the experiments, not for pm {arguments.experiment}")
        return _ON_DATA[arguments.experiment](arguments)
    for option in pm_data.OPTIONS:
        if getattr(arguments, option) is not None:
            raise InputError(f"--{option} is for pm learn and pm respond, not for an experiment")
    return _run_experiment(arguments)


def _run_experiment(arguments: argparse.Namespace) -> int:
    name, backend = arguments.experiment, str(arguments.backend)
    if isinstance(arguments.backend, _Unchosen) and (arguments.rule == "printed" or arguments.seeds > 1):
        backend = "golden"
    if arguments.seeds > 1 and (arguments.plot or arguments.save):
        raise InputError("--plot and --save are for one seed; leave out --seeds")
    if arguments.rule == "printed" and arguments.save:
        raise InputError("--save cannot keep the printed rule's floating-point weights")
    images, seeds = _images(name, arguments.patterns), range(arguments.seed, arguments.seed + arguments.seeds)
    with progress(total_epochs(name, arguments.epochs), name, "epoch") as advance:
        outcomes = run_experiment(
            name,
            seeds,
            backend=backend,
            config=_config(arguments.config, backend),
            patterns=images,
            epochs=arguments.epochs,
            order=arguments.order,
            rule=arguments.rule,
            check=arguments.compare,
            waves=arguments.waves,
            progress=advance,
        )

    first = outcomes[0]
    if arguments.save and first.state:
        first.state.save(arguments.save)
    report = _report(arguments, first)
    if len(outcomes) > 1:
        rows = [_seed_row(seed, outcome) for seed, outcome in zip(seeds, outcomes, strict=True)]
        summary = [f"{name}: {sum(outcome.passed for outcome in outcomes):,} of {len(seeds):,} seeds passed."]
        report["seeds"] = rows
    else:
        rows, summary = list(_module_rows(first.history)), list(_summary(arguments, first))
    write_report(arguments.report, report)
    if arguments.plot:
        title = f"{name}, seed {arguments.seed}, {arguments.rule} rule"
        plot_history(arguments.plot, first.history, title, shape=images.shape[1:], figures=first.figures)
    write_rows(rows, arguments.format)
    (print if arguments.format == "table" else notice)("\n".join(["", *summary]))
    if len(outcomes) == 1 and not first.history.fires.any():
        pm_data.notice_silence(first.history.config, first.history.fires)
    return 0


def _images(name: str, path: Path | None) -> Flags:
    patterns = None if path is None else read_array(path, 3)
    with about(path):
        return experiment_images(name, patterns)


def _config(path: Path | None, backend: str) -> PMConfig | None:
    config = load_config(path) if path else board_config(backend)
    if config is not None and not isinstance(config, PMConfig):
        raise InputError(f"{path or backend}: pm needs a [pm] table, not [{config.table}]")
    return config


def _report(arguments: argparse.Namespace, outcome: Outcome) -> dict[str, Any]:
    history = outcome.history
    return {
        "experiment": arguments.experiment,
        "rule": arguments.rule,
        "seed": arguments.seed,
        "backend": outcome.backend,
        "epochs": len(history),
        "cycles": outcome.cycles,
        "passed": outcome.passed,
        "failure": outcome.failure,
        **outcome.figures,
        "weights": history[-1],
        "locked": history.locked[-1],
        "enabled": history.enabled[-1],
        "fires": [np.flatnonzero(fires) for fires in history.fires],
        "config": history.config.to_table(),
    }


def _seed_row(seed: int, outcome: Outcome) -> dict[str, Any]:
    figures = dict(outcome.figures)
    recall = figures.pop("recall", {}).get("feedback", {})
    status = "passed" if outcome.passed else "failed"
    return {"seed": seed, "status": status, **figures, **recall, "failure": outcome.failure}


def _module_rows(history: History) -> Iterator[dict[str, Any]]:
    ends = zip(history.enabled[-1], history.locked[-1], history.strength[-1], history.fires.T, strict=True)
    for module, (enabled, locked, strength, fires) in enumerate(ends):
        yield {
            "module": module,
            "status": "unused" if not enabled else "locked" if locked else "spare",
            "strength": round(float(strength), 2),
            "fires_for": np.flatnonzero(fires).tolist(),
        }


def _summary(arguments: argparse.Namespace, outcome: Outcome) -> Iterator[str]:
    verdict = "passed" if outcome.passed else f"did not pass: {outcome.failure}"
    cycles = "" if outcome.cycles is None else f", {outcome.cycles:,} cycles"
    yield f"{arguments.experiment} {verdict} ({len(outcome.history):,} epochs on {outcome.backend}{cycles})."
    if arguments.compare:
        yield "The RTL matched the golden model in every output, and in every weight at each epoch's end."
    for key, value in outcome.figures.items():
        if key != "recall" and (outcome.passed or not key.endswith("_at_epoch")):
            yield f"  {key.replace('_', ' ')}: {value:,}"
    for way, shares in outcome.figures.get("recall", {}).items():
        yield f"  {way}: {shares['right']:.1%} right with noise, {shares['false']:.1%} fire at random"
