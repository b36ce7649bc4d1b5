"""How deep each pixel lies within its patch, for planes of any size.

References
----------
P. Felzenszwalb and D. Huttenlocher, "Distance transforms of sampled functions", Theory
of Computing 8, 2012.
"""

import math

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.windows import grown, within
from sklearn_segclass.objects._strips import strips, zeros_like

_SMOOTHING = 0.12  # against rough edges, as a share of a patch's radius
_LEAST_SIGMA, _MOST_SIGMA, _REACH = 0.4, 2, 5  # in pixels


def smooth_depth(patches: Plane, n_patches: int) -> Plane:
    """Return the distance to the background, blurred within each patch on its own."""
    depth = distances(patches)
    radii = np.zeros(n_patches + 1, np.float32)
    for strip in strips(patches):
        np.maximum.at(radii, patches[strip].ravel(), depth[strip].ravel())
    sigmas = np.clip(_SMOOTHING * radii, _LEAST_SIGMA, _MOST_SIGMA)
    weights = np.exp(-((np.arange(-_REACH, _REACH + 1) / sigmas[:, None]) ** 2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    weights = np.where(weights < 1e-6, 0, weights).astype(np.float32)

    smooth = zeros_like(patches, np.float32)
    for strip in strips(patches):
        window = grown(strip, _REACH, patches.shape)
        rows = within(strip, window)[0]
        n_below = window[0].stop - strip[0].stop
        beyond = (_REACH - rows.start, _REACH - n_below), (_REACH, _REACH)
        numbers = np.pad(patches[window], beyond, "edge")
        values = np.pad(depth[window], beyond, "edge")
        blurred = np.zeros((rows.stop - rows.start, patches.shape[1]), np.float32)
        _blur(for_kernel(numbers), for_kernel(values), weights, blurred)
        smooth[strip] = blurred
    return smooth


def distances(patches: Plane) -> Plane:
    """Return each pixel's exact distance to the nearest 0.

    One sweep down and one up find the nearest in each column. Each row is then solved
    on its own.
    """
    width, far = patches.shape[1], sum(patches.shape)
    depth = zeros_like(patches, np.float32)
    run = np.full(width, far, np.float32)
    for strip in strips(patches):
        values = np.where(patches[strip] > 0, np.float32(far), np.float32(0))
        _sweep(values, run, True)
        depth[strip] = values
    run[:] = far
    apexes, starts = np.empty(width, np.int64), np.empty(width)
    for strip in reversed(strips(patches)):
        values = depth[strip].copy()
        _sweep(values, run, False)
        solved = np.empty_like(values)
        _solve_rows(values, apexes, starts, solved)
        depth[strip] = solved
    return depth


@kernel
def _sweep(values: Array, run: Array, is_down: bool) -> None:
    """Let no value of (h, w) be over 1 more than that in the (w,) row before."""
    height, width = values.shape
    for i in range(height):
        line = values[i if is_down else height - 1 - i]
        for x in range(width):
            run[x] = min(run[x] + 1, line[x])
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
def _blur(patches: Array, depth: Array, weights: Array, blurred: Array) -> None:
    """Blur padded depths into (h, w), each patch by its row of weights."""
    for y in range(blurred.shape[0]):
        for x in range(blurred.shape[1]):
            k = patches[y + _REACH, x + _REACH]
            if k == 0:
                continue
            own, total = weights[k], np.float32(0)
            for i in range(2 * _REACH + 1):
                numbers, values = patches[y + i, x:], depth[y + i, x:]
                line = np.float32(0)
                for j in range(2 * _REACH + 1):
                    line += own[j] * values[j] * np.float32(numbers[j] == k)
                total += own[i] * line
            blurred[y, x] = total
