"""Planes or frames of 0 in a mask, which may be empty or merely not painted.

An object tapers off, or ends where the image changes. Painting just stops.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.masks._masks import MaskReader, mask_windows
from sklearn_segclass.io.rasters._samples import OpenImage, Samples

_MOST_ENDS = 8  # that are looked at
_LEAST_CONTRAST = 0.5  # in standard deviations of the plane
_KEPT_CONTRAST = 0.8  # in the next plane, by what goes on there
_OWN_CONTRAST = 0.9  # of the greatest possible, if only what is painted stands out

OpenFrame = Callable[[int], AbstractContextManager[tuple[MaskReader, OpenImage]]]
_GoesOn = Callable[[Array, Array, Array], bool]


def check_blank_planes(areas: Array, read_mask: MaskReader, image: OpenImage) -> None:
    """Refuse to guess what planes of 0 mean, given the (n_planes,) painted areas."""

    def is_left_off(painted: int, blank: int) -> bool:
        here, beside = slice(painted, painted + 1), slice(blank, blank + 1)
        for window in mask_windows(image.shape[1:]):
            values = read_mask((here, *window))
            if values.min() != values.max():
                samples = image.read((here, *window)), image.read((beside, *window))
                return _is_left_off(values, *samples, _stays)
        return False

    _check_ends(areas, is_left_off, image.name, "planes")


def check_blank_frames(areas: Array, open_frame: OpenFrame, name: str) -> None:
    """Refuse to guess what frames of 0 mean, given the (n_frames,) painted areas."""

    def read_frame(frame: int, window: Window) -> Samples:
        with open_frame(frame) as (_, image):
            return image.read(window)

    def is_left_off(painted: int, blank: int) -> bool:
        with open_frame(painted) as (read_mask, image):
            for window in mask_windows(image.shape):
                values = read_mask(window)
                if values.min() != values.max():
                    samples = image.read(window), read_frame(blank, window)
                    return _is_left_off(values, *samples, _stays_or_moves)
        return False

    _check_ends(areas, is_left_off, name, "frames")


def _check_ends(
    areas: Array, is_left_off: Callable[[int, int], bool], name: str, parts: str
) -> None:
    """Look at the ends, each of which is a painted part and the blank one beside it.

    One sudden end is not enough beside others: a part of an organ may have one.
    """
    changes = np.flatnonzero(np.diff(areas > 0)).tolist()
    ends = [(i, i + 1) if areas[i] else (i + 1, i) for i in changes]
    sudden = [end for end in ends if areas[end[0]] >= areas.max() / 2][:_MOST_ENDS]
    n_left_off = sum(is_left_off(*end) for end in sudden)
    if n_left_off > len(sudden) / 4 and n_left_off >= min(len(ends), 2):
        raise ValueError(
            f"The mask of {name} seems to be painted on only some {parts}, with 0 "
            "on the others. If 0 means unlabelled, pass --ignore 0 or set "
            f"ignore_label=0. If it is the background, fill the other {parts} with -1, "
            "or with a value to ignore. If those are truly empty, pass --ignore none "
            "or set ignore_label=None."
        )


def _is_left_off(
    values: Array, here: Samples, beside: Samples, goes_on: _GoesOn
) -> bool:
    """Tell whether what a mask's `values` mark `here` goes on in the blank part."""
    if values.all():  # the background has a class of its own
        return True
    has_data = np.ones(values.shape, bool)
    for samples in here, beside:
        if samples.missing is not None:
            has_data &= ~samples.missing
    is_painted = values[has_data] != 0
    if is_painted.all() or not is_painted.any():
        return False
    return goes_on(is_painted, here.bands[has_data], beside.bands[has_data])


def _stays(is_painted: Array, here: Array, beside: Array) -> bool:
    """Compare how (n,) painted pixels stand out in two parts' (n, n_bands) values."""
    contrast, next_contrast = _contrast(is_painted, here), _contrast(is_painted, beside)
    is_clear = abs(contrast) > _LEAST_CONTRAST * here.std(axis=0, dtype=float)
    kept = next_contrast[is_clear] / contrast[is_clear]
    return bool(is_clear.any() and kept.min() >= _KEPT_CONTRAST)


def _stays_or_moves(is_painted: Array, here: Array, beside: Array) -> bool:
    """Also accept that as many pixels stand out as much, anywhere in the next frame."""
    if _stays(is_painted, here, beside):
        return True
    direction, n_painted = _contrast(is_painted, here), int(is_painted.sum())
    likeness, next_likeness = here @ direction, beside @ direction
    greatest = _greatest_contrast(likeness, n_painted)
    if _contrast(is_painted, likeness) <= _OWN_CONTRAST * greatest:
        return False
    return _greatest_contrast(next_likeness, n_painted) >= _KEPT_CONTRAST * greatest


def _contrast(is_chosen: Array, values: Array) -> Array:
    """Return the mean of the chosen ones among (n, ...) values, less the others'."""
    chosen, others = values[is_chosen], values[~is_chosen]
    return np.subtract(chosen.mean(0, dtype=float), others.mean(0, dtype=float))


def _greatest_contrast(values: Array, n_chosen: int) -> float:
    """Return the contrast of the highest among (n,) values."""
    ordered = np.partition(values, -n_chosen)
    return float(ordered[-n_chosen:].mean() - ordered[:-n_chosen].mean())
