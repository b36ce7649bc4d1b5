"""Surveying how the values of an image of any size lie."""

from itertools import product

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._bands import read_strips, with_bands
from sklearn_segclass.features._exposure import Spread
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Samples
from sklearn_segclass.io.rasters._samples import OpenImage, survey

_CELL = 4  # pixels are averaged in squares, in which faint objects outdo the noise
_LEAST_SIDE = 32  # of an image whose pixels are averaged so
# Noise is measured where an image is quietest: this share of the steps between normal
# values stays below this many standard deviations.
_QUIET_SHARE, _QUIET_STEP = 0.15, 0.267
_ROUNDING = 0.29  # the standard deviation that rounding to whole numbers adds


def measure_spread(image: OpenImage, n_bands: int) -> Spread | None:
    """Survey an image as one of `n_bands`; return None if no pixel holds data."""
    windows = survey(image.shape)
    largest = _CELL if min(image.shape) >= _LEAST_SIDE else 1
    for side, parts in product((largest, 1), (windows, [whole(image.shape)])):
        cells, places, steps = [], [], []
        for window in parts:
            for strip, samples in read_strips(image, window):
                grid = _cell_means(samples, side, n_bands, image.name)
                y, x = np.nonzero(~np.isnan(grid[..., 0]))
                corner = strip[0].start, strip[1].start
                cells.append(grid[y, x])
                places.append(np.column_stack([y, x]) * side + corner)
                steps.append(abs(np.diff(grid[::2], axis=1)).reshape(-1, n_bands))
        if any(map(len, cells)):
            break
    else:
        return None
    step = np.concatenate(steps)
    step = step[~np.isnan(step[:, 0])]
    noise = np.zeros(n_bands)
    if len(step):
        noise = np.quantile(step, _QUIET_SHARE, axis=0) / _QUIET_STEP
    if image.dtype.kind in "iu":
        noise = noise.clip(_ROUNDING / side)
    centred = 2 * np.concatenate(places) / image.shape - 1
    return Spread.of(np.concatenate(cells), centred, noise)


def _cell_means(samples: Samples, side: int, n_bands: int, name: str) -> Array:
    """Return the (h, w, n_bands) means of whole squares; NaN where data is missing."""
    bands, absent = samples.bands, samples.absent()
    if absent is not None:
        bands = np.where(absent[..., None], np.nan, bands)
    height, width = (length // side * side for length in bands.shape[:2])
    rows = sum(bands[i:height:side, :width].astype(float) for i in range(side))
    sums = sum(np.asarray(rows)[:, i::side] for i in range(side))
    return with_bands(np.asarray(sums) / side**2, n_bands, name)
