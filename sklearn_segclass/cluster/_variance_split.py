"""Deelers and Auwatanamongkol's partition along the axis of highest variance."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from sklearn_segclass._jit import kernel
from sklearn_segclass._typing import Array, Seed
from sklearn_segclass._validation import check_count, check_number
from sklearn_segclass.cluster._base import CenterClusterer, wrap_columns
from sklearn_segclass.cluster._distances import Metric
from sklearn_segclass.color._hue import FULL_TURN


class VarianceSplitInit(CenterClusterer):
    """Cluster by cutting the worst cell across its axis of highest variance.

    Each cut lies where the squared error of the two halves is least. There is no
    randomness. It also serves as the `init` of :class:`L1KMeans` and of
    :class:`sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Capped at the number of distinct rows. None stops on `max_error`.
    max_error : float, default=0.2
        Stop once the squared error is at most this share of one cluster's. The
        default gives about 15 clusters on a photo's HSV block features.
    max_clusters : int, default=64
        Where `max_error` gives up, as it has to on noise.
    circular_features : array-like of int or bool, default=None
        Columns that hold angles in degrees.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        The cells' means.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre.
    n_clusters_ : int
    inertia_ : float
        The weighted sum of squared distances to the nearest centre.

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
        max_error: float = 0.2,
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
    """Split until there are `most` cells or the error is small; return their means."""
    cells = [_cell(rows.astype(np.float64), weights, is_angle)]
    errors = [cells[0].error]
    enough = max_error * errors[0]
    while len(cells) < most and sum(errors) > enough:
        worst = errors.index(max(errors))
        halves = _split(cells[worst], is_angle)
        cells[worst : worst + 1] = halves
        errors[worst : worst + 1] = [half.error for half in halves]
    return wrap_columns(np.array([cell.mean for cell in cells], rows.dtype), is_angle)


class _Cell(NamedTuple):
    rows: Array  # with angles unrolled around their mean
    weights: Array
    mean: Array
    axis: int
    error: float


def _cell(rows: Array, weights: Array, is_angle: Array) -> _Cell:
    mean, errors = np.zeros(len(is_angle)), np.zeros(len(is_angle))
    error = _describe(rows, weights, is_angle, mean, errors)
    return _Cell(rows, weights, mean, int(errors.argmax()), error * (len(rows) > 1))


def _split(cell: _Cell, is_angle: Array) -> list[_Cell]:
    order = cell.rows[:, cell.axis].argsort()
    rows, weights = cell.rows.take(order, axis=0), cell.weights.take(order)
    cut = _best_cut(rows, weights, cell.mean, cell.axis, np.zeros(len(is_angle)))
    halves = slice(cut), slice(cut, None)
    return [_cell(rows[half], weights[half], is_angle) for half in halves]


@kernel
def _unroll(rows: Array, weights: Array, column: int) -> None:
    """Shift angles by whole turns to within half a turn of their circular mean."""
    cosines = sines = 0.0
    for i in range(len(rows)):
        radians = np.float32(math.radians(rows[i, column]))
        cosines += weights[i] * math.cos(radians)
        sines += weights[i] * math.sin(radians)
    mean = math.degrees(math.atan2(sines, cosines))
    for i in range(len(rows)):
        rows[i, column] -= FULL_TURN * np.rint((rows[i, column] - mean) / FULL_TURN)


@kernel
def _describe(
    rows: Array, weights: Array, is_angle: Array, mean: Array, errors: Array
) -> float:
    """Fill in the mean and each column's squared error; return the whole error."""
    for j in range(len(mean)):
        if is_angle[j]:
            _unroll(rows, weights, j)
    total = error = 0.0
    for i in range(len(rows)):
        total += weights[i]
        for j in range(len(mean)):
            mean[j] += weights[i] * rows[i, j]
    for j in range(len(mean)):
        mean[j] /= total
    for i in range(len(rows)):
        for j in range(len(mean)):
            errors[j] += weights[i] * (rows[i, j] - mean[j]) ** 2
    for j in range(len(mean)):
        error += errors[j]
    return error


@kernel
def _best_cut(rows: Array, weights: Array, mean: Array, axis: int, left: Array) -> int:
    """Return how many of the sorted rows go left.

    If the centred rows on the left sum to s, a cut removes |s|² (1/w_left +
    1/w_right) of the squared error.
    """
    total = weight_left = 0.0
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
