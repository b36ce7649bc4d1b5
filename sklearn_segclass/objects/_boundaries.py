"""The perimeters of the objects in a plane, and the surfaces of those in a volume.

A count of voxels' faces would make a ball's surface half as large again. By Crofton's
formula, a surface is instead told by how often lines of all directions cross it. Here
they are the lines from each voxel to its 26 neighbours.

References
----------
G. Lehmann and D. Legland, "Efficient N-dimensional surface estimation using Crofton
formula and run-length encoding", The Insight Journal, 2012.
"""

import math

import numpy as np
import scipy  # which loads its parts on first use

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.objects._strips import directions, flat_steps, padded, strips

_N_LINES = 13  # through a voxel and two of its neighbours
_N_NORMALS = 1000
_MARGIN = 2  # a pixel's part in the perimeter depends on its neighbours' neighbours

# That part, as in `skimage.measure.perimeter`, by how many more pixels of the edge lie
# beside the pixel, and how many at its corners.
_LENGTHS = np.zeros((5, 5))
_LENGTHS[2:4, :3] = 1
_LENGTHS[0, 2] = _LENGTHS[1, 3] = math.sqrt(2)
_LENGTHS[1, 1:3] = (1 + math.sqrt(2)) / 2


def perimeters(objects: Plane, n_objects: int) -> Array:
    """Return the (n,) perimeters of the objects 1..n of a plane."""
    lengths = np.zeros(n_objects + 1)
    for strip in strips(objects):
        numbers = for_kernel(padded(objects, strip, _MARGIN), np.int32)
        _add_edges(numbers, _LENGTHS, lengths)
    return lengths[1:]


def count_crossings(objects: Plane, n_objects: int) -> Array:
    """Return how often the lines of each direction cross each surface: (n, 13)."""
    counts = np.zeros((n_objects + 1, _N_LINES), np.int64)
    for strip in strips(objects):
        numbers = for_kernel(padded(objects, strip, 1), np.int32)
        steps = flat_steps(numbers.shape)[-_N_LINES:]
        _add_crossings(numbers.ravel(), numbers[0].size, steps, counts)
    return counts[1:]


def crossing_areas(sides: Array) -> Array:
    """Return the (13,) surface that one crossing stands for, given a voxel's sides.

    They are fitted so that a flat piece has its true area, as nearly as can be, however
    it is turned; and then scaled so that a ball has.
    """
    heights = (np.arange(_N_NORMALS) + 0.5) / _N_NORMALS
    angles = np.arange(_N_NORMALS) * np.pi * (3 - np.sqrt(5))  # a sunflower's spiral
    around = np.sqrt(1 - heights**2) * [np.cos(angles), np.sin(angles)]
    normals = np.column_stack([heights, *around])
    crossings = abs(normals @ (directions(3)[-_N_LINES:] * sides).T)
    weights = scipy.optimize.nnls(crossings, np.ones(_N_NORMALS))[0]
    return np.asarray(weights * np.prod(sides) / np.mean(crossings @ weights))


@kernel
def _add_crossings(numbers: Array, margin: int, steps: Array, counts: Array) -> None:
    """Count each voxel's neighbours in other objects, in a flat and padded strip."""
    for i in range(margin, len(numbers) - margin):
        k = numbers[i]
        if k == 0:
            continue
        for line in range(_N_LINES):
            before = numbers[np.uint64(i - steps[line])]
            after = numbers[np.uint64(i + steps[line])]
            counts[k, line] += int(before != k) + int(after != k)


@inline_kernel
def _is_edge(numbers: Array, y: int, x: int, k: int) -> bool:
    """Tell whether a pixel is of object `k`, and one beside it is not."""
    beside = (numbers[y, x - 1] != k) | (numbers[y, x + 1] != k)
    across = (numbers[y - 1, x] != k) | (numbers[y + 1, x] != k)
    return bool((numbers[y, x] == k) & (beside | across))


@kernel
def _add_edges(numbers: Array, lengths: Array, perimeter: Array) -> None:
    """Add each pixel of a padded strip to the (n,) perimeter of its object."""
    height, width = numbers.shape
    for y in range(_MARGIN, height - _MARGIN):
        for x in range(_MARGIN, width - _MARGIN):
            k = numbers[y, x]
            if k == 0 or not _is_edge(numbers, y, x, k):
                continue
            n_sides = n_corners = 0
            for down in range(-1, 2):
                for right in range(-1, 2):
                    is_edge = _is_edge(numbers, y + down, x + right, k)
                    n_sides += is_edge & (abs(down) + abs(right) == 1)
                    n_corners += is_edge & (abs(down) + abs(right) == 2)
            perimeter[k] += lengths[n_sides, n_corners]
