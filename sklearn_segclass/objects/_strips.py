"""Working on planes and volumes of any size, a strip at a time.

A strip is some whole rows of a plane, or some whole planes of a volume.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from sklearn_segclass._core.rows import look_up
from sklearn_segclass._core.sets import sets_joined_by
from sklearn_segclass._core.spool import Plane, Spool
from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass._core.validation import sealed
from sklearn_segclass.grid.label_maps import overlaps
from sklearn_segclass.grid.windows import shape_of, strips_of, whole

_STRIP_PIXELS = 2**21
_HELD_VOXELS = 2**25
_LEAST_PLANES = 4  # in a strip, or most of the work would go into its margins

Read = Callable[[Window], Array]


def strips(plane: Plane) -> list[Window]:
    """Divide a plane or a volume into strips, from the top."""
    if math.prod(plane.shape) <= _STRIP_PIXELS:
        return [whole(plane.shape)]
    multiple = _LEAST_PLANES if len(plane.shape) == 3 else 1
    return strips_of(whole(plane.shape), _STRIP_PIXELS, multiple)


def zeros_like(plane: Plane, dtype: DTypeLike) -> Plane:
    """Return zeros, which are on disk if the plane is, or if it is a large volume."""
    is_large = len(plane.shape) == 3 and math.prod(plane.shape) > _HELD_VOXELS
    make = Spool if isinstance(plane, Spool) or is_large else np.zeros
    return make(plane.shape, dtype)


def looked_up(plane: Plane, table: Array) -> Plane:
    """Return each pixel's entry of an (n,) table."""
    result = zeros_like(plane, table.dtype)
    for strip in strips(plane):
        result[strip] = look_up(table, plane[strip])
    return result


def values_at(pixels: Array, plane: Plane) -> Array:
    """Return the values at (n, n_axes) pixels, given from the top; 0 above it."""
    rows, others = pixels[:, 0], pixels[:, 1:]
    values = np.zeros(len(pixels), plane.dtype)
    for strip in strips(plane):
        own = slice(*rows.searchsorted([strip[0].start, strip[0].stop]))
        values[own] = plane[strip][rows[own] - strip[0].start, *others[own].T]
    return values


def renumbered(objects: Plane, n_objects: int, kept: Array) -> Plane:
    """Keep the objects with these indices, from 0, and number them in that order."""
    numbers = np.zeros(n_objects + 1, np.int32)
    numbers[kept + 1] = np.arange(1, len(kept) + 1)
    return looked_up(objects, numbers)


def padded(plane: Plane, window: Window, margin: int) -> Array:
    """Return a window with a margin all round, which is 0 beyond the plane."""
    source, target = [], []
    for span, side in zip(window, plane.shape, strict=True):
        first = span.start - margin
        start, stop = max(first, 0), min(span.stop + margin, side)
        source.append(slice(start, stop))
        target.append(slice(start - first, stop - first))
    values = np.zeros([side + 2 * margin for side in shape_of(window)], plane.dtype)
    values[*target] = plane[*source]
    return values


def flat_steps(shape: Shape) -> Array:
    """Return how far a pixel's 9 or 27 nearest lie from it in a flat array, rising."""
    return directions(len(shape)) @ [
        math.prod(shape[i + 1 :]) for i in range(len(shape))
    ]


@functools.cache
def directions(n_axes: int) -> Array:
    """Return the (3 ** n_axes, n_axes) moves of at most one pixel along each axis."""
    return sealed(np.array(list(np.ndindex((3,) * n_axes))) - 1)


def number_parts(number: Read, like: Plane) -> tuple[Plane, int]:
    """Number the connected parts of a plane 1..n, by their first pixels; count them.

    `number` does so for a window. Each window begins with the last row or plane of
    the one before, which tells the parts that are the same.
    """
    parts, n_parts = zeros_like(like, np.int32), 0
    links = []
    for rows, *others in strips(like):
        top = max(rows.start - 1, 0)
        found = number((slice(top, rows.stop), *others))
        n_found = int(found.max())
        if rows.start:
            np.add(found, n_parts, out=found, where=found > 0)
            same = overlaps(parts[(slice(top, rows.start), *others)], found[:1])
            links.append(np.column_stack([same.first, same.second]))
        parts[(rows, *others)] = found[rows.start - top :]
        n_parts += n_found
    if not links:
        return parts, n_parts
    owners = sets_joined_by(np.vstack(links), n_parts + 1)
    return looked_up(parts, owners), int(owners.max())
