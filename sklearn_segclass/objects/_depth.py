"""How deep each pixel lies within its patch, for planes and volumes of any size.

References
----------
P. Felzenszwalb and D. Huttenlocher, "Distance transforms of sampled functions", Theory
of Computing 8, 2012.
"""

import math

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.windows import grown, shape_of
from sklearn_segclass.objects._strips import strips, zeros_like

_SMOOTHING = 0.12  # against rough edges, as a share of a patch's radius
_LEAST_SIGMA, _MOST_SIGMA, _REACH = 0.4, 2, 5  # in pixels


def smooth_depth(patches: Plane, n_patches: int, sides: Array) -> Plane:
    """Return the distance to the background, blurred within each patch on its own.

    `sides` are those of a pixel, of which the last is 1.
    """
    depth = distances(patches, sides)
    radii = np.zeros(n_patches + 1, np.float32)
    for strip in strips(patches):
        np.maximum.at(radii, patches[strip].ravel(), depth[strip].ravel())
    sigmas = np.clip(_SMOOTHING * radii, _LEAST_SIGMA, _MOST_SIGMA)
    weights = [_bells(sigmas / side) for side in sides.tolist()]

    smooth = zeros_like(patches, np.float32)
    for strip in strips(patches):
        smooth[strip] = _blurred(patches, depth, strip, weights)
    return smooth


def distances(patches: Plane, sides: Array) -> Plane:
    """Return each pixel's exact distance to the nearest 0, given the pixels' sides.

    One sweep down and one up find the nearest along the first axis. The lines along
    each other axis are then solved on their own.
    """
    far, step = np.float32(sides @ patches.shape), np.float32(sides[0])
    depth = zeros_like(patches, np.float32)
    run = np.full(math.prod(patches.shape[1:]), far)
    for strip in strips(patches):
        values = np.multiply(patches[strip] > 0, far, order="C")
        _sweep(values.reshape(len(values), -1), run, step, True)
        depth[strip] = values
    run[:] = far
    for strip in reversed(strips(patches)):
        values = depth[strip].copy()
        _sweep(values.reshape(len(values), -1), run, step, False)
        for axis in range(1, values.ndim):
            lines = _solved(values.swapaxes(axis, -1), float(sides[axis]))
            values = lines.swapaxes(axis, -1)
        depth[strip] = values
    return depth


def _solved(heights: Array, side: float) -> Array:
    """Let distances also run along the last axis, whose pixels are `side` long."""
    width = heights.shape[-1]
    rows = for_kernel(heights if side == 1 else heights / side).reshape(-1, width)
    solved = np.empty_like(rows)
    _solve_rows(rows, np.empty(width, np.int64), np.empty(width), solved)
    solved *= side
    return solved.reshape(heights.shape)


def _bells(sigmas: Array) -> Array:
    """Return the (n, 2 * _REACH + 1) weights of a Gaussian blur for (n,) sigmas."""
    weights = np.exp(-((np.arange(-_REACH, _REACH + 1) / sigmas[:, None]) ** 2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.where(weights < 1e-6, 0, weights).astype(np.float32)


def _with_reach(plane: Plane, strip: Window) -> Array:
    """Return a strip with `_REACH` more pixels all round; the border is repeated."""
    window = grown(strip, _REACH, plane.shape)
    beyond = [
        (_REACH - (inner.start - outer.start), _REACH - (outer.stop - inner.stop))
        for inner, outer in zip(strip, window, strict=True)
    ]
    return for_kernel(np.pad(plane[window], beyond, "edge"))


def _blurred(
    patches: Plane, depth: Plane, strip: Window, weights: list[Array]
) -> Array:
    """Blur a strip's depths, by the (n, 2 * _REACH + 1) weights of each axis.

    In a volume all neighbours at once would be too many, so the axes take turns.
    """
    numbers, values = _with_reach(patches, strip), _with_reach(depth, strip)
    if numbers.ndim == 2:
        blurred = np.zeros(shape_of(strip), np.float32)
        _blur(numbers, values, weights[0], weights[1], blurred)
        return blurred
    inner = slice(_REACH, -_REACH)
    values = _along(numbers, values, weights[0], 0)[inner]
    for axis in (1, 2):
        values = _along(numbers[inner], values, weights[axis], axis)
    return values[:, inner, inner]


def _along(numbers: Array, values: Array, weights: Array, axis: int) -> Array:
    blurred = np.zeros(numbers.shape, np.float32)
    step = math.prod(numbers.shape[axis + 1 :])
    flat = for_kernel(numbers).ravel(), for_kernel(values).ravel()
    _blur_along(*flat, weights, step, blurred.ravel())
    return blurred


@kernel
def _sweep(values: Array, run: Array, step: np.float32, is_down: bool) -> None:
    """Let no value of (h, w) be over a `step` more than that in the (w,) row before."""
    height, width = values.shape
    for i in range(height):
        line = values[i if is_down else height - 1 - i]
        for x in range(width):
            run[x] = min(run[x] + step, line[x])
            line[x] = run[x]


@kernel
def _solve_rows(heights: Array, apexes: Array, starts: Array, solved: Array) -> None:
    """From (h, w) distances within columns, find those in any direction.

    Their square is the lowest of a row's parabolas. `apexes` lists those that are the
    lowest somewhere, and `starts` from where on.
    """
    for y in range(len(heights)):
        line, n = heights[y], 0
        for x in range(len(line)):
            start = 0.0
            while n:
                apex = apexes[n - 1]
                rise = np.float64(line[x]) ** 2 - np.float64(line[apex]) ** 2
                start = (rise / (x - apex) + x + apex) / 2
                if start > starts[n - 1]:
                    break
                n -= 1
            apexes[n] = x
            starts[n] = start if n else 0.0
            n += 1
        for x in range(len(line) - 1, -1, -1):
            while starts[n - 1] > x:
                n -= 1
            apex = apexes[n - 1]
            solved[y, x] = math.sqrt((x - apex) ** 2 + np.float64(line[apex]) ** 2)


@kernel
def _blur_along(
    patches: Array, depth: Array, weights: Array, step: int, blurred: Array
) -> None:
    """Blur flat depths along the axis of this `step`. Its margins are left wrong."""
    for i in range(_REACH * step, len(patches) - _REACH * step):
        k = patches[i]
        if k == 0:
            continue
        total = np.float32(0)
        for j in range(2 * _REACH + 1):
            other = np.uint64(i + (j - _REACH) * step)
            total += weights[k, j] * depth[other] * np.float32(patches[other] == k)
        blurred[i] = total


@kernel
def _blur(
    patches: Array, depth: Array, down: Array, across: Array, blurred: Array
) -> None:
    """Blur padded depths into (h, w), each patch by its rows of weights."""
    for y in range(blurred.shape[0]):
        for x in range(blurred.shape[1]):
            k = patches[y + _REACH, x + _REACH]
            if k == 0:
                continue
            own, total = across[k], np.float32(0)
            for i in range(2 * _REACH + 1):
                numbers, values = patches[y + i, x:], depth[y + i, x:]
                line = np.float32(0)
                for j in range(2 * _REACH + 1):
                    line += own[j] * values[j] * np.float32(numbers[j] == k)
                total += down[k, i] * line
            blurred[y, x] = total
