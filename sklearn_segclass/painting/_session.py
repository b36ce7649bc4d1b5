"""All that the painting window does, without the window."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from sklearn_segclass._core.typing import Window
from sklearn_segclass.image import Cache
from sklearn_segclass.painting._class_mode import ClassMode
from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._cut_mode import CutMode
from sklearn_segclass.painting._mode import Mode, ModelMode
from sklearn_segclass.painting._object_mode import ObjectMode
from sklearn_segclass.painting._page import Page
from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._worker import Listener, Post, Run, Worker, message_of


class Session:
    """Work on a project. Its methods are for the drawing thread, and return at once.

    One worker keeps the answer up to date. Another does the errands, which are saving,
    applying and learning, so that painting can go on meanwhile.

    Attributes
    ----------
    mode : Mode
    name : str
        The image that was asked for.
    page : Page or None
        That image, once it has been read.
    is_opening : bool
        Whether it is still being read.
    is_busy : bool
        Whether an errand is under way.
    """

    def __init__(
        self, project: Project, listener: Listener, post: Post, n_jobs: int = -1
    ) -> None:
        self.project, self._listener, self._post = project, listener, post
        self._n_jobs, cache = n_jobs, Cache()
        self.classes = ClassMode(project, cache)
        self.objects = ObjectMode(project, cache)
        self.modes: list[Mode] = [self.classes, self.objects, CutMode(project, cache)]
        last = (mode for mode in self.modes if mode.name == project.state.get("mode"))
        self.mode = next(last, self.modes[0])
        self.name = str(project.state.get("image"))
        if self.name not in project.images:
            self.name = next(iter(project.images))
        self.page: Page | None = None
        self.is_opening = self.is_busy = self._is_closed = False
        self._answers, self._errands = Worker(listener, post), Worker(listener, post)

    @property
    def is_idle(self) -> bool:
        """Whether no worker has anything left to do."""
        return self._answers.is_idle and self._errands.is_idle

    def open(self, name: str | None = None, mode: Mode | None = None) -> None:
        """Go to an image or a mode; with neither, read the present one again."""
        self._leave_page()
        self.name, self.mode = name or self.name, mode or self.mode
        self.is_opening = True
        if name or mode:
            self._listener.fail("")
        self._listener.page_changed()
        self._listener.advise(f"Opening {self.name}…")
        self._answers.add(partial(self._read_page, self.mode, self.name))
        self.project.remember(image=self.name, mode=self.mode.name)

    def look_at(self, view: Window) -> None:
        """Have this part of the image worked out first."""
        if self.page and view != self.page.view:
            self.page.view = view
            self._catch_up()

    def end_stroke(self) -> None:
        """Save what was changed in the marks since the last call, and answer it."""
        page = self.page
        if page is None or not page.is_painting:
            return
        page.is_painting = False
        self.mode.edition += 1
        self._listener.fail("")
        self._catch_up()
        self.mode.masks.save(page.marked).add_done_callback(self._tell_if_unsaved)
        self._name_new_classes()

    def add_class(self) -> Brush:
        """Add a class, and return it."""
        brush = self.project.classes.add()
        self._classes_changed()
        return brush

    def change_class(self, brush: Brush) -> None:
        """Give a class another name or colour."""
        try:
            self.project.classes.change(brush)
        finally:
            self._classes_changed()

    def remove_class(self, value: int) -> None:
        """Drop a class, and its strokes on all images."""
        self.project.classes.check_removable()
        self._leave_page()  # an undo must not bring the strokes back
        try:
            self.classes.remove_class(value)
        finally:
            self.open()

    def save(self) -> None:
        """Save the model, or the cut-outs."""
        self._start_errand(self.mode.save)

    def apply(self) -> None:
        """Save the model, and write its results for all images."""
        assert isinstance(self.mode, ModelMode)
        self._start_errand(partial(self.mode.apply, n_jobs=self._n_jobs))

    def learn(self) -> None:
        """Teach the object network the corrections."""
        self._start_errand(self.objects.learn)

    def stop_errand(self) -> None:
        """Give up saving, applying or learning."""
        self._errands.stop()
        self._listener.report("Stopped. Finished results are kept.")

    def flush(self) -> None:
        """Return when all strokes are on disk, or raise."""
        self.end_stroke()
        for mode in self.modes:
            mode.masks.flush()

    def close(self) -> None:
        """End all work, and close the project. Call `flush` to hear of failures."""
        if self._is_closed:
            return
        self._is_closed = True
        with contextlib.suppress(OSError, ValueError):
            self.flush()
        self._leave_page()
        self._errands.close()
        self._answers.close()
        for mode in self.modes:
            mode.masks.close()
        self.project.close()

    def _leave_page(self) -> None:
        self.end_stroke()
        self._answers.stop()
        if self.page:
            self.page.picture.plane.cache_clear()
        self.page = None

    def _read_page(self, mode: Mode, name: str, run: Run) -> None:
        try:
            page = mode.open(name, run)
        except Exception:
            run.call(self._show_nothing)
            raise
        run.call(self._show_page, page)

    def _show_nothing(self) -> None:
        self.is_opening = False
        self._listener.page_changed()
        self._listener.advise("This image cannot be opened.")

    def _show_page(self, page: Page) -> None:
        self.page, self.is_opening = page, False
        page.marks.before_change = partial(self._begin_stroke, page)
        self._catch_up()
        self._listener.page_changed()
        self._name_new_classes()

    def _begin_stroke(self, page: Page) -> None:
        if page is not self.page:
            return
        if not page.is_painting:
            self.mode.masks.wait()  # so that a crash can cost only this stroke
            page.is_painting = True
        self._listener.marks_changed()

    def _tell_if_unsaved(self, writing: Future[None]) -> None:
        error = writing.exception()
        if error is not None:
            self._post(partial(self._listener.fail, message_of(error)))

    def _name_new_classes(self) -> None:
        """Give a class to each value that was painted without one."""
        classes = self.project.classes
        before = classes.brushes
        if self.mode is self.classes:
            classes.include(self.classes.painted_values())
        if classes.brushes != before:
            self._classes_changed()

    def _classes_changed(self) -> None:
        self._listener.brushes_changed()
        self._catch_up()

    def _catch_up(self) -> None:
        if self.page:
            self._answers.add_in_place(partial(self.mode.catch_up, self.page))

    def _start_errand(self, errand: Callable[[Run], Any]) -> None:
        if self.is_busy:
            return
        self.end_stroke()
        self._listener.fail("")
        self._listener.report("")
        self.is_busy = True
        self._listener.busy_changed()
        self._errands.add(errand, then=self._end_errand)

    def _end_errand(self) -> None:
        self.is_busy = False
        self._listener.busy_changed()
        self.end_stroke()
        if self.mode is self.objects and self.objects.is_outdated(self.name):
            self.open()
        else:
            self._catch_up()
