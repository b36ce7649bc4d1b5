"""Finding files in folders."""

import glob
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePath
from typing import TypeVar

from sklearn_segclass.io.rasters import (
    IMAGE_SUFFIXES,
    RAW_SUFFIXES,
    VENDOR_SUFFIXES,
    has_reader,
    header_of,
    suffix_of,
    zarr_headers,
)

_OnError = Callable[[str], None]
_Path = TypeVar("_Path", bound=PurePath)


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
    folders = [place if is_folder(place) else place.parent for place in places]
    return names_below(sorted(found), folders)


def names_below(files: list[_Path], folders: list[_Path]) -> dict[_Path, _Path]:
    """Name files by their paths from what the absolute folders have in common.

    Folders on two drives have nothing in common, so each name begins with its drive.
    """
    roots: dict[_Path, _Path] = {}  # by drive
    for folder in folders:
        drive = _drive_of(folder)
        root = roots.get(drive, folder)
        roots[drive] = next(
            p for p in (root, *root.parents) if folder.is_relative_to(p)
        )
    if len(roots) == 1:
        (root,) = roots.values()
        return {path: path.relative_to(root) for path in files}
    names = {}
    for path in files:
        drive = _drive_of(path)
        letter = re.sub(r"\W+", "-", roots[drive].drive).strip("-")
        names[path] = letter / path.relative_to(roots[drive])
    return names


def _drive_of(path: _Path) -> _Path:
    return type(path)(path.anchor)


def expand_wildcards(places: list[Path]) -> list[Path]:
    """Put the matching paths in place of each that has * or ?, and does not exist.

    The shells of Windows leave that to the program.
    """
    expanded = []
    for place in places:
        if os.path.lexists(place) or not re.search(r"[*?]", str(place)):
            expanded.append(place)
            continue
        pattern = str(place).replace("[", "[[]")  # which is just a bracket
        matches = sorted(map(Path, glob.glob(pattern)))
        if not matches:
            raise FileNotFoundError(f"No file matches {place}.")
        expanded += matches
    return expanded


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
