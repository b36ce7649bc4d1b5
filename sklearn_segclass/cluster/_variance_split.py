"""Deelers and Auwatanamongkol's partition along the axis of highest variance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from sklearn_segclass._core.angles import FULL_TURN, wrap_columns
from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.cluster._base import CenterClusterer
from sklearn_segclass.cluster._distances import Metric

_N_ARCS = 72  # places at which the circle of an angle may be opened


class VarianceSplitInit(CenterClusterer):
    """Cluster by cutting the worst cell across its axis of highest variance.

    Each cut lies where the squared error of the two halves is least. There is no
    randomness. It also serves as the `init` of :class:`L1KMeans` and of
    :class:`sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Capped at the number of distinct rows. None stops on `max_error`.
    max_error : float, default=0.14
        Stop once the squared error is at most this share of one cluster's. The
        default gives about 15 clusters on a photo's HSV block features.
    max_clusters : int, default=64
        Where `max_error` gives up, as it has to on noise.
    circular_features : array-like of int, str or bool, default=None
        Columns that hold angles in degrees.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The cells' means.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre.
    n_clusters_ : int
    inertia_ : float
        The weighted sum of squared distances to the nearest centre.

    References
    ----------
    S. Deelers and S. Auwatanamongkol, "Enhancing k-means algorithm with initial cluster
    centers derived from data partitioning along the data axis with the highest
    variance", Proceedings of World Academy of Science, Engineering and Technology 26,
    2007.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn_segclass import VarianceSplitInit
    >>> X = [[0.0], [1.0], [10.0], [11.0]]
    >>> VarianceSplitInit().fit_predict(X).tolist()
    [0, 0, 1, 1]
    >>> KMeans(2, init=VarianceSplitInit(), n_init=1).fit_predict(X).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_error: float = 0.14,
        max_clusters: int = 64,
        circular_features: ArrayLike | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_error = max_error
        self.max_clusters = max_clusters
        self.circular_features = circular_features

    def __call__(
        self, X: ArrayLike, n_clusters: int, random_state: Seed = None
    ) -> Array:
        """Return exactly `n_clusters` centres, repeating some if rows run out."""
        centers = clone(self).set_params(n_clusters=n_clusters).fit(X).cluster_centers_
        return np.resize(centers, (n_clusters, centers.shape[1]))

    def _find_centers(self, rows: Array, weights: Array, metric: Metric) -> Array:
        check_count(self.n_clusters, "n_clusters", optional=True)
        check_count(self.max_clusters, "max_clusters")
        check_number(self.max_error, "max_error", most=1)
        if self.n_clusters is None:
            limits = self.max_clusters, self.max_error
            return split_centers(rows, weights, metric.is_angle, *limits)
        return split_centers(rows, weights, metric.is_angle, self.n_clusters)


def split_centers(
    rows: Array, weights: Array, is_angle: Array, most: int, max_error: float = 0.0
) -> Array:
    """Split until there are `most` cells or the error is small; return their means.

    `rows` is (n_rows, n_features), `weights` (n_rows,) and `is_angle` (n_features,).
    """
    table = np.empty((len(rows), rows.shape[1] + 1))
    table[:, :-1], table[:, -1] = rows, weights
    angles, scratch = np.flatnonzero(is_angle).tolist(), np.empty(rows.shape[1])

    def cell_of(span: Array) -> _Cell:
        """Describe (n, n_features + 1) rows of the table."""
        for column in angles:
            _unroll(span, column, np.zeros(_N_ARCS))
        mean = np.zeros(len(scratch))
        return _Cell(span, mean, *_describe(span, mean, scratch))

    cells = [cell_of(table)]
    errors = [cells[0].error]
    enough = max_error * errors[0]
    while len(cells) < most and sum(errors) > enough:
        worst = errors.index(max(errors))
        span, mean, axis, _ = cells[worst]
        span[:] = span.take(span[:, axis].argsort(), axis=0)
        cut = _best_cut(span, mean, axis, scratch)
        left, right = cell_of(span[:cut]), cell_of(span[cut:])
        cells[worst], errors[worst] = left, left.error
        cells.append(right)
        errors.append(right.error)
    return wrap_columns(np.array([cell.mean for cell in cells], rows.dtype), is_angle)


class _Cell(NamedTuple):
    rows: Array  # (n, n_features + 1): a span of one table, with the weights last
    mean: Array  # (n_features,)
    axis: int  # of highest variance
    error: float


@kernel
def _unroll(rows: Array, column: int, arcs: Array) -> None:
    """Lay a cell's angles on a line, opening the circle where their variance is least.

    `arcs`, (_N_ARCS,) zeros, gets the weight in each arc of the circle.
    """
    per_degree, weights = len(arcs) / FULL_TURN, rows[:, -1]
    for i in range(len(rows)):
        rows[i, column] -= FULL_TURN * np.floor(rows[i, column] / FULL_TURN)
        arcs[min(int(rows[i, column] * per_degree), len(arcs) - 1)] += weights[i]
    total = first = second = 0.0
    for k in range(len(arcs)):
        total += arcs[k]
        first += k * arcs[k]
        second += k * k * arcs[k]
    opening, least = 0, np.inf
    for k in range(len(arcs)):
        if second - first * first / total < least:
            opening, least = k, second - first * first / total
        first += len(arcs) * arcs[k]  # this arc moves on by one turn
        second += len(arcs) * (2 * k + len(arcs)) * arcs[k]
    for i in range(len(rows)):
        rows[i, column] += FULL_TURN * (rows[i, column] * per_degree < opening)


@kernel
def _describe(rows: Array, mean: Array, errors: Array) -> tuple[int, float]:
    """Return a cell's axis of highest variance, and its squared error.

    `mean`, (n_features,) zeros, gets the mean, and `errors` each axis's error.
    """
    total = error = 0.0
    for i in range(len(rows)):
        weight = rows[i, -1]
        total += weight
        for j in range(len(mean)):
            mean[j] += weight * rows[i, j]
    for j in range(len(mean)):
        mean[j], errors[j] = mean[j] / total, 0
    for i in range(len(rows)):
        weight = rows[i, -1]
        for j in range(len(mean)):
            errors[j] += weight * (rows[i, j] - mean[j]) ** 2
    axis = 0
    for j in range(len(mean)):
        error += errors[j]
        axis = j if errors[j] > errors[axis] else axis
    return axis, error if len(rows) > 1 else 0.0


@kernel
def _best_cut(rows: Array, mean: Array, axis: int, left: Array) -> int:
    """Return how many rows of a cell, sorted along `axis`, go left.

    If the centred rows on the left sum to s, a cut removes |s|² (1/w_left +
    1/w_right) of the squared error. `left`, (n_features,), is room for s.
    """
    total = weight_left = 0.0
    weights = rows[:, -1]
    for j in range(len(left)):
        left[j] = 0
    for weight in weights:
        total += weight
    best, most = 1, -1.0
    for i in range(len(rows) - 1):
        weight_left += weights[i]
        norm = 0.0
        for j in range(len(mean)):
            left[j] += weights[i] * (rows[i, j] - mean[j])
            norm += left[j] ** 2
        gain = norm / (weight_left * (total - weight_left))
        if gain > most and rows[i, axis] < rows[i + 1, axis]:
            best, most = i + 1, gain
    return best
