"""The image that is open, with its marks and its answer."""

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.painting._chunks import SIDE, Chunks
from sklearn_segclass.painting._masks import Marked

_CELL = 32  # the side of the squares whose doubt is compared

Point = tuple[int, ...]


class Page:
    """An open image. The drawing thread sets the view, and a worker the answer.

    Attributes
    ----------
    result, doubt : Chunks
        Each pixel's class, and from 0 to 255 how unsure that is.
    view : Window
        The part that is on the screen.
    is_painting : bool
        Whether a stroke has begun, and not yet ended.
    """

    def __init__(self, marked: Marked) -> None:
        self.marked = marked
        self.name, self.picture, self.marks = marked
        self.channels = self.picture.channels()
        self.result, self.doubt = Chunks(self.marks.shape), Chunks(self.marks.shape)
        plane = (slice(i, i + 1) for i in self.picture.first_plane())
        self.view: Window = (*plane, *whole(self.marks.shape[-2:]))
        self.is_painting = False
        self._visited: set[Point] = set()

    def least_sure(self) -> Point | None:
        """Return the most doubtful place that has no stroke. Each comes only once."""
        painted = self.marks.mapped(_cell_sums)
        doubts = {}
        for key, sums in self.doubt.mapped(_cell_sums).items():
            sums = np.where(painted.get(key, 0), 0, sums)
            for cell in np.argwhere(sums):
                middle = np.multiply(key[-2:], SIDE) + cell * _CELL + _CELL // 2
                y, x = np.minimum(middle, np.array(self.marks.shape[-2:]) - 1).tolist()
                doubts[*key[:-2], y, x] = sums[*cell]
        if self._visited >= doubts.keys():
            self._visited.clear()
        place = max(doubts.keys() - self._visited, key=doubts.__getitem__, default=None)
        if place is not None:
            self._visited.add(place)
        return place


def _cell_sums(chunk: Array) -> Array:
    n_cells = SIDE // _CELL
    sums: Array = chunk.reshape(n_cells, _CELL, n_cells, _CELL).sum(axis=(1, 3))
    return sums
