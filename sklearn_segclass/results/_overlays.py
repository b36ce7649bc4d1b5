"""Pictures on which a user checks the results."""

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.image._drawing import outlined, stretched
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters._previews import thinned
from sklearn_segclass.objects._census import Objects

_PIXELS_FOR_PREVIEW, _PREVIEW_SIDE = 2**24, 2048
_MOST_BANDS = 6


def preview_step(shape: tuple[int, ...]) -> int:
    """Return every how manieth row and column of an image its picture shows."""
    is_large = shape[0] * shape[1] >= _PIXELS_FOR_PREVIEW
    return -(-max(shape) // _PREVIEW_SIDE) if is_large else 1


def object_overlay(source: Source, objects: Objects) -> Array:
    """Return thin outlines on an image in which the dimmest objects show too."""

    def read(window: Window) -> Array:
        samples = image.read(window)
        bands = samples.bands[..., :_MOST_BANDS].astype(np.float32)
        absent = samples.absent()
        if absent is not None:
            bands[absent] = np.nan
        return bands

    shape = objects.numbers.shape
    step = preview_step(shape)
    with source.open() as image:
        is_photo = image.dtype == np.uint8 and image.n_bands == 3
        picture = stretched(thinned(read, shape, step), keeps_hue=is_photo)
    numbers = thinned(objects.numbers.__getitem__, shape, step)
    return outlined(picture, numbers, width=1)
