"""Finding photos in folders, and pairing them with masks."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sklearn_segclass.cli._console import say
from sklearn_segclass.io._names import IMAGE_SUFFIXES, suffix_of

# Listed so that they are reported, rather than passed over in silence.
_UNREADABLE_PHOTOS = {".heic", ".heif", ".jxl"}


def name_key(path: Path) -> str:
    """Return what is the same for names that some file system cannot tell apart."""
    return unicodedata.normalize("NFC", path.as_posix()).casefold()


def find_images(places: list[Path]) -> dict[Path, Path]:
    """Map the images in files and folders to their names below the common folder."""
    places = [Path(os.path.abspath(place)) for place in places]
    found: list[Path] = []
    for place in places:
        if not place.exists():
            raise FileNotFoundError(f"{place} does not exist.")
        found += _walk(place, set()) if place.is_dir() else [place]
    if not found:
        raise ValueError(f"There is no image in {', '.join(map(str, places))}.")
    root = os.path.commonpath([p if p.is_dir() else p.parent for p in places])
    return {path: path.relative_to(root) for path in found}


def pair_by_name(images: Path, masks: Path) -> tuple[list[Path], list[Path]]:
    """Pair ``a.jpg`` with the mask ``a.png`` or ``a.jpg.png``; or two single files."""
    photos, candidates = find_images([images]), find_images([masks])
    if images.is_file() and masks.is_file():
        return list(photos), list(candidates)
    if photos == candidates:
        raise ValueError("IMAGES and MASKS must be different folders.")
    if masks.resolve().is_relative_to(images.resolve()):
        photos = {path: name for path, name in photos.items() if path not in candidates}
    by_stem = defaultdict(list)
    for path, name in candidates.items():
        by_stem[name_key(name.with_suffix(""))].append(path)

    photo_of: dict[Path, Path] = {}
    for photo, name in photos.items():
        own = by_stem.get(name_key(name)) or by_stem[name_key(name.with_suffix(""))]
        if len(own) > 1:
            raise ValueError(f"{photo} has two masks: {own[0]} and {own[1]}.")
        if own and photo_of.setdefault(own[0], photo) != photo:
            raise ValueError(
                f"{own[0]} could be the mask of {photo_of[own[0]]} or of {photo}. "
                f"Name it in full, as in {photo.name}.png."
            )
    if not photo_of:
        raise ValueError(
            f"No photo in {images} has a mask of the same name in {masks}."
        )
    for kind, lacking in (
        ("photos without a mask", photos.keys() - photo_of.values()),
        ("masks without a photo", candidates.keys() - photo_of.keys()),
    ):
        if lacking:
            say(f"leaving out {kind}: {len(lacking)}, such as {min(lacking)}")
    return list(photo_of.values()), list(photo_of)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """List images in order, without hidden files; follow links, but not in circles."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _walk(path, seen)
        elif suffix_of(path) in IMAGE_SUFFIXES:
            yield path
