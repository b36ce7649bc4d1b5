"""What the clusterers share: validation, weights as repetition, and their answers."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags

from sklearn_segclass._core import state
from sklearn_segclass._core.angles import angle_mask, wrap_columns
from sklearn_segclass._core.base import Estimator
from sklearn_segclass._core.rows import distinct_rows
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import (
    check_magnitude,
    check_table,
    check_weights,
    magnitude,
)
from sklearn_segclass.cluster._distances import (
    Metric,
    all_distances,
    move_empty_centers,
)
from sklearn_segclass.cluster._screening import assign, nearest_labels


class Partition(NamedTuple):
    """The result of clustering."""

    centers: Array  # (n_clusters, n_features)
    labels: Array  # (n_rows,)
    distances: Array  # (n_rows,): to the row's own centre


class CenterClusterer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator
):
    """A clusterer that describes each cluster by one centre.

    Subclasses give `_find_centers` or, if they find the labels too, `_partition`.
    """

    circular_features: ArrayLike | None = None
    _squared_distances = True

    saved = state.table(
        n_features_in_=state.size("features"),
        n_clusters_=state.size("clusters"),
        cluster_centers_=state.numbers("clusters", "features"),
        labels_=state.numbers("rows", kinds="i"),
        inertia_=state.number(),
    )

    def _find_centers(self, rows: Array, weights: Array, metric: Metric) -> Array:
        """Return the (n_clusters, n_features) centres.

        `rows`, (n_rows, n_features), are distinct, and their `weights` positive.
        """
        raise NotImplementedError

    def _partition(self, rows: Array, weights: Array, metric: Metric) -> Partition:
        """Cluster (n_rows, n_features) distinct rows, of positive weights."""
        return partition_by(self._find_centers(rows, weights, metric), rows, metric)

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
        weightless = inverse < 0
        if weightless.any():
            self.labels_[weightless] = nearest_labels(
                table[weightless], centers, metric
            )
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the index of the centre nearest to each row."""
        table, metric = self._validate(X, reset=False)
        return nearest_labels(table, self.cluster_centers_, metric)

    def transform(self, X: ArrayLike) -> Array:
        """Return the distance from each row to each centre.

        It is the L1 distance for :class:`L1KMeans`, and else the Euclidean one.
        """
        table, metric = self._validate(X, reset=False)
        distances = all_distances(table, self.cluster_centers_, metric).T
        return np.sqrt(distances, out=distances) if metric.squared else distances

    def score(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return minus the error of `X` against its nearest centres."""
        table, metric = self._validate(X, reset=False)
        distances = assign(table, self.cluster_centers_, metric).distance
        return -float(check_weights(sample_weight, len(table)) @ distances)

    def _validate(self, X: ArrayLike, reset: bool) -> tuple[Array, Metric]:
        """Return the (n_rows, n_features) table with its angles wrapped."""
        table = check_table(self, X, reset)
        if not reset:  # the centres may have been edited, and kernels check nothing
            centers = self.cluster_centers_
            if centers.shape[1:] != table.shape[1:]:
                raise ValueError(
                    f"Centres of shape {centers.shape} do not fit X, of {table.shape}."
                )
            check_magnitude(magnitude(centers), table.dtype, "the centres", False)
        names = getattr(self, "feature_names_in_", None)
        is_angle = angle_mask(self.circular_features, table.shape[1], names)
        return wrap_columns(table, is_angle), Metric(is_angle, self._squared_distances)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def partition_by(centers: Array, rows: Array, metric: Metric) -> Partition:
    """Give (n_rows, n_features) rows to their nearest centres; leave none empty."""
    centers = np.array(centers, rows.dtype, order="C")
    found = assign(rows, centers, metric)
    while move_empty_centers(rows, centers, found):
        found = assign(rows, centers, metric)
    return Partition(centers, *found)
