"""Separating and measuring the objects of every class in a mask of any size.

Whether a component is split depends on it alone. So one that lies within a tile is
dealt with there, and one that crosses tiles is put together first.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_erosion, convolve, find_objects
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.measure import label

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import grown, shifted, tiles_of, whole, within
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.objects._measuring import Moments
from sklearn_segclass.objects._separating import are_specks, split_components

_TILE = 1024
_LARGEST_BOX = 2**22  # in pixels; a component with a larger one counts as one object

_Found = tuple[Array, Moments]  # the (n,) class values of n objects, and their measures


class _Piece(NamedTuple):
    """A tile's component that reaches another tile."""

    value: int
    tile: Window
    box: Window
    seed: tuple[int, int]  # one of its pixels


def take_census(
    mask: Plane, no_data: int, source: Source
) -> tuple[Array, dict[str, Array]]:
    """Return each object's class value, and the columns of `measure_objects`.

    The objects are in the order of their classes, and then from top to bottom.
    """
    with source.open() as image:
        census = _Census(mask, no_data, image)
        found = [
            census.within(tile) for tile in tiles_of(whole(mask.shape), _TILE, _TILE)
        ]
        found += map(census.across, census.crossing())
        pixel_size = image.pixel_size
    values = np.concatenate([values for values, _ in found])
    moments = Moments.joined([moments for _, moments in found])
    order = np.lexsort((*moments.center.round(6).T[::-1], values))
    is_speck = np.zeros(len(values), bool)
    for value in np.unique(values):
        is_speck[values == value] = are_specks(moments.area[values == value])
    order = order[~is_speck[order]]
    columns = Moments(*(column[order] for column in moments)).columns(pixel_size)
    return values[order], {"object": np.arange(1, len(order) + 1)} | columns


class _Census:
    def __init__(self, mask: Plane, no_data: int, image: OpenImage) -> None:
        self._mask, self._no_data, self._image = mask, no_data, image
        self._pieces: list[_Piece] = []
        # By axis and position: the piece, from 1, of the pixels on either side.
        self._seams: dict[tuple[int, int], Array] = {}

    def within(self, tile: Window) -> _Found:
        """Measure the objects that lie within a tile, and note the other pieces."""
        values, components = self._components(tile)
        boxes, piece_of = find_objects(components), np.zeros(components.max() + 1, int)
        top, left = tile[0].start, tile[1].start
        for axis, span in enumerate(tile):
            for at, edge in (span.start, 0), (span.stop, -1):
                if at in (0, self._mask.shape[axis]):
                    continue
                line = components.take(edge, axis)
                for k in np.unique(line[(line > 0) & (piece_of[line] == 0)]):
                    rows, columns = box = boxes[k - 1]
                    x = columns.start + int(np.argmax(components[box][0] == k))
                    seed, value = (top + rows.start, left + x), values[rows.start, x]
                    box = shifted(box, top, left)
                    self._pieces.append(_Piece(int(value), tile, box, seed))
                    piece_of[k] = len(self._pieces)
                blank = np.zeros((2, self._mask.shape[1 - axis]), np.int32)
                seam = self._seams.setdefault((axis, at), blank)
                seam[edge, tile[1 - axis]] = piece_of[line]
        components[piece_of[components] > 0] = 0
        return self._measured(split_components(components), values, tile)

    def crossing(self) -> Iterator[list[_Piece]]:
        """Yield the pieces of each component that reaches a seam."""
        values = np.array([self._no_data, *(piece.value for piece in self._pieces)])
        links = [np.zeros((2, 0), np.int32)]
        for a, b in self._seams.values():
            for pairs in map(np.array, [(a, b), (a[1:], b[:-1]), (a[:-1], b[1:])]):
                is_link = values[pairs[0]] == values[pairs[1]]
                links.append(np.unique(pairs[:, is_link], axis=1))
        ends = np.hstack(links)
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(values),) * 2)
        groups = defaultdict(list)
        owners = connected_components(graph, directed=False)[1][1:]
        for piece, owner in zip(self._pieces, owners, strict=True):
            groups[owner].append(piece)
        yield from groups.values()

    def across(self, pieces: list[_Piece]) -> _Found:
        """Measure the objects of a component that was found in pieces."""
        rows, columns = box = _around(pieces)
        if (rows.stop - rows.start) * (columns.stop - columns.start) > _LARGEST_BOX:
            by_tile = defaultdict(list)
            for piece in pieces:
                by_tile[piece.tile[0].start, piece.tile[1].start].append(piece)
            parts = [self._part_of_giant(own) for own in by_tile.values()]
            return np.array([pieces[0].value]), Moments.joined(parts).pooled()
        window = grown(box, 1, self._mask.shape)
        values, inside = self._picked(window, pieces[:1])
        return self._measured(split_components(inside.view(np.uint8)), values, window)

    def _part_of_giant(self, pieces: list[_Piece]) -> Moments:
        """Measure one tile's pieces, with a perimeter that leaves out the cuts."""
        values, inside = self._picked(box := _around(pieces), pieces)
        _, moments = self._measured(inside.view(np.uint8), values, box)
        wider = grown(box, 2, self._mask.shape)
        lengths = _edge_lengths(self._mask[wider] == pieces[0].value)
        own = lengths[within(box, wider)][inside]
        return moments._replace(perimeter=own.sum(keepdims=True))

    def _components(self, window: Window) -> tuple[Array, Array]:
        """Return a window's (h, w) values, and its 8-connected components from 1."""
        values = self._mask[window]
        return values, label(values, background=self._no_data)

    def _picked(self, window: Window, pieces: list[_Piece]) -> tuple[Array, Array]:
        """Return a window's (h, w) values, and which pixels belong to the pieces."""
        values, components = self._components(window)
        seeds = np.subtract([p.seed for p in pieces], [span.start for span in window])
        return values, np.isin(components, components[tuple(seeds.T)])

    def _measured(self, objects: Array, values: Array, window: Window) -> _Found:
        """Measure (h, w) objects, numbered 1..n, in a window with these values."""
        value_of = np.zeros(int(objects.max()) + 1, values.dtype)
        value_of[objects] = values
        corner = window[0].start, window[1].start
        return value_of[1:], Moments.of(objects, self._image.read(window), corner)


def _around(pieces: list[_Piece]) -> Window:
    rows, columns = (
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*(piece.box for piece in pieces), strict=True)
    )
    return rows, columns


def _edge_lengths(inside: Array) -> Array:
    """Return each pixel's part in `skimage.measure.perimeter` of an (h, w) mask.

    It depends on how the edge goes on from there: straight, diagonally or both.
    """
    edge = (inside & ~binary_erosion(inside)).view(np.uint8)
    neighbors = convolve(edge, [[10, 2, 10], [2, 1, 2], [10, 2, 10]], mode="constant")
    lengths = np.zeros(50)
    lengths[[5, 7, 15, 17, 25, 27]], lengths[[21, 33]] = 1, np.sqrt(2)
    lengths[[13, 23]] = (1 + np.sqrt(2)) / 2
    return lengths[neighbors]
