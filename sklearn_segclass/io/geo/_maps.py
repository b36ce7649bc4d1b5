"""Where an image lies on the map.

A place is held as the tags of a GeoTIFF, which can be copied without being understood.
Whatever must understand them goes through rasterio, of the ``geo`` extra.
"""

import contextlib
import importlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from sklearn_segclass._core.spool import Plane
from sklearn_segclass.io.rasters._tiff_tags import geotags
from sklearn_segclass.io.rasters._writing import Geotags, tiff_bytes

_CACHE_BYTES = 2**25
_UNIT_GRID: Geotags = ((34264, 12, 16, tuple(np.eye(4).ravel()), True),)


class Grid(NamedTuple):
    """A CRS, which may be unknown, and the affine map to it from (column, row)."""

    crs: Any
    transform: Any


def geo_module(name: str, purpose: str) -> Any:
    """Import rasterio or a part of it, or say what needs it."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise ImportError(
            f"{purpose} needs rasterio: pip install 'sklearn-segclass[geo]'."
        ) from None


def place_of(own: Geotags, path: Any) -> Geotags:
    """Return a file's `own` tags, or else those for a world file beside it."""
    if own or not isinstance(path, str | Path) or not (sidecar := _sidecar(Path(path))):
        return own
    try:
        rasterio = geo_module("rasterio", f"Reading {sidecar}")
    except ImportError as error:
        warnings.warn(f"{path} loses its place on the map. {error}", stacklevel=2)
        return ()
    with rasterio.open(path) as image:
        (points, points_crs), crs = image.gcps, image.crs
        place = {"gcps": points} if points else {"transform": image.transform}
        if not points and image.transform.is_identity:
            return ()  # rasterio has warned
    if not crs and (projection := Path(path).with_suffix(".prj")).is_file():
        crs = rasterio.CRS.from_user_input(projection.read_text("utf-8-sig"))
    with rasterio.MemoryFile() as memory:
        memory.open("GTiff", 1, 1, 1, crs or points_crs, dtype="uint8", **place).close()
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            return geotags(tiff.pages.first)


def grid_of(place: Geotags, purpose: str) -> Grid | None:
    """Understand a place. Control points give the affine map that fits them best."""
    if not place:
        return None
    with as_dataset(np.zeros((1, 1), np.uint8), purpose, place) as image:
        points, crs = image.gcps
        if points:
            return Grid(
                crs, geo_module("rasterio.transform", purpose).from_gcps(points)
            )
        if image.rpcs and not image.crs:
            raise ValueError(f"{purpose} needs an image that has been orthorectified.")
        return Grid(image.crs or None, image.transform)


@contextlib.contextmanager
def as_dataset(
    values: Plane, purpose: str, place: Geotags = _UNIT_GRID
) -> Iterator[Any]:
    """Open (H, W) values in rasterio. They stay compressed while GDAL reads them."""
    rasterio = geo_module("rasterio", purpose)
    with (
        rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES),
        rasterio.MemoryFile(tiff_bytes(values, place)) as memory,
        memory.open() as dataset,
    ):
        yield dataset


def _sidecar(path: Path) -> Path | None:
    """Find a world file, or the notes of GDAL or ArcGIS if they give a place."""
    letters = path.suffix[1:].lower()
    endings = [f"{letters[:1]}{letters[-1:]}w", f"{letters}w", "wld"]
    with contextlib.suppress(OSError):
        for ending in (*endings, *map(str.upper, endings)):
            if (world := path.with_suffix(f".{ending}")).is_file():
                return world
        if (notes := path.with_name(f"{path.name}.aux.xml")).is_file():
            text = notes.read_bytes()
            return notes if b"<GeoTransform" in text or b"GCP" in text else None
    return None
