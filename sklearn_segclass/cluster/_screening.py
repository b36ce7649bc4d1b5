"""Nearest centres by a float32 matrix product, with the answers of an exact search.

Every rough distance has a known bound on its error. If only one centre lies within that
bound of a row's least distance, it is the nearest. The few other rows are searched
again in their own precision.
"""

import numpy as np
from sklearn.utils import gen_batches

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel, magnitude
from sklearn_segclass.cluster._distances import Metric, Nearest, nearest, own_distances

_PRODUCT_SIZE = 2**17  # numbers in one batch, to stay in the cache
_EXACT_ROWS = 4096  # in one batch
_LEAST_NORM, _MOST_NORM = 1e-25, 1e30  # squared, lest float32 underflow or overflow


def nearest_labels(X: Array, centers: Array, metric: Metric) -> Array:
    """Return ``nearest(X, centers, metric).labels``, by the faster method."""
    if _product_pays(X, centers, metric):
        return _labels_by_product(X, centers, metric)
    return nearest(X, centers, metric).labels


def assign(X: Array, centers: Array, metric: Metric) -> Nearest:
    """Return ``nearest(X, centers, metric)``, by the faster method."""
    if _product_pays(X, centers, metric):
        labels = _labels_by_product(X, centers, metric)
        return Nearest(labels, own_distances(X, centers, labels, metric))
    return nearest(X, centers, metric)


def search_again(
    X: Array, unsure: Array, centers: Array, metric: Metric, labels: Array
) -> None:
    """Set the (n_rows,) `labels` of the rows listed in `unsure`, exactly."""
    for start in range(0, len(unsure), _EXACT_ROWS):
        rows = unsure[start : start + _EXACT_ROWS]
        labels[rows] = nearest(X.take(rows, axis=0), centers, metric).labels


@inline_kernel
def nominate(
    center: int, distances: Array, limits: Array, counts: Array, labels: Array
) -> None:
    """Add a centre to the count and the label of each row whose limit it is within.

    All arrays are (n,). Where a count ends at 1, the label is that one centre.
    """
    for i in range(len(labels)):
        is_within = np.int32(distances[i] <= limits[i])
        counts[i] += is_within
        labels[i] += center * is_within


def _product_pays(X: Array, centers: Array, metric: Metric) -> bool:
    """Tell whether a matrix product can serve, and is the faster method.

    `X` is (n_rows, n_features), and `centers` (n_centers, n_features).
    """
    is_large = len(X) >= 2000 and min(centers.shape) >= 8 and centers.size >= 450
    return is_large and metric.squared and not metric.is_angle.any()


def _labels_by_product(X: Array, centers: Array, metric: Metric) -> Array:
    """Return (n_rows,) labels, from |x - c|² = (-2c, |c|², 1) · (x, 1, |x|²).

    The origin is moved among the centres, and the unit is their extent. Rounding then
    changes a distance D by at most (n_features + 5) eps/2 (|x| + |c|)², and the last
    factor is at most 8|x|² + 2D. A limit allows for two such errors, and for those of
    the exact search.
    """
    origin = np.median(centers.astype(np.float64), axis=0)
    scale = 1 / max(magnitude(centers - origin), 1e-150)
    moved = (centers - origin) * scale
    left = np.column_stack([-2 * moved, (moved**2).sum(axis=1), np.ones(len(moved))])
    left = left.astype(np.float32)
    tolerance = (X.shape[1] + 5) * np.finfo(np.float32).eps

    X, (counts, labels) = for_kernel(X), np.zeros((2, len(X)), np.int32)
    room = np.empty((max(_PRODUCT_SIZE // sum(left.shape), 256), left.shape[1]), "f4")
    for part in gen_batches(len(X), len(room)):
        right = room[: part.stop - part.start]
        _extend_rows(X[part], origin, scale, right)
        limits = np.empty(len(right), np.float32)
        _nominate_all(
            left @ right.T, right, tolerance, limits, counts[part], labels[part]
        )
    search_again(X, np.flatnonzero(counts != 1), centers, metric, labels)
    return labels.copy()


@kernel
def _extend_rows(rows: Array, origin: Array, scale: float, out: Array) -> None:
    """Move and scale (n, n_features) rows x, and write each as (x, 1, |x|²)."""
    for i in range(len(rows)):
        row, extended, norm = rows[i], out[i], 0.0
        for j in range(len(row)):
            value = (row[j] - origin[j]) * scale
            extended[j] = value
            norm += value * value
        if norm > _MOST_NORM:
            norm = _MOST_NORM
            for j in range(len(row)):
                extended[j] = 0
        extended[-2], extended[-1] = 1, norm


@kernel
def _nominate_all(
    distances: Array,  # (n_centers, n)
    rows: Array,  # (n, n_features + 2), as `_extend_rows` writes them
    tolerance: np.float32,
    limits: Array,  # (n,): room
    counts: Array,  # (n,)
    labels: Array,  # (n,)
) -> None:
    """Nominate each centre for the rows to which it may be the nearest."""
    for i in range(len(limits)):
        limits[i] = distances[0, i]
    for k in range(0, len(distances), 2):  # taking two also avoids a masked store
        first, second = distances[k], distances[min(k + 1, len(distances) - 1)]
        for i in range(len(limits)):
            limits[i] = min(first[i], second[i], limits[i])
    for i in range(len(limits)):
        norm = rows[i, -1]
        limits[i] += tolerance * (8 * norm + 4 * abs(limits[i]) + _LEAST_NORM)
        if norm > _MOST_NORM / 2:
            limits[i] = np.inf  # which leaves the row unsure
    for k in range(len(distances)):
        nominate(k, distances[k], limits, counts, labels)
