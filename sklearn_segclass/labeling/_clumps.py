"""Clumps: the labelled pixels of one stroke, polygon or connected area of a mask.

Pixels are gathered in square cells, or cubes, so that the work is bounded for a scene
of any size. That may join two strokes that lie close together, but never parts one.
"""

from collections import Counter
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import connected_components

from sklearn_segclass._core.rows import group_rows
from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.io.geo import is_vector
from sklearn_segclass.io.masks import PixelGrid, mask_windows
from sklearn_segclass.labeling._labelled import LabelledImages

_LEAST_SIDE, _USUAL_CELLS = 3, 2**16


class Cells(NamedTuple):
    """Gives each class in each cell of an image a key."""

    side: int
    classes: Array  # (n_classes,) rising

    def keys(
        self, values: Array, labelled: Array, window: Window, shape: Shape
    ) -> Array:
        """Return the (n,) keys of the `labelled` classes in a window of `shape`."""
        indices = (np.arange(span.start, span.stop) // self.side for span in window)
        cells = np.ravel_multi_index(np.ix_(*indices), shape)[labelled]
        return cells * len(self.classes) + self.classes.searchsorted(values[labelled])


class Clumps(NamedTuple):
    """The labels in n pieces, each of one class in one cell, and what joins them."""

    cells: Cells
    images: Array  # (n,)
    keys: Array  # (n,)
    n_pixels: Array  # (n,)
    places: Array  # (n, 4): the number of a grid, and the x, y and z of a cell of it
    joints: csr_array  # (n, n_joints): the corners and polygons that each piece has

    @property
    def codes(self) -> Array:
        """The (n,) index of each piece's class."""
        return self.keys % len(self.cells.classes)

    def of_piece(self) -> Array:
        """Return the (n,) clump of each piece, numbered from 0."""
        return joined(self.joints)

    def joints_of_images(self) -> csr_array:
        """Return the (n_images, n_joints) joints that each image has."""
        return _incidence(self.images, np.arange(len(self.images))) @ self.joints


def find_clumps(data: LabelledImages, counts: list[Counter[Any]]) -> Clumps:
    """Find the clumps of images that all have labels, given their classes' counts.

    On the map, a clump goes on from one image into the next.
    """
    n_labelled = sum(own.total() for own in counts)
    pixel_grids = [_with_coordinates(PixelGrid.of(source)) for source in data.sources]
    n_axes = max(len(pixel_grid.shape) for pixel_grid in pixel_grids)
    side = max(int((n_labelled / _USUAL_CELLS) ** (1 / n_axes)), _LEAST_SIDE)
    cells = Cells(side, np.array(sorted(set().union(*counts))))
    spans = _cell_spans(pixel_grids, side)
    grids: dict[Any, int] = {}
    files: dict[Any, int] = {}
    parts = []
    for index, target in enumerate(data.targets):
        pixel_grid = pixel_grids[index]
        keys, shapes, n_pixels = _pieces(data, index, cells)
        shape = (1, *pixel_grid.turn.shape(pixel_grid.shape))[-3:]
        z, y, x = np.unravel_index(keys // len(cells.classes), shape)
        grid = file = index
        if pixel_grid.place is not None:
            centres = _to_map(pixel_grid, (y + 0.5) * side, (x + 0.5) * side)
            x, y = np.floor(centres / spans[pixel_grid.place.crs]).astype(np.int64)
            grid = grids.setdefault(pixel_grid.place.crs, index)
            file = files.setdefault(target, index) if is_vector(target) else index
        parts.append(
            np.broadcast_arrays(index, keys, n_pixels, grid, x, y, z, file, shapes)
        )
    table = np.concatenate(parts, axis=1)
    images, keys, n_pixels = table[:3]
    places, polygons = table[3:7].T, table[7:].T
    joints = _joints(places, keys % len(cells.classes), polygons)
    return Clumps(cells, images, keys, n_pixels, places, joints)


def joined(joints: csr_array) -> Array:
    """Number the groups of the n rows of (n, n_joints) that joints hold together."""
    graph = block_array([[None, joints], [joints.T, None]])
    groups: Array = connected_components(graph, directed=False)[1]
    return groups[: joints.shape[0]]


def _pieces(data: LabelledImages, index: int, cells: Cells) -> Array:
    """Return (3, n): each piece's key, its polygon or else -1, and its pixels."""
    found = []
    with data.open_mask(index) as mask:
        for window in mask_windows(mask.shape, cells.side):
            values = mask.read(window)
            labelled = data.rules.is_labelled(values)
            if not labelled.any():
                continue
            table = np.full((labelled.sum(), 2), -1)
            table[:, 0] = cells.keys(values, labelled, window, mask.shape)
            if mask.polygons:
                table[:, 1] = mask.polygons.upright_shapes(window)[labelled]
            groups = group_rows(table)
            found.append([*table[groups.first_row].T, np.bincount(groups.of_row)])
    return np.concatenate(found, axis=1)


def _joints(places: Array, codes: Array, polygons: Array) -> csr_array:
    """Join n pieces of one class at their cells' corners, and those of one polygon.

    `places` is (n, 4), `codes` (n,), and `polygons` (n, 2): a file, and a shape of it.
    """
    pieces = np.arange(len(codes))
    steps = product([0], [0, 1], [0, 1], [0, 1] if places[:, 3].any() else [0])
    corners = [np.column_stack([places + step, codes]) for step in steps]
    owners = np.tile(pieces, len(corners))
    at_corners = _incidence(owners, group_rows(np.vstack(corners)).of_row)
    own = np.where(polygons[:, 1] < 0, -1 - pieces, polygons[:, 1])
    shapes = group_rows(np.column_stack([polygons[:, 0], own])).of_row
    return block_array([[at_corners, _incidence(pieces, shapes)]], format="csr")


def _incidence(rows: Array, columns: Array) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)))


def _with_coordinates(pixel_grid: PixelGrid) -> PixelGrid:
    is_on_map = pixel_grid.place is not None and pixel_grid.place.has_coordinates
    return pixel_grid if is_on_map else pixel_grid._replace(place=None)


def _cell_spans(pixel_grids: list[PixelGrid], side: int) -> dict[Any, float]:
    """Return, for each CRS, the furthest that two neighbouring cells lie apart."""
    spans: dict[Any, float] = {}
    for pixel_grid in pixel_grids:
        if pixel_grid.place is not None:
            points = _to_map(pixel_grid, *side * np.array([[0, 1, 1], [0, 1, -1]]))
            span = 1.1 * float(abs(points - points[:, :1]).max())
            spans[pixel_grid.place.crs] = max(span, spans.get(pixel_grid.place.crs, 0))
    return spans


def _to_map(pixel_grid: PixelGrid, rows: Array, columns: Array) -> Array:
    """Return the (2, n) x and y of n points of the upright image."""
    assert pixel_grid.place is not None
    height, width = pixel_grid.turn.shape(pixel_grid.shape)[-2:]
    rows = height - rows if pixel_grid.turn.reverses_rows else rows
    columns = width - columns if pixel_grid.turn.reverses_columns else columns
    if pixel_grid.turn.transposes:
        rows, columns = columns, rows
    return np.array(pixel_grid.place.to_map(columns, rows))
