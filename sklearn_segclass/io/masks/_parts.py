"""Numbering the connected parts of a mask, of which only a few tiles are held."""

import functools

import numpy as np
from scipy import ndimage, sparse

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of, whole, within
from sklearn_segclass.io.masks._masks import MaskReader

_SIDES = {2: (1024, 1024), 3: (16, 256, 256)}
_KEPT_TILES = 9


class ConnectedParts:
    """Gives each part above 0 a number. Parts join at sides, and other values stay."""

    def __init__(self, read: MaskReader, shape: Shape) -> None:
        self._read, self._shape, self._sides = read, shape, _SIDES[len(shape)]
        self._pieces = functools.lru_cache(_KEPT_TILES)(self._find_pieces)
        self._n_before: dict[Shape, int] = {}
        n_pieces, contacts = 0, [np.empty((2, 0), int)]
        # For each axis, the far sides of the latest tiles along it.
        faces = [np.zeros(np.delete(shape, k), np.int32) for k in range(len(shape))]
        for tile in tiles_of(whole(shape), *self._sides):
            self._n_before[_corner(tile)] = n_pieces
            pieces = self._pieces(_corner(tile))
            n_pieces = max(n_pieces, int(pieces.max()))
            for axis, face in enumerate(faces):
                across = tile[:axis] + tile[axis + 1 :]
                pairs = np.array([face[across], pieces.take(0, axis)])
                contacts.append(np.unique(pairs[:, (pairs > 0).all(axis=0)], axis=1))
                face[across] = pieces.take(-1, axis)
        first, second = np.hstack(contacts)
        graph = sparse.coo_array(
            (np.ones(len(first)), (first, second)), shape=(n_pieces + 1, n_pieces + 1)
        )
        parts = sparse.csgraph.connected_components(graph, directed=False)[1]
        self._number_of_piece = np.append(parts, -1).astype(np.int32)

    def read(self, window: Window) -> Array:
        """Return a window's int32 numbers."""
        outer = grown(window, 0, self._shape, self._sides)
        pieces = np.empty(shape_of(outer), np.int32)
        for tile in tiles_of(outer, *self._sides):
            pieces[within(tile, outer)] = self._pieces(_corner(tile))
        return self._number_of_piece[pieces[within(window, outer)]]

    def _find_pieces(self, corner: Shape) -> Array:
        """Number the parts within one tile, going on from those of earlier tiles."""
        first = tuple(slice(start, start + 1) for start in corner)
        values = self._read(grown(first, 0, self._shape, self._sides))
        pieces = ndimage.label(values > 0)[0]
        return np.where(values > 0, pieces + self._n_before[corner], values)


def _corner(tile: Window) -> Shape:
    return tuple(span.start for span in tile)
