"""From pixels to lengths and areas: under the microscope, or on the ground."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.io import PixelSize, Source
from sklearn_segclass.io.geo import Place

_SMALL_SPREAD = 32  # in pixels; over such a distance no map changes its scale


@dataclass(frozen=True)
class Scale:
    """Where an image's pixels lie, and how large they are."""

    shape: Shape
    place: Place | None = None  # one that gives coordinates
    pixel_size: PixelSize | None = None
    is_stated: bool = False  # by the user, whose pixel size overrules the map's

    @classmethod
    def of(cls, source: Source) -> Self:
        """Read an image's header."""
        with source.open() as image:
            place = image.place
            # A place holds for the pixels as they are stored.
            if place and (any(image.turn) or not place.has_coordinates):
                place = None
            is_stated = source.reading.pixel_size is not None
            return cls(image.shape, place, image.pixel_size, is_stated)

    def stated(self, size: PixelSize | None, name: str) -> Self:
        """Put a user's size, if there is one, in place of that of the named image."""
        if size is None:
            return self
        size = size.on_axes(len(self.shape), name, self.pixel_size)
        return replace(self, pixel_size=size, is_stated=True)

    @property
    def unit(self) -> str:
        """The unit of length, as the titles of columns have it; empty if unknown."""
        unit = self.pixel_size.unit if self.pixel_size else ""
        return unit.replace("µ", "u").replace(" ", "_")

    @property
    def sides(self) -> Array:
        """The sides of a pixel in the `unit`; ones if they are unknown."""
        sides = self.pixel_size.sides if self.pixel_size else [1] * len(self.shape)
        return np.array(sides, float)

    @property
    def proportions(self) -> Array:
        """The sides of a voxel over its width. Those of a plane count as equal."""
        return self.sides / self.sides[-1] if len(self.shape) == 3 else np.ones(2)

    def steps(self, centers: Array) -> Array:
        """Return the (n, n_axes, n_axes) vectors, as columns, of a step on each axis.

        They are in the `unit`, at (n, n_axes) points.
        """
        is_flat = len(self.shape) == 2
        if self.place and is_flat and len(centers) and not self.is_stated:
            steps = self.place.ground_steps(centers[:, 1] + 0.5, centers[:, 0] + 0.5)
            if steps is not None:
                return steps
        step = np.diag(self.sides)
        return np.broadcast_to(step, (len(centers), *step.shape))

    def pixel_areas(self, centers: Array, covariances: Array) -> Array:
        """Return the mean area of the pixels in shapes with these moments.

        A map's scale changes over a large shape. So it is taken at four points of the
        same mean and covariance, which is exact up to the third order.
        """
        areas = _areas(self.steps(centers))
        is_large = covariances.trace(axis1=1, axis2=2) > _SMALL_SPREAD**2
        if self.place and is_large.any():
            variances, axes = np.linalg.eigh(covariances[is_large])
            arms = np.sqrt(2 * variances.clip(0))[:, :, None] * axes.swapaxes(1, 2)
            points = centers[is_large, None] + np.hstack([arms, -arms])
            points = points.reshape(-1, 2).clip(0, np.subtract(self.shape, 1))
            areas[is_large] = _areas(self.steps(points)).reshape(-1, 4).mean(axis=1)
        return areas


def _areas(steps: Array) -> Array:
    products = steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0]
    return np.abs(products, dtype=float)
