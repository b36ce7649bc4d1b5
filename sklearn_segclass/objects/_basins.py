"""The watershed of a depth map of any size, and the necks between its basins."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.sets import number_sets, unite
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.objects._strips import flat_steps, number_parts, padded, strips


class Necks(NamedTuple):
    """The pairs of basins that touch, from the deepest saddle to the shallowest."""

    pairs: Array  # (n, 2) numbers, the lower first
    saddles: Array  # (n,) the greatest depth at which they meet


def find_basins(depth: Plane) -> tuple[Plane, int]:
    """Number the pixels above 0 by the peak that they climb to; count the peaks."""

    def number(window: Window) -> Array:
        values = for_kernel(padded(depth, window, 1))
        sets = np.arange(values[1:-1].size + 1, dtype=np.int32)
        _climb(values.ravel(), flat_steps(values.shape)[::3].copy(), sets)
        own = (slice(1, -1),) * (values.ndim - 1)
        return sets[1:].reshape(values[1:-1].shape)[:, *own]

    return number_parts(number, depth)


def find_necks(basins: Plane, depth: Plane) -> Necks:
    """List where basins touch, by a side or a corner."""
    found = []
    for strip in strips(basins):
        numbers = padded(basins, strip, 1)
        steps = flat_steps(numbers.shape)
        numbers, values = numbers.ravel(), padded(depth, strip, 1).ravel()
        for step in steps[steps > 0]:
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
def _climb(depth: Array, lines: Array, sets: Array) -> None:
    """Unite each pixel of flat, padded depths with the deepest around it; number them.

    `lines` are the steps to each line of three pixels around it. Of equal ones it takes
    the first, so that a ridge is one basin. Set 0 is the background, and the nodes from
    1 on are the pixels between the first and the last row or plane.
    """
    skipped = (len(depth) - len(sets) + 1) // 2 - 1
    for node in range(1, len(sets)):
        here = node + skipped
        if depth[here] == 0:
            sets[node] = 0
            continue
        deepest, step = np.float32(0), 0
        for line in lines:
            for j in range(3):
                if depth[np.uint64(here + line + j)] > deepest:
                    deepest, step = depth[np.uint64(here + line + j)], line + j
        if 0 < node + step < len(sets):
            unite(sets, node, node + step)
    number_sets(sets)
