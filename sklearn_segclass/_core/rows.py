"""Grouping, averaging and sampling the weighted rows of a table, in linear time."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass._core.validation import for_kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / golden ratio: Fibonacci hashing
_HALF_WORD = np.uint64(32)
_HASHED_TOGETHER = 16  # rows, so that the processor overlaps their multiplications


class Groups(NamedTuple):
    """Which rows are equal. Groups are numbered in order of appearance."""

    of_row: Array  # (n_rows,)
    first_row: Array  # (n_groups,)


class WeightedRows(NamedTuple):
    """Distinct rows, their summed weights, and where each original row went."""

    rows: Array  # (n_distinct, n_columns)
    weights: Array  # (n_distinct,)
    inverse: Array  # (n_rows,): -1 for a row that only ever had weight 0


def group_rows(table: Array, n_expected: int = 8000) -> Groups:
    """Group the (n_rows, n_columns) rows, of 4- or 8-byte numbers, equal bit for bit.

    The hash table starts with room for `n_expected` groups, and grows if need be.
    """
    words = for_kernel(table).view(np.uint32)
    groups = Groups(np.empty(len(words), np.int32), np.empty(len(words), np.int32))
    n_slots = 4 << min(n_expected, len(words)).bit_length()
    while (n := _group(words, np.full(n_slots, -1, np.int32), groups)) < 0:
        n_slots *= 8
    return Groups(groups.of_row, groups.first_row[:n].copy())


def distinct_rows(X: Array, weights: Array) -> WeightedRows:
    """Collapse equal rows, in an order that does not depend on that of `X`.

    `X` is (n_rows, n_columns), and `weights` (n_rows,).
    A fit on the result cannot tell a weight from a repetition, even if it is random.
    """
    hashes = _hashes(X, np.arange(len(X), dtype=np.int32))
    groups = group_rows(hashes[:, None], n_expected=len(X))
    if len(groups.first_row) < len(X):
        firsts = groups.first_row.take(groups.of_row)
        repeats = np.flatnonzero(firsts != np.arange(len(X)))
        pairs = X.take(repeats, axis=0), X.take(firsts.take(repeats), axis=0)
        if not np.array_equal(*pairs):  # they share a hash
            groups = group_rows(X + 0.0)  # adding zero turns -0.0 into 0.0
    totals = np.bincount(groups.of_row, weights)
    order, position = _order_by(hashes.take(groups.first_row), totals)
    rows = X.take(groups.first_row.take(order), axis=0)
    return WeightedRows(rows, totals.take(order), position.take(groups.of_row))


def canonical_order(X: Array, groups: Groups, totals: Array) -> tuple[Array, Array]:
    """Order the groups that have weight by a hash; give each its place, or -1.

    `X` is the (n_rows, n_columns) table, and `totals` the (n_groups,) weights.
    """
    return _order_by(_hashes(X, groups.first_row), totals)


def _hashes(X: Array, rows: Array) -> Array:
    """Return a uint64 for each of the (n,) int32 indices into the table."""
    hashes = np.full(len(rows), _GOLDEN)
    _hash_rows(for_kernel(X).view(np.uint32), rows, hashes)
    return hashes


def _order_by(hashes: Array, totals: Array) -> tuple[Array, Array]:
    """Do what `canonical_order` does, given the groups' (n_groups,) hashes."""
    order = np.argsort(hashes)
    if not totals.all():
        order = order[totals[order] > 0]
    position = np.full(len(totals), -1, np.int32)
    position[order] = np.arange(len(order), dtype=np.int32)
    return order, position


def look_up(values: Array, indices: Array) -> Array:
    """Return ``values[indices]``; for int32, without `take`'s wider copy."""
    if values.dtype != np.int32 or values.ndim > 1:
        return values.take(indices, axis=0)
    out = np.empty(indices.shape, np.int32)
    flat = for_kernel(indices, np.int32).ravel()
    if not (len(values) and _look_up(for_kernel(values), flat, out.ravel())):
        raise ValueError(f"There are indices outside the {len(values)} values.")
    return out


def group_means(
    X: Array, groups: Array, weights: Array, n_groups: int
) -> tuple[Array, Array]:
    """Return the (n_groups, n_columns) weighted means, and the (n_groups,) weights.

    `groups`, from 0, and `weights` hold one value for each row of `X`.
    """
    sums, totals = np.zeros((n_groups, X.shape[1])), np.zeros(n_groups)
    _sum_groups(
        for_kernel(X), for_kernel(groups, np.int32), for_kernel(weights), sums, totals
    )
    return sums / np.where(totals > 0, totals, 1)[:, None], totals


def priority_sample(weights: Array, size: int, seed: int) -> tuple[Array, Array]:
    """Choose `size` of (n_rows,) weights; return indices, and weights that stand in.

    Any sum over the sample is an unbiased estimate of that over all rows.

    References
    ----------
    N. Duffield, C. Lund and M. Thorup, "Priority sampling for estimation of arbitrary
    subset sums", Journal of the ACM 54(6), 2007.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priority = weights / (1 - np.random.default_rng(seed).random(len(weights)))
    order = np.argpartition(-priority, size)
    kept = np.sort(order[:size])
    return kept, np.maximum(weights[kept], priority[order[size]])


def standardization(X: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Return the (n_columns,) means and inverse spreads; 0 for a constant column."""
    weights = np.ones(len(X)) if weights is None else weights
    mean = weights @ X / weights.sum()
    spread = np.sqrt(weights @ (X - mean) ** 2 / weights.sum())
    varies = spread > 100 * np.finfo(X.dtype).eps * np.abs(mean)
    return mean, np.divide(1, spread, np.zeros_like(spread), where=varies)


@inline_kernel
def hash_in(state: np.uint64, word: Scalar) -> np.uint64:
    """Fold one more word into a hash."""
    state = (state ^ np.uint64(word)) * _GOLDEN
    return state ^ (state >> _HALF_WORD)


@kernel
def _group(words: Array, slots: Array, groups: Groups) -> int:
    """Group (n_rows, n_words) uint32 rows, in a hash table of (2**k,) `slots` at -1.

    Return the number of groups, or -1 if they fill half of the slots.
    """
    n_groups, last_slot = 0, np.uint64(len(slots) - 1)
    for i in range(len(words)):
        state = _GOLDEN
        for j in range(words.shape[1]):
            state = hash_in(state, words[i, j])
        while True:
            group = slots[state & last_slot]
            if group < 0:
                group = slots[state & last_slot] = n_groups
                groups.first_row[group] = i
                n_groups += 1
                if 2 * n_groups > len(slots):
                    return -1
                break
            first, j = groups.first_row[group], 0
            while j < words.shape[1] and words[i, j] == words[first, j]:
                j += 1
            if j == words.shape[1]:
                break
            state += np.uint64(1)
        groups.of_row[i] = group
    return n_groups


@kernel
def _hash_rows(words: Array, rows: Array, hashes: Array) -> None:
    """Fold (n,) rows of the uint32 table into (n,) hashes; -0.0 counts as 0.0."""
    for start in range(0, len(rows), _HASHED_TOGETHER):
        part, states = rows[start : start + _HASHED_TOGETHER], hashes[start:]
        for j in range(words.shape[1]):
            for i in range(len(part)):
                word = words[np.uint32(part[i]), j]
                states[i] = hash_in(
                    states[i], word if word & 0x7FFFFFFF else np.uint32(0)
                )


@kernel
def _sum_groups(
    X: Array, groups: Array, weights: Array, sums: Array, totals: Array
) -> None:
    """Add the rows to their (n_groups, n_columns) sums and (n_groups,) totals."""
    for i in range(len(X)):
        group, weight = np.uint32(groups[i]), weights[i]
        totals[group] += weight
        for j in range(X.shape[1]):
            sums[group, j] += weight * X[i, j]


@kernel
def _look_up(values: Array, indices: Array, out: Array) -> bool:
    """Fill (n,) `out` from (n,) indices; return whether all were in range."""
    last, highest = np.uint32(len(values) - 1), np.uint32(0)
    for i in range(len(indices)):
        index = np.uint32(indices[i])
        out[i], highest = values[min(index, last)], max(highest, index)
    return bool(highest <= last)
