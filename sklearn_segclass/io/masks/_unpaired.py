"""A mask that comes without its image, and so must say by itself what its axes are."""

from typing import Any

from sklearn_segclass.io.masks._mask_axes import naming_without_image
from sklearn_segclass.io.masks._masks import open_mask
from sklearn_segclass.io.rasters._axes import Picking
from sklearn_segclass.io.rasters._reading import Reading
from sklearn_segclass.io.rasters._source import Source


def stack_or_series(mask: Any, name: str, axes: str | None = None) -> Source | None:
    """Return a mask as an image with the axes that `read_mask` gives it.

    For a single plane, return None.
    """
    if axes is None and getattr(mask, "ndim", None) == 2:
        return None
    naming = naming_without_image(axes, name)
    with open_mask(mask, name, True, picking=Picking(naming)) as opened:
        layout = opened.image.raster.layout
    if layout is None or layout.is_single_plane:
        return None
    return Source.of(mask, name, Reading(axes=axes or layout.axes))
