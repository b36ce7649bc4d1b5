"""Numbering the objects of an image of any size, each of them once."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.rows import look_up
from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Array, Progress, Shape, Window
from sklearn_segclass.features import View
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.tiles import side_by_side
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of, whole, within
from sklearn_segclass.objects._shapes import Shapes
from sklearn_segclass.objects._strips import renumbered
from sklearn_segclass.objects.learned._enlarging import plane_of, to_other_grid
from sklearn_segclass.objects.learned._looking import Eye, Sight, Subject
from sklearn_segclass.objects.learned._probing import Zoom
from sklearn_segclass.objects.learned._sections import STRIDE
from sklearn_segclass.objects.learned._sizing import find_spacing

# On the network's grid, by the number of axes: for the objects that overhang.
_MARGIN = {2: 128, 3: 32}
_BLOCKS_PER_TILE = {1: 4, 3: 6}  # along a side, by the number of colours
_OVERLAP = 4  # two tiles may see an object's centre a little apart
_MOST_GROWTH = 3  # of a tile's side in the image, where the network sees it shrunk


class _Found(NamedTuple):
    """The objects whose centres lie in one tile."""

    tile: Window
    window: Window  # with the margin
    numbers: Array  # in the window
    logits: Array  # as the network gave them


class _Tally:
    """The objects of the tiles so far, which are 1..n."""

    def __init__(self, shape: Shape) -> None:
        self.numbers, self.n_objects = scratch(shape, np.int32), 0

    def add(self, found: Array, window: Window) -> None:
        """Number a window's objects, unless a neighbouring tile has had them."""
        known = self.numbers[window]
        n_found = int(found.max())
        areas = free_areas = Shapes.of(found, n_found).area
        if known.any():
            found[known > 0] = 0
            free_areas = Shapes.of(found, n_found).area
        is_new = np.r_[False, 2 * free_areas > areas]
        own = is_new * (self.n_objects + is_new.cumsum(dtype=np.int32))
        self.numbers[window] = known + look_up(own, found)
        self.n_objects += int(is_new.sum())


class Finder(NamedTuple):
    """A network, and the parameters that `ObjectSegmenter` describes."""

    eye: Eye
    threshold: float
    tile_size: int
    n_jobs: int | None

    def number(
        self, subject: Subject, zoom: Zoom, progress: Progress
    ) -> tuple[Plane, int]:
        """Return an image's int32 objects, 1..n, and n."""
        if len(subject.image.shape) == 3:
            return self._number_stack(subject, zoom.factor, progress)
        view, tally = subject.view(zoom.factor), _Tally(subject.image.shape)
        growth = np.sqrt(np.prod(view.result_shape) / np.prod(view.shape))
        side = max(int(self.tile_size * min(_MOST_GROWTH / growth, 1)), STRIDE)
        tasks = self._tasks(view, side, view.to_result, zoom.sight)
        for tile, window, found, _ in side_by_side(tasks, self.n_jobs):
            subject.clear_gaps(found, window)
            tally.add(found, window)
            progress(tile)
        return tally.numbers, tally.n_objects

    def _number_stack(
        self, subject: Subject, zoom: float, progress: Progress
    ) -> tuple[Plane, int]:
        """Number on the fields' grid first: a block may cover much of the stack's."""
        view = subject.volume(zoom, find_spacing(subject, self.eye, zoom))
        grid = tuple(side // 2 for side in view.shape)
        tally, logits = _Tally(grid), scratch(grid, np.float32)
        side = self.tile_size // _BLOCKS_PER_TILE[subject.n_channels]
        tasks = self._tasks(
            view, max(side // STRIDE, 1) * STRIDE, Resampling(grid, grid)
        )
        for tile, window, found, own_logits in side_by_side(tasks, self.n_jobs):
            tally.add(found, window)
            logits[tile] = own_logits[within(tile, window)]
            progress(Resampling(grid, view.result_shape).matching(tile))
        return _in_stack(subject, tally, logits)

    def _tasks(
        self, view: View, side: int, to_result: Resampling, sight: Sight | None = None
    ) -> Iterator[Callable[[], _Found]]:
        """Read each tile with its margin, and bind it into a task.

        `to_result` leads from the grid of the fields to that of the numbers.
        """
        n_axes, to_fields = len(view.shape), Resampling(view.shape, to_result.old)
        # A tile with its margins is nearly as large, so dividing would save nothing.
        is_small = max(view.shape) <= 1.5 * side
        sides = view.shape if is_small else [side] * n_axes
        for tile in tiles_of(whole(view.shape), *sides):
            outer = grown(tile, _MARGIN[n_axes], view.shape, STRIDE)
            place = to_fields.matching(tile), to_fields.matching(outer), to_result
            if is_small and sight is not None:
                yield partial(self._claim, sight, *place)
            else:
                yield partial(self._look, view.read(outer).values, *place)

    def _look(
        self, colors: Array, tile: Window, outer: Window, to_result: Resampling
    ) -> _Found:
        return self._claim(self.eye.look(colors), tile, outer, to_result)

    def _claim(
        self, sight: Sight, tile: Window, outer: Window, to_result: Resampling
    ) -> _Found:
        """Keep a tile's own objects, of those that were seen in `outer`."""
        objects = sight.objects
        offsets = objects.centers + [
            o.start - t.start for o, t in zip(outer, tile, strict=True)
        ]
        is_near = (offsets >= -_OVERLAP) & (offsets < np.add(shape_of(tile), _OVERLAP))
        is_kept = np.r_[False, objects.are_kept(self.threshold)]
        kept = is_kept * np.arange(len(is_kept), dtype=np.int32)
        numbers = look_up(kept, objects.labels)
        window = to_result.matching(outer)
        if to_result.old != to_result.new:
            numbers = to_other_grid(numbers, sight.logits, outer, to_result, window)
        if not is_near.all():
            numbers *= np.r_[False, is_near.all(axis=1)][numbers]
        return _Found(to_result.matching(tile), window, numbers, sight.logits)


def _in_stack(subject: Subject, tally: _Tally, logits: Plane) -> tuple[Plane, int]:
    """Bring objects to the stack's own grid, and drop those between its planes."""
    shape = subject.image.shape
    numbers = scratch(shape, np.int32)
    is_present = np.zeros(tally.n_objects + 1, bool)
    for z in range(shape[0]):
        window = slice(z, z + 1), *whole(shape[1:])
        plane = plane_of(tally.numbers, logits, shape, z)
        subject.clear_gaps(plane, window)
        numbers[window] = plane
        is_present[plane] = True
    kept = np.flatnonzero(is_present[1:])
    if len(kept) < tally.n_objects:
        numbers = renumbered(numbers, tally.n_objects, kept)
    return numbers, len(kept)
