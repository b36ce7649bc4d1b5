"""The types of integer that masks are stored in."""

import numpy as np
from numpy.typing import DTypeLike

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass.grid.windows import tiles_of, whole

COPIED_PIXELS = 2**21  # at a time
HIGHEST: dict[type, int] = {
    np.uint8: 2**8 - 1,
    np.uint16: 2**16 - 1,
    np.int32: 2**24 - 1,
}


def mask_type(highest: int) -> type:
    """Return the narrowest type that a mask is stored in, for values up to this."""
    return next((kind for kind, top in HIGHEST.items() if highest <= top), np.int32)


def narrowed(values: Plane, dtype: DTypeLike) -> Plane:
    """Return a plane, a stack or a series of them in a type that holds its values."""
    if values.dtype == dtype:
        return values
    *outer, _, width = values.shape
    result = scratch(values.shape, dtype)
    n_rows = max(COPIED_PIXELS // width, 1)
    sides = [1] * len(outer) + [n_rows, width]
    for strip in tiles_of(whole(values.shape), *sides):
        result[strip] = values[strip]
    return result
