"""Each row's nearest centre by L1, kept up while the centres move.

The labels are those of an exact search, which three things spare most of its work:

- Rows of one cluster share blocks, and a block holds them as 16-bit steps within their
  bounding box. A centre's distance to a row is its distance to the box, plus the
  distance from there to the row, which is measured in steps, 16 rows at once.
- That is off by less than one step a column. Only where several centres are that close
  to a row's least distance are they measured again, in floating point.
- For each block and centre, a gap says by how much the centre misses being any row's
  nearest. It shrinks by no more than the centres move, and until it closes the centre
  is skipped. These are Elkan's bounds, for blocks instead of rows.

References
----------
C. Elkan, "Using the triangle inequality to accelerate k-means", ICML 2003.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.angles import FULL_TURN
from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.cluster._distances import (
    Metric,
    Nearest,
    move_empty_centers,
    own_distances,
    row_distance,
)
from sklearn_segclass.cluster._screening import nominate, search_again

_BLOCK = 256  # rows
_GROUP = 8  # columns in one pass
_RUN = 8  # rows, whose flags are read as one word
_CACHE_LINE = 64  # bytes
_BOX_STEPS = 30_000  # along all sides of a box together
_OUTSIDE_STEPS = 35_000  # a centre any farther from the box counts as this far
_MOST_STEPS = 2**16 - 1
_TIED = -1  # in place of a label


class _Blocks(NamedTuple):
    """The last row is repeated to fill its block, and `width` is whole groups."""

    rows: Array  # (n_blocks, _BLOCK): their indices
    low: Array  # (n_blocks, n_features): the box, which for an angle is the circle
    high: Array  # (n_blocks, n_features)
    step: Array  # (n_blocks,)
    columns: Array  # (n_blocks, width * _BLOCK): in steps from `low`
    sums: Array  # (n_blocks, _BLOCK): of each row's steps
    gaps: Array  # (n_blocks, n_centers)
    labels: Array  # (n_blocks, _BLOCK)


class _Scratch(NamedTuple):
    candidates: Array  # (n_centers,): those without a gap; the next three follow it
    outside: Array  # (n_centers,): the distances to a box
    corners: Array  # (n_centers, width): the box's nearest points, in steps
    distances: Array  # (n_centers, _BLOCK), in steps
    limits: Array  # (_BLOCK,)
    counts: Array  # (_BLOCK,)
    labels: Array  # (_BLOCK,)
    is_open: Array  # (_BLOCK,): 1 for a row whose label is new or in doubt
    tied: Array  # (n_blocks * _BLOCK,)


class L1Labels:
    """The (n_rows,) `labels` of (n_rows, n_features) rows, under moving `centers`.

    A centre that would get no row is moved onto one.
    """

    def __init__(self, rows: Array, centers: Array, metric: Metric) -> None:
        self.centers, self.labels = centers, np.zeros(len(rows), np.int32)
        self._rows, self._metric = for_kernel(rows), metric
        self._turns = metric.turns(np.float64)
        self._angles = np.flatnonzero(metric.is_angle)
        self._exact = np.array(centers, np.float64, order="C")  # `centers`, for kernels
        n_centers, n_features = centers.shape
        self._rounding = float((n_features + 2) * np.finfo(rows.dtype).eps)
        n_blocks, width = -(-len(rows) // _BLOCK), n_features + -n_features % _GROUP
        self._blocks = _Blocks(
            rows=np.empty((n_blocks, _BLOCK), np.intp),
            low=np.empty((n_blocks, n_features)),
            high=np.empty((n_blocks, n_features)),
            step=np.empty(n_blocks),
            columns=_aligned_zeros((n_blocks, width * _BLOCK), np.uint16),
            sums=_aligned_zeros((n_blocks, _BLOCK), np.uint16),
            gaps=np.empty((n_blocks, n_centers)),
            labels=np.empty((n_blocks, _BLOCK), np.int32),
        )
        self._scratch = _Scratch(
            candidates=np.empty(n_centers, np.intp),
            outside=np.empty(n_centers),
            corners=np.zeros((n_centers, width), np.uint16),
            distances=_aligned_zeros((n_centers, _BLOCK), np.uint16),
            limits=_aligned_zeros((_BLOCK,), np.uint16),
            counts=_aligned_zeros((_BLOCK,), np.int32),
            labels=_aligned_zeros((_BLOCK,), np.int32),
            is_open=_aligned_zeros((_BLOCK,), np.uint8),
            tied=np.empty(n_blocks * _BLOCK, np.intp),
        )
        self.regroup()
        self.move_to(centers)

    def regroup(self) -> None:
        """Put rows with the same label into the same blocks."""
        blocks, n_features = self._blocks, self._rows.shape[1]
        short_labels = self.labels.astype(np.min_scalar_type(len(self.centers)))
        order, slots = short_labels.argsort(kind="stable"), blocks.rows.reshape(-1)
        slots[: len(order)], slots[len(order) :] = order, order[-1]
        blocks.labels[:], blocks.gaps[:], blocks.sums[:] = _TIED, 0, 0
        room = np.empty((n_features, _BLOCK + _GROUP))
        _fill_blocks(self._rows, self._metric.is_angle, room, blocks)

    def move_to(self, centers: Array) -> float:
        """Take new (n_centers, n_features) centres; return the longest way moved."""
        shift = self._follow(centers)
        while not _all_occur(self.labels, np.zeros(len(centers), bool)):
            centers, found = centers.copy(), Nearest(self.labels, self.distances())
            if not move_empty_centers(self._rows, centers, found):
                break
            self._follow(centers)
        return shift

    def distances(self) -> Array:
        """Return the (n_rows,) distances to the nearest centre."""
        return own_distances(self._rows, self.centers, self.labels, self._metric)

    def _follow(self, centers: Array) -> float:
        """Label the rows by (n_centers, n_features); return the longest way moved."""
        rows, turns = self._rows, self._turns
        blocks, scratch = self._blocks, self._scratch
        new = np.array(centers, np.float64, order="C")
        shift = _close_gaps(self._exact, new, turns, np.empty(len(new)), blocks.gaps)
        n_tied = _relabel(
            rows, blocks, new, turns, self._angles, self._rounding, scratch, self.labels
        )
        search_again(rows, scratch.tied[:n_tied], centers, self._metric, self.labels)
        self.centers, self._exact = centers, new
        return shift


def _aligned_zeros(shape: tuple[int, ...], dtype: type) -> Array:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


@kernel
def _all_occur(labels: Array, seen: Array) -> bool:
    """Tell whether (n_rows,) labels name all of the (n_centers,) not yet `seen`."""
    n_seen = 0
    for label in labels:
        n_seen += int(not seen[label])
        seen[label] = True
        if n_seen == len(seen):
            return True
    return False


@kernel
def _fill_blocks(X: Array, is_angle: Array, values: Array, blocks: _Blocks) -> None:
    """Set the boxes and the steps. `values`, (n_features, _BLOCK or more), is room."""
    for b in range(len(blocks.rows)):
        low, high, sums, sides = blocks.low[b], blocks.high[b], blocks.sums[b], 0.0
        for i in range(_BLOCK):
            row = X[blocks.rows[b, i]]
            for j in range(len(row)):
                values[j, i] = row[j]
        for j in range(len(low)):
            least = most = values[j, 0]
            for i in range(_BLOCK):
                least, most = min(least, values[j, i]), max(most, values[j, i])
            low[j], high[j] = (0.0, FULL_TURN) if is_angle[j] else (least, most)
            sides += high[j] - low[j]
        blocks.step[b] = max(sides / _BOX_STEPS, 1e-200)
        per_step = 1 / blocks.step[b]
        for j in range(len(low)):
            column, origin = blocks.columns[b, j * _BLOCK :], low[j]
            for i in range(_BLOCK):
                steps = np.int32((values[j, i] - origin) * per_step)
                column[i] = steps
                sums[i] += steps


@kernel
def _close_gaps(
    old: Array,  # (n_centers, n_features)
    new: Array,  # (n_centers, n_features)
    turns: Array | None,  # (n_features or more,)
    shifts: Array,  # (n_centers,)
    gaps: Array,  # (n_blocks, n_centers)
) -> float:
    """Take each centre's shift, and the nearest's, off its gaps; return the largest."""
    largest = 0.0
    for k in range(len(shifts)):
        shifts[k] = row_distance(old[k], new[k], turns, False)
        largest = max(largest, shifts[k])
    for b in range(len(gaps)):
        of_nearest = 0.0
        for k in range(len(shifts)):
            of_nearest = max(of_nearest, shifts[k] * (gaps[b, k] <= 0))
        for k in range(len(shifts)):
            gaps[b, k] -= shifts[k] + of_nearest
    return largest


@kernel
def _relabel(
    X: Array,  # (n_rows, n_features)
    blocks: _Blocks,
    centers: Array,  # (n_centers, n_features)
    turns: Array | None,  # (n_features or more,)
    angles: Array,  # (n_angles,): their columns
    rounding: float,  # of `_distances.nearest`, as a share of a distance
    scratch: _Scratch,
    labels: Array,  # (n_rows,)
) -> int:
    """Label the rows; list and count those on which rounding has to decide."""
    limits, counts, new = scratch.limits, scratch.counts, scratch.labels
    n_tied = 0
    for b in range(len(blocks.rows)):
        gaps, old, n = blocks.gaps[b], blocks.labels[b], 0
        for k in range(len(centers)):
            scratch.candidates[n] = k
            n += int(gaps[k] <= 0)
        candidates = scratch.candidates[:n]
        _measure_block(blocks, b, centers, candidates, angles, rounding, scratch)
        for i in range(_BLOCK):
            counts[i] = new[i] = 0
        for c, k in enumerate(candidates):
            distances, gap = scratch.distances[c], np.uint16(_MOST_STEPS)
            for i in range(_BLOCK):
                gap = min(gap, np.uint16(distances[i] - min(distances[i], limits[i])))
            gaps[k] = gap * blocks.step[b]
            if gap == 0:
                nominate(k, distances, limits, counts, new)
        for i in range(_BLOCK):
            scratch.is_open[i] = (counts[i] != 1) | (new[i] != old[i])
        runs = scratch.is_open.view(np.uint64)  # in most, every row keeps its label
        for run in range(len(runs)):
            if not runs[run]:
                continue
            for i in range(_RUN * run, _RUN * (run + 1)):
                row = blocks.rows[b, i]
                if counts[i] != 1:
                    new[i] = _decide(
                        X[row], i, centers, candidates, turns, rounding, scratch
                    )
                    scratch.tied[n_tied] = row
                    n_tied += int(new[i] == _TIED)
                labels[row] = old[i] = new[i]
    return n_tied


@inline_kernel
def _decide(
    row: Array,  # (n_features,)
    i: int,  # its place in the block
    centers: Array,
    candidates: Array,
    turns: Array | None,
    rounding: float,
    scratch: _Scratch,
) -> int:
    """Return the nearest of the centres within a row's limit, or `_TIED`."""
    best, least, second = _TIED, np.inf, np.inf
    for c, k in enumerate(candidates):
        if scratch.distances[c, i] <= scratch.limits[i]:
            distance = row_distance(row, centers[k], turns, False)
            best = k if distance < least else best
            least, second = min(least, distance), min(second, max(least, distance))
    size = least if turns is None else least + FULL_TURN
    return best if second - least > 2 * rounding * size else _TIED


@inline_kernel
def _measure_block(
    blocks: _Blocks,
    b: int,
    centers: Array,
    candidates: Array,
    angles: Array,
    rounding: float,
    scratch: _Scratch,
) -> None:
    """Fill in a block's distances to the (n,) candidates, and its rows' limits.

    The least distance from any of those centres to the box is left out of them all.
    """
    low, high, limits = blocks.low[b], blocks.high[b], scratch.limits
    per_step, least_outside = 1 / blocks.step[b], np.inf
    for c, k in enumerate(candidates):
        center, corner, outside = centers[k], scratch.corners[c], 0.0
        for j in range(len(center)):
            inside = min(max(center[j], low[j]), high[j])
            corner[j] = np.int32((inside - low[j]) * per_step)
            outside += abs(center[j] - inside)
        scratch.outside[c], least_outside = outside, min(least_outside, outside)
    for i in range(_BLOCK):
        limits[i] = _MOST_STEPS
    for c in range(len(candidates)):
        corner, out = scratch.corners[c], scratch.distances[c]
        start = min((scratch.outside[c] - least_outside) * per_step, _OUTSIDE_STEPS)
        _count_steps(blocks.columns[b], blocks.sums[b], corner, int(start), out)
        for j in angles:
            column, turn = blocks.columns[b, j * _BLOCK :], int(FULL_TURN * per_step)
            _go_round(column, corner[j], turn, out)
        for i in range(_BLOCK):
            limits[i] = min(limits[i], out[i])
    farthest = least_outside * per_step + _MOST_STEPS
    error = len(low) + len(angles) + 1 + rounding * farthest  # of one distance
    margin = np.uint16(min(2 * error, _MOST_STEPS))
    for i in range(_BLOCK):
        limits[i] = min(limits[i], np.uint16(_MOST_STEPS - margin)) + margin


@inline_kernel
def _count_steps(
    columns: Array,  # (width * _BLOCK,)
    sums: Array,  # (_BLOCK,)
    point: Array,  # (width,)
    start: int,
    out: Array,  # (_BLOCK,)
) -> None:
    """Write `start` plus the L1 distances, as |x - c| = x + c - 2 min(x, c)."""
    constant = np.int64(start)
    for value in point:
        constant += np.int64(value)
    for i in range(_BLOCK):
        out[i] = sums[i] + constant
    for first in range(0, len(point), _GROUP):
        x, c = columns[first * _BLOCK :], point[first:]
        for i in range(_BLOCK):
            shared = np.int64(0)
            for j in range(_GROUP):
                shared += np.int64(min(x[j * _BLOCK + i], c[j]))
            out[i] -= 2 * shared


@inline_kernel
def _go_round(column: Array, angle: np.uint16, turn: int, out: Array) -> None:
    """Take off (_BLOCK,) distances what the other way round the circle saves."""
    for i in range(_BLOCK):
        direct = np.int16(max(column[i], angle) - min(column[i], angle))
        out[i] -= direct - min(direct, np.int16(turn - direct))
