"""Images that one path does not name: a part of a file, and files that are joined."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from sklearn_segclass.io.rasters._names import IMAGE_SUFFIXES, Reference, suffix_of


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
        ``z2.tif`` comes before ``z10.tif``.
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
        if along not in ("C", "Z", "T"):
            raise ValueError(f"along must be 'C', 'Z' or 'T'; got {along!r}.")
        if isinstance(files, str | os.PathLike):
            name, files = name or os.fspath(files), _files_at(os.fspath(files))
        self.parts, self.along = tuple(map(_part, files)), along
        if not self.parts:
            raise ValueError(f"There is no file to join in {name or 'the list'}.")
        self._name = name or f"{self.paths[0]} with the files joined to it"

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


def _files_at(place: str) -> Iterable[str]:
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
