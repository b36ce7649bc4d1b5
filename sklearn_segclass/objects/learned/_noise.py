"""Telling a stack that is packed with small objects from one that holds only noise.

An image's noise is measured between squares of pixels, as that of single ones may be
smoothed. Among crowded objects of a few squares each, that takes the objects for noise.
But they go on from one plane to the next, and noise does not.
"""

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._bands import read_channels
from sklearn_segclass.features._exposure import Spread
from sklearn_segclass.grid.windows import tiles_of
from sklearn_segclass.io.rasters._samples import OpenImage, survey

_CELL = 4  # the side of the squares, whose noise `Spread` states
_MOST_PARTS, _PART_SIDE = 25, 256
_ALIKE = 0.25  # the correlation of neighbouring planes from which they show things
_MEDIAN_STEP = 0.954  # between normal values, in standard deviations
_ROUNDING = 0.5


def with_pixel_noise(spread: Spread, image: OpenImage) -> Spread:
    """Go by the noise of single voxels, in the bands whose planes resemble the next."""
    parts = [
        part
        for window in survey(image.shape)
        for part in tiles_of(window, image.shape[0], _PART_SIDE, _PART_SIDE)
    ]
    some = parts[:: len(parts) // _MOST_PARTS + 1]
    steps = [_steps(image, part, spread) for part in some]
    fine, upper, lower = (np.hstack(own) for own in zip(*steps, strict=True))
    if not upper.size:
        return spread
    scale = np.sqrt(np.sum(upper**2, axis=1) * np.sum(lower**2, axis=1))
    are_alike = np.sum(upper * lower, axis=1) > _ALIKE * scale
    own = spread.noise * np.median(abs(fine), axis=1) / _MEDIAN_STEP / _CELL
    own = own.clip(_ROUNDING if image.dtype.kind in "iu" else 0)
    noise = np.where(are_alike & (own > 0) & (own < spread.noise), own, spread.noise)
    gain = np.divide(spread.noise, noise, out=np.ones(len(noise)), where=noise > 0)
    return spread._replace(noise=noise, contrast=gain * spread.contrast)


def _steps(image: OpenImage, window: Window, spread: Spread) -> tuple[Array, ...]:
    """Return (n_bands, n) steps along rows, in units of the noise; none are missing.

    They are those between voxels, between squares, and between the squares below those.
    """
    units = np.diag(1 / np.where(spread.noise > 0, spread.noise, np.inf))
    values, missing = read_channels(image, window, spread.middle, units)
    if missing is not None:
        values[:, missing] = np.nan
    n_bands, depth, height, width = values.shape
    rows, columns = height // _CELL, width // _CELL
    cells = values[..., : rows * _CELL, : columns * _CELL]
    cells = cells.reshape(n_bands, depth, rows, _CELL, columns, _CELL).mean(axis=(3, 5))
    fine, coarse = np.diff(values[:, :, ::_CELL]), np.diff(cells.astype(float))
    is_known = ~np.isnan(coarse[0, 1:] + coarse[0, :-1])
    pairs = coarse[:, 1:][:, is_known], coarse[:, :-1][:, is_known]
    return fine[:, ~np.isnan(fine[0])], *pairs
