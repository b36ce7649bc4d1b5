"""The place, size and shape of all objects in a plane or a volume, in one pass."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.objects._strips import strips

_PRODUCTS = np.array([[4, 7, 8], [7, 5, 9], [8, 9, 6]])  # their places among the sums


class Shapes(NamedTuple):
    """The geometry of n objects, in pixels."""

    area: Array  # (n,) the count of pixels or voxels
    center: Array  # (n, n_axes)
    covariance: Array  # (n, n_axes, n_axes), of the pixels' centres
    first: Array  # (n, n_axes): the pixel that comes first in the array

    @classmethod
    def of(cls, objects: Plane, n_objects: int) -> Self:
        """Measure the objects 1..n of a plane or a volume."""
        n_axes = len(objects.shape)
        sums = np.zeros((n_objects + 1, 10))
        first = np.zeros((n_objects + 1, 3), np.int64)
        for strip in strips(objects):
            numbers = for_kernel(objects[strip], np.int32)
            plane, row, _ = (0, *(span.start for span in strip))[-3:]
            _add_runs(numbers.reshape(-1, *numbers.shape[-2:]), plane, row, sums, first)
        area, first = sums[1:, 0], first[1:, -n_axes:]
        means = sums[1:] / area.clip(1)[:, None]
        offset = means[:, 4 - n_axes : 4]
        products = means[:, _PRODUCTS[-n_axes:, -n_axes:]]
        covariance = products - offset[:, :, None] * offset[:, None]
        return cls(area.astype(np.int64), first + offset, covariance, first)

    def spreads(self, sides: Array) -> Array:
        """Return the covariances of solid pixels with these sides, not of points."""
        solid = self.covariance + np.eye(len(sides)) / 12
        return np.asarray(solid * np.outer(sides, sides))

    def misfits(self) -> Array:
        """Return by how many pixels the ellipse of the same covariance is larger."""
        n_axes = self.center.shape[1]
        determinants = np.linalg.det(self.spreads(np.ones(n_axes)))
        return np.asarray(ellipse_area(determinants, n_axes) - self.area)


def on_border(objects: Plane, n_objects: int) -> Array:
    """Tell which of the objects 1..n touch the border of their plane or volume."""
    touches = np.zeros(n_objects + 1, bool)
    for strip in strips(objects):
        numbers = objects[strip]
        for axis in range(1, numbers.ndim):
            touches[numbers.take([0, -1], axis)] = True
        if strip[0].start == 0:
            touches[numbers[0]] = True
        if strip[0].stop == objects.shape[0]:
            touches[numbers[-1]] = True
    return touches[1:]


@inline_kernel
def ellipse_area(determinant: Any, n_axes: float) -> Any:
    """Return the most area or volume that a covariance of this determinant allows."""
    return ball_area(math.sqrt(n_axes + 2), n_axes) * np.sqrt(determinant)


@inline_kernel
def ball_area(radius: float, n_axes: float) -> float:
    """Return the area of a disc, or with three axes the volume of a ball."""
    return math.pi * radius**2 * (4 / 3 * radius if n_axes == 3 else 1.0)


@kernel
def _add_runs(numbers: Array, plane: int, row: int, sums: Array, first: Array) -> None:
    """Add 1, z, y, x and their products to (n, 10) sums, for (d, h, w) voxels.

    Those begin at this `plane` and `row`. The sums count from the object's `first`
    voxel, so that they stay small and exact.
    """
    depth, height, width = numbers.shape
    for i in range(depth):
        for j in range(height):
            line, start = numbers[i, j], 0
            for stop in range(1, width + 1):
                k = line[stop - 1]
                if stop < width and line[stop] == k:
                    continue
                if k:
                    _add_run(sums[k], first[k], plane + i, row + j, start, stop - start)
                start = stop


@inline_kernel
def _add_run(
    sums: Array, first: Array, plane: int, row: int, column: int, length: int
) -> None:
    if sums[0] == 0:
        first[0], first[1], first[2] = plane, row, column
    n = float(length)
    z, y = float(plane - first[0]), float(row - first[1])
    x = column - first[2] + (n - 1) / 2
    terms = 1.0, z, y, x, z * z, y * y, x * x, z * y, z * x, y * x
    for k in range(len(terms)):
        sums[k] += n * terms[k]
    sums[6] += n * (n * n - 1) / 12
