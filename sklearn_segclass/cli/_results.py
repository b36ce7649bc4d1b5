"""Result files, which say what they were made from, and where each one goes."""

import contextlib
import io
import itertools
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sklearn_segclass.cli._folders import name_key

_KEY = "segclass"


class Stamp(NamedTuple):
    """The text chunk in every PNG that the command writes."""

    photo: str
    fingerprint: str  # of the photo's bytes, the model, the settings and our version
    shares: list[float]


class Slot(NamedTuple):
    """The two files that belong to one photo."""

    mask: Path
    overlay: Path


def png_bytes(picture: Image.Image, stamp: Stamp) -> bytes:
    """Encode a stamped PNG."""
    info, file = PngInfo(), io.BytesIO()
    info.add_text(_KEY, json.dumps(stamp))
    picture.save(file, "PNG", pnginfo=info, compress_level=1)
    return file.getvalue()


def read_stamp(path: Path) -> Stamp | None:
    """Return a file's stamp, if it has one; that of a damaged file matches nothing."""
    stamp = None
    with contextlib.suppress(Exception), Image.open(path, formats=["PNG"]) as picture:
        whole = Stamp(*json.loads(picture.info[_KEY]))
        stamp = whole._replace(fingerprint="")
        picture.verify()
        stamp = whole
    return stamp


class Slots:
    """Hands out names in the output folder: ``a.png`` or, if taken, ``a.jpg.png``.

    A name is taken by another photo's result, and by any file that is not a result.
    """

    def __init__(self, folder: Path, names: Iterable[Path]) -> None:
        self._folder = folder
        self._stems = Counter(name_key(name.with_suffix("")) for name in names)
        self._given: set[str] = set()

    def claim(self, name: Path) -> Slot:
        """Return the slot of the photo called `name`: its earlier one, or a new one."""
        short, long = self._slot(name.with_suffix("")), self._slot(name)
        is_shared = self._stems[name_key(name.with_suffix(""))] > 1
        had_short = _owner(short.mask) == name.as_posix()
        skips_short = not had_short and (is_shared or _owner(long.mask))
        choices = [long] if skips_short else [short, long]
        slot = next(
            s
            for s in itertools.chain(choices, self._numbered(name))
            if self._is_free(s, name)
        )
        self._given.update(map(name_key, slot))
        return slot

    def _slot(self, stem: Path | str) -> Slot:
        return Slot(self._folder / f"{stem}.png", self._folder / f"{stem}.overlay.png")

    def _numbered(self, name: Path) -> Iterator[Slot]:
        return (self._slot(f"{name}.{n}") for n in itertools.count(2))

    def _is_free(self, slot: Slot, name: Path) -> bool:
        return all(
            name_key(path) not in self._given
            and (not os.path.lexists(path) or _owner(path) == name.as_posix())
            for path in slot
        )


def _owner(path: Path) -> str | None:
    return stamp.photo if (stamp := read_stamp(path)) else None
