"""Fault injection: accuracy against the share of stored bits that are flipped, on the RTL."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neural_cortex.cli.plots import figure
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Operations
from neural_cortex.golden.index.words import decode_results, encode_operations
from neural_cortex.golden.layout import Words
from neural_cortex.golden.pm import codes as pm_codes
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.contents import seeded_contents
from neural_cortex.golden.pm.words import commands, decode_fires, load_commands
from neural_cortex.hdl.lib.ram import Ram
from neural_cortex.sim.pm.patterns import pairs

from .bench import Bench, Round, Simulator
from .parts import Part
from .rig import Rig
from .suite import NO_UPSETS, link_rams, upsets

RATES = (0, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
INDEX = IndexConfig(regions=16, columns=32, names=256, lanes=4)
CHANGED_FEATURES = 4
NETWORK = PMConfig(modules=8, inputs=4, fold=8)
EPOCHS = 500

Curves = dict[str, NDArray[np.float64]]
"""Accuracies, shaped (trials, rates)."""


def _send(bench: Bench, words: Words, struck: Words | None = NO_UPSETS) -> Words:
    """The results, after these upsets, or with None after a reset."""
    played = bench.play(Round("faults", words, None, upsets=struck))
    if played.failed:
        raise AssertionError(f"the core failed to answer: {played.outcome.name}")
    return played.words


def _sessions(rig: Rig, trials: int) -> Iterator[tuple[Callable[..., Words], float, np.random.Generator]]:
    simulator = Simulator.of(rig)
    for trial in range(trials):
        for rate in RATES:
            with Bench(simulator, trial) as bench:
                yield partial(_send, bench), rate, np.random.default_rng(trial)


def _bitmaps(core: Part) -> list[Part]:
    return [ram for ram in core.all(Ram) if ram.ports.region is not None]


def index_accuracy(engine: str, trials: int) -> NDArray[np.float64]:
    """How often a stored vector is still the first match for a copy with some features redrawn."""
    config = replace(INDEX, engine=engine, lanes=INDEX.lanes if engine == "list" else 32)
    rig = Rig(config, exposed=link_rams if engine == "list" else _bitmaps)
    accuracies = []
    for send, rate, rng in _sessions(rig, trials):
        stored = rng.integers(config.columns, size=(config.names, config.regions))
        changed = rng.permuted(np.indices(stored.shape)[1], axis=1) < CHANGED_FEATURES
        queries = Operations.of(
            Op.QUERY, np.where(changed, rng.integers(config.columns, size=stored.shape), stored)
        )
        send(encode_operations(config, Operations.of(Op.STORE, stored)), None)
        words = send(encode_operations(config, queries), upsets(rig.targets, rate, rng))
        first = decode_results(config, queries, words).match_names[:, 0]
        accuracies.append(np.mean(first == np.arange(config.names)))
    return np.reshape(accuracies, (trials, len(RATES)))


def pm_accuracy(trials: int) -> Curves:
    """The share of the paper's six patterns that have a module which fires for them and for no other."""
    config, patterns = NETWORK, pairs().reshape(6, -1) > 0
    rig = Rig(config, exposed=lambda core: [ram for ram in core.all(Ram) if ".code_" in ram.path])
    queries = commands(config, pm_codes.Op.QUERY, inputs=patterns)

    def accuracy(words: Words) -> float:
        fires = decode_fires(config, words)
        return float((fires & (fires.sum(axis=0) == 1)).any(axis=1).mean())

    accuracies = []
    for send, rate, rng in _sessions(rig, trials):
        order = rng.permuted(np.tile(np.arange(len(patterns)), (EPOCHS, 1)), axis=1).ravel()
        training = commands(config, pm_codes.Op.LEARN, inputs=patterns[order])
        send(load_commands(config, seeded_contents(config, int(rng.integers(1 << 30)))), None)
        send(training)
        struck = upsets(rig.targets, rate, rng, bits=config.inputs * config.weight_bits)
        damaged = accuracy(send(queries, struck))
        send(training)
        accuracies.append((damaged, accuracy(send(queries))))
    damaged_curve, healed_curve = np.reshape(accuracies, (trials, len(RATES), 2)).transpose(2, 0, 1)
    return {"straight after the damage": damaged_curve, f"after {EPOCHS} more epochs": healed_curve}


def index_curves(trials: int) -> Curves:
    return {f"{engine} engine": index_accuracy(engine, trials) for engine in ("list", "bitmap")}


def plot(curves: Curves, what: str, measure: str, path: Path) -> None:
    """Each mean, in a band from the 10th to the 90th percentile of the trials."""
    with figure(path, 5.6, 3.3) as drawing:
        axes = drawing.subplots()
        percents = 100 * np.array(RATES)
        for (label, values), marker in zip(curves.items(), "os", strict=True):
            axes.plot(percents, 100 * values.mean(axis=0), marker=marker, label=label)
            axes.fill_between(percents, *np.percentile(100 * values, (10, 90), axis=0), alpha=0.15)
        axes.set_xscale("symlog", linthresh=percents[1], linscale=0.5)
        axes.set_xticks(percents, [f"{percent:g}" for percent in percents])
        axes.minorticks_off()
        axes.set(xlabel=f"{what} flipped (%)", ylabel=f"{measure} (%)", ylim=(-3, 103))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
