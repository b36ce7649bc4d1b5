"""Weighted Ward clustering, to a number of clusters read off an error curve."""

import bisect
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator

from sklearn_segclass import _state
from sklearn_segclass._jit import kernel
from sklearn_segclass._nested import fit_nested, fixed_seed, seeded_clone
from sklearn_segclass._rows import group_means, priority_sample
from sklearn_segclass._typing import Array, Seed
from sklearn_segclass._validation import check_count, check_number
from sklearn_segclass.cluster._base import CenterClusterer
from sklearn_segclass.cluster._distances import Metric, argmin, nearest
from sklearn_segclass.cluster._neural_gas import NeuralGas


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
        Takes ``n_clusters`` and has ``inertia_``. None means :class:`NeuralGas`.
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

    def _partition(
        self, rows: Array, weights: Array, metric: Metric
    ) -> tuple[Array, Array, Array]:
        check_count(self.n_clusters, "n_clusters", optional=True)
        check_count(self.max_clusters, "max_clusters")
        check_count(self.max_rows, "max_rows")
        check_number(self.error_ratio, "error_ratio", positive=True)
        seed = fixed_seed(self.random_state)
        size = max(self.max_rows, self.n_clusters or self.max_clusters)
        kept, kept_weights = priority_sample(weights, size, seed)
        sample = rows[kept]

        n_clusters = self._count(sample, kept_weights, seed)
        cut = _ward_labels(sample, kept_weights, n_clusters)
        centers = group_means(sample, cut, kept_weights, n_clusters)[0].astype(
            rows.dtype
        )
        labels = cut
        if len(kept) < len(rows):
            labels = nearest(rows, centers, metric).labels
            labels[kept] = cut
            centers = group_means(rows, labels, weights, n_clusters)[0].astype(
                rows.dtype
            )
        offsets = rows - centers[labels]
        return centers, labels, np.einsum("ij,ij->i", offsets, offsets)

    def _count(self, rows: Array, weights: Array, seed: int) -> int:
        errors: dict[int, float] = {}
        template = self.count_estimator
        estimator = seeded_clone(NeuralGas() if template is None else template, seed)

        def error(n_clusters: int) -> float:
            fit_nested(
                estimator.set_params(n_clusters=n_clusters), rows, weights=weights
            )
            errors[n_clusters] = estimator.inertia_ / weights.sum()
            return errors[n_clusters]

        count = min(self.n_clusters or self.max_clusters, len(rows))
        if self.n_clusters is None:
            limit = self.error_ratio * error(count)
            counts = range(1, count)
            count = 1 + bisect.bisect_left(
                counts, True, key=lambda n: error(n) <= limit
            )
        self.error_curve_ = np.reshape(sorted(errors.items()), (-1, 2))
        return count


class _Clusters(NamedTuple):
    """The clusters still unmerged, packed at the front of each array."""

    columns: Array  # (n_features, n): their means
    weights: Array
    member: Array  # one row of each


def _ward_labels(rows: Array, weights: Array, n_clusters: int) -> Array:
    n = len(rows)
    clusters = _Clusters(
        np.array(rows.T, float, order="C"), weights.copy(), np.arange(n)
    )
    pairs, heights = np.empty((n - 1, 2), int), np.empty(n - 1)
    _chain(clusters, np.empty(n + 1, int), np.empty(n), pairs, heights)
    joined = pairs[np.argsort(heights, kind="stable")[: n - n_clusters]]
    graph = coo_array((np.ones(len(joined)), joined.T), shape=(n, n))
    return connected_components(graph, directed=False)[1]


@kernel
def _merge_costs(clusters: _Clusters, a: int, costs: Array) -> None:
    """Fill in the error that merging `a` with each cluster would add."""
    for i in range(len(costs)):
        costs[i] = 0
    for j in range(len(clusters.columns)):
        column, value = clusters.columns[j], clusters.columns[j, a]
        for i in range(len(costs)):
            costs[i] += (column[i] - value) ** 2
    weights, own = clusters.weights, clusters.weights[a]
    for i in range(len(costs)):
        costs[i] *= own * weights[i] / (own + weights[i])
    costs[a] = np.inf


@kernel
def _chain(
    clusters: _Clusters, chain: Array, costs: Array, pairs: Array, heights: Array
) -> None:
    """Follow nearest neighbours until two are each other's, merge them, go on."""
    columns, weights, member = clusters
    length = 0
    for step in range(len(heights)):
        last = len(heights) - step
        if length == 0:
            chain[0], length = 0, 1
        while True:
            a = chain[length - 1]
            _merge_costs(clusters, a, costs[: last + 1])
            for i in range(length - 2):  # rounding must not lead the chain in a circle
                costs[chain[i]] = np.inf
            b = argmin(costs[: last + 1])
            if length > 1 and costs[chain[length - 2]] <= costs[b]:
                break
            chain[length] = b
            length += 1
        length -= 2
        b = chain[length]
        pairs[step, 0], pairs[step, 1], heights[step] = member[a], member[b], costs[b]
        a, b = min(a, b), max(a, b)
        share = weights[b] / (weights[a] + weights[b])
        for j in range(len(columns)):
            columns[j, a] += share * (columns[j, b] - columns[j, a])
            columns[j, b] = columns[j, last]
        weights[a] += weights[b]
        weights[b], member[b] = weights[last], member[last]
        for i in range(length):
            if chain[i] == last:
                chain[i] = b
