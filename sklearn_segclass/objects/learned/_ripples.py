"""Telling the ripples that JPEG makes of a blank field's noise from faint objects.

JPEG flattens the noise in some of its blocks, and leaves waves and steps in others.
Noise is measured where an image is quietest, so those would stand out. But each block
is coded alone, and its ripples end at its border. Objects go on across it, and rise
higher than a step between blocks.
"""

import numpy as np
from scipy.ndimage import uniform_filter

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import NOISE_RANGE, Spread, read_channels, uneven_light
from sklearn_segclass.io.rasters import OpenImage, survey_windows

_BLOCK = 8
_ROW_STEP = 5  # between the rows in which the blocks are sought, to save time
_MOST_CONTRAST = 50  # of ripples alone
_SURROUND = 33  # the side of the area whose mean is uneven light
_ACROSS, _WITHIN = 0.2, 0.5  # correlations of neighbouring pixels, as to the blocks
# By the side of a square: the highest mean that a blank field gives it, in steps.
_PEAKS = {6: 2.1, 12: 1.15}
_COLOR_ROOM = 1.6  # for one band, as colour is rounded more coarsely than grey


def with_ripples_as_noise(spread: Spread, image: OpenImage) -> Spread:
    """Return the spread of a blank field, for a plane that shows only ripples."""
    is_faint = spread.blankness().min() < 1 and spread.contrast.max() <= _MOST_CONTRAST
    if not is_faint or len(image.shape) > 2 or min(image.shape) < _SURROUND:
        return spread
    for window in survey_windows(image.shape):
        bands, _ = read_channels(image, window, spread.middle, np.eye(len(spread.low)))
        if not _are_ripples(bands):
            return spread
    gain = np.maximum(spread.contrast / NOISE_RANGE, 1)
    return spread.with_noise(gain * spread.noise)


def _are_ripples(bands: Array) -> bool:
    """Tell whether (n_bands, h, w) values lie in blocks, and nothing rises above."""
    grey = bands[:, ::_ROW_STEP].mean(axis=0)
    border = _find_border(grey)
    if border is None:
        return False
    steps = abs(np.diff(grey)[:, border::_BLOCK])
    step = np.median(steps[steps > 0])
    return all(_highest_square(bands, side) < _PEAKS[side] * step for side in _PEAKS)


def _find_border(rows: Array) -> int | None:
    """Return the last column of the first block, which a crop may have cut short."""
    detail = rows - uniform_filter(rows, (_SURROUND // _ROW_STEP, _SURROUND))
    left, right = detail[:, :-1], detail[:, 1:]
    phases = np.arange(left.shape[1]) % _BLOCK
    products = np.bincount(phases, np.sum(left * right, axis=0))
    powers = np.bincount(phases, np.sum(left * left + right * right, axis=0)) / 2
    if not powers.all():
        return None
    likeness = products / powers
    if abs(likeness.min()) > _ACROSS or np.median(likeness) < _WITHIN:
        return None
    return int(likeness.argmin())


def _highest_square(bands: Array, side: int) -> float:
    """Return how far a square's mean departs from the uneven light, at most."""
    inner = slice(side // 2, 1 - side // 2, side // 3)
    means = uniform_filter(bands, (1, side, side))[:, inner, inner]
    places = np.indices(means.shape[1:]).reshape(2, -1).T / means.shape[1:]
    squares = means.reshape(len(bands), -1).T
    heights = squares - uneven_light(squares, 2 * places - 1)
    return float(max(abs(heights.mean(axis=1)).max(), abs(heights).max() / _COLOR_ROOM))
