"""Masks that reach their image by coordinates, and the warping of those of pixels."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import grown, shape_of, shifted, tiles_of, whole
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._raster import Raster
from sklearn_segclass.io.rasters._source import Source
from sklearn_segclass.io.rasters._turn import Turn

_LARGEST_READ = 2**22  # pixels of a mask at once; it may be far finer than its image
_LARGEST_SIDE = 1024  # of the image's pixels whose places are held at once
_STEP = 8  # pixels between the points that are projected; the rest are interpolated
_NUDGE = 1e-6  # so that a centre on the edge of two pixels always takes the second


class Elsewhere(ValueError):
    """A mask does not reach its image."""


class PixelGrid(NamedTuple):
    """An image's stored pixels, how they are turned, and their place."""

    shape: Shape
    turn: Turn
    place: Place | None

    @classmethod
    def of(cls, image: Source) -> "PixelGrid":
        """Read an image's header."""
        with image.open() as opened:
            return cls(opened.raster.shape[:-1], opened.turn, opened.place)


class OnImage(Raster):
    """A mask on its image's grid. Pixels that it does not cover are missing."""

    has_gaps = True

    def __init__(self, grid: PixelGrid) -> None:
        self._turn = grid.turn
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


def points_across(window: Window) -> tuple[Array, Array]:
    """Return the (n,) columns and rows of points on a window's edges and within."""
    rows, columns = (np.linspace(span.start, span.stop, 9) for span in window)
    x, y = np.meshgrid(columns, rows)
    return x.ravel(), y.ravel()


def placed(mask: Raster, image: Source, name: str) -> Raster:
    """Bring a mask onto its image's pixels, if both lie on the map and they differ."""
    if mask.place is None:
        return mask
    grid = PixelGrid.of(image)
    if grid.place is None:
        return mask
    own = dataclasses.replace(mask.place, crs=mask.place.crs or grid.place.crs)
    target = dataclasses.replace(grid.place, crs=grid.place.crs or own.crs)
    is_aligned = mask.shape[-3:-1] == grid.shape[-2:] and own == target
    if is_aligned and not (any(grid.turn) and own.has_coordinates):
        return mask
    warped = _Warped(mask, own, grid, target)
    try:
        reach = warped.reach(whole(grid.shape[-2:]))
    except Exception as error:  # GDAL has many kinds
        raise ValueError(f"{name} cannot be placed on {image.name}: {error}") from error
    if _is_empty(reach):
        raise Elsewhere(f"{name} and {image.name} lie in different places on the map.")
    return warped


class _Warped(OnImage):
    """Each of the image's pixels takes the mask's pixel under its centre."""

    def __init__(
        self, mask: Raster, own: Place, grid: PixelGrid, target: Place
    ) -> None:
        super().__init__(grid)
        self._mask, self._own, self._target = mask, own, target
        *depth, height, width, n_samples = mask.shape
        self._plane = height, width
        self.shape, self.dtype = (*depth, *grid.shape[-2:], n_samples), mask.dtype
        self.layout = mask.layout  # for its time points
        self.palette, self.alpha, self.no_data = mask.palette, mask.alpha, mask.no_data

    def reach(self, window: Window) -> Window:
        """Return the window of the mask that covers one of the image."""
        spans = []
        points = self._in_mask(*points_across(window))
        for along, side in zip(points, self._plane, strict=True):
            ends = np.floor([along.min(), along.max() + 1]).clip(0, side)
            spans.append(slice(*ends.astype(int).tolist()))
        return spans[0], spans[1]

    def _in_mask(self, columns: Array, rows: Array) -> Array:
        """Return the (2, n) rows and columns in the mask of n points in the image."""
        from rasterio import warp

        x, y = self._target.to_map(columns, rows)
        if self._own.crs != self._target.crs:
            x, y = warp.transform(self._target.crs, self._own.crs, x, y)
        return np.nan_to_num(self._own.to_pixels(x, y)[::-1], nan=-1)

    def _make(self, window: Window) -> tuple[Array, Array]:
        if len(window) == 2:
            return self._make_plane((), window)
        depths = range(window[0].start, window[0].stop)
        planes = [self._make_plane((slice(z, z + 1),), window[1:]) for z in depths]
        values, missing = zip(*planes, strict=True)
        return np.stack(values), np.stack(missing)

    def _make_plane(self, depth: Window, window: Window) -> tuple[Array, Array]:
        """Make the rows and columns of one plane, which lies at `depth` in a stack."""
        shape, n_samples = shape_of(window), self.shape[-1]
        # Gaps get a value that the mask has, so that they bring in no other colour.
        first = self._mask.read(depth + whole((1, 1)))
        values = np.tile(first.reshape(n_samples), (*shape, 1))
        missing = np.ones(shape, bool)
        n_read = np.prod(shape_of(self.reach(window)), dtype=float)
        side = int(np.sqrt(missing.size * _LARGEST_READ / max(n_read, 1))) + 1
        side = min(side, _LARGEST_SIDE)
        for part in tiles_of(whole(shape), side, side):
            target = shifted(part, window[0].start, window[1].start)
            source = self.reach(target)
            if _is_empty(source):
                continue
            source = grown(source, 2, self._plane)
            covered, nearest = self._nearest(source, target)
            stored = self._mask.read(depth + source).reshape(-1, n_samples)
            values[part][covered] = stored[nearest]
            gaps = self._mask.read_missing(depth + source)
            missing[part][covered] = False if gaps is None else gaps.ravel()[nearest]
        return values, missing

    def _nearest(self, source: Window, target: Window) -> tuple[Array, Array]:
        """Return which (h, w) pixels lie in `source`, and their flat indices there."""
        (knot_rows, down), (knot_columns, across) = map(_interpolation, target)
        knots = self._in_mask(*map(np.ravel, np.meshgrid(knot_columns, knot_rows)))
        knots = knots.reshape(2, len(knot_rows), len(knot_columns))
        places = np.floor(down @ knots @ across.T + _NUDGE)
        rows, columns = places[0] - source[0].start, places[1] - source[1].start
        height, width = shape_of(source)
        covered = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return covered, (rows[covered] * width + columns[covered]).astype(int)


def _interpolation(span: slice) -> tuple[Array, Array]:
    """Return (k,) knots around n pixels, and the (n, k) weights of their centres."""
    knots = np.arange(span.start // _STEP * _STEP, span.stop + _STEP, _STEP)
    centres = np.arange(span.start, span.stop) + 0.5
    return knots, (1 - abs(centres[:, None] - knots) / _STEP).clip(min=0)


def _is_empty(window: Window) -> bool:
    return min(shape_of(window)) <= 0
