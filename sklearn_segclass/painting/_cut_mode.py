"""Cutting one object out of each photo."""

import functools

import numpy as np

from sklearn_segclass._core.atomic import replacing
from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting import cut_out
from sklearn_segclass.image import Cache
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import write_png
from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._masks import Marked, Masks
from sklearn_segclass.painting._mode import Mode
from sklearn_segclass.painting._page import Page
from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._worker import Run

KEEP = Brush(1, "Keep", (230, 159, 0))
DROP = Brush(2, "Drop", (0, 114, 178))
BOX = Brush(3, "Box: drag from corner to corner", (255, 255, 255))


class CutMode(Mode):
    """Each photo stands alone: its strokes give its mask, and teach nothing."""

    name, title = "cutouts", "Cut out"
    brushes = KEEP, DROP, BOX

    def __init__(self, project: Project, cache: Cache) -> None:
        super().__init__(project, cache)
        self.masks = Masks(project, "cutout-strokes", np.uint8, are_strokes=True)
        self._photo = functools.lru_cache(1)(Source.rgb)
        self._answered: tuple[Page, int] | None = None

    def open(self, name: str, run: Run) -> Page:
        page = super().open(name, run)
        if page.picture.axes != "YX":
            raise ValueError(f"{name} is not a photo. Paint classes on it instead.")
        return page

    def catch_up(self, page: Page, run: Run) -> None:
        if self._answered == (page, self.edition):
            return
        self._answered = page, self.edition
        mask = self._cut(page.marked)
        if mask is None:
            page.result.clear()
            advice = "Drag over the thing that you want to keep, or across its box."
        else:
            page.result[:] = np.where(mask, np.uint8(KEEP.value), np.uint8(DROP.value))
            advice = "Where the edge is wrong, paint what to keep or to drop."
        run.call(run.listener.answered)
        run.call(run.listener.advise, advice)

    def save(self, run: Run) -> None:
        """Write each marked photo with a clear background, and its mask."""
        self.masks.flush()
        names, n_saved = self.masks.names(), 0
        _, folder = self.project.unused_paths(self.name)
        for n_done, name in enumerate(names):
            run.check()
            run.call(run.listener.progress, n_done, len(names))
            marked = self.masks.load(name)
            mask = self._cut(marked)
            if mask is None:
                continue
            opacity = mask * np.uint8(255)
            colors = self._photo(marked.picture.source) * mask[..., None]
            pictures = {"cutout": np.dstack([colors, opacity]), "mask": opacity}
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            for part, pixels in pictures.items():
                with replacing(folder / f"{name}.{part}.png") as file:
                    write_png(file, pixels, {})
            n_saved += 1
        if not n_saved:
            raise ValueError("There is nothing to save yet. Mark what to keep first.")
        run.call(run.listener.report, f"Cut-outs saved: {n_saved}, in {folder}")

    def _cut(self, marked: Marked) -> Array | None:
        """Return the (H, W) object, if anything says where it is."""
        marks = marked.marks.snapshot()
        painted = marks.values()
        if not painted & {KEEP.value, BOX.value}:
            return None
        values, box = marks[:], None
        if BOX.value in painted:
            y, x = np.nonzero(values == BOX.value)
            box = y.min(), x.min(), y.max() + 1, x.max() + 1
        meaning = np.full(256, -1, np.int8)
        meaning[[KEEP.value, DROP.value]] = 1, 0
        photo = self._photo(marked.picture.source)
        return cut_out(photo, box, meaning[values], cache=self.cache)
