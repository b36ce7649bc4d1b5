"""Weighted Ward clustering, to a number of clusters read off an error curve."""

import bisect
from collections.abc import Callable
from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_segclass._core import state
from sklearn_segclass._core.nested import fit_nested, fixed_seed, seeded_clone
from sklearn_segclass._core.rows import group_means, priority_sample
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.cluster._base import CenterClusterer, Partition
from sklearn_segclass.cluster._distances import Metric, own_distances
from sklearn_segclass.cluster._linkage import ward_labels
from sklearn_segclass.cluster._neural_gas import (
    NeuralGas,
    coarse_neural_gas,
    inertia_by_count,
)
from sklearn_segclass.cluster._screening import nearest_labels


class AdaptiveWard(CenterClusterer):
    """Weighted Ward clustering that chooses its number of clusters.

    It takes the fewest clusters at which `count_estimator`'s error stays within
    `error_ratio` of its error at `max_clusters`, found by bisection. No distance
    matrix is built.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Overrides the rule. Capped at the number of distinct rows.
    count_estimator : clusterer or None, default=None
        Takes ``n_clusters`` and has ``inertia_``. None means a coarse
        :class:`NeuralGas`: ``n_steps=None, initial_rate=0.5, final_rate=0.005,
        initial_range=None, final_range=0.01``.
    error_ratio : float, default=4.0
        How many times the least error is accepted. Higher gives fewer clusters.
    max_clusters : int, default=16
        The largest count tried.
    max_rows : int, default=5000
        Ward's time is quadratic. Past this many distinct rows it clusters a weighted
        sample of them, and the others join their nearest centre.
    random_state : int, RandomState or None, default=None
        Seeds that sample and `count_estimator`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        The cut of Ward's tree; :meth:`predict` takes the nearest centre instead.
    n_clusters_ : int
    inertia_ : float
        The weighted sum of squared distances to a row's own centre.
    error_curve_ : ndarray of shape (n_tried, 2)
        The counts that were tried, and the mean squared error of each.

    References
    ----------
    J. H. Ward, "Hierarchical grouping to optimize an objective function", Journal of
    the American Statistical Association 58(301), 1963.

    A. Pujol and L. Chen, "Coarse adaptive color image segmentation for visual object
    classification", section 3.2: the choice of the count.

    Examples
    --------
    >>> from sklearn_segclass import AdaptiveWard
    >>> X = [[0], [1], [10], [11], [30]]
    >>> AdaptiveWard(max_clusters=4, random_state=0).fit(X).n_clusters_
    3
    """

    saved = state.table(error_curve_=state.numbers("counts tried", "count and error"))

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        count_estimator: BaseEstimator | None = None,
        error_ratio: float = 4.0,
        max_clusters: int = 16,
        max_rows: int = 5000,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.count_estimator = count_estimator
        self.error_ratio = error_ratio
        self.max_clusters = max_clusters
        self.max_rows = max_rows
        self.random_state = random_state

    def _partition(self, rows: Array, weights: Array, metric: Metric) -> Partition:
        check_count(self.n_clusters, "n_clusters", optional=True)
        check_count(self.max_clusters, "max_clusters")
        check_count(self.max_rows, "max_rows")
        check_number(self.error_ratio, "error_ratio", positive=True)
        seed = fixed_seed(self.random_state)
        size = max(self.max_rows, self.n_clusters or self.max_clusters)
        kept, kept_weights = priority_sample(weights, size, seed)
        sample = rows[kept]

        n_clusters = self._count(sample, kept_weights, seed)
        labels = ward_labels(sample, kept_weights, n_clusters)
        centers, _ = group_means(sample, labels, kept_weights, n_clusters)
        if len(kept) < len(rows):
            of_sample = labels
            labels = nearest_labels(rows, centers.astype(rows.dtype), metric)
            labels[kept] = of_sample
            centers, _ = group_means(rows, labels, weights, n_clusters)
        centers = centers.astype(rows.dtype)
        return Partition(centers, labels, own_distances(rows, centers, labels, metric))

    def _count(self, rows: Array, weights: Array, seed: int) -> int:
        """Choose how many clusters (n_rows, n_features) rows get; set the curve."""
        count = min(self.n_clusters or self.max_clusters, len(rows))
        errors: dict[int, float] = {}
        if self.n_clusters is None:
            inertia = self._inertia_by_count(rows, weights, count, seed)

            def error(n_clusters: int) -> float:
                errors[n_clusters] = inertia(n_clusters) / weights.sum()
                return errors[n_clusters]

            limit = self.error_ratio * error(count)
            fewer = range(1, count)
            count = 1 + bisect.bisect_left(fewer, True, key=lambda n: error(n) <= limit)
        self.error_curve_ = np.reshape(sorted(errors.items()), (-1, 2))
        return count

    def _inertia_by_count(
        self, rows: Array, weights: Array, most: int, seed: int
    ) -> Callable[[int], float]:
        """Return the inertia on (n_rows, n_features), as a function of the count."""
        template = self.count_estimator
        if template is None:
            template = coarse_neural_gas()
        if type(template) is NeuralGas:
            own_seed = seed if template.random_state is None else template.random_state
            if isinstance(own_seed, Integral):
                return inertia_by_count(template, rows, weights, most, int(own_seed))
        estimator = seeded_clone(template, seed)

        def inertia(n_clusters: int) -> float:
            estimator.set_params(n_clusters=n_clusters)
            fit_nested(estimator, rows, weights=weights)
            return float(estimator.inertia_)

        return inertia
