"""Views of an image for whoever draws on it, or blanks what it does not show."""

from collections.abc import Callable

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.io.rasters._pictures import PictureRaster
from sklearn_segclass.io.rasters._rgb import MOST_COLOR_BANDS
from sklearn_segclass.io.rasters._samples import Samples
from sklearn_segclass.io.rasters._source import Source

_WINDOW_SIDE = 1024


def thinned(
    read: Callable[[Window], Array], shape: tuple[int, ...], step: int
) -> Array:
    """Return every `step`-th row and column of an image that is read by windows."""
    side, small = step * max(_WINDOW_SIDE // step, 1), None
    for rows, columns in tiles_of(whole(shape), side, side):
        part = read((rows, columns))[::step, ::step]
        if small is None:
            size = -(-shape[0] // step), -(-shape[1] // step), *part.shape[2:]
            small = np.empty(size, part.dtype)
        y, x = rows.start // step, columns.start // step
        small[y : y + part.shape[0], x : x + part.shape[1]] = part
    return np.asarray(small)


def preview(source: Source, step: int = 1) -> Array:
    """Return the first three bands as (h, w, 3) bytes, at every `step`-th pixel."""

    def read(window: Window) -> Array:
        """Give the bands, and then the opacity, which is 0 where data is missing."""
        bands, missing, opacity = image.read(window)
        shown = np.full(bands.shape[:2], 255, np.uint8) if opacity is None else opacity
        if missing is not None:
            shown = np.where(missing, np.uint8(0), shown)
        return np.dstack([bands[..., :3], shown])

    with source.open(shown=True) as image:
        stack = thinned(read, image.shape, step)
        bands = stack[..., :-1].astype(image.dtype)
        opacity = stack[..., -1].astype("u1")
    samples = Samples(bands, None, None if opacity.min() == 255 else opacity)
    return source.colors_of(samples)


def blank_pixels(source: Source) -> Array | None:
    """Return the (H, W) pixels without data, if any.

    Clear pixels have none either, but for those of a photo that is not on a map.
    """
    with source.open(shown=True) as image:
        raster = image.raster
        has_marks = raster.place or raster.no_data or raster.read_gdal_mask
        is_photo = isinstance(raster, PictureRaster) and image.dtype.kind != "f"
        if is_photo and not has_marks:
            return None  # which spares decoding it again
        samples = image.read()
        shows_white = not raster.place and image.n_bands <= MOST_COLOR_BANDS
        return samples.missing if shows_white else samples.absent()
