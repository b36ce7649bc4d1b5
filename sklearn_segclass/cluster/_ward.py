"""Weighted Ward clustering, to a number of clusters read off an error curve."""

import bisect
from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_segclass import _state
from sklearn_segclass._jit import kernel
from sklearn_segclass._nested import fit_nested, fixed_seed, seeded_clone
from sklearn_segclass._rows import group_means, priority_sample
from sklearn_segclass._typing import Array, Seed
from sklearn_segclass._validation import check_count, check_number
from sklearn_segclass.cluster._base import CenterClusterer, Partition
from sklearn_segclass.cluster._distances import (
    Metric,
    argmin,
    column_distances,
    own_distances,
    padded_width,
)
from sklearn_segclass.cluster._neural_gas import (
    NeuralGas,
    coarse_neural_gas,
    inertia_by_count,
)
from sklearn_segclass.cluster._screening import nearest_labels

_FUSED = 3  # columns measured in the loop that weighs them: for colours, all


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

    F. Murtagh, "A survey of recent advances in hierarchical clustering algorithms",
    The Computer Journal 26(4), 1983: the chain of nearest neighbours.

    A. Pujol and L. Chen, "Coarse adaptive color image segmentation for visual object
    classification", section 3.2: the choice of the count.

    Examples
    --------
    >>> from sklearn_segclass import AdaptiveWard
    >>> X = [[0], [1], [10], [11], [30]]
    >>> AdaptiveWard(max_clusters=4, random_state=0).fit(X).n_clusters_
    3
    """

    saved = _state.table(error_curve_=_state.numbers("counts tried", "count and error"))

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
        labels = _ward_labels(sample, kept_weights, n_clusters)
        centers, _ = group_means(sample, labels, kept_weights, n_clusters)
        if len(kept) < len(rows):
            cut, labels = (
                labels,
                nearest_labels(rows, centers.astype(rows.dtype), metric),
            )
            labels[kept] = cut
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
        """Return `count_estimator`'s inertia as a function of its ``n_clusters``."""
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


class _Clusters(NamedTuple):
    """The clusters still unmerged, packed at the front of each array."""

    columns: Array  # (width, n_rows): their means, padded with zeros
    weights: Array  # (n_rows,)
    first_row: Array  # (n_rows,): the lowest index of a member


class _Scratch(NamedTuple):
    chain: Array  # (n_rows + 1,)
    mean: Array  # (width - _FUSED,)
    costs: Array  # (n_rows,)


def _ward_labels(rows: Array, weights: Array, n_clusters: int) -> Array:
    """Cut Ward's tree of (n_rows, n_features) rows; number clusters by first rows."""
    n = len(rows)
    columns = np.zeros((_FUSED + padded_width(max(rows.shape[1] - _FUSED, 0)), n))
    columns[: rows.shape[1]] = rows.T
    clusters = _Clusters(columns, weights.copy(), np.arange(n))
    scratch = _Scratch(
        np.empty(n + 1, int), np.empty(len(columns) - _FUSED), np.empty(n)
    )
    pairs, heights = np.empty((n - 1, 2), int), np.empty(n - 1)
    _chain(clusters, scratch, pairs, heights)
    kept, gone = pairs[np.argsort(heights, kind="stable")[: n - n_clusters]].T
    first_row = np.arange(n)
    first_row[gone] = kept
    while not np.array_equal(first_row, lower := first_row[first_row]):
        first_row = lower
    return (np.cumsum(first_row == np.arange(n), dtype=np.int32) - 1)[first_row]


@kernel
def _merge_costs(clusters: _Clusters, a: int, mean: Array, costs: Array) -> None:
    """Write the error that merging `a` with each of the first n clusters would add.

    That is w_a w_b / (w_a + w_b) |m_a - m_b|². `costs` is (n,), and `mean` is room.
    """
    columns, weights, own = clusters.columns, clusters.weights, clusters.weights[a]
    for j in range(len(mean)):
        mean[j] = columns[j + _FUSED, a]
    column_distances(columns[_FUSED:], mean, None, True, costs)
    x, y, z = columns[0], columns[1], columns[2]
    x_a, y_a, z_a = x[a], y[a], z[a]
    for i in range(len(costs)):
        apart = (x[i] - x_a) ** 2 + (y[i] - y_a) ** 2 + (z[i] - z_a) ** 2 + costs[i]
        costs[i] = apart * (own * weights[i] / (own + weights[i]))
    costs[a] = np.inf


@kernel
def _chain(
    clusters: _Clusters, scratch: _Scratch, pairs: Array, heights: Array
) -> None:
    """Follow nearest neighbours until two are each other's, merge them, and go on.

    `pairs`, (n_rows - 1, 2), gets the first rows of each two clusters, the lower one
    first, and `heights`, (n_rows - 1,), the cost of merging them.
    """
    columns, weights, first_row = clusters
    chain, mean, costs = scratch
    length = 0
    for step in range(len(heights)):
        last = len(heights) - step
        if length == 0:
            chain[0], length = 0, 1
        while True:
            a = chain[length - 1]
            _merge_costs(clusters, a, mean, costs[: last + 1])
            for i in range(length - 2):  # rounding must not lead the chain in a circle
                costs[chain[i]] = np.inf
            b = argmin(costs[: last + 1])
            if length > 1 and costs[chain[length - 2]] <= costs[b]:
                break
            chain[length] = b
            length += 1
        length -= 2
        b = chain[length]
        low, high = min(first_row[a], first_row[b]), max(first_row[a], first_row[b])
        pairs[step, 0], pairs[step, 1], heights[step] = low, high, costs[b]
        a, b = min(a, b), max(a, b)  # `a` holds the union, and `b` the last cluster
        share = weights[b] / (weights[a] + weights[b])
        for j in range(len(columns)):
            columns[j, a] += share * (columns[j, b] - columns[j, a])
            columns[j, b] = columns[j, last]
        weights[a], first_row[a] = weights[a] + weights[b], low
        weights[b], first_row[b] = weights[last], first_row[last]
        for i in range(length):
            if chain[i] == last:
                chain[i] = b
