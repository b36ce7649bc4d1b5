"""A project's masks: read once, and written after each stroke."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sklearn_segclass.grid.windows import windows_of
from sklearn_segclass.io.masks import (
    TILED_SUFFIX,
    MaskRules,
    pack_tile,
    write_tiled_mask,
)
from sklearn_segclass.painting._chunks import Chunks
from sklearn_segclass.painting._picture import Picture
from sklearn_segclass.painting._project import Project


class Marked(NamedTuple):
    """An image, and what was painted on it."""

    name: str
    picture: Picture
    marks: Chunks


class Masks:
    """One folder of masks. That of ``a.jpg`` is ``a.jpg.tif``, so no two collide.

    Attributes
    ----------
    loaded : dict
        The images whose masks are in memory, by name.
    writing : Future
        Is done when the last mask that was given to `save` is on disk.
    """

    def __init__(
        self, project: Project, folder: str, dtype: type[np.integer], are_strokes: bool
    ) -> None:
        self._project, self._folder = project, project.folder / folder
        self._dtype, self._are_strokes = dtype, are_strokes
        self.loaded: dict[str, Marked] = {}
        self._unsaved: dict[str, Marked] = {}  # only the writer's thread uses it
        self._writer = ThreadPoolExecutor(1)
        self.writing = self._writer.submit(self._write_unsaved)

    def path_of(self, name: str) -> Path:
        """Return where the mask of an image is, or will be."""
        return self._folder / (name + TILED_SUFFIX)

    def names(self) -> list[str]:
        """Return the images that have a mask on disk."""
        return [name for name in self._project.images if self.path_of(name).exists()]

    def load(self, name: str) -> Marked:
        """Return an image with its marks; blank ones if it has no mask yet."""
        if name in self.loaded:
            return self.loaded[name]
        picture, path = Picture(self._project.source(name)), self.path_of(name)
        marks = Chunks(picture.shape, self._dtype)
        if path.exists():
            self._project.files.note(path)
            try:
                self._read(path, picture, marks)
            except ValueError as error:
                raise ValueError(
                    f"{error} The mask is left as it is. To paint on {name} afresh, "
                    f"move the mask out of {self._folder}."
                ) from error
        return self.loaded.setdefault(name, Marked(name, picture, marks))

    def save(self, marked: Marked) -> Future[None]:
        """Begin to write a mask as it is now, and any that could not be written."""
        snapshot = marked._replace(marks=marked.marks.snapshot())
        self.writing = self._writer.submit(self._write_unsaved, snapshot)
        return self.writing

    def wait(self) -> None:
        """Return when the writing has ended, well or not."""
        wait([self.writing])

    def flush(self) -> None:
        """Return when all masks are on disk, or raise."""
        self._writer.submit(self._write_unsaved).result()

    def close(self) -> None:
        """End the thread that writes."""
        self._writer.shutdown()

    def _read(self, path: Path, picture: Picture, marks: Chunks) -> None:
        rules = MaskRules(ignore_label=0)
        shape, top = picture.shape[picture.n_time_axes :], np.iinfo(self._dtype).max
        for time in picture.times():
            with rules.open(path, picture.frame_at(time), shape) as mask:
                for window in windows_of(shape):
                    values = mask.read(window)
                    if values.min() < 0 or values.max() > top:
                        raise ValueError(f"{path} has values outside 0 to {top}.")
                    marks[*time, *window] = values

    def _write_unsaved(self, *more: Marked) -> None:
        self._unsaved |= {marked.name: marked for marked in more}
        for name, marked in self._unsaved.copy().items():
            marks, axes = marked.marks, marked.picture.axes
            tiles = marks.mapped(pack_tile)
            try:
                with self._project.files.replacing(self.path_of(name)) as file:
                    write_tiled_mask(
                        file, tiles, marks.shape, marks.dtype, axes, self._are_strokes
                    )
            except OSError as error:
                raise OSError(
                    f"Your strokes on {name} are not saved: {error}. The next stroke "
                    "tries again."
                ) from error
            del self._unsaved[name]
