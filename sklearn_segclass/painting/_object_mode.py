"""Correcting objects: the network's result is what the user paints on."""

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass.grid.windows import windows_of
from sklearn_segclass.image import Cache
from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._masks import Masks
from sklearn_segclass.painting._mode import ModelMode, tile_progress
from sklearn_segclass.painting._page import Page
from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._worker import Run
from sklearn_segclass.persistence import load_model, save_model
from sklearn_segclass.pipelines import make_object_segmenter
from sklearn_segclass.results import Finding, Job

DRAW = Brush(1, "Draw a new object", (0, 158, 115))
GROW = Brush(2, "Grow the object that you start on", (86, 180, 233))
DELETE = Brush(3, "Delete the object that you click", (213, 94, 0))


class ObjectMode(ModelMode):
    """An image's first correction makes all its objects the user's, and saves them."""

    name, title = "objects", "Objects"
    tables = "The counts are in shares.csv, and each object is in objects.csv."
    brushes = DRAW, GROW, DELETE

    def __init__(self, project: Project, cache: Cache) -> None:
        super().__init__(project, cache)
        self.masks = Masks(project, "objects", np.int32, are_strokes=False)
        self._learnt_path = project.folder / "learnt-objects.model"
        self._model: Pipeline | None = None
        self._shown_model: Pipeline | None = None  # whose objects were last found
        self._learnt_edition = 0

    def open(self, name: str, run: Run) -> Page:
        """Read an image with its corrected objects, or else find them."""
        self.masks.flush()
        self.masks.loaded.clear()  # these masks are dense, and can be read again
        page = super().open(name, run)
        if not self.is_corrected(name):
            self._find_objects(page, run)
        return page

    def is_corrected(self, name: str) -> bool:
        """Tell whether an image's objects are the user's."""
        self.masks.wait()
        return self.masks.path_of(name).exists()

    def is_outdated(self, name: str) -> bool:
        """Tell whether the open image shows the objects of an earlier network."""
        return self._shown_model is not self._model and not self.is_corrected(name)

    def catch_up(self, page: Page, run: Run) -> None:
        n_objects = len(page.marks.values())
        count = "" if page.picture.n_time_axes else f"Objects here: {n_objects:,}. "
        if self.is_corrected(page.name):
            advice = "Correct the rest of this image, then learn from it."
        else:
            advice = "If they are right, apply the model. If not, correct them."
        run.call(run.listener.advise, count + advice)

    def learn(self, run: Run) -> None:
        """Fit the shipped network to all images that have corrections."""
        edition = self.edition
        self.masks.flush()
        names = self.masks.names()
        if not names:
            raise ValueError("There is nothing to learn yet. Correct an object first.")
        run.call(run.listener.report, "Learning from your corrections…")
        model = self._shipped()
        images = [self.project.source(name) for name in names]
        masks = [self.masks.path_of(name) for name in names]
        model[-1].fit(images, masks, should_stop=run.should_stop)
        save_model(model, self._learnt_path)
        self._model, self._learnt_edition = model, edition
        report = "Learnt. Images without corrections now show the new result."
        run.call(run.listener.report, report)

    def origin(self) -> object:
        return self.edition

    def final_model(self, run: Run) -> Pipeline:
        """Return the network, after teaching it any corrections that it lacks."""
        if self._learnt_edition != self.edition or self._has_missed_corrections():
            self.learn(run)
        return self._current()

    def job_of(self, model: Pipeline) -> Job:
        return Finding(model)

    def _has_missed_corrections(self) -> bool:
        paths = map(self.masks.path_of, self.masks.names())
        newest = max((path.stat().st_mtime for path in paths), default=0)
        has_learnt = self._learnt_path.exists()
        return newest > (self._learnt_path.stat().st_mtime if has_learnt else 0)

    def _shipped(self) -> Pipeline:
        model = make_object_segmenter()
        model[-1].set_params(**self.project.model_parameters())
        return model

    def _current(self) -> Pipeline:
        if self._model is None:
            has_learnt = self._learnt_path.exists()
            return load_model(self._learnt_path) if has_learnt else self._shipped()
        return self._model

    def _find_objects(self, page: Page, run: Run) -> None:
        run.call(run.listener.advise, "Finding the objects…")
        self._shown_model = self._model
        segmenter = self._current()[-1]
        for time in page.picture.times():
            frame = page.picture.frame_at(time)
            progress = tile_progress(frame, run, run.listener.advise)
            numbers, _ = segmenter.number_objects(frame, progress)
            for window in windows_of(numbers.shape):
                page.marks[*time, *window] = numbers[window]
