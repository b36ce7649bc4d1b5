"""Surveying how the values of an image of any size lie."""

from functools import partial
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._bands import read_strips, with_bands
from sklearn_segclass.features._exposure import NOISE_RANGE, Spread, quantiles
from sklearn_segclass.features._memory import ImageMemory
from sklearn_segclass.features._speckle import find_speckle
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Samples
from sklearn_segclass.io.rasters import OpenImage, survey_windows

_SQUARE_SIDE = 4  # pixels are averaged in squares, where faint objects outdo the noise
_LEAST_SIDE = 32  # of an image whose pixels are averaged so
# Noise is measured where an image is quietest: this share of the steps between normal
# values stays below this many standard deviations.
_QUIET_SHARE, _QUIET_STEP = 0.15, 0.267
_LEAST_GAPS, _SPECKLED = 4, 0.25  # a drawing has fewer values, and fewer steps
_ROUNDING = 0.5  # the noise of rounded values; in a JPEG, averaging does not lessen it


def measure_spread(
    image: OpenImage, n_bands: int, memory: ImageMemory | None = None
) -> Spread | None:
    """Survey an image as one of `n_bands`; return None if no pixel holds data."""
    largest = _SQUARE_SIDE if min(image.shape[-2:]) >= _LEAST_SIDE else 1
    for side, windows in product(
        (largest, 1), (survey_windows(image.shape), [whole(image.shape)])
    ):
        measure = partial(_measure, image, n_bands, windows, side)
        if memory is None:
            spread = measure()
        else:
            spread = memory.remember(measure, windows, "spread", n_bands, side)
        if spread is not None:
            return spread
    return None


def _measure(
    image: OpenImage, n_bands: int, windows: list[Window], side: int
) -> Spread | None:
    """Survey some windows by squares of a `side`, if any square holds data."""
    parts = [
        _Cells.of(samples, strip, side)
        for window in windows
        for strip, samples in read_strips(image, window)
    ]
    cells = _Cells(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(cells.means):
        return None
    noise = np.array([*map(_rounding, cells.pixels.T, cells.steps.T)])
    if image.dtype.kind in "iu":
        noise = noise.clip(_ROUNDING)
    if len(cells.steps):
        (quiet,) = quantiles(cells.steps, _QUIET_SHARE)
        noise = np.maximum(noise, quiet / _QUIET_STEP)
    means, noise = (with_bands(x, n_bands, image.name) for x in (cells.means, noise))
    places = 2 * cells.places / image.shape[-2:] - 1
    spread = Spread.of(means, places, noise)
    if side == 1:
        return spread
    is_speckle = find_speckle(spread, means, side, image, windows)
    if not is_speckle.any():
        return spread
    speckle = (spread.high - spread.low) / NOISE_RANGE
    return Spread.of(means, places, np.where(is_speckle, speckle, noise))


class _Cells(NamedTuple):
    """Squares of pixels, each within one plane, that all hold data."""

    means: Array  # (n, n_bands)
    places: Array  # (n, 2), in pixels
    steps: Array  # (n_steps, n_bands) differences between neighbours
    pixels: Array  # (n_pixels, n_bands): one from each of some squares

    @classmethod
    def of(cls, samples: Samples, window: Window, side: int) -> Self:
        bands, absent = samples.bands, samples.absent()
        if absent is not None:
            bands = np.where(absent[..., None], np.nan, bands)
        bands = bands.reshape(-1, *bands.shape[-3:])  # a plane is a stack of one
        height, width = (length // side * side for length in bands.shape[1:3])
        rows = bands[:, :height:side, :width].astype(float)
        for i in range(1, side):
            rows += bands[:, i:height:side, :width]
        grid = np.sum([rows[:, :, i::side] for i in range(side)], axis=0) / side**2
        z, y, x = np.nonzero(~np.isnan(grid[..., 0]))
        places = np.column_stack([y, x]) * side + [span.start for span in window[-2:]]
        steps = abs(np.diff(grid[:, ::2], axis=2)).reshape(-1, bands.shape[3])
        pixels = bands[z[::3], y[::3] * side, x[::3] * side].astype(float)
        return cls(grid[z, y, x], places, steps[~np.isnan(steps[:, 0])], pixels)


def _rounding(values: Array, steps: Array) -> float:
    """Return the noise that rounding gave (n,) values; none to a drawing's few ones."""
    gaps = np.diff(np.unique(values))
    is_speckled = np.count_nonzero(steps) > _SPECKLED * len(steps)
    least_gaps = 1 if is_speckled else _LEAST_GAPS
    return _ROUNDING * gaps.min() if len(gaps) >= least_gaps else 0.0
