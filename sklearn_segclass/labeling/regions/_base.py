"""What the two classifiers share: validation, angles, and weights as repetition."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from sklearn_segclass._core import state
from sklearn_segclass._core.angles import angle_mask, embed_angles
from sklearn_segclass._core.base import Estimator
from sklearn_segclass._core.rows import distinct_rows
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import (
    FLOATS,
    check_magnitude,
    check_table,
    check_weights,
    magnitude,
)


class LabelledRows(NamedTuple):
    """The distinct labelled rows, with their summed weights."""

    rows: Array
    codes: Array  # indices into `classes_`
    weights: Array


class RowClassifier(ClassifierMixin, Estimator):
    """A classifier that gives each class a score, of which the highest wins."""

    circular_features: ArrayLike | None
    classes_: Array

    saved = state.table(n_features_in_=state.size("features"), classes_=state.classes())

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's class."""
        best = self._scores(self._rows(X)).argmax(axis=1)
        return self.classes_[best]

    def check_state(self) -> None:
        """Require one finite score for each class."""
        with np.errstate(all="ignore"):
            scores = self._scores(self._embed(np.zeros((1, self.n_features_in_))))
        if scores.shape != (1, len(self.classes_)) or not np.isfinite(scores).all():
            raise ValueError(
                f"The weights of {type(self).__name__} do not fit its classes."
            )

    def _scores(self, rows: Array) -> Array:
        """Return the (n_rows, n_classes) scores of (n_rows, n_inputs) embedded rows."""
        raise NotImplementedError

    def _samples(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> LabelledRows:
        """Check the training data, and set `classes_`."""
        table, targets = validate_data(self, X, y, dtype=list(FLOATS))
        check_magnitude(magnitude(table), table.dtype, "X", tiny_too=True)
        check_classification_targets(targets)
        self.classes_, codes = np.unique(targets, return_inverse=True)
        labelled = np.column_stack([self._embed(table), codes.astype(table.dtype)])
        rows, weights, _ = distinct_rows(
            labelled, check_weights(sample_weight, len(table))
        )
        return LabelledRows(rows[:, :-1], rows[:, -1].astype(int), weights)

    def _rows(self, X: ArrayLike) -> Array:
        return self._embed(check_table(self, X, reset=False))

    def _embed(self, table: Array) -> Array:
        """Turn (n_rows, n_features) into (n_rows, n_features + n_angles) inputs."""
        names = getattr(self, "feature_names_in_", None)
        is_angle = angle_mask(self.circular_features, table.shape[1], names)
        return embed_angles(table, is_angle)
