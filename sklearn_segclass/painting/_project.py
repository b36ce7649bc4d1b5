"""The folder in which strokes, classes, models and results are kept."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any, Self

from skimage import data

from sklearn_segclass._core.atomic import clear_drafts, locked, replacing
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.io.masks import TILED_SUFFIX
from sklearn_segclass.io.rasters import write_png
from sklearn_segclass.painting._classes import Classes
from sklearn_segclass.painting._files import Files
from sklearn_segclass.results import (
    check_files,
    find_images,
    join_files,
    read_stamp,
    walk,
)

_STATE_FILE, _FORMAT = "segclass-project.json", 1
_SAMPLE_FOLDER = "segclass-sample"
_OF_MODELS = "upright", "bands", "pixel_size", "axes"
_OF_PLACES = "upright", "series", "level", "joins"


class Project:
    """An open project. No other can be opened on its folder until it is closed.

    Parameters
    ----------
    images : Path or None, default=None
        A folder of images, one image, or a project. None means the images of the
        project in `folder` or, if there is none, a sample.
    folder : Path or None, default=None
        A project, or a folder that is new or empty. None means one beside the images.
    reading : mapping or None, default=None
        Fields of a `Reading`, and the ``joins`` of files. The project keeps them.

    Attributes
    ----------
    images : dict
        The file or the joined files of each image, by its name below their folder.
    paths : list of Path
        All those files.
    state : dict
        All that the project remembers besides masks and classes.
    warnings : list of str
        What was left out in looking for images.
    """

    def __init__(
        self,
        images: Path | None = None,
        folder: Path | None = None,
        reading: Mapping[str, Any] | None = None,
    ) -> None:
        if images and _is_project(images) and not folder:
            images, folder = None, images
        if images:
            images = Path(os.path.abspath(images))
        self.folder = Path(os.path.abspath(folder or _usual_folder(images)))
        self.files = Files(self.folder)
        self.state = self._read_state()
        self.warnings: list[str] = []
        is_sample = not images and "images" not in self.state
        place = self.folder / "images" if is_sample else self._place_of(images)
        reading = self._reading_with(reading or {})
        self.joins = tuple((axis, text) for axis, text in reading.get("joins", ()))
        self.reading = _reading_of(reading)
        if not is_sample:
            self._find(place)
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._lock())
            self.remember(images=self._path_to(place), reading=reading)
            if is_sample:
                with self.files.replacing(place / "coins.png") as file:
                    write_png(file, data.coins(), {})
                self._find(place)
            for inner, _ in walk(self.folder):
                clear_drafts(inner)
            self.classes = Classes(self.folder / "classes.csv", self.files)
            self._held = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let others open the project."""
        self._held.close()

    def remember(self, **changes: Any) -> None:
        """Change the `state`, and save it."""
        state = self.state | {"format": _FORMAT} | changes
        if state != self.state:
            with replacing(self.folder / _STATE_FILE) as file:
                file.write(json.dumps(state, indent=2).encode())
            self.state = state

    def source(self, name: str) -> Source:
        """Return an image, with the way in which the project reads it."""
        check_files(self.images[name])
        return Source.of(self.images[name], reading=self.reading)

    def model_parameters(self) -> dict[str, Any]:
        """Return that way as a model's parameters."""
        reading = self.state["reading"]
        return {name: reading[name] for name in _OF_MODELS if name in reading}

    def unused_paths(self, kind: str) -> tuple[Path, Path]:
        """Return where a further model and its results go: ``classes-1`` and so on."""
        for number in count(1):
            model = self.folder / "models" / f"{kind}-{number}.model"
            results = self.folder / "results" / model.stem
            if not os.path.lexists(model) and not os.path.lexists(results):
                break
        return model, results

    def _read_state(self) -> dict[str, Any]:
        path = self.folder / _STATE_FILE
        if not path.exists():
            if self.folder.exists() and any(map(_is_shown, self.folder.iterdir())):
                raise FileExistsError(
                    f"{self.folder} holds other files, and is not a project. Choose a "
                    "new or empty folder."
                )
            return {}
        try:
            state = dict(json.loads(path.read_bytes()))
            # Only to raise here, and not later, if either is malformed.
            Path(state["images"])
            _reading_of(state["reading"])
            is_too_new = state["format"] > _FORMAT
        except (ValueError, TypeError, KeyError):
            raise ValueError(
                f"{path} is damaged. Begin a new project, and copy classes.csv and the "
                "folders of masks into it."
            ) from None
        if is_too_new:
            raise ValueError(f"{self.folder} needs a later release of segclass.")
        return state

    def _place_of(self, given: Path | None) -> Path:
        """Return where the images are. They may have moved, but not been swapped."""
        if "images" not in self.state:
            return Path(given or "")
        own = (self.folder / self.state["images"]).resolve()
        if given is None and not own.exists():
            raise FileNotFoundError(
                f"The images of this project are no longer in {own}. Say where they "
                f"are: segclass paint IMAGES -o {self.folder}"
            )
        if given and given.exists() and own.exists() and not own.samefile(given):
            raise ValueError(
                f"{self.folder} is the project of {own}. Choose another folder for "
                f"{given}."
            )
        return given or own

    def _path_to(self, place: Path) -> str:
        """Return a path that still holds if images and project move together."""
        try:
            return os.path.relpath(place.resolve(), self.folder.resolve())
        except ValueError:  # on another drive
            return str(place)

    def _find(self, place: Path) -> None:
        """Find the images, but not the masks and results that lie among them."""
        names = {}
        for path, name in find_images([place], self.warnings.append).items():
            folders = (place / parent for parent in name.parents)
            if not any(map(_is_project, folders)) and not read_stamp(path):
                names[path] = name
        images = join_files(names, self.joins, self.warnings.append).values()
        if not images:
            reason = self.warnings[0] if self.warnings else "All are files of segclass."
            raise ValueError(f"There is no image to paint on in {place}. {reason}")
        self.images = {image.name.as_posix(): image.files for image in images}
        self.paths = list(names)

    def _reading_with(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Add to the project's way of reading, if that leaves the pixels in place."""
        own = self.state.get("reading", {})
        reading: dict[str, Any] = own | json.loads(json.dumps(given))
        has_masks = any(self.folder.glob(f"*/**/*{TILED_SUFFIX}"))
        for name in _OF_PLACES:
            if has_masks and reading.get(name) != own.get(name):
                raise ValueError(
                    f"{self.folder} was painted with another setting of {name!r}, so "
                    "its strokes would lie on other pixels. Begin a new project."
                )
        return reading

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with locked(self.folder, waits=False):
                yield
        except BlockingIOError:
            raise ValueError(f"{self.folder} is open in another window.") from None


def _reading_of(settings: Mapping[str, Any]) -> Reading:
    fields = {name: value for name, value in settings.items() if name != "joins"}
    return Reading(**fields, fills_missing=True)


def _is_project(folder: Path) -> bool:
    return (folder / _STATE_FILE).is_file()


def _is_shown(path: Path) -> bool:
    return not path.name.startswith(".")


def _usual_folder(images: Path | None) -> Path:
    if images is None:
        return Path(_SAMPLE_FOLDER)
    return images.parent / f"{images.name if images.is_dir() else images.stem}-project"
