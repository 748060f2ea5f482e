"""One Python interface over the golden model, the simulators and a board."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .classifier.estimator import NeuralCortexClassifier as NeuralCortexClassifier
    from .classifier.evaluation import Scores as Scores
    from .classifier.folds import cross_validate as cross_validate
    from .classifier.interface import Classifier as Classifier
    from .comparison import compare as compare
    from .hierarchy.interface import Hierarchy as Hierarchy
    from .images.interface import Images as Images
    from .index.interface import Index as Index
    from .monitor.interface import Monitor as Monitor
    from .pm.interface import PM as PM

# Imported on first use, so that a command loads only the design that it needs.
_EXPORTS = {
    "Hierarchy": ".hierarchy.interface",
    "Images": ".images.interface",
    "Classifier": ".classifier.interface",
    "Index": ".index.interface",
    "Monitor": ".monitor.interface",
    "NeuralCortexClassifier": ".classifier.estimator",
    "PM": ".pm.interface",
    "Scores": ".classifier.evaluation",
    "compare": ".comparison",
    "cross_validate": ".classifier.folds",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_EXPORTS[name], __name__), name)


def __dir__() -> list[str]:
    return [*globals(), *_EXPORTS]
