"""What `fit` asks of each image: what it states of itself, and what its values span."""

import functools

import numpy as np

from sklearn_segclass.image._cache import Cache, remembered
from sklearn_segclass.io import PixelSize, Source
from sklearn_segclass.io.rasters import MOST_COLOR_BANDS, Extent, kind_of


def states_other_axes(source: Source) -> bool:
    """Tell whether the user's axes overrule those that the image names."""
    as_stated = source.with_reading(assumes_axes=True, frame=None)
    with source.open() as image, as_stated.open() as own:
        return (image.shape, image.n_frames) != (own.shape, own.n_frames)


def states_other_size(source: Source, size: PixelSize) -> bool:
    """Tell whether the image has a pixel size of its own, and another than this."""
    with source.with_reading(pixel_size=None).open() as image:
        own = image.pixel_size
    if own is None:
        return False
    stated, given = own.in_metres() or (0,), size.in_metres() or (0,)
    n_sides = min(len(stated), len(given))  # only one of them may have a depth
    return not np.allclose(stated[-n_sides:], given[-n_sides:], 0.01, atol=0)


def color_extent(
    source: Source, takes_any_bands: bool, cache: Cache | None
) -> Extent | None:
    """Return what an image's RGB view must span.

    An image that can have no such view is an error, unless the step `takes_any_bands`.
    """
    measure = _extent_if_color if takes_any_bands else Source.extent
    measure_it = functools.partial(measure, source)
    return remembered(cache, measure_it, "extent", source, takes_any_bands)


def _extent_if_color(source: Source) -> Extent | None:
    with source.open(shown=True) as image:
        if image.n_bands > MOST_COLOR_BANDS or kind_of(image.dtype) is None:
            return None
    extent = source.with_reading(fills_missing=True).extent()
    if extent is None and source.read().missing is not None:
        raise ValueError(f"{source.name} contains NaN or no data in every pixel.")
    return extent
