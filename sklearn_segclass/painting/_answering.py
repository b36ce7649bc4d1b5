"""Labelling a page tile by tile, beginning where the user looks."""

import copy
import functools
import math
from collections.abc import Iterator

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of
from sklearn_segclass.labeling import PixelLabeler
from sklearn_segclass.painting._page import Page

TILE_SIDE = 512
_NEAR_PIXELS = 12 * TILE_SIDE**2  # at most, of tiles whose features are kept
_NEAR_PLANES = 32


class Answering:
    """One labeler's work on one page. It can be left off, and taken up in any view."""

    def __init__(self, page: Page, labeler: PixelLabeler) -> None:
        self.page, self.labeler = page, labeler
        self._done: set[tuple[int, ...]] = set()  # the first pixel of each such tile

    def covers(self, window: Window) -> bool:
        """Tell whether a part of the view is done."""
        near, far = tiles_for(self.page)
        return not any(overlap(tile, window) for tile in self._undone(near + far))

    def steps(self) -> Iterator[Window]:
        """Write the page's result and doubt, and yield each part that is written.

        While a stroke is under way, it does only the near tiles.
        """
        page = self.page
        near, far = tiles_for(page)
        for tile in self._undone(near):
            windows = list(self._label(self.labeler, tile))
            self._done.add(_corner(tile))
            yield from windows
        # The features of far tiles would push those of the near ones out of the cache.
        forgetful = copy.copy(self.labeler)
        forgetful.cache = None
        for row in _rows_of(self._undone(far)):  # as each call opens the image anew
            if page.is_painting:
                return
            *others, first = row[0]
            strip = *others, slice(first.start, row[-1][-1].stop)
            for window in self._label(forgetful, strip):
                yield window
                if page.is_painting:
                    return
            self._done.update(map(_corner, row))

    def _undone(self, tiles: list[Window]) -> list[Window]:
        return [tile for tile in tiles if _corner(tile) not in self._done]

    def _label(self, labeler: PixelLabeler, wanted: Window) -> Iterator[Window]:
        page, n_time_axes = self.page, self.page.picture.n_time_axes
        time = wanted[:n_time_axes]
        frame = page.picture.frame_at(_corner(time))
        for window, codes, missing, shares in labeler.predict_tiles(
            frame, probabilities=True, window=wanted[n_time_axes:]
        ):
            assert shares is not None
            classes, doubt = labeler.classes_.astype(np.uint8)[codes], _doubt_of(shares)
            if missing is not None:
                classes[missing] = doubt[missing] = 0
            page.result[*time, *window] = classes
            page.doubt[*time, *window] = doubt
            yield *time, *window


def tiles_for(page: Page) -> tuple[list[Window], list[Window]]:
    """Return the near tiles, which are the first few in view, and the far ones.

    They run outwards from the last stroke if that is in view, and otherwise from the
    middle. If the view takes few tiles, some that lie around it come last.
    """
    view, shape, last = page.view, page.marks.shape, page.marks.last_change
    sides = (1,) * (len(shape) - 2) + (TILE_SIDE, TILE_SIDE)
    reach = {"T": 0, "Z": _NEAR_PLANES, "Y": TILE_SIDE, "X": TILE_SIDE}
    around = grown(view, [reach[axis] for axis in page.picture.axes], shape, sides)
    focus = last if last and overlap(last, view) else view
    middle = [(span.start + span.stop) / 2 for span in focus]

    def remoteness(tile: Window) -> tuple[bool, float]:
        pairs = zip(middle, tile, strict=True)
        gaps = [max(span.start - at, at - span.stop, 0) for at, span in pairs]
        return not overlap(tile, view), math.hypot(*gaps)

    tiles = sorted(tiles_of(around, *sides), key=remoteness)
    n_pixels = np.cumsum([math.prod(shape_of(tile)) for tile in tiles])
    n_near = int(n_pixels.searchsorted(_NEAR_PIXELS, "right"))
    n_seen = sum(overlap(tile, view) for tile in tiles)
    if n_seen > n_near:
        return tiles[:n_near], tiles[n_near:n_seen]
    return tiles[:n_seen], tiles[n_seen:n_near]


def overlap(one: Window, other: Window) -> bool:
    """Tell whether two windows share a pixel."""
    pairs = zip(one, other, strict=True)
    return all(a.start < b.stop and b.start < a.stop for a, b in pairs)


def _rows_of(tiles: list[Window]) -> list[list[Window]]:
    """Group the tiles that lie side by side. The row with the first tile is first."""
    places = {_corner(tile): place for place, tile in enumerate(tiles)}
    rows: list[list[Window]] = []
    for tile in sorted(tiles, key=_corner):
        last = rows[-1][-1] if rows else None
        if last and last[:-1] == tile[:-1] and last[-1].stop == tile[-1].start:
            rows[-1].append(tile)
        else:
            rows.append([tile])
    return sorted(rows, key=lambda row: min(places[_corner(tile)] for tile in row))


def _corner(window: Window) -> tuple[int, ...]:
    return tuple(span.start for span in window)


def _doubt_of(probabilities: Array) -> Array:
    """Return bytes that are 0 where one class is certain, and 255 at evens or less."""
    planes = np.moveaxis(probabilities, -1, 0)
    best = functools.reduce(np.maximum, planes)  # `max` is slow along a short axis
    doubt: Array = (510 * (1 - best)).clip(0, 255).astype(np.uint8)
    return doubt
