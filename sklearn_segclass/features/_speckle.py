"""Telling stray photons from objects, in a band that is otherwise quiet.

Noise is measured where an image is quietest. A photomultiplier in the dark is silent
but for single bright pixels, which would then stand out as objects do. But they fall
at random, and a square of pixels seldom holds more light than the brightest of them.
"""

import math

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._bands import read_strips, with_bands
from sklearn_segclass.features._exposure import STANDS_OUT, Spread
from sklearn_segclass.io.rasters import OpenImage

_MOST_PEAKS = 2  # the light in a square, as a multiple of the brightest pixel's
_STANDARD_ERRORS, _UNEVENNESS = 3, 1.05  # by which pairs may exceed those of chance


def find_speckle(
    spread: Spread, means: Array, side: int, image: OpenImage, windows: list[Window]
) -> Array:
    """Return which bands seem to show something, but hold only stray photons.

    The (n, n_bands) `means` are of squares with this side, row after row.
    """
    is_speckle = spread.blankness() < 1
    for band in np.flatnonzero(is_speckle):
        heights = means[:, band] - spread.middle[band]
        limit = STANDS_OUT * spread.noise[band]
        is_speckle[band] = not (_clump(heights > limit) or _clump(heights < -limit))
    if is_speckle.any():  # which is rare, so only now is the image read again
        peaks = with_bands(_brightest(image, windows), means.shape[1], image.name)
        light = (spread.high - spread.low) * side**2
        is_speckle &= light <= _MOST_PEAKS * (peaks - spread.middle)
    return is_speckle


def _clump(is_lit: Array) -> bool:
    """Tell whether the lit ones of (n,) squares adjoin more often than by chance."""
    n_pairs = int(np.count_nonzero(is_lit[1:] & is_lit[:-1]))
    by_chance = _UNEVENNESS * int(np.count_nonzero(is_lit)) ** 2 / len(is_lit)
    return n_pairs > by_chance + _STANDARD_ERRORS * math.sqrt(by_chance) + 1


def _brightest(image: OpenImage, windows: list[Window]) -> Array:
    """Return the highest value of each band in some windows."""
    peaks = np.full(image.n_bands, -np.inf)
    for window in windows:
        for _, samples in read_strips(image, window):
            values, absent = samples.bands, samples.absent()
            values = (
                values.reshape(-1, len(peaks)) if absent is None else values[~absent]
            )
            if len(values):
                peaks = np.maximum(peaks, values.max(axis=0))
    return peaks
