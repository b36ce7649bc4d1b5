"""Distances from rows to centres, in linear memory.

Rows are transposed a block at a time, so that the inner loop runs over rows and
vectorises whatever the number of columns or centres.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import inline_kernel, kernel
from sklearn_segclass._typing import Array
from sklearn_segclass._validation import for_kernel
from sklearn_segclass.color._hue import FULL_TURN

_BLOCK = 128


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
    block = np.empty((X.shape[1], _BLOCK), X.dtype)
    scratch = np.empty((4, _BLOCK), X.dtype)
    _nearest(X, rows, _like(X, centers), metric, block, scratch, found)


def all_distances(X: Array, centers: Array, metric: Metric) -> Array:
    """Return the distances as an array of shape (n_centers, n_rows)."""
    out = np.empty((len(centers), len(X)), X.dtype)
    block = np.empty((X.shape[1], _BLOCK), X.dtype)
    _all_distances(X, np.arange(len(X)), _like(X, centers), metric, block, out)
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


def _like(X: Array, centers: Array) -> Array:
    if centers.shape[1:] != X.shape[1:]:
        raise ValueError(
            f"Centres of shape {centers.shape} do not fit X, of {X.shape}."
        )
    return for_kernel(centers, X.dtype)


@inline_kernel
def _transpose(X: Array, rows: Array, block: Array) -> None:
    for i in range(len(rows)):
        row = X[rows[i]]
        for j in range(len(row)):
            block[j, i] = row[j]


@kernel
def _block_distances(block: Array, center: Array, metric: Metric, out: Array) -> None:
    is_angle, turn = metric.is_angle, out.dtype.type(FULL_TURN)
    for i in range(len(out)):
        out[i] = 0
    j = 0
    while j < len(center):
        if j + 4 <= len(center) and not (
            is_angle[j] or is_angle[j + 1] or is_angle[j + 2] or is_angle[j + 3]
        ):  # four columns a pass save three loads and stores of `out`
            c0, c1, c2, c3 = center[j], center[j + 1], center[j + 2], center[j + 3]
            x0, x1, x2, x3 = block[j], block[j + 1], block[j + 2], block[j + 3]
            if metric.squared:
                for i in range(len(out)):
                    a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
                    out[i] += a * a + b * b + c * c + d * d
            else:
                for i in range(len(out)):
                    a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
                    out[i] += abs(a) + abs(b) + abs(c) + abs(d)
            j += 4
        else:
            x0, c0, circular = block[j], center[j], is_angle[j]
            for i in range(len(out)):
                a = abs(x0[i] - c0)
                a = min(a, turn - a) if circular else a
                out[i] += a * a if metric.squared else a
            j += 1


@kernel
def _nearest(
    X: Array,
    rows: Array,
    centers: Array,
    metric: Metric,
    block: Array,
    scratch: Array,
    found: Nearest,
) -> None:
    label, best, second = scratch[1], scratch[2], scratch[3]
    for start in range(0, len(rows), _BLOCK):
        part = rows[start : start + _BLOCK]
        distance = scratch[0, : len(part)]
        _transpose(X, part, block)
        for i in range(len(part)):
            label[i], best[i], second[i] = 0, np.inf, np.inf
        for k in range(len(centers)):
            _block_distances(block, centers[k], metric, distance)
            index = label.dtype.type(k)
            for i in range(len(part)):
                new, old, old_label = distance[i], best[i], label[i]
                second[i] = min(second[i], max(new, old))
                best[i] = min(new, old)
                label[i] = max(old_label, index * (new < old))
        for i in range(len(part)):
            found.labels[part[i]] = label[i]
            found.distance[part[i]] = best[i]
            found.runner_up[part[i]] = second[i]


@kernel
def _all_distances(
    X: Array, rows: Array, centers: Array, metric: Metric, block: Array, out: Array
) -> None:
    for start in range(0, len(rows), _BLOCK):
        _transpose(X, rows[start : start + _BLOCK], block)
        for k in range(len(centers)):
            _block_distances(block, centers[k], metric, out[k, start : start + _BLOCK])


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
