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
    found = [_necks_in(basins, depth, strip) for strip in strips(basins)]
    keys, saddles = _deepest(found) if len(found) > 1 else found[0]
    order = np.argsort(-saddles, kind="stable")
    pairs = np.column_stack(np.divmod(keys[order], 2**32)).astype(np.int32)
    return Necks(pairs, saddles[order])


def _necks_in(basins: Plane, depth: Plane, strip: Window) -> tuple[Array, Array]:
    """Return the key and the saddle of each pair of basins that touch in a strip."""
    numbers, values = (for_kernel(padded(plane, strip, 1)) for plane in (basins, depth))
    keys, saddles = np.empty(numbers.size, np.int64), np.empty(numbers.size, np.float32)
    found = []
    for step in flat_steps(numbers.shape).tolist():
        if step > 0:
            n = _list_contacts(numbers.ravel(), values.ravel(), step, keys, saddles)
            found.append((keys[:n].copy(), saddles[:n].copy()))
    return _deepest(found)


def _deepest(found: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Keep each of the keys once, in rising order, with its deepest saddle."""
    keys, saddles = map(np.concatenate, zip(*found, strict=True))
    order = keys.argsort()
    keys = keys[order]
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys[is_first], np.maximum.reduceat(saddles[order], is_first.nonzero()[0])


@kernel
def _list_contacts(
    basins: Array, depth: Array, step: int, keys: Array, saddles: Array
) -> int:
    """List where flat basins differ from those a `step` on; count the places.

    A key holds the lower basin's number in its high half, and the other in its low one.
    """
    n, after = 0, basins[step:]
    for i in range(len(after)):
        if basins[i] == after[i]:
            continue
        lower, higher = min(basins[i], after[i]), max(basins[i], after[i])
        if lower:
            keys[n] = np.int64(lower) << 32 | higher
            saddles[n] = min(depth[i], depth[i + step])
            n += 1
    return n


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
