"""Replacing the files of a project, but never the work of another program."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import IO

from sklearn_segclass._core.atomic import replacing
from sklearn_segclass._core.files import Stamp, stamp_of


class Files:
    """Writes in one folder. What others have changed is first copied to ``kept``."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[Path, Stamp] = {}

    def note(self, path: Path) -> None:
        """Take a file as it is now for ours, as it is about to be read."""
        self._seen[path] = stamp_of([str(path)])

    @contextlib.contextmanager
    def replacing(self, path: Path) -> Iterator[IO[bytes]]:
        """Open a draft that takes the file's place if all goes well."""
        if path.exists() and stamp_of([str(path)]) != self._seen.get(path):
            self.keep(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():  # what it leads to is not the project's
            path.unlink()
        with replacing(path) as file:
            yield file
        self.note(path)

    def keep(self, path: Path) -> None:
        """Copy a file to the first of ``kept/1``, ``kept/2``... that lacks it."""
        name = path.relative_to(self._folder)
        places = (self._folder / "kept" / str(n) / name for n in count(1))
        copy = next(place for place in places if not os.path.lexists(place))
        copy.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "rb") as old, replacing(copy) as new:
            shutil.copyfileobj(old, new)
