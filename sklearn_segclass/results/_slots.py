"""Which file in the output folder each result goes to."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, count, takewhile
from pathlib import Path, PurePosixPath

from sklearn_segclass.results._folders import is_unread, name_key
from sklearn_segclass.results._parts import ENDINGS, OF_OBJECTS, ending_of
from sklearn_segclass.results._seals import is_intact, is_unedited
from sklearn_segclass.results._stamps import Stamp, read_stamp

_LONGEST_NAME = 255  # in bytes, on nearly every file system
_IS_WINDOWS = os.name == "nt"
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?= *\.)", re.IGNORECASE)


class Slots:
    """Hands out names: ``a.png`` or, if taken, ``a.jpg.png``, ``a.jpg.2.png``...

    A name is taken by any file but an unedited result of the same command, model
    and photo.
    """

    def __init__(self, folder: Path, names: Iterable[Path]) -> None:
        self._folder = folder
        self._stems = Counter(
            name_key(name.with_suffix("")) for name in names if not is_unread(name)
        )
        self._given: dict[str, str] = {}  # to which photo
        self.displaced: set[Path] = set()  # kept, where a result would have gone
        self._former_settings: set[str] = set()  # that are known to be this model's

    def claim(self, stamp: Stamp, suffix: str, parts: Iterable[str]) -> dict[str, Path]:
        """Return the paths of a photo's mask, and of other parts named after that."""
        short = PurePosixPath(stamp.photo).with_suffix("")
        names = [self._path(stem, suffix) for stem in (str(short), stamp.photo)]
        self._recognise(names, stamp)
        is_shared = self._stems[name_key(short)] > 1
        if is_shared and not self._is_replaceable(names[0], stamp):
            del names[0]
        mask = self._choose(
            stamp, names, lambda n: self._path(f"{stamp.photo}.{n}", suffix)
        )
        return {"mask": mask} | {
            part: self._beside(mask, ending_of(part, suffix), stamp)
            for part in parts
            if part != "mask"
        }

    def outdated(self, mask: Path, stamp: Stamp) -> list[Path]:
        """List the photo's results beside a new mask that no longer agree with it."""
        paths = (self._path(self._stem(mask), ending) for ending in ENDINGS)
        return [
            path
            for path in paths
            if path != mask
            and self._is_replaceable(path, stamp)
            and not is_current(path, stamp)
        ]

    def _recognise(self, masks: list[Path], stamp: Stamp) -> None:
        """Know this model by its shares of a photo, as stamps of 0.2.0 name none."""
        shares = {k: v for k, v in stamp.shares.items() if isinstance(v, float)}
        if sum(share != 0 for share in shares.values()) < 2:
            return
        for old in filter(None, map(read_stamp, masks)):
            is_same = (
                old.content == stamp.content and shares.items() <= old.shares.items()
            )
            if is_same and not old.model:
                self._former_settings.add(old.settings)

    def _is_replaceable(self, path: Path, stamp: Stamp) -> bool:
        old = read_stamp(path)
        if old is None or not old.is_for_same_photo(stamp):
            return False
        is_ours = old.is_from_same_model(stamp) or old.settings in self._former_settings
        return is_ours and is_unedited(path)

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
            if self._is_replaceable(path, stamp) and self._reserve(path, stamp):
                self.displaced.discard(path)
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
        if _IS_WINDOWS and _DEVICE.match(path.name):  # as when aux_ch1.tif is joined
            path = path.with_name(f"_{path.name}")
        name = os.fsencode(path.name)
        if len(name) <= _LONGEST_NAME:
            return path
        ending = f"~{hashlib.sha256(name).hexdigest()[:8]}{ending}"
        start = name[: _LONGEST_NAME - len(ending)].decode(errors="ignore")
        return path.with_name(start + ending)


def is_current(path: Path, stamp: Stamp) -> bool:
    """Tell whether a result is whole, and made as this stamp asks."""
    old = read_stamp(path)
    if old is None or not old.is_as_new_as(stamp):
        return False
    shows_objects = old.part == "mask" or old.part.startswith(OF_OBJECTS)
    return (old.is_counted_as(stamp) or not shows_objects) and is_intact(path)
