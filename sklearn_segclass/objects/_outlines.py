"""The outlines of a mask's regions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.geo._geojson import signed_area
from sklearn_segclass.io.geo._maps import as_dataset, geo_module

_PURPOSE = "Outlining"


class Outline(NamedTuple):
    """A polygon along the edges of pixels."""

    value: int
    rings: list[Array]  # each (n, 2), of (column, row); the outer one, then the holes
    n_pixels: int


def outlines(mask: Plane, no_data: int) -> Iterator[Outline]:
    """Outline each 4-connected region of an (H, W) mask.

    Parts that meet only at a corner are polygons of their own, as a valid one cannot
    cross itself.
    """
    with as_dataset(mask, _PURPOSE) as dataset:
        band = geo_module("rasterio", _PURPOSE).band(dataset, 1)
        for polygon, value in geo_module("rasterio.features", _PURPOSE).shapes(band):
            if value != no_data:
                rings = [np.array(ring, np.int64) for ring in polygon["coordinates"]]
                outer, *holes = (abs(signed_area(ring)) for ring in rings)
                yield Outline(int(value), rings, round(outer - sum(holes)))
