"""Which file in the output folder each result goes to."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, count, takewhile
from pathlib import Path, PurePosixPath

from sklearn_segclass.io.rasters._names import suffix_of
from sklearn_segclass.results._folders import UNREAD_SUFFIXES, name_key
from sklearn_segclass.results._stamps import Stamp, is_broken, is_intact, read_stamp

ENDINGS = {
    "overlay": ".overlay.png",
    "probabilities": ".probabilities.tif",
    "polygons": ".geojson",
}
_LONGEST_NAME = 255  # in bytes, on nearly every file system


class Slots:
    """Hands out names: ``a.png`` or, if taken, ``a.jpg.png``, ``a.jpg.2.png``...

    A name is taken by any file but an unedited result of the same command and photo.
    """

    def __init__(self, folder: Path, names: Iterable[Path]) -> None:
        self._folder = folder
        self._stems = Counter(
            name_key(name.with_suffix(""))
            for name in names
            if suffix_of(name) not in UNREAD_SUFFIXES
        )
        self._given: dict[str, str] = {}  # to which photo
        self.displaced: set[Path] = set()  # kept, where a result would have gone

    def claim(self, stamp: Stamp, suffix: str, parts: Iterable[str]) -> dict[str, Path]:
        """Return the paths of a photo's mask, and of other parts named after that."""
        short = PurePosixPath(stamp.photo).with_suffix("")
        names = [self._path(stem, suffix) for stem in (str(short), stamp.photo)]
        is_shared = self._stems[name_key(short)] > 1
        if is_shared and not _is_replaceable(names[0], stamp):
            del names[0]
        mask = self._choose(
            stamp, names, lambda n: self._path(f"{stamp.photo}.{n}", suffix)
        )
        return {"mask": mask} | {
            part: self._beside(mask, ENDINGS[part], stamp)
            for part in parts
            if part != "mask"
        }

    def outdated(self, mask: Path, stamp: Stamp) -> list[Path]:
        """List the photo's results beside a new mask that no longer agree with it."""
        stem, endings = self._stem(mask), [".png", ".tif", *ENDINGS.values()]
        return [
            path
            for path in (self._path(stem, ending) for ending in endings)
            if (old := read_stamp(path))
            and not old.is_as_new_as(stamp)
            and _is_replaceable(path, stamp)
        ]

    def _beside(self, mask: Path, ending: str, stamp: Stamp) -> Path:
        stem = self._stem(mask)
        return self._choose(
            stamp,
            [self._path(stem, ending)],
            lambda n: self._path(f"{stem}.{n}", ending),
        )

    def _choose(
        self, stamp: Stamp, names: list[Path], numbered: Callable[[int], Path]
    ) -> Path:
        """Take the photo's earlier result, or else the first name that is free."""
        earlier = chain(names, takewhile(os.path.lexists, map(numbered, count(2))))
        for path in earlier:
            if _is_replaceable(path, stamp) and self._reserve(path, stamp):
                return path
        if os.path.lexists(names[0]):
            self.displaced.add(names[0])
        return next(
            path
            for path in chain(names, map(numbered, count(2)))
            if not os.path.lexists(path) and self._reserve(path, stamp)
        )

    def _reserve(self, path: Path, stamp: Stamp) -> bool:
        return self._given.setdefault(name_key(path), stamp.photo) == stamp.photo

    def _stem(self, mask: Path) -> str:
        return mask.relative_to(self._folder).with_suffix("").as_posix()

    def _path(self, stem: str, ending: str) -> Path:
        """Join the two; a digest stands for the end of a stem that is too long."""
        path = self._folder / f"{stem}{ending}"
        if len(name := os.fsencode(path.name)) <= _LONGEST_NAME:
            return path
        ending = f"~{hashlib.sha256(name).hexdigest()[:8]}{ending}"
        start = name[: _LONGEST_NAME - len(ending)].decode(errors="ignore")
        return path.with_name(start + ending)


def _is_replaceable(path: Path, stamp: Stamp) -> bool:
    old = read_stamp(path)
    return bool(
        old and old.is_for_same_photo(stamp) and (is_intact(path) or is_broken(path))
    )
