"""How a run tells a front end what it is doing."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from sklearn_segclass._core.typing import Progress
from sklearn_segclass.io import Source


class Watcher:
    """Is told of a run's course. This one keeps it to itself."""

    def say(self, message: str) -> None:
        """Hear of something that the user should know."""

    def skipped(self, message: str) -> None:
        """Hear of a file or a folder that is left out."""
        self.say(f"skipped: {message}")

    def mention(self, what: str, paths: Collection[Path]) -> None:
        """Hear in one line how many files something holds for, if for any."""
        if paths:
            self.say(f"{what}: {len(paths)}, such as {min(paths)}")

    @contextlib.contextmanager
    def photos(self, n_photos: int) -> Iterator[None]:
        """Last for as long as the photos are worked on."""
        yield

    def advance(self) -> None:
        """Hear that one more photo is done or skipped."""

    @contextlib.contextmanager
    def tiles(self, source: Source) -> Iterator[Progress]:
        """Last for one large image; yield what to tell of each tile that is done."""
        yield id


def explain(error: Exception, path: Path | str) -> str:
    """Return what went wrong with one photo, with the photo's name."""
    if isinstance(error, ValueError | OSError):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "there is not enough memory for it; try fewer --jobs."
    else:
        text = f"{type(error).__name__}: {error}"
    return text if str(path) in text else f"{path}: {text}"
