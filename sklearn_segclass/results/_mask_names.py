"""Which mask belongs to which photo, by their names alone."""

import re
from collections import defaultdict
from pathlib import Path

from sklearn_segclass.io.masks import is_roi_set
from sklearn_segclass.io.rasters import IMAGE_SUFFIXES, suffix_of
from sklearn_segclass.results._folders import name_key

Names = dict[Path, Path]  # each file's name below its folder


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


def is_named_as_mask(name: Path) -> bool:
    """Tell whether a file's name has a word such as "mask" at either end."""
    return bool(_MASK_WORD.search(name.stem))


def match_names(photos: Names, masks: Names) -> dict[Path, Path]:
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
            own = _preferred(own)
            if len(own) > 1:
                raise ValueError(f"{photo} has two masks: {own[0]} and {own[1]}.")
            if photo_of.setdefault(own[0], photo) != photo:
                raise ValueError(
                    f"{own[0]} could be the mask of {photo_of[own[0]]} or of {photo}. "
                    f"Name it in full, as in {photo.name}.png."
                )
    return dict(sorted(photo_of.items(), key=lambda pair: pair[1]))


def _preferred(masks: list[Path]) -> list[Path]:
    """Of several forms of one photo's mask, keep those that are best to read."""
    # Cellpose's own answer may lie beside the one that was corrected.
    masks = [m for m in masks if not m.stem.endswith(_CELLPOSE_ENDING)] or masks
    for suffixes in (IMAGE_SUFFIXES, (".npy", ".geojson")):
        masks = [m for m in masks if suffix_of(m) in suffixes] or masks
    return masks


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
