"""The classifier as a scikit-learn estimator. It needs the `sklearn` extra."""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from neural_cortex.golden.encoders.categories import spelling
from neural_cortex.golden.encoders.data import as_array, as_texts, has_long_integers
from neural_cortex.golden.errors import InputError

from .interface import Classifier

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("NeuralCortexClassifier needs scikit-learn: pip install scikit-learn") from error

_SETTLED_ROWS = 1 << 13


class NeuralCortexClassifier(ClassifierMixin, BaseEstimator):
    """Nearest patterns by an index, on any back end. Parameters left as None are chosen from the data.

    NaN is a gap. Strings are read as a file's cells are, and `text` names the columns to take as categories
    even so: by name, or in an array by number from 1. `partial_fit` adds rows to the running index.
    Until it has seen 8,192 rows it also keeps them, and chooses its settings anew whenever their number has
    doubled, so that a small first batch does not fix the encoder for good. With `replace` the first rows do
    fix it: they are protected, and a later row replaces the oldest later one when there is no room.

    After fitting, `classifier_` is the `Classifier`, with its `index`, `encoder` and `save`.
    """

    def __init__(
        self,
        *,
        levels: int | None = None,
        radius: int | None = None,
        top_k: int | None = None,
        group: int = 1,
        teach: bool = False,
        balance: bool = False,
        codes: bool = False,
        text: Collection[str] = (),
        board: str | None = None,
        names: int | None = None,
        backend: str = "golden",
        replace: bool = False,
    ) -> None:
        self.levels = levels
        self.radius = radius
        self.top_k = top_k
        self.group = group
        self.teach = teach
        self.balance = balance
        self.codes = codes
        self.text = text
        self.board = board
        self.names = names
        self.backend = backend
        self.replace = replace

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._examples(X, y, reset=True)
        self.classes_, self._first_rows = unique_labels(y), len(y)
        self._start(X, y)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """`classes` lists every class, and may be left out: a new class is learned when it comes."""
        first = not hasattr(self, "classifier_")
        X, y = self._examples(X, y, reset=first)
        known = [labels for labels in (classes, getattr(self, "classes_", None)) if labels is not None]
        self.classes_ = unique_labels(y, *known)
        if first:
            self._first_rows = len(y)
            self._start(X, y)
            return self
        if self._kept:
            self._kept.append((X.copy(), y.copy()))
        if sum(len(labels) for _, labels in self._kept) >= 2 * self._planned_rows:
            X, y = map(np.concatenate, zip(*self._kept, strict=True))
            self._start(X, y)
            # What the later batches taught must survive the new start.
            later = slice(self._first_rows, None)
            self.classifier_.review(self._table(X[later]), y[later], teach=self.teach)
        else:
            self.classifier_.learn(self._table(X), y, teach=self.teach)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        table = self._queries(X)
        return np.asarray(self.classes_[self._places(self.classifier_.predict(table).label)])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Calibrated on held-out training rows. A class of `classes_` that has had no row yet gets 0."""
        table = self._queries(X)
        learned = self.classifier_.predict_proba(table)
        probabilities = np.zeros((len(learned), len(self.classes_)))
        probabilities[:, self._places(self.classifier_.encoder.classes)] = learned
        return probabilities

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _examples(self, X: Any, y: Any, *, reset: bool) -> tuple[NDArray[Any], NDArray[Any]]:
        X, y = validate_data(self, _unmixed(X), y, reset=reset, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        classes = np.unique(y)
        if len({*map(spelling, as_texts(classes))}) < len(classes):
            raise InputError("two classes differ only in how they are written, as 3 and 3.0 do")
        return X, y

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._table(validate_data(self, _unmixed(X), reset=False, dtype=None, ensure_all_finite=False))

    def _places(self, classes: Iterable[str]) -> list[int]:
        """Where each of the classifier's classes stands in `classes_`."""
        places = {spelling(text): place for place, text in enumerate(as_texts(self.classes_))}
        return [places[text] for text in classes]

    def _table(self, X: NDArray[Any]) -> Any:
        return (
            dict(zip(self.feature_names_in_, X.T, strict=True)) if hasattr(self, "feature_names_in_") else X
        )

    def _start(self, X: NDArray[Any], y: NDArray[Any]) -> None:
        if hasattr(self, "classifier_"):
            self.classifier_.close()
        self.classifier_: Classifier = Classifier.fit(self._table(X), y, **self.get_params())
        self._planned_rows = len(y)
        self._kept = [(X.copy(), y.copy())] if len(y) < _SETTLED_ROWS and not self.replace else []


def _unmixed(X: Any) -> Any:
    """scikit-learn would force one type on all columns, though numbers, text and dates stand side by side."""
    if hasattr(X, "iloc") and X.ndim == 2:
        mixed = any(dtype.kind not in "biuf" for dtype in X.dtypes)
        if mixed or any(has_long_integers(as_array(column)) for _, column in X.items()):
            return X.astype(object)
    return as_array(X) if isinstance(X, list | tuple | np.ma.MaskedArray) else X
