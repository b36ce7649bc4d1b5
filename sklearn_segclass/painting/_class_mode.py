"""Painting classes: the strokes on all images teach one pixel labeler."""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.image import Cache
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import PreparedMask
from sklearn_segclass.labeling import FitCancelled, PixelLabeler, Strokes
from sklearn_segclass.painting._answering import TILE_SIDE, Answering, overlap
from sklearn_segclass.painting._chunks import SIDE, Chunks, Key
from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._masks import Marked, Masks
from sklearn_segclass.painting._mode import ModelMode
from sklearn_segclass.painting._page import Page
from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._worker import Run, message_of
from sklearn_segclass.pipelines import make_pixel_labeler
from sklearn_segclass.results import Job, Labelling

_MOST_LISTED = 2**22  # pixels of a frame; a list of more is larger than their mask


class ClassMode(ModelMode):
    """Fits again after each stroke, and labels the view tile by tile."""

    name, title = "classes", "Classes"
    tables = "The share of each class is in shares.csv."

    def __init__(self, project: Project, cache: Cache) -> None:
        super().__init__(project, cache)
        self.masks = Masks(project, "strokes", np.uint8, are_strokes=True)
        self._settings = {"ignore_label": 0, **project.model_parameters()}
        self._quick: dict[str, Any] = {"cache": cache, "tile_size": TILE_SIDE}
        self._learner = PixelLabeler(warm_start=True, **self._settings, **self._quick)
        self._labeler: PixelLabeler | None = None  # whose answer is shown
        self._fitted_edition = -1
        self._unread = self.masks.names()
        self._faults: dict[str, str] = {}  # why a mask could not be read
        self._answering: Answering | None = None

    @property
    def brushes(self) -> tuple[Brush, ...]:
        return self.project.classes.brushes

    def open(self, name: str, run: Run) -> Page:
        """Read an image and, the first time, the strokes on all the others."""
        self._read_strokes(run.check)
        page = super().open(name, run)
        if self._faults.pop(name, None):
            self.edition += 1
        for other, fault in self._faults.copy().items():
            run.call(run.listener.fail, f"{other} teaches nothing. {fault}")
        return page

    def painted_values(self) -> set[int]:
        """Return the classes that have strokes on any image."""
        loaded = list(self.masks.loaded.values())
        return set().union(*(marked.marks.values() for marked in loaded))

    def remove_class(self, value: int) -> None:
        """Drop a class and its strokes. Their masks are first copied to ``kept``."""
        self.project.classes.check_removable()
        self._read_strokes()
        self.masks.flush()
        for marked in list(self.masks.loaded.values()):
            if value in marked.marks.values():
                self.project.files.keep(self.masks.path_of(marked.name))
                marked.marks.erase(value)
                self.edition += 1
                self.masks.save(marked).result()
        self.project.classes.remove(value)

    def catch_up(self, page: Page, run: Run) -> None:
        if self._fitted_edition != self.edition:
            self._fit(run)
        labeler = self._labeler
        run.call(run.listener.advise, self._advice())
        if labeler is None:
            page.result.clear()
            page.doubt.clear()
            run.call(run.listener.answered)
        else:
            self._label_view(labeler, page, run)

    def has_answered(self, page: Page, window: Window) -> bool:
        """Tell whether the result in a part of the view is that of all strokes."""
        answering = self._answering
        if answering is None or self._fitted_edition != self.edition:
            return False
        is_current = answering.page is page and answering.labeler is self._labeler
        return is_current and answering.covers(window)

    def origin(self) -> object:
        return self.edition, self.brushes

    def final_model(self, run: Run) -> Pipeline:
        """Fit afresh, as ``segclass train`` does, and show that model's answer."""
        self._read_strokes(run.check)
        if len(self.painted_values()) < 2:
            raise ValueError("There is no model yet. Paint two classes first.")
        run.call(run.listener.report, "Fitting the model to all strokes…")
        edition, table = self.edition, self.project.classes.table()
        model = make_pixel_labeler()
        labeler = model[-1].set_params(
            class_names=table.names, color_table=table.colors, **self._settings
        )
        labeler.fit(*self._examples(), should_stop=run.should_stop)
        if edition == self.edition:
            self._labeler = copy.copy(labeler).set_params(**self._quick)
        return model

    def job_of(self, model: Pipeline) -> Job:
        return Labelling(model)

    def _read_strokes(self, check: Callable[[], None] = lambda: None) -> None:
        """Read the masks that were there at the start, unless that has been done."""
        for name in self._unread:
            check()
            try:
                self.masks.load(name)
            except Exception as error:
                self._faults[name] = message_of(error)
        self._unread = []

    def _fit(self, run: Run) -> None:
        edition = self.edition
        if len(self.painted_values()) < 2:
            self._labeler, self._fitted_edition = None, edition
            return
        if self._labeler is None:
            run.call(run.listener.advise, "Learning from your strokes…")
        try:
            self._learner.fit(*self._examples(), should_stop=run.should_stop)
            self._labeler = copy.copy(self._learner)
        except FitCancelled:
            raise
        except Exception as error:  # no answer is better than one to other strokes
            self._labeler = None
            run.call(run.listener.fail, message_of(error))
        self._fitted_edition = edition

    def _examples(self) -> tuple[list[Source], list[PreparedMask]]:
        """Return the frames that have strokes, and those."""
        loaded = sorted(self.masks.loaded.copy().items())
        pairs = [pair for _, marked in loaded for pair in _strokes_on(marked)]
        return [frame for frame, _ in pairs], [strokes for _, strokes in pairs]

    def _label_view(self, labeler: PixelLabeler, page: Page, run: Run) -> None:
        """Label tiles until there is a newer stroke or view, which has its own job."""
        answering, view = self._answering, page.view
        if not answering or (answering.page, answering.labeler) != (page, labeler):
            self._answering = answering = Answering(page, labeler)
        for window in answering.steps():
            run.check()
            if overlap(window, page.view):
                run.call(run.listener.answered)
            if self.edition != self._fitted_edition or page.view != view:
                return

    def _advice(self) -> str:
        painted = self.painted_values()
        lacking = [brush.name for brush in self.brushes if brush.value not in painted]
        if not painted:
            return (
                "Choose a class below, and drag over the image where you see it. "
                "Then do the same for another class."
            )
        if len(painted) == 1 and lacking:
            return f"Now choose “{lacking[0]}” below, and drag where you see that."
        return "Paint where the result is wrong. When it is right, save or apply it."


def _strokes_on(marked: Marked) -> Iterator[tuple[Source, PreparedMask]]:
    """Yield each frame of an image that has strokes, with a snapshot of them."""
    marks, n_time_axes = marked.marks.snapshot(), marked.picture.n_time_axes
    shape = marks.shape[n_time_axes:]
    by_time: dict[Key, dict[Key, Any]] = defaultdict(dict)
    for key, listed in sorted(marks.mapped(_listed).items()):
        by_time[key[:n_time_axes]][key[n_time_axes:]] = listed
    for time, chunks in by_time.items():
        frame = marked.picture.frame_at(time)
        classes = np.concatenate([values for _, values in chunks.values()])
        if len(classes) > _MOST_LISTED:
            yield frame, PreparedMask(shape, partial(_opened, marks, time))
        else:
            points = [_points(key, places) for key, (places, _) in chunks.items()]
            yield frame, Strokes(shape, np.concatenate(points), classes)


def _listed(chunk: Array) -> tuple[Array, Array]:
    """Return the (n,) flat places of a chunk's strokes, and their classes."""
    places = np.flatnonzero(chunk)
    return places.astype(np.min_scalar_type(chunk.size - 1)), chunk.ravel()[places]


def _points(key: Key, places: Array) -> Array:
    """Return the (n, n_axes) indices in a frame of flat places in one of its chunks."""
    points = np.tile(key, (len(places), 1))
    points[:, -2:] = points[:, -2:] * SIDE + np.column_stack(np.divmod(places, SIDE))
    return points


@contextlib.contextmanager
def _opened(marks: Chunks, time: Key) -> Iterator[Callable[[Window], Array]]:
    yield lambda window: marks[*time, *window]
