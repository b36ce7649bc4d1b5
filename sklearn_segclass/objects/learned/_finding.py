"""Numbering the objects of an image of any size, each of them once."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Array, Progress, Window
from sklearn_segclass.features import Backbone
from sklearn_segclass.features._view import View, missing_in
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.tiles import side_by_side
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of, whole
from sklearn_segclass.objects.learned._enlarging import to_other_grid
from sklearn_segclass.objects.learned._looking import STRIDE, Sight, Subject
from sklearn_segclass.objects.learned._sizing import Zoom

_MARGIN = 128  # on the network's grid: for the objects that overhang, and their context
_OVERLAP = 4  # two tiles may see an object's centre a little apart
_MOST_GROWTH = 3  # of a tile's side in the image, where the network sees it shrunk


class _Found(NamedTuple):
    """The objects whose centres lie in one tile, on the image's grid."""

    tile: Window
    window: Window  # with the margin
    numbers: Array  # (h, w)


class Finder(NamedTuple):
    """A network, and the parameters that `ObjectSegmenter` describes."""

    network: Backbone
    threshold: float
    tile_size: int
    n_jobs: int | None

    def number(
        self, subject: Subject, zoom: Zoom, progress: Progress
    ) -> tuple[Plane, int]:
        """Return an image's int32 objects, 1..n, and n."""
        image = subject.image
        numbers, n_objects = scratch(image.shape, np.int32), 0
        tasks = self._tasks(subject.view(zoom.factor), zoom.sight)
        for tile, window, found in side_by_side(tasks, self.n_jobs):
            missing = missing_in(image, window, image.shape)
            if missing is not None:
                found[missing] = 0
            known = numbers[window]
            areas = free_areas = np.bincount(found.ravel())
            if known.any():  # a neighbouring tile may have had some of them
                found[known > 0] = 0
                free_areas = np.bincount(found.ravel(), minlength=len(areas))
            is_new = 2 * free_areas > areas
            is_new[0] = False
            own = is_new * (n_objects + is_new.cumsum(dtype=np.int32))
            numbers[window] = known + own.take(found)
            n_objects += int(is_new.sum())
            progress(tile)
        return numbers, n_objects

    def _tasks(self, view: View, sight: Sight | None) -> Iterator[Callable[[], _Found]]:
        """Read each tile with its margin, and bind it into a task."""
        growth = np.sqrt(np.prod(view.result_shape) / np.prod(view.shape))
        side = max(int(self.tile_size * min(_MOST_GROWTH / growth, 1)), STRIDE)
        everything = whole(view.shape)
        # A tile with its margins is nearly as large, so dividing would save nothing.
        is_small = max(view.shape) <= 1.5 * side
        for tile in [everything] if is_small else tiles_of(everything, side, side):
            outer = grown(tile, _MARGIN, view.shape, STRIDE)
            if is_small and sight is not None:
                yield partial(self._claim, sight, tile, outer, view.to_result)
            else:
                colors = view.read(outer).values
                yield partial(self._look, colors, tile, outer, view.to_result)

    def _look(
        self, colors: Array, tile: Window, outer: Window, to_image: Resampling
    ) -> _Found:
        return self._claim(Sight.of(self.network, colors), tile, outer, to_image)

    def _claim(
        self, sight: Sight, tile: Window, outer: Window, to_image: Resampling
    ) -> _Found:
        """Keep a tile's own objects, of those that were seen in `outer`."""
        objects = sight.objects
        offsets = objects.centers + [
            o.start - t.start for o, t in zip(outer, tile, strict=True)
        ]
        is_near = (offsets >= -_OVERLAP) & (offsets < np.add(shape_of(tile), _OVERLAP))
        is_kept = np.r_[False, objects.are_kept(self.threshold)]
        numbers = objects.labels * is_kept.take(objects.labels)
        window = to_image.matching(outer)
        if to_image.old != to_image.new:
            numbers = to_other_grid(numbers, sight.logits, outer, to_image, window)
        if not is_near.all():
            numbers *= np.r_[False, is_near.all(axis=1)][numbers]
        return _Found(to_image.matching(tile), window, numbers)
