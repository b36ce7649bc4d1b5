"""Telling an image that is packed with small objects from one that holds only noise.

An image's noise is measured between squares of pixels, as that of single ones may be
smoothed. Among crowded objects of a few squares each, that takes the objects for noise.
But they go on from one plane of a stack to the next, and within a plane their values
lie at two levels. Noise does neither.
"""

import math

import numpy as np
from scipy.ndimage import uniform_filter

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Spread, read_channels
from sklearn_segclass.grid.windows import tiles_of
from sklearn_segclass.io.rasters import OpenImage, survey_windows

_CELL = 4  # the side of the squares, whose noise `Spread` states
_MOST_PARTS, _PART_SIDE = 25, 256
_ALIKE = 0.25  # the correlation of neighbouring planes from which they show things
_MEDIAN_STEP = 0.954  # between normal values, in standard deviations
_ROUNDING = 0.5
_SURROUND = 31  # the side of the area whose mean is uneven light
# Kurtosis less squared skew is 3 for normal noise, and 1 for two levels.
_NORMAL, _LEAST_LEAD, _STANDARD_ERRORS = 3, 0.35, 4
_LEAST_EVENNESS = 0.5  # of the steps down and across; stripes of a sensor have less


def with_pixel_noise(spread: Spread, image: OpenImage) -> Spread:
    """Go by the noise of single pixels, in the bands that show crowded objects."""
    is_stack = len(image.shape) == 3
    if not is_stack and not spread.blankness().min():
        return spread
    parts = _parts_of(image, spread)
    is_crowded = np.zeros(len(spread.noise), bool)
    own = np.zeros(len(spread.noise))
    for band, values in enumerate(zip(*parts, strict=True)):
        steps = _known([np.diff(part[..., ::_CELL, :]) for part in values])
        if len(steps):
            own[band] = np.median(abs(steps)) / _MEDIAN_STEP / _CELL
            is_crowded[band] = (_go_on if is_stack else _have_two_levels)(values)
    own = (own * spread.noise).clip(_ROUNDING if image.dtype.kind in "iu" else 0)
    noise = np.where(is_crowded & (own > 0) & (own < spread.noise), own, spread.noise)
    return spread.with_noise(noise)


def _parts_of(image: OpenImage, spread: Spread) -> list[Array]:
    """Return (n_bands, ...) samples in units of the noise, with NaN where missing."""
    sides = *image.shape[:-2], _PART_SIDE, _PART_SIDE
    windows = [
        part for area in survey_windows(image.shape) for part in tiles_of(area, *sides)
    ]
    units = np.diag(1 / np.where(spread.noise > 0, spread.noise, np.inf))
    parts = []
    for window in windows[:: len(windows) // _MOST_PARTS + 1]:
        values, missing = read_channels(image, window, spread.middle, units)
        if missing is not None:
            values[:, missing] = np.nan
        parts.append(values)
    return parts


def _go_on(parts: tuple[Array, ...]) -> bool:
    """Tell whether the planes of some (d, h, w) parts resemble the next."""
    steps = [np.diff(_cells_of(part)) for part in parts]
    upper = np.concatenate([own[1:].ravel() for own in steps])
    lower = np.concatenate([own[:-1].ravel() for own in steps])
    is_known = ~np.isnan(upper + lower)
    upper, lower = upper[is_known], lower[is_known]
    return bool(upper @ lower > _ALIKE * math.sqrt((upper @ upper) * (lower @ lower)))


def _have_two_levels(parts: tuple[Array, ...]) -> bool:
    """Tell whether some (h, w) parts show things on a ground, more than by chance."""
    cells = [_cells_of(part) for part in parts]
    down, across = (_known([np.diff(own, axis=i) for own in cells]) for i in (0, 1))
    if not (down.any() and across.any()):
        return False
    least, most = sorted([abs(down).mean(), abs(across).mean()])
    detail = _known([_without_light(part) for part in parts])
    if least < _LEAST_EVENNESS * most or not detail.any():
        return False
    detail = (detail - detail.mean()) / detail.std()
    squares = detail * detail
    peakedness = np.mean(squares * squares) - np.mean(squares * detail) ** 2
    error = math.sqrt(24 * _CELL**2 / len(detail))
    return bool(peakedness < _NORMAL - max(_LEAST_LEAD, _STANDARD_ERRORS * error))


def _without_light(plane: Array) -> Array:
    """Return (h, w) values, a little smoothed, less the mean around them."""
    filled = np.nan_to_num(plane.astype(float))
    detail = uniform_filter(filled, 2) - uniform_filter(filled, _SURROUND)
    return np.where(np.isnan(plane), np.nan, detail)


def _cells_of(values: Array) -> Array:
    """Average the last two axes in squares."""
    *planes, height, width = values.shape
    rows, columns = height // _CELL, width // _CELL
    whole_cells = values[..., : rows * _CELL, : columns * _CELL]
    squares = whole_cells.reshape(*planes, rows, _CELL, columns, _CELL)
    return np.asarray(squares.mean(axis=(-3, -1)), float)


def _known(parts: list[Array]) -> Array:
    """Return the (n,) values that are not NaN."""
    return np.concatenate([part[~np.isnan(part)] for part in parts])
