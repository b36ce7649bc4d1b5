"""Distances from rows to centres, in linear memory.

Rows are transposed a block at a time, so that the inner loop runs over rows and
vectorises whatever the number of columns or centres.
"""

from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.angles import FULL_TURN
from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass._core.validation import for_kernel

_BLOCK = 256  # rows
_LANES = 32  # a partial block is rounded up to this, as a loop's remainder is slow
_GROUP = 4  # columns in one pass, which saves three loads and stores of the sums
_STAGGER = 16  # keeps columns of a round length from competing for one cache set


class Metric(NamedTuple):
    """L1 or squared Euclidean distance, the shorter way round on angle columns."""

    is_angle: Array  # (n_features,)
    squared: bool

    def turns(self, dtype: Any) -> Array | None:
        """Return each padded column's period, infinite but for angles; None if none."""
        if not self.is_angle.any():
            return None
        turns = np.full(padded_width(len(self.is_angle)), np.inf, dtype)
        turns[self.is_angle.nonzero()] = FULL_TURN
        return turns


class Nearest(NamedTuple):
    """Each row's nearest centre, and its distance to it."""

    labels: Array  # (n_rows,)
    distance: Array  # (n_rows,)


def nearest(X: Array, centers: Array, metric: Metric) -> Nearest:
    """Find, for (n_rows, n_features) `X`, the first of the nearest `centers`."""
    found = Nearest(np.empty(len(X), np.int32), np.empty(len(X), X.dtype))
    scratch = np.zeros((3, _BLOCK), X.dtype)
    _nearest(*_operands(X, centers, metric), scratch, found.labels, found.distance)
    return found


def all_distances(X: Array, centers: Array, metric: Metric) -> Array:
    """Return the distances as an array of shape (n_centers, n_rows)."""
    out = np.empty((len(centers), len(X)), X.dtype)
    _all_distances(*_operands(X, centers, metric), out)
    return out


def own_distances(X: Array, centers: Array, labels: Array, metric: Metric) -> Array:
    """Return the (n_rows,) distances from ``X[i]`` to ``centers[labels[i]]``."""
    out = np.empty(len(X))
    arrays = for_kernel(X), for_kernel(centers, X.dtype), for_kernel(labels, np.int32)
    _own_distances(*arrays, metric.turns(X.dtype), metric.squared, out)
    return out


def move_empty_centers(rows: Array, centers: Array, found: Nearest) -> bool:
    """Move centres that have no row onto the worst-served rows; tell if any moved.

    `rows` is (n_rows, n_features), and `centers` (n_centers, n_features).
    """
    sizes = np.bincount(found.labels, minlength=len(centers))
    # Distances can all be 0 if rows are so close that they underflow.
    if sizes.all() or not found.distance.any():
        return False
    empty = np.flatnonzero(sizes == 0)
    centers[empty] = rows[np.argsort(-found.distance, kind="stable")[: len(empty)]]
    return True


def padded_width(n_features: int) -> int:
    """Round up to whole groups of columns, which `column_distances` needs."""
    return n_features + -n_features % _GROUP


def as_columns(points: Array) -> Array:
    """Lay out (n, n_features) points for `column_distances`, as float64."""
    n, n_features = points.shape
    columns = np.zeros((padded_width(n_features), n + _STAGGER))
    columns[:n_features, :n] = points.T
    return columns


def _operands(
    X: Array, centers: Array, metric: Metric
) -> tuple[Array, Array, Array | None, bool, Array]:
    """Return the rows, (n_centers, width) centres, the metric, and a block's room."""
    width = padded_width(X.shape[1])
    padded = np.zeros((len(centers), width), X.dtype)
    padded[:, : X.shape[1]] = centers
    block = np.zeros((width, _BLOCK + _STAGGER), X.dtype)
    return for_kernel(X), padded, metric.turns(X.dtype), metric.squared, block


@inline_kernel
def column_distances(
    columns: Array, point: Array, turns: Array | None, squared: bool, out: Array
) -> None:
    """Write the distances from a (width,) point to the first n of other points.

    Those are given as `columns`, (width, n or more), and `out` is (n,). The width is
    padded with zeros to `padded_width`.
    """
    for i in range(len(out)):
        out[i] = 0
    for j in range(0, len(point), _GROUP):
        c0, c1, c2, c3 = point[j], point[j + 1], point[j + 2], point[j + 3]
        x0, x1, x2, x3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        if turns is not None:  # decided when compiling
            t0, t1, t2, t3 = turns[j], turns[j + 1], turns[j + 2], turns[j + 3]
            if min(t0, t1, t2, t3) < np.inf:
                for i in range(len(out)):
                    a, b = _arc(x0[i] - c0, t0), _arc(x1[i] - c1, t1)
                    c, d = _arc(x2[i] - c2, t2), _arc(x3[i] - c3, t3)
                    squares = a * a + b * b + c * c + d * d
                    out[i] += squares if squared else a + b + c + d
                continue
        if squared:
            for i in range(len(out)):
                a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
                out[i] += a * a + b * b + c * c + d * d
        else:
            for i in range(len(out)):
                a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
                out[i] += abs(a) + abs(b) + abs(c) + abs(d)


@inline_kernel
def row_distance(a: Array, b: Array, turns: Array | None, squared: bool) -> float:
    """Return the distance between two (n_features,) points."""
    total: Scalar = 0.0
    for j in range(len(a)):
        apart = np.float64(abs(a[j] - b[j]))
        if turns is not None:
            apart = _arc(apart, np.float64(turns[j]))
        total += apart * apart if squared else apart
    return total


@inline_kernel
def argmin(values: Array) -> int:
    """Return the index of the first least of (n,) non-negative float64 values.

    Their bits are ordered like them, and a minimum of integers vectorises. The index
    rides in the last bits, so values that differ only there count as equal.
    """
    bits, index_bits = values.view(np.int64), 0xFF
    while index_bits < len(bits):
        index_bits = 2 * index_bits + 1
    least = bits[0] & ~index_bits
    for i in range(len(bits)):
        least = min(least, bits[i] & ~index_bits | i)
    return least & index_bits


@inline_kernel
def _arc(difference: Scalar, turn: Scalar) -> Scalar:
    """Return the shorter way round a circle, which may be infinitely long."""
    return min(abs(difference), turn - abs(difference))


@inline_kernel
def _transpose(rows: Array, block: Array) -> None:
    """Copy (n, n_features) rows into the corner of a (width, n or more) block."""
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            block[j, i] = rows[i, j]


@kernel
def _nearest(
    X: Array,  # (n_rows, n_features)
    centers: Array,  # (n_centers, width)
    turns: Array | None,  # (width,)
    squared: bool,
    block: Array,  # (width, _BLOCK or more)
    scratch: Array,  # (3, _BLOCK)
    labels: Array,  # (n_rows,)
    distances: Array,  # (n_rows,)
) -> None:
    """Fill in each row's nearest centre, and the distance to it."""
    label, least = scratch[1], scratch[2]
    for start in range(0, len(X), _BLOCK):
        rows = X[start : start + _BLOCK]
        distance = scratch[0, : len(rows) + -len(rows) % _LANES]
        _transpose(rows, block)
        for i in range(len(rows)):
            label[i], least[i] = 0, np.inf
        for k in range(len(centers)):
            column_distances(block, centers[k], turns, squared, distance)
            index = label.dtype.type(k)
            for i in range(len(distance)):  # a branch would not vectorise
                new, old, old_label = distance[i], least[i], label[i]
                least[i], label[i] = min(new, old), max(old_label, index * (new < old))
        for i in range(len(rows)):
            labels[start + i], distances[start + i] = label[i], least[i]


@kernel
def _all_distances(
    X: Array,  # (n_rows, n_features)
    centers: Array,  # (n_centers, width)
    turns: Array | None,  # (width,)
    squared: bool,
    block: Array,  # (width, _BLOCK or more)
    out: Array,  # (n_centers, n_rows)
) -> None:
    """Fill in the distance from each centre to each row."""
    for start in range(0, len(X), _BLOCK):
        _transpose(X[start : start + _BLOCK], block)
        for k in range(len(centers)):
            part = out[k, start : start + _BLOCK]
            column_distances(block, centers[k], turns, squared, part)


@kernel
def _own_distances(
    X: Array,  # (n_rows, n_features)
    centers: Array,  # (n_centers, n_features)
    labels: Array,  # (n_rows,)
    turns: Array | None,  # (width,)
    squared: bool,
    out: Array,  # (n_rows,)
) -> None:
    """Fill in the distance from each row to the centre that its label names."""
    for i in range(len(X)):
        out[i] = row_distance(X[i], centers[labels[i]], turns, squared)
