"""Numbering the patches of a mask of any size, by the runs along its rows."""

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.sets import number_sets, unite
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.objects._strips import Read, flat_steps, number_parts, padded


def number_patches(is_inside: Read, like: Plane, corners: bool) -> tuple[Plane, int]:
    """Number the patches of a mask, in which pixels may be joined by their corners."""
    return number_parts(lambda window: _numbered(is_inside(window), corners), like)


def _numbered(mask: Array, corners: bool) -> Array:
    """Do as `scipy.ndimage.label`, which takes twice as long."""
    mask = padded(mask, whole(mask.shape), 1)
    flat = mask.ravel()
    runs = 1 + np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2)
    if corners:
        steps = flat_steps(mask.shape)[1::3]
        steps = steps[steps > 0]
    else:
        steps = np.cumprod(mask.shape[:0:-1])
    numbers = np.zeros(mask.shape, np.int32)
    sets = np.arange(len(runs), dtype=np.int32)
    _number_runs(runs, steps, int(corners), sets, numbers.ravel())
    return numbers[(slice(1, -1),) * mask.ndim]


@kernel
def _number_runs(
    runs: Array, steps: Array, reach: int, sets: Array, numbers: Array
) -> None:
    """Unite the (n, 2) runs that touch, and fill in the flat numbers of their sets.

    `steps` lead to the later rows around a row, in which a run reaches so much further.
    """
    for step in steps:
        first = 0
        for i in range(len(runs)):
            start, stop = runs[i, 0] + step - reach, runs[i, 1] + step + reach
            while first < len(runs) and runs[first, 1] <= start:
                first += 1
            for other in range(first, len(runs)):
                if runs[other, 0] >= stop:
                    break
                unite(sets, i, other)
    number_sets(sets)
    for i in range(len(runs)):
        numbers[runs[i, 0] : runs[i, 1]] = sets[i] + 1
