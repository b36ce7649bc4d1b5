"""Planes of 0 in a stack's mask, which may be empty or merely not painted.

An object tapers off, or ends where the image changes. Painting just stops.
"""

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.masks._masks import MaskReader, mask_windows
from sklearn_segclass.io.rasters._samples import OpenImage

_MOST_ENDS = 8  # that are looked at
_LEAST_CONTRAST = 0.5  # in standard deviations of the plane
_KEPT_CONTRAST = 0.8  # in the next plane, by what goes on there

End = tuple[int, int]  # a painted plane, and the blank one beside it


def check_blank_planes(areas: Array, read_mask: MaskReader, image: OpenImage) -> None:
    """Refuse to guess what planes of 0 mean, given the (n_planes,) painted areas.

    One sudden end is not enough beside others: a part of an organ may have one.
    """
    changes = np.flatnonzero(np.diff(areas > 0)).tolist()
    ends = [(z, z + 1) if areas[z] else (z + 1, z) for z in changes]
    sudden = [end for end in ends if areas[end[0]] >= areas.max() / 2][:_MOST_ENDS]
    n_left_off = sum(_is_left_off(end, read_mask, image) for end in sudden)
    if n_left_off > len(sudden) / 4 and n_left_off >= min(len(ends), 2):
        raise ValueError(
            f"The mask of {image.name} seems to be painted on only some planes, with 0 "
            "on the others. If 0 means unlabelled, pass --ignore 0 or set "
            "ignore_label=0. If it is the background, fill the other planes with -1, "
            "or with a value to ignore. If those are truly empty, pass --ignore none "
            "or set ignore_label=None."
        )


def _is_left_off(end: End, read_mask: MaskReader, image: OpenImage) -> bool:
    """Tell whether what was painted in one plane goes on in the blank one."""
    painted, blank = (slice(z, z + 1) for z in end)
    for window in mask_windows(image.shape[1:]):
        values = read_mask((painted, *window))
        if values.min() == values.max():
            continue
        if values.all():  # the background has a class of its own
            return True
        here, beside = image.read((painted, *window)), image.read((blank, *window))
        has_data = np.ones(values.shape, bool)
        for samples in here, beside:
            if samples.missing is not None:
                has_data &= ~samples.missing
        return _goes_on(
            values[has_data] != 0, here.bands[has_data], beside.bands[has_data]
        )
    return False


def _goes_on(is_painted: Array, here: Array, beside: Array) -> bool:
    """Compare how (n,) painted pixels stand out in two planes' (n, n_bands) values."""
    if is_painted.all() or not is_painted.any():
        return False
    contrast, next_contrast = (
        bands[is_painted].mean(axis=0, dtype=float)
        - bands[~is_painted].mean(axis=0, dtype=float)
        for bands in (here, beside)
    )
    is_clear = abs(contrast) > _LEAST_CONTRAST * here.std(axis=0, dtype=float)
    kept = next_contrast[is_clear] / contrast[is_clear]
    return bool(is_clear.any() and kept.min() >= _KEPT_CONTRAST)
