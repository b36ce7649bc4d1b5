"""An image as a model sees it: at the levels and the pixel size that it learnt."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.features._bands import Channels, read_strips
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import shape_of, strips_of, within
from sklearn_segclass.io.rasters import OpenImage

_SAME_SIZE = 1.05  # pixels whose sizes differ by less are not resampled
_MOST_ZOOM = 16
_PAST_THE_LIMIT = (
    f"That is past the limit of {_MOST_ZOOM} times. If the file is wrong, give the "
    "true size with pixel_size or --pixel-size."
)
_PIXELS_AT_ONCE = 2**22


class View(NamedTuple):
    """An open image, and three grids over it.

    Attributes
    ----------
    image : OpenImage
        On its own grid: the user's, or what the earlier steps made of it.
    read_own : callable
        Gives the channels of a window of that grid.
    shape : tuple of int
        The model's grid.
    result_shape : tuple of int
        The grid of the user's image, and so of its masks and results.
    """

    image: OpenImage
    read_own: Callable[[Window], Channels]
    shape: Shape
    result_shape: Shape

    @property
    def to_result(self) -> Resampling:
        """The way from the model's grid to the user's."""
        return Resampling(self.shape, self.result_shape)

    @property
    def is_resampled(self) -> bool:
        """Whether the grids differ."""
        return not self.shape == self.result_shape == self.image.shape

    def read(self, window: Window) -> Channels:
        """Return the channels of a window of the model's grid."""
        if self.shape == self.image.shape:
            return self.read_own(window)
        resampling = Resampling(self.image.shape, self.shape)
        shrinking = max(math.prod(self.image.shape) / math.prod(self.shape), 1)
        parts = []
        missing = np.zeros(shape_of(window), bool)
        for strip in strips_of(window, int(_PIXELS_AT_ONCE / shrinking)):
            own = self.read_own(resampling.needs(strip))
            part, rows = resampling.apply(own.values, strip), within(strip, window)[0]
            if own.missing is not None:
                present = (~own.missing[None]).astype(np.float32)
                (weights,) = resampling.apply(present, strip)
                missing[rows] = weights < 0.01
                part /= np.where(missing[rows], np.float32(np.inf), weights)
            parts.append(part)
        values = np.concatenate(parts, axis=1)
        return Channels(values, missing if missing.any() else None)


def missing_in(image: OpenImage, window: Window, shape: Shape) -> Array | None:
    """Return which pixels hold no data, if any, in a window of a grid of `shape`."""
    resampling = Resampling(image.shape, shape)
    own = resampling.needs(window)
    missing = np.zeros(shape_of(own), bool)
    for strip, samples in read_strips(image, own):
        absent = samples.absent()
        if absent is not None:
            missing[within(strip, own)] = absent
    if not missing.any():
        return None
    return resampling.apply(missing[None].astype(np.float32), window)[0] >= 0.5


def metres_of(image: OpenImage) -> tuple[float, ...] | None:
    """Return the sides of a pixel in metres, if they are stated."""
    return image.pixel_size and image.pixel_size.in_metres()


def usual_size(sizes: Sequence[tuple[float, ...] | None]) -> Array | None:
    """Return the height and width of the middle one of the sizes that are stated."""
    stated = sorted((size[-2:] for size in sizes if size), key=np.prod)
    return np.array(stated[len(stated) // 2], float) if stated else None


def shape_at(image: OpenImage, pixel_size: Array | None) -> Shape:
    """Return an image's shape in pixels of this (2,) size in metres, if it has any.

    A stack keeps its planes.
    """
    own = None if pixel_size is None else metres_of(image)
    if own is None or pixel_size is None:
        return image.shape
    zooms = np.divide(own[-2:], pixel_size)
    factor = max(*zooms, *1 / zooms)
    if factor < _SAME_SIZE:
        return image.shape
    if factor > _MOST_ZOOM:
        raise ValueError(
            f"{image.name} states pixels {own[-1]:g} m wide, and the training images "
            f"{pixel_size[1]:g} m. {_PAST_THE_LIMIT}"
        )
    sides = np.rint(zooms * image.shape[-2:]).clip(1).astype(int).tolist()
    return *image.shape[:-2], *sides


def plane_step_of(image: OpenImage, pixel_size: Array | None) -> float | None:
    """Return how many pixels of this (2,) size a stack's planes lie apart, if known."""
    size = image.pixel_size
    if size is None or size.depth is None:
        return None
    return size.depth / size.width * shape_at(image, pixel_size)[-1] / image.shape[-1]


def planes_per_step(image: OpenImage, pixel_size: Array | None, step: float) -> float:
    """Return how many of a stack's planes span `step` pixels of this (2,) size."""
    own = plane_step_of(image, pixel_size) or step
    factor = max(own / step, step / own)
    if factor > _MOST_ZOOM:
        raise ValueError(
            f"{image.name} states planes {own:g} pixels apart, and the training stacks "
            f"{step:g}. {_PAST_THE_LIMIT}"
        )
    return 1 if factor < _SAME_SIZE else step / own
