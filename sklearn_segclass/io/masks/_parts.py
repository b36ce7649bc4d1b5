"""Numbering the connected parts of a mask, of which only a few tiles are held."""

import functools

import numpy as np
from scipy import ndimage, sparse

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of, within
from sklearn_segclass.io.masks._masks import MaskReader

_SIDE = 1024
_KEPT_TILES = 9


class Parts:
    """Gives each 4-connected area above 0 a number. Other values stay as they are."""

    def __init__(self, read: MaskReader, shape: tuple[int, int]) -> None:
        self._read, self._shape = read, shape
        self._pieces = functools.lru_cache(_KEPT_TILES)(self._find_pieces)
        self._n_before: dict[tuple[int, int], int] = {}
        n_pieces, contacts = 0, [np.empty((2, 0), int)]
        bottom, right = np.zeros(shape[1], int), np.zeros(shape[0], int)
        for rows, columns in self._tiles((slice(0, shape[0]), slice(0, shape[1]))):
            corner = rows.start, columns.start
            self._n_before[corner] = n_pieces
            pieces = self._pieces(*corner)
            n_pieces = max(n_pieces, int(pieces.max()))
            pairs = np.hstack(
                [[bottom[columns], pieces[0]], [right[rows], pieces[:, 0]]]
            )
            contacts.append(pairs[:, (pairs > 0).all(axis=0)])
            bottom[columns], right[rows] = pieces[-1], pieces[:, -1]
        first, second = np.hstack(contacts)
        graph = sparse.coo_array(
            (np.ones(len(first)), (first, second)), shape=(n_pieces + 1, n_pieces + 1)
        )
        parts = sparse.csgraph.connected_components(graph, directed=False)[1]
        self._number_of_piece = np.append(parts, -1).astype(np.int32)

    def read(self, window: Window) -> Array:
        """Return a window's (h, w) int32 numbers."""
        outer = grown(window, 0, self._shape, _SIDE)
        pieces = np.empty(shape_of(outer), np.int32)
        for tile in self._tiles(outer):
            pieces[within(tile, outer)] = self._pieces(tile[0].start, tile[1].start)
        return self._number_of_piece[pieces[within(window, outer)]]

    def _tiles(self, window: Window) -> list[Window]:
        return tiles_of(window, _SIDE, _SIDE)

    def _find_pieces(self, top: int, left: int) -> Array:
        """Number the parts within one tile, going on from those of earlier tiles."""
        corner = slice(top, top + 1), slice(left, left + 1)
        values = self._read(grown(corner, 0, self._shape, _SIDE))
        pieces = ndimage.label(values > 0)[0]
        return np.where(values > 0, pieces + self._n_before[top, left], values)
