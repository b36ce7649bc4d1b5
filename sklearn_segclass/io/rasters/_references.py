"""Images that one path does not name: a part of a file, and files that are joined."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters._names import (
    IMAGE_SUFFIXES,
    Reference,
    name_of,
    suffix_of,
)


@dataclass(frozen=True)
class ImageFile(Reference):
    """One image of a file that holds several, or one level of its pyramid.

    It stands wherever the path of an image or a mask does.

    Parameters
    ----------
    path : path
        A TIFF, an OME-Zarr folder or, with the ``bioio`` extra, a CZI, ND2 or LIF file.
    series : int, str or None, default=None
        The image, from 0 or by name. Microscopes call it a scene or a position too.
    level : int, default=0
        The level of the pyramid: 0 is the full size, and each further one is smaller.

    Examples
    --------
    >>> from sklearn_segclass import ImageFile
    >>> images = [ImageFile("plate.lif", series=k) for k in range(3)]
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    series: int | str | None = None
    level: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.series, str | None) or _is_index(self.series)):
            raise ValueError(
                f"series must be an index from 0, or a name; got {self.series!r}."
            )
        if not _is_index(self.level):
            raise ValueError(f"level must be an index from 0; got {self.level!r}.")
        object.__setattr__(self, "path", os.path.abspath(self.path))

    @property
    def name(self) -> str:
        """What messages call it."""
        return os.fspath(self.path)

    @property
    def paths(self) -> list[str]:
        """The one file."""
        return [os.fspath(self.path)]


class Joined(Reference):
    """One image from a file for each of its channels, planes or time points.

    It stands wherever the path of an image or a mask does.

    Parameters
    ----------
    files : sequence, or path
        Paths, or others of this class and :class:`ImageFile`, in their order. Or else
        a folder or a pattern with ``*``, whose files are sorted as people count:
        ``z2.tif`` comes before ``z10.tif``. Planes and time points are refused if the
        numbers in their names are out of order or, in a folder or a pattern, have a
        gap.
    along : {"C", "Z", "T"}
        Whether the files are channels, planes or time points.
    name : str or None, default=None
        What messages call the image.

    Examples
    --------
    >>> from sklearn_segclass import Joined
    >>> image = Joined(["dapi.tif", "gfp.tif"], along="C")
    """

    def __init__(self, files: Any, along: str, name: str | None = None) -> None:
        if str(along).upper() not in ("C", "Z", "T"):
            raise ValueError(f"along must be 'C', 'Z' or 'T'; got {along!r}.")
        self.along = along.upper()
        if isinstance(files, str | os.PathLike):
            name = name or os.fspath(files)
            files = _files_at(os.fspath(files))
            gap = gap_among([os.path.basename(file) for file in files])
            if gap and self.along != "C":
                raise ValueError(
                    f"{name} lacks a file: {gap}. To join those that are there, list "
                    "them."
                )
        self.parts = tuple(map(_part, files))
        if not self.parts:
            raise ValueError(f"There is no file to join in {name or 'the list'}.")
        self._name = name or f"{self.paths[0]} with the files joined to it"
        if self.along != "C":
            _check_order([name_of(part, "") for part in self.parts])

    def __repr__(self) -> str:
        return f"Joined({list(self.parts)!r}, along={self.along!r})"

    @property
    def name(self) -> str:
        """What messages call it."""
        return self._name

    @property
    def paths(self) -> list[str]:
        """All of its files."""
        each = ([part] if isinstance(part, str) else part.paths for part in self.parts)
        return [path for own in each for path in own]


def picked(files: Any, series: int | str | None, level: int) -> Any:
    """Return a path, or joined paths, at this series and level."""
    if series is None and not level:
        return files
    if not isinstance(files, Joined):
        return ImageFile(files, series=series, level=level)
    parts = [picked(part, series, level) for part in files.parts]
    return Joined(parts, files.along, files.name)


def natural_key(text: str) -> list[Any]:
    """Return the key that sorts the numbers in a text by their values."""
    pieces = re.split(r"(\d+)", text.casefold())
    return [int(piece) if k % 2 else piece for k, piece in enumerate(pieces)]


def gap_among(texts: Sequence[str]) -> str | None:
    """Say where the numbers in sorted texts skip a step, if they differ in just one."""
    steps = _steps_between(texts)
    if not steps.size:
        return None
    is_usual = steps == steps.min()
    if is_usual.mean() < 0.5 or is_usual.all():  # the former are dates or depths
        return None
    index = int(is_usual.argmin())
    return f"{texts[index + 1]!r} follows {texts[index]!r}"


def _steps_between(texts: Sequence[str]) -> Array:
    """Return the steps of the one number in which texts differ; else no steps."""
    keys = [natural_key(text) for text in texts]
    if len({len(key) for key in keys}) > 1:
        return np.zeros(0)
    varying = [column for column in zip(*keys, strict=True) if len(set(column)) > 1]
    if len(varying) != 1 or not isinstance(varying[0][0], int):
        return np.zeros(0)
    return np.diff(varying[0])


def _check_order(names: Sequence[str]) -> None:
    """Refuse the order that `glob` or `sorted` gives to numbered files."""
    steps = _steps_between(names)
    if (steps > 0).any() and (steps < 0).any():
        index = int(np.argmax(steps < 0))
        raise ValueError(
            f"The files to join are out of order: {names[index + 1]} follows "
            f"{names[index]}. Give their folder or a pattern with *, which are sorted "
            "by number."
        )


def _files_at(place: str) -> list[str]:
    if os.path.isdir(place):
        inside = (path for path in Path(place).iterdir() if path.name[0] != ".")
        found = [str(path) for path in inside if suffix_of(path) in IMAGE_SUFFIXES]
    else:
        found = glob.glob(place)
    return sorted(sorted(found), key=natural_key)


def _part(file: Any) -> str | Reference:
    if isinstance(file, Reference):
        return file
    if not isinstance(file, str | os.PathLike):
        raise TypeError(
            f"Joined takes paths, not {type(file).__name__}. Join arrays with np.stack."
        )
    return os.path.abspath(file)


def _is_index(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 0
