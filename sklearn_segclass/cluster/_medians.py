"""Weighted medians of clusters whose members change a few at a time.

Each column is sorted once. For every cluster and column, a cursor into that order
marks the median; when rows change cluster, it only has to take a few steps.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import inline_kernel, kernel
from sklearn_segclass._typing import Array
from sklearn_segclass.color._hue import FULL_TURN

_TIE = 1e-10  # share of a cluster's weight within which two halves count as equal
_COLUMNS_PER_COPY = 8  # a cache line of each row
_STEPS_PER_MOVE = 0.125  # rough cursor steps for one moved row, per cluster


class _Cursors(NamedTuple):
    order: Array  # (n_columns, n_rows): the rows by rising value
    rank: Array  # (n_columns, n_rows): the inverse of `order`
    position: Array  # (n_columns, n_clusters)
    weight_below: Array  # (n_columns, n_clusters): of members before the position


class ClusterMedians:
    """Call with labels that leave no cluster empty, to get each cluster's median."""

    def __init__(
        self, rows: Array, weights: Array, is_angle: Array, n_clusters: int
    ) -> None:
        self._rows, self._weights = rows, weights
        self._angles = np.flatnonzero(is_angle).tolist()
        self._moved, self._totals = np.empty(len(rows), int), np.zeros(n_clusters)
        self._labels = np.full(len(rows), -1, np.int32)
        order = np.empty(rows.T.shape, np.int32)
        rank = np.empty_like(order)
        for j in range(0, len(order), _COLUMNS_PER_COPY):
            columns = slice(j, j + _COLUMNS_PER_COPY)
            order[columns] = rows[:, columns].T.copy().argsort()
        _invert(order, rank)
        shape = (len(order), n_clusters)
        self._cursors = _Cursors(order, rank, np.zeros(shape, int), np.zeros(shape))
        self._medians = np.empty(shape[::-1], rows.dtype)

    def __call__(self, labels: Array) -> Array:
        rows, weights, cursors = self._rows, self._weights, self._cursors
        totals = self._totals
        changed = np.zeros(len(self._medians), bool)
        moved = self._moved[: _find_moves(self._labels, labels, self._moved, changed)]
        walk = len(moved) * (1 + _STEPS_PER_MOVE * len(changed))
        if walk >= len(rows):
            totals[:] = np.bincount(labels, weights)
            _sweep(labels, weights, totals, cursors)
        else:
            _book_moves(moved, self._labels, labels, weights, totals, cursors)
        _settle(rows, labels, weights, totals, changed, cursors, self._medians)
        for j in self._angles:
            ends = np.cumsum(np.bincount(labels))
            grouped = np.empty((2, len(rows)))
            _group_sorted(rows, j, cursors.order[j], labels, weights, ends, grouped)
            _circular_medians(grouped, ends, self._medians, j)
        self._labels[moved] = labels[moved]
        return self._medians.copy()


@kernel
def _invert(order: Array, rank: Array) -> None:
    for j in range(len(order)):
        for i in range(order.shape[1]):
            rank[j, np.uint32(order[j, i])] = i


@kernel
def _find_moves(old: Array, new: Array, moved: Array, changed: Array) -> int:
    """List the rows that changed cluster, and mark those clusters."""
    n_moved = 0
    for row in range(len(new)):
        if old[row] != new[row]:
            changed[old[row]] = changed[new[row]] = True
            moved[n_moved] = row
            n_moved += 1
    return n_moved


@kernel
def _sweep(labels: Array, weights: Array, totals: Array, cursors: _Cursors) -> None:
    """Place all cursors from scratch, in one pass over each column."""
    for j in range(len(cursors.order)):
        order, position = cursors.order[j], cursors.position[j]
        below = cursors.weight_below[j]
        for k in range(len(totals)):
            position[k] = below[k] = 0
        for i in range(len(order)):
            row = np.uint32(order[i])
            cluster = np.uint32(labels[row])
            if 2 * below[cluster] < totals[cluster]:
                below[cluster] += weights[row]
                position[cluster] = i + 1


@kernel
def _book_moves(
    moved: Array,
    old: Array,
    new: Array,
    weights: Array,
    totals: Array,
    cursors: _Cursors,
) -> None:
    for row in moved:
        totals[old[row]] -= weights[row]
        totals[new[row]] += weights[row]
    for j in range(len(cursors.rank)):
        position, below = cursors.position[j], cursors.weight_below[j]
        for row in moved:
            rank = cursors.rank[j, row]
            below[old[row]] -= weights[row] * (rank < position[old[row]])
            below[new[row]] += weights[row] * (rank < position[new[row]])


@inline_kernel
def _next_member(order: Array, labels: Array, cluster: int, at: int) -> int:
    while at < len(order) and labels[np.uint32(order[at])] != cluster:
        at += 1
    return at


@kernel
def _settle(
    rows: Array,
    labels: Array,
    weights: Array,
    totals: Array,
    changed: Array,
    cursors: _Cursors,
    medians: Array,
) -> None:
    """Walk each cursor to the first member that brings the weight to one half."""
    for j in range(len(cursors.order)):
        order = cursors.order[j]
        for k in range(len(totals)):
            if not changed[k]:
                continue
            half, slack = totals[k] / 2, totals[k] * _TIE
            at, below = cursors.position[j, k], cursors.weight_below[j, k]
            while below >= half - slack and at > 0:
                at -= 1
                if labels[np.uint32(order[at])] == k:
                    below -= weights[order[at]]
            at = min(_next_member(order, labels, k, at), len(order) - 1)
            above = at
            while below + weights[order[at]] <= half + slack:
                above = _next_member(order, labels, k, at + 1)
                if above == len(order) or below + weights[order[at]] >= half - slack:
                    break
                below += weights[order[at]]
                at = above
            cursors.position[j, k], cursors.weight_below[j, k] = at, below
            low, high = order[at], order[min(above, len(order) - 1)]
            medians[k, j] = rows[low, j] / 2 + rows[high, j] / 2


@kernel
def _group_sorted(
    rows: Array,
    column: int,
    order: Array,
    labels: Array,
    weights: Array,
    ends: Array,
    grouped: Array,
) -> None:
    """List values and weights by cluster, then by value; turn `ends` into starts."""
    for i in range(len(order) - 1, -1, -1):
        row = order[i]
        ends[labels[row]] -= 1
        slot = ends[labels[row]]
        grouped[0, slot], grouped[1, slot] = rows[row, column], weights[row]


@kernel
def _circular_medians(grouped: Array, starts: Array, out: Array, column: int) -> None:
    for k in range(len(starts)):
        end = starts[k + 1] if k + 1 < len(starts) else grouped.shape[1]
        angles, weights = grouped[0, starts[k] : end], grouped[1, starts[k] : end]
        out[k, column] = _circular_median(angles, weights)


@kernel
def _circular_median(angles: Array, weights: Array) -> float:
    """Return the one of the sorted angles with the least summed arc to the others.

    The candidate goes once round the circle. Angles up to half a turn ahead are
    reached forwards, the rest backwards, and both sums are kept up as it moves.
    """
    n = len(angles)
    weight_ahead = sum_ahead = weight_behind = sum_behind = 0.0
    for i in range(n):
        weight_behind += weights[i]
        sum_behind += weights[i] * angles[i]
    best, least, front = 0, np.inf, 0
    for i in range(n):
        while front < i + n:
            j = front if front < n else front - n
            angle = angles[j] + FULL_TURN * (front >= n)
            if angle - angles[i] > FULL_TURN / 2:
                break
            weight_ahead += weights[j]
            sum_ahead += weights[j] * angle
            weight_behind -= weights[j]
            sum_behind -= weights[j] * angle
            front += 1
        error = sum_ahead - weight_ahead * angles[i]
        error += weight_behind * (angles[i] + FULL_TURN) - sum_behind
        if error < least:
            best, least = i, error
        weight_ahead -= weights[i]
        sum_ahead -= weights[i] * angles[i]
        weight_behind += weights[i]
        sum_behind += weights[i] * (angles[i] + FULL_TURN)
    return angles[best]
