"""Bringing objects from the network's grid to the image's, with smooth outlines."""

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import shape_of, whole


def to_other_grid(
    labels: Array, logits: Array, outer: Window, resampling: Resampling, window: Window
) -> Array:
    """Return a window of the new grid, from (h, w) objects in `outer` of the old.

    A pixel is in an object where the interpolated logit of the foreground is positive.
    """
    rows, columns = (
        ((np.arange(new.start, new.stop) + 0.5) * n_old / n_new - 0.5 - old.start).clip(
            0, old.stop - old.start - 1
        )
        for old, new, n_old, n_new in zip(outer, window, *resampling, strict=True)
    )
    out = np.zeros(shape_of(window), np.int32)
    _sample(for_kernel(labels, np.int32), for_kernel(logits), rows, columns, out)
    return out


def plane_of(labels: Plane, logits: Plane, shape: Shape, z: int) -> Array:
    """Return one (1, H, W) plane of a volume's objects, on a grid of another shape."""
    depth, *sides = labels.shape
    place = min(max((z + 0.5) * depth / shape[0] - 0.5, 0), depth - 1)
    first, share = int(place), np.float32(place % 1)
    window = slice(first, min(first + 2, depth)), *whole(tuple(sides))
    pair, heights = labels[window], logits[window]
    nearer, farther = (pair[0], pair[-1]) if share < 0.5 else (pair[-1], pair[0])
    numbers = np.where(nearer > 0, nearer, farther)
    mixed = (1 - share) * heights[0] + share * heights[-1]
    in_plane = Resampling(tuple(sides), shape[1:])
    return to_other_grid(numbers, mixed, window[1:], in_plane, whole(shape[1:]))[None]


@inline_kernel
def vote(labels: tuple[int, ...], weights: tuple[float, ...]) -> int:
    """Return that of four labels which has the most weight in all."""
    winner, most = labels[0], 0.0
    for label in labels:
        total = 0.0
        for k in range(4):
            total += weights[k] * (labels[k] == label)
        if total > most:
            winner, most = label, total
    return winner


@kernel
def _sample(
    labels: Array, logits: Array, rows: Array, columns: Array, out: Array
) -> None:
    """Fill `out` from (h, w) maps, at the (H,) rows and (W,) columns within them."""
    height, width = labels.shape
    for y in range(len(rows)):
        i = int(rows[y])
        a, below = rows[y] - i, min(i + 1, height - 1)
        for x in range(len(columns)):
            j = int(columns[x])
            b, right = columns[x] - j, min(j + 1, width - 1)
            near = (
                labels[i, j],
                labels[i, right],
                labels[below, j],
                labels[below, right],
            )
            if max(near) == 0:
                continue
            upper = (1 - b) * logits[i, j] + b * logits[i, right]
            lower = (1 - b) * logits[below, j] + b * logits[below, right]
            if (1 - a) * upper + a * lower > 0:
                weights = (
                    (1 - a) * (1 - b) * (near[0] > 0),
                    (1 - a) * b * (near[1] > 0),
                    a * (1 - b) * (near[2] > 0),
                    a * b * (near[3] > 0),
                )
                out[y, x] = vote(near, weights)
