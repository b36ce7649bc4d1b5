"""Maps of learned features: resampling them, and averaging them over regions."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array, kron

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import grid_labels, overlaps
from sklearn_segclass.image import Cache, Segmentation, remembered

PHOTO_PIXELS = 320 * 240  # the size of the photos that the backbone was taught on
APPEARANCE = "appearance"
POOLING_CELL = (
    8  # the side, in working pixels, of the cells through which regions are averaged
)


class Map(NamedTuple):
    """Features on a grid over an image."""

    values: Array  # (channels, rows, columns)
    stride: tuple[float, float]  # the height and width of a cell, in the image's pixels

    def resampling(self, shape: tuple[int, ...], cell: int) -> tuple[Array, Array]:
        """Return the matrices that take rows and columns to a grid of `cell` pixels."""
        rows, columns = (
            _interpolation(n, stride / cell, -(-side // cell))
            for n, stride, side in zip(
                self.values.shape[1:], self.stride, shape[:2], strict=True
            )
        )
        return rows, columns

    def on_grid(self, shape: tuple[int, ...], cell: int) -> Array:
        """Return (rows, columns, channels) values on a grid of `cell` pixels."""
        rows, columns = self.resampling(shape, cell)
        values = np.tensordot(rows, self.values, (1, 1))
        resampled: Array = columns @ values.swapaxes(1, 2)
        return resampled


Maps = dict[str, Map]
MapsOf = Callable[[Array], Maps]  # a backbone, at a size that has been chosen


class MapMaker(Protocol):
    """What a step needs of a backbone."""

    def maps(self, image: Array, max_pixels: int) -> Maps:
        """Return the maps of an (h, w, 3) uint8 image, shrunk to about `max_pixels`."""


def with_maps(
    record: Segmentation,
    backbone: MapMaker,
    max_pixels: int,
    cache: Cache | None = None,
) -> tuple[Segmentation, Maps]:
    """Run a backbone, unless a step has; return a record that notes the result."""
    key = backbone, min(max_pixels, record.image[..., 0].size)
    if key not in record.notes:
        run = functools.partial(backbone.maps, record.image, key[1])
        maps = remembered(cache, run, "maps", record.image, *key)
        record = record.with_notes({**record.notes, key: maps})
    return record, record.notes[key]


def appearance_of(maps: Maps) -> Map:
    """Return the map in which like things lie near: that so named, or else the last."""
    return maps.get(APPEARANCE) or [*maps.values()][-1]


class RegionMeans:
    """Averages maps over the regions of one label map."""

    def __init__(self, labels: Array, areas: Array) -> None:
        """Take (h, w) labels, and the (n_regions,) areas in them."""
        grid = grid_labels(labels.shape, POOLING_CELL)
        region, cell, count = overlaps(labels, grid)
        shares = (count / areas[region - 1]).astype(np.float32)
        self._shape = labels.shape
        self._shares_by_grid: dict[tuple[Any, ...], csr_array] = {}
        self._shares = csr_array(
            (shares, (region - 1, cell - 1)), (len(areas), grid[-1, -1])
        )

    def of_cells(self, cells: Array) -> Array:
        """Return (n_regions, channels) means of (rows, columns, channels) cells."""
        means: Array = self._shares @ cells.reshape(-1, cells.shape[2])
        return means

    def of_map(self, found: Map) -> Array:
        """Return (n_regions, channels) means of a map, interpolated to the grid."""
        values = found.values.reshape(len(found.values), -1).T
        grid = found.values.shape[1:], found.stride
        if grid not in self._shares_by_grid:
            self._shares_by_grid[grid] = self._shares @ _to_grid(*grid, self._shape)
        means: Array = self._shares_by_grid[grid] @ values
        return means


@functools.lru_cache(maxsize=64)
def _to_grid(
    cells: tuple[int, int], stride: tuple[float, float], shape: tuple[int, int]
) -> csr_array:
    """Return the sparse (grid cells, map cells) matrix of bilinear weights."""
    rows, columns = Map(np.empty((0, *cells)), stride).resampling(shape, POOLING_CELL)
    return csr_array(kron(csr_array(rows), csr_array(columns), "csr"))


@functools.lru_cache(maxsize=64)
def _interpolation(n_old: int, ratio: float, n_new: int) -> Array:
    """Return (n_new, n_old) linear weights; an old cell is `ratio` new ones wide."""
    places = ((np.arange(n_new) + 0.5) / ratio - 0.5).clip(0, n_old - 1)
    distances = np.subtract.outer(places, np.arange(n_old), dtype=np.float32)
    weights: Array = (1 - abs(distances)).clip(0)
    return weights
