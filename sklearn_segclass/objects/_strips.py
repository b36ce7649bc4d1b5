"""Working on planes of any size, a strip of rows at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike
from scipy import ndimage

from sklearn_segclass._core.sets import sets_joined_by
from sklearn_segclass._core.spool import Plane, Spool
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import strips_of, whole

_STRIP_PIXELS = 2**21

Read = Callable[[Window], Array]


def strips(plane: Plane) -> list[Window]:
    """Divide a plane into strips of its whole width, from the top."""
    return strips_of(whole(plane.shape), _STRIP_PIXELS)


def zeros_like(plane: Plane, dtype: DTypeLike) -> Plane:
    """Return zeros, which are on disk if the plane is."""
    make = Spool if isinstance(plane, Spool) else np.zeros
    return make(plane.shape, dtype)


def looked_up(plane: Plane, table: Array) -> Plane:
    """Return each pixel's entry of an (n,) table."""
    result = zeros_like(plane, table.dtype)
    for strip in strips(plane):
        result[strip] = table.take(plane[strip])
    return result


def renumbered(objects: Plane, n_objects: int, kept: Array) -> Plane:
    """Keep the objects with these indices, from 0, and number them in that order."""
    numbers = np.zeros(n_objects + 1, np.int32)
    numbers[kept + 1] = np.arange(1, len(kept) + 1)
    return looked_up(objects, numbers)


def padded(plane: Plane, window: Window, margin: int) -> Array:
    """Return a window with a margin all round, which is 0 beyond the plane."""
    inner, beyond = [], []
    for span, side in zip(window, plane.shape, strict=True):
        start, stop = span.start - margin, span.stop + margin
        inner.append(slice(max(start, 0), min(stop, side)))
        beyond.append((max(-start, 0), max(stop - side, 0)))
    return np.pad(plane[inner[0], inner[1]], beyond)


def number_patches(is_inside: Read, like: Plane, corners: bool) -> tuple[Plane, int]:
    """Number the patches of a mask, in which pixels may be joined by their corners."""
    structure = ndimage.generate_binary_structure(2, 1 + corners)
    return number_parts(lambda w: ndimage.label(is_inside(w), structure)[0], like)


def number_parts(number: Read, like: Plane) -> tuple[Plane, int]:
    """Number the connected parts of a plane 1..n, by their first pixels; count them.

    `number` does so for a window. Each window begins with the last row of the one
    before, which tells the parts that are the same.
    """
    parts, n_parts = zeros_like(like, np.int32), 0
    links = []
    for rows, columns in strips(like):
        top = max(rows.start - 1, 0)
        found = number((slice(top, rows.stop), columns))
        n_found = int(found.max())
        np.add(found, n_parts, out=found, where=found > 0)
        if rows.start:
            (above,) = parts[slice(top, rows.start), columns]
            links.append(np.unique(np.column_stack([above, found[0]]), axis=0))
        parts[rows, columns] = found[rows.start - top :]
        n_parts += n_found
    if not links:
        return parts, n_parts
    owners = sets_joined_by(np.vstack(links), n_parts + 1)
    return looked_up(parts, owners), int(owners.max())
