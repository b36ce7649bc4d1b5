"""Finding each photo's mask by its name."""

import contextlib
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sklearn_segclass.cli._console import mention, say_skipped
from sklearn_segclass.io import Joined, Reading, Source
from sklearn_segclass.io.geo._polygons import Polygons, is_vector
from sklearn_segclass.io.masks._outlined import outline_reader
from sklearn_segclass.io.masks._placing import Elsewhere, Frame
from sklearn_segclass.io.masks._rois import ROI_SUFFIXES, is_roi_set
from sklearn_segclass.io.masks._targets import MaskRules
from sklearn_segclass.io.rasters._names import IMAGE_SUFFIXES, MASK_SUFFIXES, suffix_of
from sklearn_segclass.io.rasters._sidecars import header_of
from sklearn_segclass.results._folders import (
    check_regular,
    find_images,
    is_folder,
    is_unread,
    name_key,
)
from sklearn_segclass.results._joining import Join, check_files, join_files
from sklearn_segclass.results._stamps import Stamp, is_broken, is_intact, read_stamp

_Names = dict[Path, Path]  # each file's name below its folder


def _affix(words: str) -> re.Pattern[str]:
    """Match one of some words at either end of a stem, set apart from the rest."""
    return re.compile(
        rf"([-_. ]+|^|(?<=\d))({words})s?$|^({words})s?([-_. ]+|(?=\d))", re.IGNORECASE
    )


_MASK_WORD = _affix(
    "mask|annotation|label|segmentation|seg|gt|ground[-_ ]?truth|truth|scribble|"
    "manual1?|gtFine_labelIds"
)
_ROI_WORD = _affix("roi[-_ ]?set|roi")  # photos have such names too
_CELLPOSE_ENDING = "_cp_masks"
_PHOTO_WORD = _affix("image|img|photo|raw|rgb|sat|input|training|test|leftImg8bit")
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
) -> Pairs:
    """Pair ``a.jpg`` with ``a.jpg.png``, ``a.png`` or ``a_mask.png``; or two files."""

    def target(path: Path) -> Path | Polygons:
        if is_vector(path) and (class_column or layer):
            return Polygons(path, class_column=class_column, layer=layer)
        return path

    photos = find_images([images], say_skipped)
    suffixes = MASK_SUFFIXES | ROI_SUFFIXES
    candidates = find_images([masks], say_skipped, suffixes)
    if is_folder(masks):
        candidates = {p: n for p, n in candidates.items() if not _is_other_zip(p)}
    predictions = {path: candidates[path] for path in candidates if _is_predicted(path)}
    if not is_folder(images) and not is_folder(masks):
        return Pairs(list(photos), [*map(target, candidates)], bool(predictions))
    photos = {path: name for path, name in photos.items() if not read_stamp(path)}
    unread = {p: n for p, n in photos.items() if is_unread(p)}
    mention("leaving out files in a camera's or a microscope's own format", unread)
    photos = _without(photos, unread)
    candidates = _without(candidates, predictions | unread)
    photos, candidates = _tell_apart(photos, candidates, images, masks)

    if joins:
        return _joined_pairs(photos, candidates, joins, target)
    photo_of = _match(photos, candidates)
    if not photo_of and candidates and masks.is_file():
        covered = [p for p in photos if _lies_under(target(masks), p, of_objects)]
        if covered:
            mention("leaving out photos that lie elsewhere", photos.keys() - covered)
            return Pairs(covered, [target(masks)] * len(covered))
    are_predictions = not photo_of
    if are_predictions:
        rasters = {p: n for p, n in predictions.items() if not is_vector(p)}
        photo_of = _match(photos, rasters)
    if not photo_of:
        raise ValueError(
            f"No photo in {images} has a mask in {masks}. Name the mask of a.jpg "
            "a_mask.png, or a.png if they are in different folders."
        )
    if not are_predictions:
        mention("leaving out results of segclass that nobody has edited", predictions)
    mention("leaving out photos without a mask", photos.keys() - photo_of.values())
    mention("leaving out masks without a photo", candidates.keys() - photo_of.keys())
    return Pairs(list(photo_of.values()), [*map(target, photo_of)], are_predictions)


def _joined_pairs(
    photos: _Names,
    masks: _Names,
    joins: Sequence[Join],
    target: Callable[[Path], Path | Polygons],
) -> Pairs:
    """Pair joined images with whole masks, or else with masks that are joined alike."""
    images = join_files(photos, joins, say_skipped)
    names = {path: image.name for path, image in images.items()}
    for own in ([], [join for join in joins if join[0] != "C"]):
        found = join_files(masks, own, say_skipped)
        photo_of = _match(names, {path: mask.name for path, mask in found.items()})
        if len(images) == len(found) == 1:
            photo_of = dict(zip(found, images, strict=True))
        if photo_of:
            mention(
                "leaving out photos without a mask", names.keys() - photo_of.values()
            )
            files = (found[path].files for path in photo_of)
            return Pairs(
                [images[path].files for path in photo_of.values()],
                [target(mask) if isinstance(mask, Path) else mask for mask in files],
            )
    raise ValueError(
        "None of the joined images has a mask"
        + (f", as {min(names.values()).stem}.tif would be." if names else ".")
    )


def _is_predicted(path: Path) -> bool:
    if (stamp := read_stamp(path)) is None:
        return False
    return stamp == Stamp() or is_intact(path) or is_broken(path)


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
    if Frame.of(source).place is None:
        return False
    try:
        if of_objects and is_vector(mask):
            outline_reader(mask, source)
            return True
        with MaskRules().open(mask, source) as found:
            return bool(found.stored and found.stored.image.raster.has_gaps)
    except Elsewhere:
        return False


def _without(names: _Names, others: _Names) -> _Names:
    real = {path.parent.resolve() / path.name for path in others}
    return {p: n for p, n in names.items() if p.parent.resolve() / p.name not in real}


def _tell_apart(
    photos: _Names, candidates: _Names, images: Path, masks: Path
) -> tuple[_Names, _Names]:
    """Decide what a file is that was found both among the photos and the masks."""
    if images.samefile(masks):
        jpegs = {n.with_suffix("") for n in photos.values() if _is_jpeg(n)}
        owners = jpegs | set(photos.values())
        candidates = {
            path: name
            for path, name in candidates.items()
            if _MASK_WORD.search(name.stem)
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


def _match(photos: _Names, masks: _Names) -> dict[Path, Path]:
    """Return each mask's photo. The closest form of name is served first."""
    by_stem, by_core = defaultdict(list), defaultdict(list)
    for path, name in masks.items():
        stem = re.sub(r"(\.[A-Za-z]{3,4})\.\d+$", r"\1", name.stem)  # a.jpg.2.png
        by_stem[_key(name, stem)].append(path)
        for core in _cores(stem, is_roi_set(path)):
            by_core[_key(name, core)].append(path)

    photo_of: dict[Path, Path] = {}
    for index, stem_of in (
        (by_stem, lambda name: name.name),
        (by_stem, lambda name: name.stem),
        (by_core, lambda name: name.name),
        (by_core, lambda name: name.stem),
        (by_core, lambda name: _PHOTO_WORD.sub("", name.stem, 1)),
    ):
        taken, served = set(photo_of), set(photo_of.values())
        for photo, name in photos.items():
            own = [m for m in index[_key(name, stem_of(name))] if m not in taken]
            if photo in served or not own:
                continue
            # Cellpose's own answer may lie beside the one that was corrected.
            own = [m for m in own if not m.stem.endswith(_CELLPOSE_ENDING)] or own
            for preferred in (IMAGE_SUFFIXES, (".npy", ".geojson")):
                own = [m for m in own if suffix_of(m) in preferred] or own
            if len(own) > 1:
                raise ValueError(f"{photo} has two masks: {own[0]} and {own[1]}.")
            if photo_of.setdefault(own[0], photo) != photo:
                raise ValueError(
                    f"{own[0]} could be the mask of {photo_of[own[0]]} or of {photo}. "
                    f"Name it in full, as in {photo.name}.png."
                )
    return dict(sorted(photo_of.items(), key=lambda pair: pair[1]))


def _cores(stem: str, has_rois: bool) -> set[str]:
    """Return what may be left of a mask's stem without the word that says so."""
    cores = {_MASK_WORD.sub("", stem, 1)}
    if stem.endswith(_CELLPOSE_ENDING):
        cores.add(stem.removesuffix(_CELLPOSE_ENDING))
    if has_rois:
        cores.add(_ROI_WORD.sub("", stem, 1))
    return cores


def _key(name: Path, stem: str) -> str:
    return name_key(name.parent / stem)
