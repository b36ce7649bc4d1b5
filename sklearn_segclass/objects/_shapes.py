"""The place, size and shape of all objects in a plane, in one pass over it."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.objects._strips import padded, strips

_MARGIN = 2  # a pixel's part in the perimeter depends on its neighbours' neighbours

# That part, as in `skimage.measure.perimeter`, by how many more pixels of the edge lie
# beside the pixel, and how many at its corners.
_LENGTHS = np.zeros((5, 5))
_LENGTHS[2:4, :3] = 1
_LENGTHS[0, 2] = _LENGTHS[1, 3] = math.sqrt(2)
_LENGTHS[1, 1:3] = (1 + math.sqrt(2)) / 2


class Shapes(NamedTuple):
    """The geometry of n objects, in pixels."""

    area: Array  # (n,)
    center: Array  # (n, 2), as row and column
    covariance: Array  # (n, 2, 2), of the pixels' rows and columns
    perimeter: Array  # (n,)
    first: Array  # (n, 2): the leftmost pixel of the top row
    is_on_border: Array  # (n,)

    @classmethod
    def of(cls, objects: Plane, n_objects: int) -> Self:
        """Measure the objects of an (H, W) plane, which are 1..n."""
        sums = np.zeros((n_objects + 1, 6))
        first = np.zeros((n_objects + 1, 2), np.int64)
        perimeter = np.zeros(n_objects + 1)
        is_on_border = np.zeros(n_objects + 1, bool)
        for strip in strips(objects):
            rows = strip[0]
            numbers = for_kernel(padded(objects, strip, _MARGIN), np.int32)
            _add_runs(numbers, rows.start, sums, first)
            _add_edges(numbers, _LENGTHS, perimeter)
            own = numbers[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
            is_on_border[own[:, [0, -1]]] = True
            if rows.start == 0:
                is_on_border[own[0]] = True
            if rows.stop == objects.shape[0]:
                is_on_border[own[-1]] = True
        area = sums[1:, 0]
        means = sums[1:] / area.clip(1)[:, None]
        offset = means[:, 1:3]
        covariance = means[:, [[3, 5], [5, 4]]] - offset[:, :, None] * offset[:, None]
        return cls(
            area.astype(np.int64),
            first[1:] + offset,
            covariance,
            perimeter[1:],
            first[1:],
            is_on_border[1:],
        )

    def misfits(self) -> Array:
        """Return by how many pixels the ellipse of the same covariance is larger."""
        (yy, xy), (_, xx) = self.covariance.T
        return np.asarray(ellipse_area(yy, xx, xy) - self.area)


@inline_kernel
def ellipse_area(yy: Any, xx: Any, xy: Any) -> Any:
    """Return 4 π √det: the most area that pixels of this covariance can have."""
    own = 1 / 12  # the variance within a pixel
    return 4 * math.pi * np.sqrt((yy + own) * (xx + own) - xy**2)


@kernel
def _add_runs(numbers: Array, top: int, sums: Array, first: Array) -> None:
    """Add 1, y, x, y², x² and xy of each pixel of a padded strip to its (n, 6) sums.

    They count from the object's `first` pixel, so that they stay small and exact.
    """
    for row in range(_MARGIN, len(numbers) - _MARGIN):
        line, start = numbers[row], 0
        for stop in range(1, len(line)):
            if line[stop] == line[stop - 1]:
                continue
            k = line[stop - 1]
            if k:
                if sums[k, 0] == 0:
                    first[k, 0] = top + row - _MARGIN
                    first[k, 1] = start - _MARGIN
                n = float(stop - start)
                y = float(top + row - _MARGIN - first[k, 0])
                x = start - _MARGIN - first[k, 1] + (n - 1) / 2
                sums[k, 0] += n
                sums[k, 1] += n * y
                sums[k, 2] += n * x
                sums[k, 3] += n * y * y
                sums[k, 4] += n * x * x + n * (n * n - 1) / 12
                sums[k, 5] += n * x * y
            start = stop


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
