"""Masks that reach their image by coordinates: other rasters, and polygons."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import grown, shape_of, shifted, tiles_of, whole
from sklearn_segclass.io.geo._geojson import class_of, read_polygons
from sklearn_segclass.io.geo._maps import Grid, geo_module, grid_of, place_of
from sklearn_segclass.io.rasters._raster import Raster, Turn
from sklearn_segclass.io.rasters._source import Source
from sklearn_segclass.io.rasters._writing import Geotags

_LARGEST_READ = 2**22  # pixels of a mask at once; it may be far finer than its image
_ANY_CRS = "EPSG:3857"  # for two grids that name none
_GEO_KEYS = range(34735, 34738)


class Elsewhere(ValueError):
    """A mask does not reach its image."""


class _Frame(NamedTuple):
    """An image's stored pixels, how they are turned, and their place."""

    shape: tuple[int, int]
    turn: Turn
    place: Geotags

    @classmethod
    def of(cls, image: Source) -> "_Frame":
        with image.open() as opened:
            place = place_of(opened.raster.geotags, image.data)
            return cls(opened.raster.shape[:2], opened.turn, place)


def placed(mask: Raster, path: Any, image: Source, name: str) -> Raster:
    """Bring a mask onto its image's pixels, if both lie on the map and they differ."""
    if not (place := place_of(mask.geotags, path)):
        return mask
    if not (frame := _Frame.of(image)).place:
        return mask
    is_aligned = mask.shape[:2] == frame.shape and _numbers(place) == _numbers(
        frame.place
    )
    purpose = f"Placing {name} by its coordinates"
    try:
        own, target = grid_of(place, purpose), grid_of(frame.place, purpose)
    except (ImportError, ValueError):
        if is_aligned:
            return mask
        raise
    assert own and target
    crs = target.crs or own.crs or _ANY_CRS
    own, target = own._replace(crs=own.crs or crs), target._replace(crs=crs)
    if mask.shape[:2] == frame.shape and own == target and not any(frame.turn):
        return mask
    warped = _Warped(mask, own, frame, target, purpose)
    if _is_empty(warped.reach(whole(frame.shape))):
        raise Elsewhere(f"{name} and {image.name} lie in different places on the map.")
    return warped


def burnt(
    path: str | os.PathLike[str], image: Source, names: Mapping[Any, str]
) -> Raster:
    """Return a GeoJSON file's polygons as a mask, which is unlabelled between them."""
    purpose, frame = f"Reading {path}", _Frame.of(image)
    features = geo_module("rasterio.features", purpose)
    crs, geometries, labels, is_from_qupath = read_polygons(path)
    grid = None if is_from_qupath and not crs else grid_of(frame.place, purpose)
    if grid is None:
        if crs:
            raise Elsewhere(f"{path} lies on a map, but {image.name} has no place.")
        grid = Grid(None, geo_module("rasterio", purpose).Affine.identity())
        frame = _Frame(frame.turn.shape(frame.shape), Turn.of(1), ())
    try:
        if grid.crs and geometries:
            extent = np.abs([features.bounds(g) for g in geometries]).max(axis=0)
            if crs or (extent <= (360, 90, 360, 90)).all():  # degrees are the standard
                warp = geo_module("rasterio.warp", purpose)
                geometries = warp.transform_geom(
                    crs or "EPSG:4326", grid.crs, geometries
                )
        boxes = [
            _box(features.bounds(g), grid.transform, frame.shape) for g in geometries
        ]
    except Exception as error:  # GDAL has many kinds
        raise ValueError(f"{path} cannot be placed on {image.name}: {error}") from error
    if boxes and all(map(_is_empty, boxes)):
        raise Elsewhere(
            f"No polygon of {path} lies on {image.name}. Do the coordinates, and the "
            "file's crs, fit the image?"
        )
    classes = [class_of(label, names, path) for label in labels]
    return _Burnt(geometries, boxes, classes, frame, grid, purpose)


class _OnImage(Raster):
    """A mask on its image's grid. Pixels that it does not cover are missing."""

    has_gaps = True

    def __init__(self, frame: _Frame, grid: Grid, purpose: str) -> None:
        self._turn, self._grid, self._purpose = frame.turn, grid, purpose
        self._last: tuple[Window, Array, Array] | None = None

    def read(self, window: Window) -> Array:
        return self._made(window)[0]

    def read_missing(self, window: Window) -> Array:
        return self._made(window)[1]

    def turn(self) -> Turn:
        return self._turn

    def _made(self, window: Window) -> tuple[Array, Array]:
        if self._last is None or self._last[0] != window:
            self._last = window, *self._make(window)
        return self._last[1:]

    def _make(self, window: Window) -> tuple[Array, Array]:
        """Return (h, w, n_samples) values, and which (h, w) are missing."""
        raise NotImplementedError


class _Warped(_OnImage):
    """Each of the image's pixels takes the mask's pixel under its centre."""

    def __init__(
        self, mask: Raster, own: Grid, frame: _Frame, grid: Grid, purpose: str
    ) -> None:
        super().__init__(frame, grid, purpose)
        self._mask, self._own = mask, own
        self.shape, self.dtype = (*frame.shape, mask.shape[2]), mask.dtype
        self.palette, self.alpha, self.no_data = mask.palette, mask.alpha, mask.no_data

    def reach(self, window: Window) -> Window:
        """Return the window of the mask that covers one of the image."""
        warp = geo_module("rasterio.warp", self._purpose)
        rows, columns = (np.linspace(span.start, span.stop, 9) for span in window)
        points = _mapped(
            self._grid.transform, *map(np.ravel, np.meshgrid(columns, rows))
        )
        x, y = np.array(warp.transform(self._grid.crs, self._own.crs, *points))
        bounds = x.min(), y.min(), x.max(), y.max()
        return _box(bounds, self._own.transform, self._mask.shape)

    def _make(self, window: Window) -> tuple[Array, Array]:
        shape = shape_of(window)
        # Gaps get a value that the mask has, so that they bring in no other colour.
        values = np.tile(self._mask.read(whole((1, 1))), (*shape, 1))
        missing = np.ones(shape, bool)
        n_read = np.prod(shape_of(self.reach(window)), dtype=float)
        side = int(np.sqrt(missing.size * _LARGEST_READ / max(n_read, 1))) + 1
        for part in tiles_of(whole(shape), side, side):
            target = shifted(part, window[0].start, window[1].start)
            if _is_empty(source := self.reach(target)):
                continue
            source = grown(source, 2, self._mask.shape)
            index = self._nearest(source, target)
            covered, index = index >= 0, index[index >= 0]
            pixels = self._mask.read(source).reshape(-1, self.shape[2])
            values[part][covered] = pixels[index]
            gaps = self._mask.read_missing(source)
            missing[part][covered] = False if gaps is None else gaps.ravel()[index]
        return values, missing

    def _nearest(self, source: Window, target: Window) -> Array:
        """Return (h, w) flat indices into the `source` window; -1 outside it."""
        index, shape = np.full(shape_of(target), -1, np.int32), shape_of(source)
        geo_module("rasterio.warp", self._purpose).reproject(
            np.arange(np.prod(shape), dtype=np.int32).reshape(shape),
            index,
            src_transform=_from_corner(self._own.transform, source),
            src_crs=self._own.crs,
            dst_transform=_from_corner(self._grid.transform, target),
            dst_crs=self._grid.crs,
            dst_nodata=-1,
        )
        return index


class _Burnt(_OnImage):
    """Each pixel takes the class of the last polygon around its centre."""

    def __init__(
        self,
        geometries: list[Any],
        boxes: list[Window],
        classes: list[int | str],
        frame: _Frame,
        grid: Grid,
        purpose: str,
    ) -> None:
        super().__init__(frame, grid, purpose)
        self._geometries = geometries
        limits = [[(span.start, span.stop) for span in box] for box in boxes]
        self._limits: Array = np.reshape(limits, (-1, 2, 2))
        for_gaps = (classes or [0])[:1]
        self._classes = np.array(for_gaps + classes)
        self.shape, self.dtype = (*frame.shape, 1), self._classes.dtype

    def _make(self, window: Window) -> tuple[Array, Array]:
        starts, stops = [s.start for s in window], [s.stop for s in window]
        low, high = self._limits[..., 0], self._limits[..., 1]
        is_near = ((low < stops) & (high > starts)).all(axis=1)
        index = np.zeros(shape_of(window), np.int32)
        if shapes := [(self._geometries[k], k + 1) for k in np.flatnonzero(is_near)]:
            transform = _from_corner(self._grid.transform, window)
            features = geo_module("rasterio.features", self._purpose)
            features.rasterize(shapes, out=index, transform=transform)
        return self._classes[index][..., None], index == 0


def _numbers(place: Geotags) -> list[list[float]]:
    return [list(tag[3]) for tag in place if tag[0] not in _GEO_KEYS]


def _is_empty(window: Window) -> bool:
    return min(shape_of(window)) <= 0


def _mapped(transform: Any, x: Array, y: Array) -> Array:
    """Apply an affine map to (n,) coordinates; return (2, n)."""
    return np.reshape(transform, (3, 3))[:2] @ [x, y, np.ones(len(x))]


def _from_corner(transform: Any, window: Window) -> Any:
    """Return the transform of a window of a grid."""
    ((x,), (y,)) = _mapped(transform, *np.array([[window[1].start], [window[0].start]]))
    return type(transform)(*transform[:2], x, *transform[3:5], y)


def _box(bounds: tuple[float, ...], transform: Any, shape: tuple[int, ...]) -> Window:
    """Return the window of a grid that holds (left, bottom, right, top) on the map."""
    corners = map(np.ravel, np.meshgrid(bounds[::2], bounds[1::2]))
    with np.errstate(invalid="ignore"):
        points = np.nan_to_num(_mapped(~transform, *corners), nan=-1)
    rows, columns = (
        slice(*np.floor([at.min(), at.max() + 1]).clip(0, side).astype(int).tolist())
        for at, side in zip(points[::-1], shape, strict=False)
    )
    return rows, columns
