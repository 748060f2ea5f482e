"""The paper's three experiments, and the three that it leaves as future work."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neural_cortex.golden.errors import InputError, whole
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.network import Flags, Networks
from neural_cortex.golden.state import State

from . import defaults, verdicts
from . import patterns as stock
from .checks import input_rows, white_cells
from .history import History
from .trainer import MAX_HISTORY_VALUES, Trainer

FLIP_CHANCE = 0.05
TEST_IMAGES = 1000
LEAST_RIGHT, MOST_FALSE = 0.95, 0.01
IMAGES_PER_EPOCH = 100
COMPONENTS_PER_IMAGE = 2
LEAST_OVERLAP = 0.9


@dataclass
class Outcome:
    """One seed's run. `failure` says why it did not pass."""

    history: History
    failure: str | None
    figures: dict[str, Any] = field(default_factory=dict)
    state: State | None = None
    backend: str = "golden"
    cycles: int | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None


def _lock(trainer: Trainer, rows: Flags, epochs: int, order: str) -> list[Outcome]:
    count = len(defaults.distinct(rows))
    return [
        Outcome(
            history,
            verdicts.one_module_each(history, count) or verdicts.spares_thrash(history),
            {"settled_at_epoch": verdicts.settling_epoch(history)},
        )
        for history in trainer.train(rows, epochs, order=order, probe=verdicts.WINDOW)
    ]


def _forgetting_epochs(epochs: int) -> tuple[int, int, int]:
    return epochs, -(-epochs // 4), -(-epochs // 2)


def _forget(trainer: Trainer, rows: Flags, epochs: int, order: str) -> list[Outcome]:
    """Learn all the patterns, withhold the last, and bring it back."""
    _, withheld, restored = _forgetting_epochs(epochs)
    others = rows[(rows != rows[-1]).any(axis=1)]
    phases = zip(
        _lock(trainer, rows, epochs, order),
        trainer.train(others, withheld, order=order),
        _lock(trainer, rows, restored, order),
        strict=True,
    )
    return [
        Outcome(
            History.join([before.history, during, after.history]),
            before.failure or verdicts.forgets_one(before.history, during, -1) or after.failure,
            {
                **before.figures,
                "withheld_at_epoch": epochs,
                "restored_at_epoch": epochs + withheld,
                "relearned_at_epoch": epochs + withheld + after.figures["settled_at_epoch"],
            },
        )
        for before, during, after in phases
    ]


def _chance(trainer: Trainer, chance: float, *shape: int) -> Flags:
    """Random flags, with an axis of seeds put before the last."""
    return (trainer.draw(*shape) < int(chance * 2**64)).swapaxes(-1, -2)


def _feedback(trainer: Trainer, rows: Flags, epochs: int, order: str) -> list[Outcome]:
    """Recall through noise, by feedback and by simply lowering the thresholds below the top."""
    config = trainer.config
    trainer.set(feedback=0)
    outcomes = _lock(trainer, rows, epochs, order)
    shown = np.arange(TEST_IMAGES) % len(rows)
    noisy = rows[shown, None] ^ _chance(trainer, FLIP_CHANCE, TEST_IMAGES, config.inputs)
    random = _chance(trainer, 0.5, TEST_IMAGES, config.inputs)
    own = np.stack([outcome.history.fires[shown] for outcome in outcomes], axis=1)

    thresholds, wrong_input = config.each("threshold")[:-1], 2 * config.weight_limit
    for name, passes, lowering in (
        ("as trained", 0, [0] * len(thresholds)),
        ("lowered by one input", 0, [wrong_input] * len(thresholds)),
        ("lowered by relief", 0, config.each("relief")[:-1]),
        ("feedback", config.feedback, [0] * len(thresholds)),
    ):
        lowered = np.maximum(np.subtract(thresholds, lowering), 0)
        trainer.set(feedback=passes, **{f"threshold_{level}": value for level, value in enumerate(lowered)})
        fires = trainer.runner.query(noisy)[..., config.top.span]
        right = ((fires == own).all(axis=2) & (own.sum(axis=2) == 1)).mean(axis=0)
        false = trainer.runner.query(random)[..., config.top.span].any(axis=2).mean(axis=0)
        for outcome, *shares in zip(outcomes, right.tolist(), false.tolist(), strict=True):
            outcome.figures.setdefault("recall", {})[name] = dict(
                zip(("right", "false"), shares, strict=True)
            )

    for outcome in outcomes:
        recall = outcome.figures["recall"]["feedback"]
        if outcome.passed and (recall["right"] < LEAST_RIGHT or recall["false"] > MOST_FALSE):
            outcome.failure = f"feedback is not {LEAST_RIGHT:.0%} right with at most {MOST_FALSE:.0%} false"
    return outcomes


def _attend(trainer: Trainer, rows: Flags, epochs: int, order: str) -> list[Outcome]:
    outcomes = _lock(trainer, rows, epochs, order)
    for outcome in outcomes:
        in_use = outcome.history.enabled.sum(axis=1)
        outcome.figures |= {"most_modules": int(in_use.max()), "final_modules": int(in_use[-1])}
        if outcome.passed and in_use[-1] != outcome.history.locked[-1].sum():
            outcome.failure = "a spare module has not been reclaimed"
    return outcomes


def _components(trainer: Trainer, rows: Flags, epochs: int, order: str) -> list[Outcome]:
    """Find the patterns from fresh images in which each is drawn, or not, independently of the others."""
    chance = min(stock.BAR_CHANCE, COMPONENTS_PER_IMAGE / len(rows))

    def draw(present: Flags) -> Flags:
        return present.astype(np.float32) @ rows.astype(np.float32) > 0

    def next_epochs(count: int) -> Flags:
        return draw(_chance(trainer, chance, count, IMAGES_PER_EPOCH, len(rows)))

    histories = trainer.run(next_epochs, epochs, IMAGES_PER_EPOCH, rows)
    present = _chance(trainer, chance, TEST_IMAGES, len(rows))
    fires = trainer.runner.query(draw(present))[..., trainer.config.top.span]
    both = np.einsum("nsp,nsm->spm", present, fires, dtype=int)
    either = present.sum(axis=0)[:, :, None] + fires.sum(axis=0)[:, None] - both
    counts = (both > LEAST_OVERLAP * either).any(axis=2).sum(axis=1).tolist()
    return [
        Outcome(history, None if found == len(rows) else f"found {found} of {len(rows)}", {"found": found})
        for history, found in zip(histories, counts, strict=True)
    ]


class Experiment(NamedTuple):
    run: Callable[[Trainer, Flags, int, str], list[Outcome]]
    patterns: Callable[[], stock.Images]
    configure: Callable[[Flags], PMConfig]
    epochs: int
    needs: str | None = None
    """A key that the configuration must turn on."""


EXPERIMENTS = {
    "features": Experiment(_lock, stock.pairs, defaults.network, 500),
    "hierarchy": Experiment(_lock, stock.shapes, defaults.hierarchy, 2000),
    "forgetting": Experiment(_forget, stock.shapes, defaults.hierarchy, 2000),
    "feedback": Experiment(_feedback, stock.shapes, defaults.feedback, 2000, needs="feedback"),
    "attention": Experiment(_attend, stock.pairs, defaults.attention, 2000, needs="attention"),
    "bars": Experiment(_components, stock.bars, defaults.components, 300),
}


def total_epochs(name: str, epochs: int | None = None) -> int:
    """What `progress` will add up to."""
    epochs = epochs or EXPERIMENTS[name].epochs
    return sum(_forgetting_epochs(epochs)) if name == "forgetting" else epochs


def experiment_images(name: str, patterns: ArrayLike | None = None) -> Flags:
    """The patterns, or the experiment's own, as (patterns, height, width), True for +1."""
    if name not in EXPERIMENTS:
        raise InputError(f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    images = white_cells(EXPERIMENTS[name].patterns() if patterns is None else patterns)
    if images.ndim != 3 or not images.size:
        raise InputError(
            f"patterns must be shaped (patterns, height, width), none of them 0, not {images.shape}"
        )
    return images


def run_experiment(
    name: str,
    seeds: Sequence[int] = (0,),
    *,
    backend: str = "golden",
    config: PMConfig | None = None,
    patterns: ArrayLike | None = None,
    epochs: int | None = None,
    order: str = "shuffled",
    **options: Any,
) -> list[Outcome]:
    """An outcome for each seed; the golden model runs them all at once. `options` are those of `Trainer`."""
    images = experiment_images(name, patterns)
    experiment = EXPERIMENTS[name]
    config = config or experiment.configure(images)
    rows = input_rows(config, images)
    defaults.check_room(rows, config.top.size)
    if experiment.needs and not getattr(config, experiment.needs):
        raise InputError(f"the {name} experiment needs [pm] {experiment.needs} above 0")
    if name == "forgetting" and len(defaults.distinct(rows)) < 2:
        raise InputError("forgetting needs at least two different patterns")
    epochs = experiment.epochs if epochs is None else whole("epochs", epochs, 1, MAX_HISTORY_VALUES)

    trainer = Trainer(config, seeds, backend, **options)
    with closing(trainer.runner) as runner:
        outcomes = experiment.run(trainer, rows, epochs, order)
        if len(outcomes) == 1:
            outcomes[0].state = trainer.state() if trainer.rule is Networks else None
            outcomes[0].backend, outcomes[0].cycles = runner.name, runner.cycles
    return outcomes
