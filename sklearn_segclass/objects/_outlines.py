"""The outlines of a mask's regions."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.geo import Place
from sklearn_segclass.io.rasters import write_tiff

_CACHE_BYTES = 2**25
_STEPS = 2, -2  # of the grid that GDAL is given; it takes a unit grid for none at all


class Outline(NamedTuple):
    """Polygons along the edges of pixels."""

    value: int
    # Each is its (n, 2) rings of (column, row): the outer one, and then the holes.
    polygons: list[list[Array]]


def outlines(mask: Plane, no_data: int) -> Iterator[Outline]:
    """Outline each 4-connected region of an (H, W) mask.

    Parts that meet only at a corner are polygons of their own, as a valid one cannot
    cross itself. The mask stays compressed while GDAL reads it.
    """
    import rasterio.features

    file, grid = io.BytesIO(), Place(None, rasterio.Affine.scale(*_STEPS))
    write_tiff(file, mask, place=grid, overviews=False)
    with (
        rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES),
        rasterio.MemoryFile(file.getvalue()) as memory,
        memory.open() as dataset,
    ):
        for polygon, value in rasterio.features.shapes(rasterio.band(dataset, 1)):
            if value != no_data:
                rings = [
                    np.array(r, np.int64) // _STEPS for r in polygon["coordinates"]
                ]
                yield Outline(int(value), [rings])


def object_outlines(objects: Plane) -> list[Outline]:
    """Give each of the (H, W) objects one outline, in the order of their numbers."""
    found: dict[int, Outline] = {}
    for number, polygons in outlines(objects, 0):
        found.setdefault(number, Outline(number, [])).polygons.extend(polygons)
    return [found[number] for number in sorted(found)]


def moments_of(some: list[Outline]) -> tuple[Array, Array, Array]:
    """Return the areas, centres and covariances that `Shapes` has for their pixels.

    By Green's theorem, each is a sum over the triangles from a corner to each edge.
    """
    owners, signs, rings = [], [], []
    for k, outline in enumerate(some):
        for polygon in outline.polygons:
            owners += [k] * len(polygon)
            signs += [1] + [-1] * (len(polygon) - 1)
            rings += polygon
    ring_of = np.repeat(np.arange(len(rings)), [len(ring) - 1 for ring in rings])
    owner_of = np.take(owners, ring_of)
    corners = np.array([outline.polygons[0][0][0] for outline in some], float)
    a = (np.vstack([ring[:-1] for ring in rings]) - corners[owner_of]).T[::-1]
    b = (np.vstack([ring[1:] for ring in rings]) - corners[owner_of]).T[::-1]
    triangles = (a[0] * b[1] - a[1] * b[0]) / 2
    triangles *= (np.sign(np.bincount(ring_of, triangles)) * signs)[ring_of]
    areas = np.bincount(owner_of, triangles)

    def mean(values: Array) -> Array:
        return np.asarray(np.bincount(owner_of, triangles * values) / areas)

    both = a + b
    centers = np.column_stack([mean(both[i] / 3) for i in (0, 1)])
    covariances = -centers[:, :, None] * centers[:, None] - np.eye(2) / 12
    for i, j in np.ndindex(2, 2):
        covariances[:, i, j] += mean(a[i] * a[j] + b[i] * b[j] + both[i] * both[j]) / 12
    return areas, corners[:, ::-1] + centers - 0.5, covariances
