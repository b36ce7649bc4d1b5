"""Each pixel's distance to the background, for planes and volumes of any size.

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
from sklearn_segclass.objects._strips import strips, zeros_like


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
            if line[max(x - 1, 0)] + line[x] + line[min(x + 1, len(line) - 1)] == 0:
                continue  # background that has more on both sides is nearest to nothing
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
            if line[x] == 0:
                solved[y, x] = 0
                continue
            while starts[n - 1] > x:
                n -= 1
            apex = apexes[n - 1]
            solved[y, x] = math.sqrt((x - apex) ** 2 + np.float64(line[apex]) ** 2)
