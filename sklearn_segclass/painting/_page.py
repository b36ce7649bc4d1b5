"""The image that is open, its answer, and which part of that to work out next."""

import math

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of, whole
from sklearn_segclass.painting._chunks import SIDE, Chunks
from sklearn_segclass.painting._masks import Marked

TILE_SIDE = 512
_NEAR_PIXELS = 2**21  # so many are worked out, seen or not, and their features kept
_NEAR_PLANES = 32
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

    def tiles(self) -> tuple[list[Window], list[Window]]:
        """Return the tiles that are near and, of the rest, those that are in view.

        Those in view come first. They run outwards from the last stroke if that is in
        view too, and otherwise from the middle.
        """
        view, shape = self.view, self.marks.shape
        sides = (1,) * (len(shape) - 2) + (TILE_SIDE, TILE_SIDE)
        reach = {"T": 0, "Z": _NEAR_PLANES, "Y": TILE_SIDE, "X": TILE_SIDE}
        around = grown(view, [reach[axis] for axis in self.picture.axes], shape, sides)

        last = self.marks.last_change
        focus = _middle(last if last and overlap(last, view) else view)

        def remoteness(tile: Window) -> tuple[bool, float]:
            return not overlap(tile, view), math.dist(_middle(tile), focus)

        tiles = sorted(tiles_of(around, *sides), key=remoteness)
        n_pixels = np.cumsum([math.prod(shape_of(tile)) for tile in tiles])
        n_near = int(n_pixels.searchsorted(_NEAR_PIXELS, "right"))
        return tiles[:n_near], [tile for tile in tiles[n_near:] if overlap(tile, view)]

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


def doubt_of(probabilities: Array) -> Array:
    """Return bytes that are 0 where one class is certain, and 255 at evens or less."""
    best = np.maximum.reduce(list(np.moveaxis(probabilities, -1, 0)))
    doubt: Array = (510 * (1 - best)).clip(0, 255).astype(np.uint8)
    return doubt


def overlap(one: Window, other: Window) -> bool:
    """Tell whether two windows share a pixel."""
    pairs = zip(one, other, strict=True)
    return all(a.start < b.stop and b.start < a.stop for a, b in pairs)


def _middle(window: Window) -> list[float]:
    return [(span.start + span.stop) / 2 for span in window]


def _cell_sums(chunk: Array) -> Array:
    n_cells = SIDE // _CELL
    sums: Array = chunk.reshape(n_cells, _CELL, n_cells, _CELL).sum(axis=(1, 3))
    return sums
