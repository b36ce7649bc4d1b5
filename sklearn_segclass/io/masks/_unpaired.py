"""A mask that comes without its image, and so must say by itself what its axes are."""

from typing import Any

from sklearn_segclass.io.masks._mask_axes import alone
from sklearn_segclass.io.masks._masks import open_mask
from sklearn_segclass.io.rasters._axes import Picking, UsersAxes, check_axes
from sklearn_segclass.io.rasters._source import Reading, Source


def stack_or_series(mask: Any, name: str, axes: str | None = None) -> Source | None:
    """Return a mask as an image with the axes that `read_mask` gives it.

    For a single plane, return None.
    """
    if axes is None and getattr(mask, "ndim", None) == 2:
        return None
    naming = alone if axes is None else UsersAxes(check_axes(axes), name)
    with open_mask(mask, name, True, picking=Picking(naming)) as opened:
        layout = opened.image.raster.layout
    if layout is None or layout.is_plain:
        return None
    return Source.of(mask, name, Reading(axes=axes or layout.axes))
