"""What `classify` found, as the rows of `--format` and the keys of `--report`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.operations import Results
from neural_cortex.golden.index.patterns import Integers
from neural_cortex.sim.classifier.evaluation import Scores, in_natural_order
from neural_cortex.sim.classifier.folds import CrossValidation
from neural_cortex.sim.classifier.interface import Classifier, Predictions
from neural_cortex.sim.classifier.tuning.trust import shortfall

Report = dict[str, Any]

_RARE = 1 / 2  # of the commonest class's rows
_POOR_RECALL = 1 / 2
_EXPECTED_ROWS = 5  # A class that should have had this many predictions does not get none by chance.


class Answers(NamedTuple):
    rows: Integers
    """Each one's place in its table."""
    predictions: Predictions
    actual: NDArray[np.object_]
    """'' where the table has no label."""
    fold: Integers | None = None

    def records(self) -> Iterator[dict[str, Any]]:
        found = self.predictions
        columns = {
            "row": self.rows + 1,
            "label": found.label,
            **(
                {"actual": np.where(self.actual == "", np.array(None), self.actual)}
                if any(self.actual)
                else {}
            ),
            "status": found.status,
            "score": found.score,
            "cycles": np.full(len(self.rows), None) if found.cycles is None else found.cycles,
            "confidence": found.confidence.round(4),
            **({} if self.fold is None else {"fold": self.fold + 1}),
        }
        for values in zip(*(column.tolist() for column in columns.values()), strict=True):
            yield dict(zip(columns, values, strict=True))


def on_answers(answers: Answers, learned: Counter[str] | None, balanced: bool) -> Report:
    """`learned` counts each class's training rows, unless a saved classifier brought them."""
    found = answers.predictions
    scores = Scores.of(answers.actual, found.label)
    never = scores.never_predicted
    if learned and not scores.rows:
        often = (
            label
            for label in learned
            if learned[label] * len(found.label) >= _EXPECTED_ROWS * learned.total()
        )
        never = in_natural_order(label for label in often if not scores.predicted[label])
    counts = scores.rows if learned is None else learned
    rare = _RARE * max(counts.values(), default=0)
    missed = dict.fromkeys(
        [*never, *(label for label, share in scores.recall.items() if share < _POOR_RECALL)]
    )
    return {
        **_accuracy(scores),
        "rows": len(answers.rows),
        "recall": scores.recall,
        "classes": {
            label: {key: getattr(scores, key)[label] for key in ("rows", "right", "predicted")}
            for label in in_natural_order(scores.rows | scores.predicted)
        },
        "never_predicted": never,
        "rare_and_missed": [label for label in missed if 0 < counts[label] <= rare],
        "balance": balanced,
        "statuses": dict(Counter(found.status.tolist()).most_common()),
        **_identified(answers),
    }


def _identified(answers: Answers) -> Report:
    found = answers.predictions
    right = (found.label == answers.actual)[(found.status == "identified") & (answers.actual != "")]
    return {
        "identified_accuracy": float(right.mean()) if len(right) else None,
        "shortfall": shortfall(int(right.sum()), len(right)),
    }


def on_classifier(classifier: Classifier, lessons: Results | None, predictions: Predictions | None) -> Report:
    index = classifier.index
    return {
        "backend": index.backend,
        **_cycles([lessons], predictions, counted=index.is_clocked),
        "seconds": classifier.seconds,
        "caution": classifier.caution(),
        **_design(classifier.encoder, classifier.config, classifier.names),
    }


def on_folds(done: CrossValidation) -> Report:
    lessons = [fold.lessons for fold in done.folds]
    return {
        "backend": done.backend,
        **_cycles(lessons, done.predictions, counted=done.predictions.cycles is not None),
        "seconds": done.seconds,
        "names": max(fold.names for fold in done.folds),
        "folds": [
            _accuracy(fold.scores) | _design(fold.plan.encoder, fold.plan.config, fold.names)
            for fold in done.folds
        ],
    }


def _accuracy(scores: Scores) -> Report:
    return {
        "accuracy": scores.accuracy,
        "balanced_accuracy": scores.balanced_accuracy,
        "right": scores.right.total(),
        "labelled": scores.rows.total(),
    }


def _cycles(lessons: Sequence[Results | None], predictions: Predictions | None, *, counted: bool) -> Report:
    def total(*batches: Any) -> int | None:
        return sum(int(each.cycles.sum()) for each in batches if each is not None) if counted else None

    return {
        "learn_cycles": total(*lessons),
        "query_cycles": total(predictions),
        "cycles": total(*lessons, predictions),
    }


def _design(encoder: TableEncoder, config: IndexConfig, names: int) -> Report:
    return {
        "names": names,
        "columns_used": encoder.names,
        "projection": encoder.projection.outputs if encoder.projection else None,
        "levels": encoder.levels,
        "config": config.to_table(),
    }
