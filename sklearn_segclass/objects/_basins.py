"""The watershed of a depth map of any size, and the necks between its basins."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.sets import number_sets, unite
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.objects._strips import number_parts, padded, strips


class Necks(NamedTuple):
    """The pairs of basins that touch, from the deepest saddle to the shallowest."""

    pairs: Array  # (n, 2) numbers, the lower first
    saddles: Array  # (n,) the greatest depth at which they meet


def find_basins(depth: Plane) -> tuple[Plane, int]:
    """Number the pixels above 0 by the peak that they climb to; count the peaks."""

    def number(window: Window) -> Array:
        values = for_kernel(padded(depth, window, 1))
        height, width = len(values) - 2, depth.shape[1]
        sets = np.arange(height * width + 1, dtype=np.int32)
        _climb(values, sets)
        return sets[1:].reshape(height, width)

    return number_parts(number, depth)


def find_necks(basins: Plane, depth: Plane) -> Necks:
    """List where basins touch, by a side or a corner."""
    found = []
    for strip in strips(basins):
        numbers = padded(basins, strip, 1)
        width = numbers.shape[1]
        numbers, values = numbers.ravel(), padded(depth, strip, 1).ravel()
        for step in (1, width - 1, width, width + 1):
            here = np.flatnonzero(numbers[:-step] != numbers[step:])
            here = here[(numbers[here] > 0) & (numbers[here + step] > 0)]
            pairs = np.sort(np.column_stack([numbers[here], numbers[here + step]]))
            saddles = np.minimum(values[here], values[here + step])
            found.append(_deepest(pairs, saddles))
    pairs, saddles = _deepest(*map(np.concatenate, zip(*found, strict=True)))
    order = np.argsort(-saddles, kind="stable")
    return Necks(pairs[order], saddles[order])


def _deepest(pairs: Array, saddles: Array) -> Necks:
    """Keep each of the (n, 2) pairs once, with its deepest saddle."""
    keys = pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]
    _, first, owners = np.unique(keys, return_index=True, return_inverse=True)
    deepest = np.zeros(len(first), np.float32)
    np.maximum.at(deepest, owners, saddles)
    return Necks(pairs[first], deepest)


@kernel
def _climb(depth: Array, sets: Array) -> None:
    """Unite each pixel of padded depths with the deepest around it; number the sets.

    Of equal ones it takes the first, so that a ridge is one basin. Set 0 is the
    background, and pixel i is node i + 1.
    """
    height, width = depth.shape[0] - 2, depth.shape[1] - 2
    for y in range(height):
        for x in range(width):
            node = y * width + x + 1
            if depth[y + 1, x + 1] == 0:
                sets[node] = 0
                continue
            deepest, to_y, to_x = np.float32(0), y, x
            for i in range(3):
                for j in range(3):
                    if depth[y + i, x + j] > deepest:
                        deepest, to_y, to_x = depth[y + i, x + j], y + i - 1, x + j - 1
            if 0 <= to_y < height:
                unite(sets, node, to_y * width + to_x + 1)
    number_sets(sets)
