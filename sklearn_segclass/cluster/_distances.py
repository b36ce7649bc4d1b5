"""Distances from rows to centres, in linear memory.

Rows are transposed a block at a time, so that the inner loop runs over rows and
vectorises whatever the number of columns or centres.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import inline_kernel, kernel
from sklearn_segclass._typing import Array, Scalar
from sklearn_segclass._validation import check_magnitude, for_kernel, magnitude
from sklearn_segclass.color._hue import FULL_TURN

_BLOCK = 256
_LANES = 32  # a partial block is rounded up to this, as a loop's remainder is slow
_COLUMNS = 4  # in one pass, which saves three loads and stores of the sums


class Metric(NamedTuple):
    """L1 or squared Euclidean distance, the shorter way round on angle columns."""

    is_angle: Array
    squared: bool


class Nearest(NamedTuple):
    """Each row's nearest centre, and its distance to that and to the next."""

    labels: Array
    distance: Array
    runner_up: Array


def nearest(X: Array, centers: Array, metric: Metric) -> Nearest:
    """Find the nearest centre of every row."""
    n = len(X)
    found = Nearest(np.empty(n, np.int32), np.empty(n, X.dtype), np.empty(n, X.dtype))
    update_nearest(X, np.arange(n), centers, metric, found)
    return found


def update_nearest(
    X: Array, rows: Array, centers: Array, metric: Metric, found: Nearest
) -> None:
    """Search again for the given rows only."""
    scratch = np.zeros((4, _BLOCK), X.dtype)
    _nearest(for_kernel(X), rows, _pad(X, centers, metric), scratch, found)


def all_distances(X: Array, centers: Array, metric: Metric) -> Array:
    """Return the distances as an array of shape (n_centers, n_rows)."""
    out = np.empty((len(centers), len(X)), X.dtype)
    _all_distances(for_kernel(X), np.arange(len(X)), _pad(X, centers, metric), out)
    return out


def fill_empty_clusters(
    rows: Array, centers: Array, metric: Metric, found: Nearest
) -> Nearest:
    """Move centres that have no row, in place, onto the worst-served rows."""
    while len(
        empty := np.flatnonzero(np.bincount(found.labels, None, len(centers)) == 0)
    ):
        worst = np.argsort(-found.distance, kind="stable")[: len(empty)]
        if found.distance[worst[0]] == 0:  # rows so close that distances underflow
            break
        centers[empty] = rows[worst]
        found = nearest(rows, centers, metric)
    return found


class _Padded(NamedTuple):
    """The centres, and room for a block of rows, in whole groups of columns."""

    centers: Array
    block: Array  # (n_columns, _BLOCK)
    turns: Array  # a full turn for an angle, and infinity for any other column
    squared: bool


def _pad(X: Array, centers: Array, metric: Metric) -> _Padded:
    if centers.shape[1:] != X.shape[1:]:
        raise ValueError(
            f"Centres of shape {centers.shape} do not fit X, of {X.shape}."
        )
    check_magnitude(magnitude(centers), X.dtype, "the centres", tiny_too=False)
    width = X.shape[1] + -X.shape[1] % _COLUMNS
    padded, turns = (
        np.zeros((len(centers), width), X.dtype),
        np.full(width, np.inf, X.dtype),
    )
    padded[:, : X.shape[1]], turns[metric.is_angle.nonzero()] = centers, FULL_TURN
    return _Padded(padded, np.zeros((width, _BLOCK), X.dtype), turns, metric.squared)


@inline_kernel
def _transpose(X: Array, rows: Array, block: Array) -> None:
    for i in range(len(rows)):
        row = X[rows[i]]
        for j in range(len(row)):
            block[j, i] = row[j]


@inline_kernel
def _arc(difference: Scalar, turn: Scalar) -> Scalar:
    return min(abs(difference), turn - abs(difference))


@inline_kernel
def _block_distances(
    block: Array, center: Array, turns: Array, squared: bool, out: Array
) -> None:
    for i in range(len(out)):
        out[i] = 0
    for j in range(0, len(center), _COLUMNS):
        c0, c1, c2, c3 = center[j], center[j + 1], center[j + 2], center[j + 3]
        x0, x1, x2, x3 = block[j], block[j + 1], block[j + 2], block[j + 3]
        t0, t1, t2, t3 = turns[j], turns[j + 1], turns[j + 2], turns[j + 3]
        if min(t0, t1, t2, t3) == FULL_TURN:
            for i in range(len(out)):
                a, b = _arc(x0[i] - c0, t0), _arc(x1[i] - c1, t1)
                c, d = _arc(x2[i] - c2, t2), _arc(x3[i] - c3, t3)
                out[i] += a * a + b * b + c * c + d * d if squared else a + b + c + d
        elif squared:
            for i in range(len(out)):
                a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
                out[i] += a * a + b * b + c * c + d * d
        else:
            for i in range(len(out)):
                a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
                out[i] += abs(a) + abs(b) + abs(c) + abs(d)


@kernel
def _nearest(
    X: Array, rows: Array, padded: _Padded, scratch: Array, found: Nearest
) -> None:
    centers, block, turns, squared = padded
    label, best, second = scratch[1], scratch[2], scratch[3]
    for start in range(0, len(rows), _BLOCK):
        part = rows[start : start + _BLOCK]
        distance = scratch[0, : len(part) + -len(part) % _LANES]
        _transpose(X, part, block)
        for i in range(len(part)):
            label[i], best[i], second[i] = 0, np.inf, np.inf
        for k in range(len(centers)):
            _block_distances(block, centers[k], turns, squared, distance)
            index = label.dtype.type(k)
            for i in range(len(distance)):
                new, old, old_label = distance[i], best[i], label[i]
                second[i] = min(second[i], max(new, old))
                best[i] = min(new, old)
                label[i] = max(old_label, index * (new < old))
        for i in range(len(part)):
            found.labels[part[i]] = label[i]
            found.distance[part[i]] = best[i]
            found.runner_up[part[i]] = second[i]


@kernel
def _all_distances(X: Array, rows: Array, padded: _Padded, out: Array) -> None:
    centers, block, turns, squared = padded
    for start in range(0, len(rows), _BLOCK):
        _transpose(X, rows[start : start + _BLOCK], block)
        for k in range(len(centers)):
            _block_distances(
                block, centers[k], turns, squared, out[k, start : start + _BLOCK]
            )


@inline_kernel
def argmin(values: Array) -> int:
    """Return the index of the first least of non-negative float64 values."""
    bits = values.view(
        np.int64
    )  # ordered like the values, and their minimum vectorises
    least = bits[0]
    for i in range(len(bits)):
        least = min(least, bits[i])
    index = 0
    while bits[index] != least:
        index += 1
    return index
