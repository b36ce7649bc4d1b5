"""Finding files in folders."""

import os
import unicodedata
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePath

from sklearn_segclass.io.rasters._names import (
    IMAGE_SUFFIXES,
    RAW_SUFFIXES,
    VENDOR_SUFFIXES,
    suffix_of,
    zarr_headers,
)
from sklearn_segclass.io.rasters._sidecars import header_of
from sklearn_segclass.io.rasters._vendors import has_reader

_OnError = Callable[[str], None]


def name_key(path: PurePath) -> str:
    """Return what is the same for names that some file system cannot tell apart."""
    return unicodedata.normalize("NFC", path.as_posix()).casefold()


def is_unread(path: Path) -> bool:
    """Tell an original that is reported but not read. They often lie beside exports.

    A ``.raw`` file with a header is ENVI, and is read.
    """
    if suffix_of(path) in VENDOR_SUFFIXES:
        return not has_reader(path)
    return suffix_of(path) in RAW_SUFFIXES and not header_of(path)


def is_folder(path: Path) -> bool:
    """Tell a folder to search from a file, and from an image in a Zarr folder."""
    return os.path.isdir(path) and not zarr_headers(path)


def find_images(
    places: list[Path],
    on_error: _OnError,
    suffixes: Collection[str] = IMAGE_SUFFIXES,
) -> dict[Path, Path]:
    """Map the images in files and folders to their names below the common folder."""
    places = [Path(os.path.abspath(place)) for place in places]
    found: list[Path] = []
    for place in places:
        if not os.path.lexists(place):
            raise FileNotFoundError(f"{place} does not exist.")
        if not is_folder(place):
            found.append(place)
            continue
        for _, files in walk(place, on_error):
            found += (p for p in files if suffix_of(p) in suffixes or header_of(p))
    if not found:
        raise ValueError(f"There is no image in {', '.join(map(str, places))}.")
    root = os.path.commonpath([p if is_folder(p) else p.parent for p in places])
    return {path: path.relative_to(root) for path in sorted(found)}


def walk(
    top: Path, on_error: _OnError = lambda message: None
) -> Iterator[tuple[Path, list[Path]]]:
    """Yield folders with their files, but no hidden ones; follow links only once.

    A Zarr folder counts as a file.
    """

    def report(error: OSError) -> None:
        on_error(f"{error.filename} cannot be searched: {error.strerror}.")

    seen = set()
    for folder, folders, files in os.walk(top, onerror=report, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        images = {name for name in folders if suffix_of(name) == ".zarr"}
        folders[:] = sorted(n for n in folders if n[0] != "." and n not in images)
        names = *files, *images
        yield Path(folder), [Path(folder, n) for n in names if not n.startswith(".")]


def is_regular(path: Path) -> bool:
    """Tell a file, or a Zarr folder, from anything else."""
    return path.is_file() or bool(zarr_headers(path))


def check_regular(path: Path) -> None:
    """Refuse a dangling link; and a pipe or a device, whose reading may never end."""
    if not is_regular(path):
        what = "not a regular file" if path.exists() else "a link to nothing, or gone"
        raise ValueError(f"{path} is {what}.")
