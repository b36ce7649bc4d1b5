"""What the three kinds of painting have in common."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from sklearn.pipeline import Pipeline

from sklearn_segclass._core.typing import Progress, Window
from sklearn_segclass.grid.windows import shape_of
from sklearn_segclass.image import Cache
from sklearn_segclass.io import Source
from sklearn_segclass.objects import Counting
from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._masks import Masks
from sklearn_segclass.painting._page import Page
from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._worker import Run
from sklearn_segclass.persistence import save_model
from sklearn_segclass.results import BatchRun, Job, Request, Watcher


class Mode(ABC):
    """A kind of marks, and the answer to them. Methods with a `run` are for a worker.

    Attributes
    ----------
    edition : int
        Rises with each finished change to the marks.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    masks: Masks

    def __init__(self, project: Project, cache: Cache) -> None:
        self.project, self.cache = project, cache
        self.edition = 0

    @property
    @abstractmethod
    def brushes(self) -> tuple[Brush, ...]:
        """What the user chooses from."""

    def open(self, name: str, run: Run) -> Page:
        """Read an image and its marks."""
        return Page(self.masks.load(name))

    @abstractmethod
    def catch_up(self, page: Page, run: Run) -> None:
        """Bring the answer up to date with the marks and the view; say what is next."""

    @abstractmethod
    def save(self, run: Run) -> Any:
        """Write what the marks have led to."""


class SavedModel(NamedTuple):
    """A model, its file, the folder for its results, and what it was made from."""

    model: Pipeline
    path: Path
    results: Path
    origin: object


class ModelMode(Mode):
    """A mode whose marks teach a model, which can be saved and applied."""

    tables: ClassVar[str]  # says where the numbers are
    _saved: SavedModel | None = None

    @abstractmethod
    def origin(self) -> object:
        """Return what is equal only as long as the final model would be."""

    @abstractmethod
    def final_model(self, run: Run) -> Pipeline:
        """Return the model that is to be saved."""

    @abstractmethod
    def job_of(self, model: Pipeline) -> Job:
        """Return what the command would do with it."""

    def save(self, run: Run) -> SavedModel:
        """Save the model under a new name, unless that was done already."""
        origin, saved = self.origin(), self._saved
        if saved is None or saved.origin != origin or not saved.path.exists():
            model = self.final_model(run)
            path, results = self.project.unused_paths(self.name)
            path.parent.mkdir(exist_ok=True)
            save_model(model, path)
            self._saved = saved = SavedModel(model, path, results, origin)
        run.call(run.listener.report, f"The model is saved as {saved.path}")
        return saved

    def apply(self, run: Run, n_jobs: int) -> None:
        """Save the model, and write its results for all images, as the command does."""
        model, path, folder, _ = self.save(run)
        job = self.job_of(model)
        request = Request(
            self.project.paths,
            folder,
            self.project.reading,
            path,
            extras=("overlay",),
            counting=Counting() if job.finds_objects else None,
            n_jobs=n_jobs,
            joins=self.project.joins,
        )
        run.call(run.listener.report, f"Applying {path.name} to the images…")
        batch = BatchRun(job, request, _Progress(run))
        batch.run()
        total = batch.n_done + batch.n_failed
        summary = f"Results for {batch.n_done} of {total} images are in {folder}"
        run.call(run.listener.report, f"{summary}\n{self.tables}")


class _Progress(Watcher):
    """Passes a batch's course on to the window, and ends the batch when asked to."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._n_done = self._n_photos = 0

    def say(self, message: str) -> None:
        self._run.call(self._run.listener.fail, message)

    @contextlib.contextmanager
    def photos(self, n_photos: int) -> Iterator[None]:
        self._n_photos = n_photos
        yield

    def advance(self) -> None:
        self._run.check()
        self._n_done += 1
        self._run.call(self._run.listener.progress, self._n_done, self._n_photos)

    @contextlib.contextmanager
    def tiles(self, source: Source) -> Iterator[Progress]:
        yield tile_progress(source, self._run, self._run.listener.report)


def tile_progress(source: Source, run: Run, say: Callable[[str], None]) -> Progress:
    """Return what tells of each tile of an image, and ends the job when asked to."""
    n_pixels, n_done = math.prod(source.shape()), 0

    def advance(window: Window) -> None:
        nonlocal n_done
        run.check()
        n_done += math.prod(shape_of(window))
        share = min(n_done / n_pixels, 1)
        run.call(say, f"Working on {Path(source.name).name}: {share:.0%}")

    return advance
