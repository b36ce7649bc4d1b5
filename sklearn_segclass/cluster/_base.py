"""What the clusterers share: validation, weights as repetition, and `predict`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from sklearn_segclass import _state
from sklearn_segclass._base import Estimator
from sklearn_segclass._rows import distinct_rows
from sklearn_segclass._typing import Array
from sklearn_segclass._validation import check_table, check_weights
from sklearn_segclass.cluster._distances import Metric, fill_empty_clusters, nearest
from sklearn_segclass.color._hue import angle_mask, wrap


class CenterClusterer(ClusterMixin, Estimator):
    """A clusterer that describes each cluster by one centre.

    Subclasses give `_find_centers` or, if rows may lie off their nearest centre,
    `_partition`.
    """

    circular_features: ArrayLike | None = None
    _squared_distances = True

    saved = _state.table(
        n_features_in_=_state.size("features"),
        n_clusters_=_state.size("clusters"),
        cluster_centers_=_state.numbers("clusters", "features"),
        labels_=_state.numbers("rows", kinds="i"),
        inertia_=_state.number(),
    )

    def _find_centers(self, rows: Array, weights: Array, metric: Metric) -> Array:
        """Return the centres of distinct rows with positive weights."""
        raise NotImplementedError

    def _partition(
        self, rows: Array, weights: Array, metric: Metric
    ) -> tuple[Array, Array, Array]:
        """Return the centres, and each row's label and distance."""
        centers = np.array(
            self._find_centers(rows, weights, metric), rows.dtype, order="C"
        )
        found = fill_empty_clusters(
            rows, centers, metric, nearest(rows, centers, metric)
        )
        return centers, found.labels, found.distance

    def fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Cluster the rows of `X`. A weight counts as that many repetitions."""
        table, metric = self._validate(X, reset=True)
        rows, weights, inverse = distinct_rows(
            table, check_weights(sample_weight, len(table))
        )
        centers, labels, distances = self._partition(rows, weights, metric)
        self.cluster_centers_, self.n_clusters_ = centers, len(centers)
        self.inertia_ = float((weights * distances).sum())
        self.labels_ = labels[inverse]
        if (weightless := inverse < 0).any():
            self.labels_[weightless] = nearest(
                table[weightless], centers, metric
            ).labels
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the index of the centre nearest to each row."""
        table, metric = self._validate(X, reset=False)
        return nearest(table, self.cluster_centers_, metric).labels

    def score(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return minus the error of `X` against its nearest centres."""
        table, metric = self._validate(X, reset=False)
        distances = nearest(table, self.cluster_centers_, metric).distance
        return -float(check_weights(sample_weight, len(table)) @ distances)

    def _validate(self, X: ArrayLike, reset: bool) -> tuple[Array, Metric]:
        table = check_table(self, X, reset)
        is_angle = angle_mask(self.circular_features, table.shape[1])
        return wrap_columns(table, is_angle), Metric(is_angle, self._squared_distances)


def wrap_columns(table: Array, is_angle: Array) -> Array:
    """Return the table with its angles in [0, 360), as the distances need them."""
    angles = table[:, is_angle]
    if angles.size and not np.array_equal(wrapped := wrap(angles), angles):
        table = table.copy()
        table[:, is_angle] = wrapped
    return table
