"""Ward's linkage of weighted rows, by a chain of nearest neighbours.

Merging clusters a and b costs w_a w_b / (w_a + w_b) |m_a - m_b|², for weights w and
means m. The clusters are kept sorted along the widest column, x, so that the search for
a neighbour covers only those whose x alone does not already cost too much.

References
----------
F. Murtagh, "A survey of recent advances in hierarchical clustering algorithms", The
Computer Journal 26(4), 1983.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.sets import sets_joined_by
from sklearn_segclass._core.typing import Array
from sklearn_segclass.cluster._distances import argmin

_STRIDE = 16  # places by which a search widens, so that its loops vectorise
_MOST_GONE = 0.2  # the share of places that merged clusters may take up


class _Clusters(NamedTuple):
    """A cluster's name is its first row. One that is gone lies at y = infinity."""

    means: Array  # (n_groups, 3, n_places): the columns in threes, x first
    weights: Array  # (n_places,)
    name: Array  # (n_places,)
    place: Array  # (n_rows,): the inverse of `name`


def ward_labels(rows: Array, weights: Array, n_clusters: int) -> Array:
    """Cut the tree of (n_rows, n_features) rows; number clusters by their first row."""
    n, n_features = rows.shape
    columns = np.array(rows.T, np.float64, order="C")
    columns = np.roll(columns, -np.ptp(columns, axis=1).argmax(), axis=0)
    order = columns[0].argsort(kind="stable")
    means = np.zeros((-(-n_features // 3), 3, n))
    means.reshape(-1, n)[:n_features] = columns.take(order, axis=1)
    place = np.empty_like(order)
    place[order] = np.arange(n)
    clusters = _Clusters(means, weights[order], order, place)
    pairs, heights = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    _link(clusters, weights.min(), np.empty(n, np.intp), np.empty(n), pairs, heights)

    return sets_joined_by(pairs[heights.argsort(kind="stable")[: n - n_clusters]], n)


@kernel
def _link(
    clusters: _Clusters,
    least_weight: float,
    chain: Array,  # (n_rows,): room for names
    costs: Array,  # (n_rows,): room for the cost of each place
    pairs: Array,  # (n_rows - 1, 2): gets the names of each merge, the lower first
    heights: Array,  # (n_rows - 1,): gets its cost
) -> None:
    """Follow nearest neighbours until two are each other's, merge them, and go on."""
    place, n_places, length = clusters.place, len(chain), 0
    for step in range(len(heights)):
        if length == 0:
            chain[0], length = 0, 1
        while True:
            a = place[chain[length - 1]]
            before = place[chain[max(length - 2, 0)]]
            bound = _cost(clusters, a, before) if length > 1 else np.inf
            start, end = _reach(clusters, a, bound, least_weight, n_places)
            _costs(clusters, a, start, costs[start:end])
            for i in range(length):  # lest rounding lead the chain in a circle
                costs[place[chain[i]]] = np.inf
            b = start + argmin(costs[start:end])
            if bound <= costs[b]:
                break
            chain[length] = clusters.name[b]
            length += 1
        length -= 2
        kept = min(chain[length], chain[length + 1])
        gone = max(chain[length], chain[length + 1])
        pairs[step, 0], pairs[step, 1], heights[step] = kept, gone, bound
        _merge(clusters, place[kept], place[gone], n_places)
        if len(heights) - step < (1 - _MOST_GONE) * n_places:
            n_places = _compact(clusters, n_places)


@inline_kernel
def _cost(clusters: _Clusters, a: int, b: int) -> float:
    """Return the cost of merging the clusters at two places."""
    means, weights, apart = clusters.means, clusters.weights, 0.0
    for group in range(len(means)):
        for j in range(3):
            apart += (means[group, j, a] - means[group, j, b]) ** 2
    return apart * (weights[a] * weights[b] / (weights[a] + weights[b]))


@inline_kernel
def _reach(
    clusters: _Clusters, a: int, bound: float, least_weight: float, n_places: int
) -> tuple[int, int]:
    """Return the span of places that may merge with `a` for less than `bound`."""
    x = clusters.means[0, 0]
    radius = np.sqrt(bound * (1 / clusters.weights[a] + 1 / least_weight))
    start = end = a
    while start > 0 and x[a] - x[start] <= radius:
        start -= _STRIDE
    while end < n_places and x[end] - x[a] <= radius:
        end += _STRIDE
    return max(start, 0), min(end, n_places)


@inline_kernel
def _costs(clusters: _Clusters, a: int, start: int, out: Array) -> None:
    """Write the costs of merging `a` with each of the (n,) places from `start`."""
    means, own, weights = clusters.means, clusters.weights[a], clusters.weights[start:]
    for group in range(len(means)):
        x, y = means[group, 0, start:], means[group, 1, start:]
        z = means[group, 2, start:]
        x_a, y_a, z_a = means[group, 0, a], means[group, 1, a], means[group, 2, a]
        is_first, is_last = group == 0, group == len(means) - 1
        for i in range(len(out)):
            cost = (x[i] - x_a) ** 2 + (y[i] - y_a) ** 2 + (z[i] - z_a) ** 2
            if not is_first:
                cost += out[i]
            if is_last:
                cost *= own * weights[i] / (own + weights[i])
            out[i] = cost


@inline_kernel
def _merge(clusters: _Clusters, a: int, b: int, n_places: int) -> None:
    """Join the cluster at `b` to that at `a`, and move that to its place along x."""
    means, weights, x = clusters.means, clusters.weights, clusters.means[0, 0]
    weights[a] += weights[b]
    for group in range(len(means)):
        for j in range(3):
            column = means[group, j]
            column[a] += weights[b] / weights[a] * (column[b] - column[a])
    means[0, 1, b] = np.inf
    while a > 0 and x[a] < x[a - 1]:
        _swap(clusters, a, a - 1)
        a -= 1
    while a + 1 < n_places and x[a] > x[a + 1]:
        _swap(clusters, a, a + 1)
        a += 1


@inline_kernel
def _compact(clusters: _Clusters, n_places: int) -> int:
    """Move the clusters that are left to the front, in order, and count them."""
    n = 0
    for i in range(n_places):
        if clusters.means[0, 1, i] < np.inf:
            _swap(clusters, n, i)
            n += 1
    return n


@inline_kernel
def _swap(clusters: _Clusters, a: int, b: int) -> None:
    """Let the clusters at two places change places."""
    means, weights, name, place = clusters
    for group in range(len(means)):
        for j in range(3):
            column = means[group, j]
            column[a], column[b] = column[b], column[a]
    weights[a], weights[b] = weights[b], weights[a]
    name[a], name[b] = name[b], name[a]
    place[name[a]], place[name[b]] = a, b
