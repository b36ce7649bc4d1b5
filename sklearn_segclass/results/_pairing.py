"""Finding the photos and the masks in two folders, and pairing them."""

import contextlib
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sklearn_segclass.io import Joined, Reading, Source
from sklearn_segclass.io.geo import Polygons, is_vector
from sklearn_segclass.io.masks import (
    ROI_SUFFIXES,
    Elsewhere,
    MaskRules,
    PixelGrid,
    outline_reader,
)
from sklearn_segclass.io.rasters import (
    IMAGE_SUFFIXES,
    MASK_SUFFIXES,
    header_of,
    suffix_of,
)
from sklearn_segclass.results._folders import (
    check_regular,
    find_images,
    is_folder,
    is_unread,
)
from sklearn_segclass.results._joining import Join, check_files, join_files
from sklearn_segclass.results._mask_names import Names, is_named_as_mask, match_names
from sklearn_segclass.results._seals import is_unedited
from sklearn_segclass.results._stamps import read_stamp
from sklearn_segclass.results._watching import Watcher

_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")


class Pairs(NamedTuple):
    """Photos and their masks, which are all the user's or else all predictions."""

    photos: Sequence[Path | Joined]
    masks: Sequence[Path | Polygons | Joined]
    are_predictions: bool = False

    def by_frames(self, reading: Reading) -> tuple[list[Source], list[Any]]:
        """Return each photo or frame, and its mask. Faults show when it is used."""
        sources, masks = [], []
        for photo, mask in zip(self.photos, self.masks, strict=True):
            frames = [Source.of(photo, reading=reading)]
            with contextlib.suppress(ValueError, OSError):
                check_files(photo)
                frames = frames[0].frames()
            sources += frames
            masks += [mask] * len(frames)
        return sources, masks


def pair_by_name(
    images: Path,
    masks: Path,
    class_column: str | None = None,
    layer: str | None = None,
    of_objects: bool = False,
    joins: Sequence[Join] = (),
    watcher: Watcher | None = None,
) -> Pairs:
    """Pair ``a.jpg`` with ``a.jpg.png``, ``a.png`` or ``a_mask.png``; or two files."""
    watcher = watcher or Watcher()

    def target(path: Path) -> Path | Polygons:
        if is_vector(path) and (class_column or layer):
            return Polygons(path, class_column=class_column, layer=layer)
        return path

    photos = find_images([images], watcher.skipped)
    suffixes = MASK_SUFFIXES | ROI_SUFFIXES
    candidates = find_images([masks], watcher.skipped, suffixes)
    if is_folder(masks):
        candidates = {p: n for p, n in candidates.items() if not _is_other_zip(p)}
    predictions = {path: candidates[path] for path in candidates if _is_predicted(path)}
    if not is_folder(images) and not is_folder(masks):
        return Pairs(list(photos), [*map(target, candidates)], bool(predictions))
    photos = {path: name for path, name in photos.items() if not read_stamp(path)}
    unread = {p: n for p, n in photos.items() if is_unread(p)}
    watcher.mention(
        "leaving out files in a camera's or a microscope's own format", unread
    )
    photos = _without(photos, unread)
    candidates = _without(candidates, predictions | unread)
    photos, candidates = _tell_apart(photos, candidates, images, masks)

    if joins:
        return _joined_pairs(photos, candidates, joins, target, watcher)
    photo_of = match_names(photos, candidates)
    if not photo_of and candidates and masks.is_file():
        covered = [p for p in photos if _lies_under(target(masks), p, of_objects)]
        if covered:
            watcher.mention(
                "leaving out photos that lie elsewhere", photos.keys() - covered
            )
            return Pairs(covered, [target(masks)] * len(covered))
    are_predictions = not photo_of
    if are_predictions:
        rasters = {p: n for p, n in predictions.items() if not is_vector(p)}
        photo_of = match_names(photos, rasters)
    if not photo_of:
        raise ValueError(
            f"No photo in {images} has a mask in {masks}. Name the mask of a.jpg "
            "a_mask.png, or a.png if they are in different folders."
        )
    if not are_predictions:
        watcher.mention(
            "leaving out results of segclass that nobody has edited", predictions
        )
    watcher.mention(
        "leaving out photos without a mask", photos.keys() - photo_of.values()
    )
    watcher.mention(
        "leaving out masks without a photo", candidates.keys() - photo_of.keys()
    )
    return Pairs(list(photo_of.values()), [*map(target, photo_of)], are_predictions)


def _joined_pairs(
    photos: Names,
    masks: Names,
    joins: Sequence[Join],
    target: Callable[[Path], Path | Polygons],
    watcher: Watcher,
) -> Pairs:
    """Pair joined images with whole masks, or else with masks that are joined alike."""
    images = join_files(photos, joins, watcher.skipped)
    names = {path: image.name for path, image in images.items()}
    without_channels = [(axis, text) for axis, text in joins if axis != "C"]
    for mask_joins in ([], without_channels):
        found = join_files(masks, mask_joins, watcher.skipped)
        photo_of = match_names(names, {path: mask.name for path, mask in found.items()})
        if len(images) == len(found) == 1:
            photo_of = dict(zip(found, images, strict=True))
        if photo_of:
            watcher.mention(
                "leaving out photos without a mask", names.keys() - photo_of.values()
            )
            files = (found[path].files for path in photo_of)
            return Pairs(
                [images[path].files for path in photo_of.values()],
                [target(mask) if isinstance(mask, Path) else mask for mask in files],
            )
    example = f", as {min(names.values()).stem}.tif would be" if names else ""
    raise ValueError(f"None of the joined images has a mask{example}.")


def _is_predicted(path: Path) -> bool:
    return read_stamp(path) is not None and is_unedited(path)


def _is_other_zip(path: Path) -> bool:
    """Tell an archive without ROIs, such as the one that the masks came in."""
    if suffix_of(path) != ".zip" or not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return ".roi" not in map(suffix_of, archive.namelist())
    except zipfile.BadZipFile:  # it is reported if it is some photo's mask
        return False


def _lies_under(mask: Path | Polygons, photo: Path, of_objects: bool) -> bool:
    """Tell whether a mask on the map, which may serve many photos, reaches this one."""
    check_regular(photo)
    source = Source.of(photo)
    if PixelGrid.of(source).place is None:
        return False
    try:
        if of_objects and is_vector(mask):
            outline_reader(mask, source)
            return True
        with MaskRules().open(mask, source) as found:
            return bool(found.stored and found.stored.image.raster.has_gaps)
    except Elsewhere:
        return False


def _without(names: Names, others: Names) -> Names:
    real = {path.parent.resolve() / path.name for path in others}
    return {p: n for p, n in names.items() if p.parent.resolve() / p.name not in real}


def _tell_apart(
    photos: Names, candidates: Names, images: Path, masks: Path
) -> tuple[Names, Names]:
    """Decide what a file is that was found both among the photos and the masks."""
    if images.samefile(masks):
        jpegs = {n.with_suffix("") for n in photos.values() if _is_jpeg(n)}
        owners = jpegs | set(photos.values())
        candidates = {
            path: name
            for path, name in candidates.items()
            if is_named_as_mask(name)
            or (not _is_jpeg(name) and name.with_suffix("") in owners)
            or (suffix_of(name) not in IMAGE_SUFFIXES and not header_of(path))
            or read_stamp(path)
        }
    elif images.resolve().is_relative_to(masks.resolve()):
        return photos, _without(candidates, photos)
    elif not masks.resolve().is_relative_to(images.resolve()):
        return photos, candidates
    return _without(photos, candidates), candidates


def _is_jpeg(name: Path) -> bool:
    return suffix_of(name) in _JPEG_SUFFIXES
