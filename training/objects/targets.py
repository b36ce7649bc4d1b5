"""What the network should say at each pixel of numbered objects."""

import numba
import numpy as np

_N_SWEEPS = 12


@numba.njit(cache=True)
def targets_of(labels: np.ndarray) -> np.ndarray:
    """Return (4, h, w) targets of connected (h, w) objects, numbered from 1.

    They are the foreground, the depth as a share of the object's greatest, and the
    unit vector up the slope of heat that spreads from the object's centre.
    """
    height, width = labels.shape
    framed = np.zeros((height + 2, width + 2), np.int32)
    framed[1:-1, 1:-1] = labels
    depth = _depth(framed)
    deepest = np.zeros(labels.max() + 1)
    for y, x in np.ndindex(framed.shape):
        deepest[framed[y, x]] = max(deepest[framed[y, x]], depth[y, x])
    heat = _heat(framed, _centers(framed, depth))

    targets = np.zeros((4, height, width), np.float32)
    for y in range(1, height + 1):
        for x in range(1, width + 1):
            k = framed[y, x]
            if k == 0:
                continue
            down = _own(heat, framed, y + 1, x, k) - _own(heat, framed, y - 1, x, k)
            right = _own(heat, framed, y, x + 1, k) - _own(heat, framed, y, x - 1, k)
            length = np.hypot(down, right) + 1e-300
            targets[0, y - 1, x - 1] = 1
            targets[1, y - 1, x - 1] = depth[y, x] / deepest[k]
            targets[2, y - 1, x - 1] = down / length
            targets[3, y - 1, x - 1] = right / length
    return targets


@numba.njit(inline="always")
def _own(values: np.ndarray, labels: np.ndarray, y: int, x: int, k: int) -> float:
    return values[y, x] if labels[y, x] == k else 0.0


@numba.njit(cache=True)
def _depth(labels: np.ndarray) -> np.ndarray:
    """Return each pixel's chamfer distance to the outside of its object."""
    height, width = labels.shape
    depth = np.zeros((height, width))
    for step in (1, -1):
        for y in range(1, height - 1) if step > 0 else range(height - 2, 0, -1):
            for x in range(1, width - 1) if step > 0 else range(width - 2, 0, -1):
                k = labels[y, x]
                if k == 0:
                    continue
                least = min(
                    _own(depth, labels, y, x - step, k) + 1,
                    _own(depth, labels, y - step, x, k) + 1,
                    _own(depth, labels, y - step, x - 1, k) + 1.4,
                    _own(depth, labels, y - step, x + 1, k) + 1.4,
                )
                depth[y, x] = least if step > 0 else min(least, depth[y, x])
    return depth


@numba.njit(cache=True)
def _centers(labels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Return, for each label, a pixel that is deep inside and near the centroid."""
    n_labels = labels.max() + 1
    sums = np.zeros((n_labels, 3))
    for y, x in np.ndindex(labels.shape):
        sums[labels[y, x], 0] += y
        sums[labels[y, x], 1] += x
        sums[labels[y, x], 2] += 1
    centers = np.zeros((n_labels, 2), np.int64)
    best = np.full(n_labels, -np.inf)
    for y, x in np.ndindex(labels.shape):
        k = labels[y, x]
        if k > 0:
            down, right = y - sums[k, 0] / sums[k, 2], x - sums[k, 1] / sums[k, 2]
            merit = depth[y, x] - 0.7 * np.sqrt(down**2 + right**2)
            if merit > best[k]:
                best[k], centers[k, 0], centers[k, 1] = merit, y, x
    return centers


@numba.njit(cache=True)
def _heat(labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Spread heat from each centre within its object, sweeping from each corner."""
    height, width = labels.shape
    heat = np.zeros((height, width))
    for sweep in range(_N_SWEEPS):
        downwards, rightwards = sweep % 2 == 0, (sweep + 1) % 4 < 2
        for y in range(1, height - 1) if downwards else range(height - 2, 0, -1):
            for x in range(1, width - 1) if rightwards else range(width - 2, 0, -1):
                k = labels[y, x]
                if k == 0:
                    continue
                around = (
                    _own(heat, labels, y - 1, x, k)
                    + _own(heat, labels, y + 1, x, k)
                    + _own(heat, labels, y, x - 1, k)
                    + _own(heat, labels, y, x + 1, k)
                )
                is_center = y == centers[k, 0] and x == centers[k, 1]
                heat[y, x] = around / 4 + is_center
    return heat
