"""First centres by greedy k-means++, under the L1 distance.

For each centre, a few rows are drawn by their error, and the one that helps most is
kept. That needs only rough distances, so they are measured in single precision.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import magnitude
from sklearn_segclass.cluster._distances import Metric, column_distances, padded_width

_MOST_ROWS, _ROWS_PER_CLUSTER = 20_000, 20  # from more, a sample is drawn
_BLOCK = 256  # rows
_ORIGIN_ROWS = 15  # whose median is taken off all, so that an offset costs no precision
_LEAST_EXTENT, _MOST_EXTENT = 1e-12, 1e12  # of rows for which single precision serves


class _Blocks(NamedTuple):
    """Rows of no weight fill the last block."""

    columns: Array  # (n_blocks, width, _BLOCK)
    weights: Array  # (n_blocks, _BLOCK)
    closest: Array  # (n_blocks, _BLOCK): the distances to the nearest centre so far
    errors: Array  # (n_blocks,): the weighted sums of those


def plus_plus(
    rows: Array,
    weights: Array,
    metric: Metric,
    n_clusters: int,
    rng: np.random.RandomState,
) -> Array:
    """Return (n_clusters, n_features) of the (n_rows, n_features) rows."""
    n_draws = max(_MOST_ROWS, _ROWS_PER_CLUSTER * n_clusters)
    if len(rows) > n_draws:
        drawn = rng.choice(len(rows), n_draws, p=weights / weights.sum())
        rows, weights = rows[drawn], np.ones(n_draws)
    n_trials = 2 + 2 * int(np.log(n_clusters))
    uniform = rng.random_sample((n_clusters, n_trials))
    some = np.sort(rows[:_ORIGIN_ROWS], axis=0)
    blocks = _blocks_of(rows - some[len(some) // 2], weights / weights.sum())
    dtype = blocks.columns.dtype
    point = np.empty(blocks.columns.shape[1], dtype)
    room = np.empty((2, *blocks.closest.shape), dtype)
    chosen = np.zeros(n_clusters, np.intp)
    _choose(blocks, metric.turns(dtype), uniform, point, room, chosen)
    return rows[chosen]


def _blocks_of(rows: Array, weights: Array) -> _Blocks:
    """Lay out (n_rows, n_features) rows, all equally far from any centre."""
    (n_rows, n_features), extent = rows.shape, magnitude(rows)
    dtype = np.float32 if _LEAST_EXTENT < extent < _MOST_EXTENT else np.float64
    n_blocks, width = -(-n_rows // _BLOCK), padded_width(n_features)
    padded = np.zeros((n_blocks * _BLOCK, width), dtype)
    padded[:n_rows, :n_features] = rows
    columns = padded.reshape(n_blocks, _BLOCK, width).transpose(0, 2, 1).copy()
    shares = np.zeros((n_blocks, _BLOCK), dtype)
    shares.flat[:n_rows] = weights
    closest = np.full_like(shares, 2 * width * extent)
    return _Blocks(columns, shares, closest, np.empty(n_blocks))


@kernel
def _choose(
    blocks: _Blocks,
    turns: Array | None,  # (width,)
    uniform: Array,  # (n_clusters, n_trials) numbers in [0, 1)
    point: Array,  # (width,): room for a row
    room: Array,  # (2, n_blocks, _BLOCK): for the distances of a trial, and of the best
    chosen: Array,  # (n_clusters,)
) -> None:
    """Fill in the index of each centre's row."""
    columns, weights, closest, errors = blocks
    trial, best = room[0], room[1]
    for k in range(len(chosen)):
        for b in range(len(errors)):
            errors[b] = _dot(weights[b], closest[b])
        least = np.inf
        for share in uniform[k]:
            row = _draw(blocks, share)
            for j in range(len(point)):
                point[j] = columns[row // _BLOCK, j, row % _BLOCK]
            error = 0.0
            for b in range(len(errors)):
                column_distances(columns[b], point, turns, False, trial[b])
                for i in range(_BLOCK):
                    trial[b, i] = min(closest[b, i], trial[b, i])
                error += _dot(weights[b], trial[b])
            if error < least:
                chosen[k], least = row, error
                trial, best = best, trial
        for b in range(len(errors)):
            for i in range(_BLOCK):
                closest[b, i] = best[b, i]


@inline_kernel
def _dot(first: Array, second: Array) -> float:
    total = first.dtype.type(0)
    for i in range(_BLOCK):
        total += first[i] * second[i]
    return float(total)


@inline_kernel
def _draw(blocks: _Blocks, share: float) -> int:
    """Return the row at which the running error passes a share of the whole."""
    errors, left = blocks.errors, 0.0
    for error in errors:
        left += share * error
    b = 0
    while b < len(errors) - 1 and left >= errors[b]:
        left -= errors[b]
        b += 1
    found = 0
    for i in range(_BLOCK):
        error = blocks.weights[b, i] * blocks.closest[b, i]
        if error > 0 and left >= 0:
            found = i
        left -= error
    return b * _BLOCK + found
