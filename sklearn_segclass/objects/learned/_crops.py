"""Turned and zoomed crops of an image with numbered objects, and their targets."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.io.masks import UNKNOWN
from sklearn_segclass.objects.learned._enlarging import vote
from sklearn_segclass.objects.learned._targets import fields_of

UNIT_DIAMETER = 24  # in pixels: what sizes are measured against
WEIGHT = 5  # its place among the targets, after the fields and the size
_N_TRIES, _GOOD_COVER = 3, 0.2  # a crop with fewer objects may be drawn again


class Example(NamedTuple):
    """An image with its objects."""

    image: Array  # (h, w, n_bands) float32, levelled
    labels: Array  # (h, w) int32: 0 outside, `UNKNOWN`, or an object's number
    diameters: Array  # of each number's disc of equal area; the first stands for 0
    stack: int | None = None  # the same for all sections of one

    def crop(
        self, side: int, zoom: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Return a (side, side, n_bands) image, and its (6, side, side) targets.

        They are the fields, the logarithm of each object's size, and a weight, which
        is higher for small objects and where two touch.
        """
        angle, stretch = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.1))
        if rng.random() < 0.3:
            angle = rng.integers(4) * np.pi / 2
        cos, sin = np.cos(angle), np.sin(angle)
        sides = [stretch, rng.choice([-1, 1]) / stretch]
        matrix = np.array([[cos, -sin], [sin, cos]]) * sides / zoom
        shape = np.array(self.labels.shape)
        margin = np.minimum(0.45 * side / zoom, shape / 2)
        whole = for_kernel(self.image), for_kernel(self.labels, np.int32)
        for _ in range(_N_TRIES):
            image = np.zeros((side, side, self.image.shape[2]), np.float32)
            labels = np.zeros((side, side), np.int32)
            _warp(*whole, matrix, rng.uniform(margin, shape - margin), image, labels)
            if np.mean(labels > 0) > rng.uniform(0, _GOOD_COVER):
                break
        return image, _targets(labels, self.diameters * zoom)


def diameters_of(areas: Array) -> Array:
    """Return the diameters of discs with these areas."""
    return 2 * np.sqrt(areas / np.pi)


def _targets(labels: Array, diameters: Array) -> Array:
    objects = labels.clip(0)
    sizes = (diameters / UNIT_DIAMETER).clip(0.1)
    weights = (sizes**-0.7).clip(0.4, 2)
    weights[0] = 1
    lowest = minimum_filter(np.where(objects > 0, objects, len(sizes)), 3)
    touches = (objects > 0) & (lowest != maximum_filter(objects, 3))
    weight = weights[objects] * (1 + touches) * (labels != UNKNOWN)
    extras = np.array([np.log(sizes)[objects], weight], np.float32)
    return np.concatenate([fields_of(objects), extras])


@kernel
def _warp(
    image: Array,
    labels: Array,
    matrix: Array,
    center: Array,
    pixels: Array,
    numbers: Array,
) -> None:
    """Sample a square linearly. Of four labels, that of most weight wins."""
    height, width, n_bands = image.shape
    side = len(numbers)
    for row in range(side):
        for column in range(side):
            v, u = row - side / 2, column - side / 2
            y = center[0] + matrix[0, 0] * v + matrix[0, 1] * u
            x = center[1] + matrix[1, 0] * v + matrix[1, 1] * u
            if not (0 <= y < height - 1 and 0 <= x < width - 1):
                continue
            i, j = int(y), int(x)
            a, b = y - i, x - j
            weights = (1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b
            for k in range(4):
                for band in range(n_bands):
                    value = image[i + k // 2, j + k % 2, band]
                    pixels[row, column, band] += weights[k] * value
            near = (
                labels[i, j],
                labels[i, j + 1],
                labels[i + 1, j],
                labels[i + 1, j + 1],
            )
            numbers[row, column] = vote(near, weights)
