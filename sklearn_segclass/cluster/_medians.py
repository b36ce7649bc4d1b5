"""Weighted medians of clusters whose members change a few at a time.

Each column is sorted once. For every cluster and column, a cursor into that order
marks the median; when rows change cluster, it only has to take a few steps.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.angles import FULL_TURN
from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel

_TIE = 1e-10  # share of a cluster's weight within which two halves count as equal
_COLUMNS_PER_SORT = 8  # a cache line of each row
_STEPS_PER_MOVE = 0.125  # rough cursor steps for one moved row, per cluster
_RUN = 64  # rows whose labels are compared at once
_MAGNITUDE_BITS = 2**63 - 1


class _Table(NamedTuple):
    rows: Array  # (n_rows, n_columns)
    weights: Array  # (n_rows,)
    order: Array  # (n_columns, n_rows): the rows by rising value, and then index


class _Clusters(NamedTuple):
    labels: Array  # (n_rows,)
    weights: Array  # (n_clusters,)
    has_changed: Array  # (n_clusters,)


class _Cursors(NamedTuple):
    """Each array is (n_clusters, n_columns)."""

    position: Array  # in the column's order
    row: Array  # the row at that position
    value: Array  # and its value
    weight_below: Array  # of the cluster's members before that position


class ClusterMedians:
    """Call with (n_rows,) labels that leave no cluster empty, to get the medians."""

    def __init__(
        self, rows: Array, weights: Array, is_angle: Array, n_clusters: int
    ) -> None:
        rows, shape = for_kernel(rows), (n_clusters, rows.shape[1])
        self._table = _Table(rows, for_kernel(weights), _sort_columns(rows))
        self._clusters = _Clusters(
            np.full(len(rows), -1, np.int32),
            np.zeros(n_clusters),
            np.zeros(n_clusters, bool),
        )
        self._cursors = _Cursors(
            np.zeros(shape, np.intp),
            np.zeros(shape, np.intp),
            np.zeros(shape, rows.dtype),
            np.zeros(shape),
        )
        self._angles = np.flatnonzero(is_angle).tolist()
        self._moved = np.empty(len(rows), np.intp)
        self._medians = np.empty(shape, rows.dtype)

    def __call__(self, labels: Array) -> Array:
        table, clusters, cursors = self._table, self._clusters, self._cursors
        n_moved = _find_moves(clusters.labels, labels, self._moved)
        n_clusters = len(clusters.weights)
        if n_moved * (1 + _STEPS_PER_MOVE * n_clusters) < len(labels):
            _book_moves(self._moved[:n_moved], labels, table, clusters, cursors)
        else:
            clusters.labels[:], clusters.has_changed[:] = labels, True
            clusters.weights[:] = np.bincount(labels, table.weights, n_clusters)
            _sweep(table, clusters, cursors, np.empty(n_clusters))
        _settle(table, clusters, cursors, self._medians)
        for j in self._angles:
            bounds = np.cumsum(np.bincount(labels, minlength=n_clusters + 1))
            grouped = np.empty((2, len(labels)))
            _circular_medians(table, j, labels, bounds, grouped, self._medians)
        return self._medians.copy()


def _sort_columns(rows: Array) -> Array:
    """Return the (n_columns, n_rows) ``rows.T.argsort(kind="stable")``, but faster.

    NumPy sorts values faster than indices, so each row's index replaces the last bits
    of its value. Values that differ only in those bits are put right afterwards.
    """
    order = np.empty(rows.T.shape, np.int32)
    index_bits = (1 << len(rows).bit_length()) - 1
    room = np.empty((min(_COLUMNS_PER_SORT, len(order)), len(rows)), np.int64)
    for first in range(0, len(order), len(room)):
        keys = room[: len(order) - first]
        _pack_keys(rows, first, index_bits, keys)
        keys.sort()
        for j, column in enumerate(keys, first):
            if not _unpack_keys(column, index_bits, rows, j, order[j]):
                order[j] = order[j, rows[order[j], j].argsort(kind="stable")]
    return order


@kernel
def _pack_keys(rows: Array, first: int, index_bits: int, keys: Array) -> None:
    """Write (n, n_rows) integers that are ordered like n columns from the `first`."""
    for i in range(len(rows)):
        for j in range(len(keys)):
            bits = np.float64(rows[i, first + j]).view(np.int64)
            signed = bits if bits >= 0 else -(bits & _MAGNITUDE_BITS)
            keys[j, i] = signed & ~index_bits | i


@kernel
def _unpack_keys(
    keys: Array, index_bits: int, rows: Array, column: int, order: Array
) -> bool:
    """Write the indices in (n_rows,) sorted keys; tell whether they sort the column."""
    for i in range(len(keys)):
        order[i] = keys[i] & index_bits
    for i in range(1, len(keys)):
        is_close = keys[i] | index_bits == keys[i - 1] | index_bits
        if is_close and rows[order[i], column] < rows[order[i - 1], column]:
            return False
    return True


@kernel
def _find_moves(old: Array, new: Array, moved: Array) -> int:
    """List and count the rows whose labels differ. All arrays are (n_rows,)."""
    n_moved = 0
    for start in range(0, len(new), _RUN):
        before, after = old[start : start + _RUN], new[start : start + _RUN]
        changes = np.int32(0)
        for i in range(len(after)):  # most runs have none, and this vectorises
            changes |= before[i] ^ after[i]
        if changes:
            for i in range(len(after)):
                moved[n_moved] = start + i
                n_moved += int(before[i] != after[i])
    return n_moved


@kernel
def _sweep(table: _Table, clusters: _Clusters, cursors: _Cursors, seen: Array) -> None:
    """Put all cursors a little below their medians; `seen` is (n_clusters,) room."""
    stride = 4 * len(seen)
    for j in range(len(table.order)):
        for k in range(len(seen)):
            seen[k] = 0
        for start in range(0, len(table.rows), stride):
            for k in range(len(seen)):
                if 2 * seen[k] <= clusters.weights[k]:
                    cursors.position[k, j], cursors.weight_below[k, j] = start, seen[k]
            rows = table.order[j, start : start + stride]
            for i in range(len(rows)):
                row = np.uint32(rows[i])
                seen[np.uint32(clusters.labels[row])] += table.weights[row]


@kernel
def _book_moves(
    moved: Array, labels: Array, table: _Table, clusters: _Clusters, cursors: _Cursors
) -> None:
    """Hand the rows listed in `moved` to the clusters in the (n_rows,) `labels`."""
    for row in moved:
        values, weight = table.rows[row], table.weights[row]
        for k, change in ((clusters.labels[row], -weight), (labels[row], weight)):
            clusters.weights[k] += change
            clusters.has_changed[k] = True
            at_row, at_value = cursors.row[k], cursors.value[k]
            below = cursors.weight_below[k]
            for j in range(len(values)):
                is_tied = (values[j] == at_value[j]) & (row < at_row[j])
                below[j] += change * ((values[j] < at_value[j]) | is_tied)
        clusters.labels[row] = labels[row]


@inline_kernel
def _next_member(order: Array, labels: Array, cluster: int, at: int) -> int:
    """Return the first position from `at` whose row is in the cluster, or the end.

    `order` and `labels` are (n_rows,).
    """
    while at < len(order) and labels[np.uint32(order[np.uint64(at)])] != cluster:
        at += 1
    return at


@kernel
def _settle(
    table: _Table, clusters: _Clusters, cursors: _Cursors, medians: Array
) -> None:
    """Walk each cursor to the first member that brings the weight to one half.

    Write the (n_clusters, n_columns) medians: that member's value or, at exactly one
    half, the midpoint between it and the next.
    """
    rows, weights, labels = table.rows, table.weights, clusters.labels
    for k in range(len(medians)):
        if not clusters.has_changed[k]:
            continue
        clusters.has_changed[k] = False
        half, slack = clusters.weights[k] / 2, clusters.weights[k] * _TIE
        for j in range(len(table.order)):
            order = table.order[j]
            at, below = cursors.position[k, j], cursors.weight_below[k, j]
            while below >= half - slack and at > 0:
                at -= 1
                row = np.uint32(order[np.uint64(at)])
                if labels[row] == k:
                    below -= weights[row]
            at = above = min(_next_member(order, labels, k, at), len(order) - 1)
            while below + weights[order[at]] <= half + slack:
                above = _next_member(order, labels, k, at + 1)
                if above == len(order) or below + weights[order[at]] >= half - slack:
                    break
                below += weights[order[at]]
                at = above
            low, high = order[at], order[min(above, len(order) - 1)]
            cursors.position[k, j], cursors.weight_below[k, j] = at, below
            cursors.row[k, j], cursors.value[k, j] = low, rows[low, j]
            medians[k, j] = rows[low, j] / 2 + rows[high, j] / 2


@kernel
def _circular_medians(
    table: _Table,
    column: int,
    labels: Array,  # (n_rows,)
    bounds: Array,  # (n_clusters + 1,): the running sum of the clusters' sizes
    grouped: Array,  # (2, n_rows): room for angles and weights, by cluster
    medians: Array,  # (n_clusters, n_columns)
) -> None:
    """Write the medians of one column of angles."""
    angles, weights = grouped[0], grouped[1]
    for row in table.order[column, ::-1]:
        bounds[labels[row]] -= 1  # in the end, it is where the cluster starts
        slot = bounds[labels[row]]
        angles[slot], weights[slot] = table.rows[row, column], table.weights[row]
    for k in range(len(medians)):
        start, end = bounds[k], bounds[k + 1]
        if start < end:
            medians[k, column] = _circular_median(angles[start:end], weights[start:end])


@inline_kernel
def _circular_median(angles: Array, weights: Array) -> float:
    """Return the one of (n,) sorted angles with the least summed arc to the others.

    The candidate goes once round the circle. Angles up to half a turn ahead are
    reached forwards, the rest backwards, and both sums are kept up as it moves.
    Between two angles that are equally good, rounding decides.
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
