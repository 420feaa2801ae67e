"""Hyperbound as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..base.errors import require
from ..columns.frames import is_frame
from ..columns.matrices import as_array, as_matrix
from ..columns.table import listed
from ..data import schema_of
from ..data.labels import indexed
from ..metrics import certified_accuracy
from ..model import Certificates
from ..model.labels import extended
from ..training import Settings, train


def _target(y: Any) -> np.ndarray:
    if y is None:
        raise ValueError("training requires y to be passed, but the target y is None")
    y = column_or_1d(as_array(y), warn=True)
    check_classification_targets(y)
    return y


def _best_scores(scores: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """(classes, rows)."""
    best = np.tile(scores.min(axis=1) - 1, (classes, 1))
    for label in np.unique(labels):
        best[label] = scores[:, labels == label].max(axis=1)
    return best


@dataclass(eq=False, repr=False, kw_only=True)
class HyperboundClassifier(ClassifierMixin, BaseEstimator):
    """A hyperdimensional classifier that proves a radius for each answer.

    The parameters are those of `hyperbound.train`, with `random_state` for its seed; None is
    chosen from the data. X may be an array, a data frame, a torch tensor or, for the ngram encoder,
    texts. After `fit`, `model_` is the `Model` to save and to build a core for.
    """

    encoder: str | None = None
    vsa: str | None = None
    method: str = "certified"
    dim: int | None = None
    levels: int | None = None
    prototypes: int | None = None
    spare: int | None = None
    prototype_bits: int | None = None
    rows: str | None = None
    eps: float | None = None
    norm: str | None = None
    bound: str | None = None
    epochs: int | None = None
    augment: bool | None = None
    smooth: bool | None = None
    validation: float | None = None
    device: str | None = None
    input_bits: int | None = None
    real: bool = False
    ngram: int | None = None
    bandwidth: float | None = None
    value_levels: int | None = None
    length: int | None = None
    hop: int | None = None
    segments: int | None = None
    zero_sum: bool | None = None
    certifier: str | None = None
    span: tuple[Any, Any] | None = None
    trim: float | None = None
    unit: Any = None
    random_state: Any = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _rows(self, X: Any, *, fitting: bool) -> Any:
        if Settings(encoder=self.encoder).takes_text:
            return X
        if is_frame(X):
            # The model matches columns by name, in any order, and encodes their categories.
            return validate_data(self, X, skip_check_array=True) if fitting else X
        if not fitting and schema_of(self.model_).has_categories:
            return X
        if getattr(X, "ndim", 2) > 2:
            validate_data(self, as_matrix(X), reset=fitting)
            return as_array(X)  # the model checks the order of the axes
        if hasattr(X, "detach") or np.ma.is_masked(X):
            X = as_matrix(X)
        return validate_data(self, X, reset=fitting, accept_sparse=True)

    def fit(self, X: Any, y: Any, groups: Any = None) -> "HyperboundClassifier":
        """With `groups`, the subject or recording of each row, whole groups are held out."""
        return self._train(self._rows(X, fitting=True), _target(y), groups, self.spare)

    def _train(
        self, rows: Any, y: np.ndarray, groups: Any, spare: int | None
    ) -> "HyperboundClassifier":
        settings = self.get_params() | {"spare": spare}
        seed = settings.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.model_ = train(rows, y, groups=groups, seed=seed, **settings)
        self.classes_ = self.model_.classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> "HyperboundClassifier":
        """Adapt the model to these rows, or train it on them if there is none yet.

        The first rows settle the encoder and the input ranges, and need two classes or more.
        Room is left for the other `classes`, and for `spare` more.
        """
        fitted = hasattr(self, "model_")
        rows, y = self._rows(X, fitting=not fitted), _target(y)
        if classes is not None:
            lacking = np.setdiff1d(y, classes).tolist()
            require(not lacking, f"y holds {listed(lacking)}, which is not among the classes")
        if fitted:
            self.model_ = self.model_.adapt(rows, y)
        else:
            awaited = 0 if classes is None else len(np.setdiff1d(classes, y))
            self._train(rows, y, None, (self.spare or 0) + awaited or None)
        names = extended(self.classes_, self.model_.classes)[0]
        names = names if classes is None else extended(names, np.unique(classes))[0]
        if len(names) > len(self.classes_):
            self.classes_ = indexed(names)[0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(self._rows(X, fitting=False))

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's best score; for two classes, the second's less the first's.

        A class that `partial_fit` was told of, but has seen no row of, scores below all others.
        """
        check_is_fitted(self)
        labels = extended(self.classes_, self.model_.classes)[1][self.model_.memory.labels]
        best = [
            _best_scores(trace.scores, labels, len(self.classes_))
            for _, trace in self.model_.traces(self._rows(X, fitting=False))
        ]
        scores = np.concatenate(best, axis=1, dtype=np.float64)
        return scores[1] - scores[0] if len(scores) == 2 else scores.T

    def certify(self, X: Any, *, bound: str = "chip", norm: str | None = None) -> Certificates:
        """The class of each row, and a radius within which it is proven not to change."""
        check_is_fitted(self)
        return self.model_.certify(self._rows(X, fitting=False), bound=bound, norm=norm)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, as_array(y), sample_weight)

    def certified_score(self, X: Any, y: Any, eps: float, **how: Any) -> float:
        """The share of rows that are right, with a radius above `eps`. `how` is for `certify`."""
        proven = self.certify(X, **how)
        return certified_accuracy(
            proven.prediction == column_or_1d(as_array(y)), proven.radius, eps
        )
