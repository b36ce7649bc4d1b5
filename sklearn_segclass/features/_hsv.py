"""Sopovska and Ivanovski's 15 features, for regions of any shape."""

import math

import numpy as np

from sklearn_segclass._core.angles import direction
from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.image import Segmentation

_BIN_EDGES = range(-90, 91, 20)
HSV_FEATURES = (
    *(f"{c}_{s}" for s in ("mean", "spread") for c in ("hue", "saturation", "value")),
    *(f"gradient_{low}_to_{low + 20}" for low in _BIN_EDGES[:-1]),
)
_SLOPES = tuple(np.tan(np.radians(_BIN_EDGES[1:-1])))

# Columns of a region's sums. The hue vector is weighted by saturation.
_HUE_X, _HUE_Y, _SATURATION, _VALUE, _SATURATION2, _VALUE2, _AREA, _BINS = range(8)


def describe_by_hsv(record: Segmentation) -> Segmentation:
    """Return the record with the 15 HSV features of each region."""
    features = hsv_features(record.image, record.working_labels, record.n_regions)
    return record.with_features(features, HSV_FEATURES, circular_features=[0])


def hsv_features(image: Array, labels: Array, n_regions: int) -> Array:
    """Return the (n_regions, 15) features of an (h, w, 3) image with (h, w) labels."""
    height, width = labels.shape
    sums = np.zeros((n_regions + 1, _BINS + len(_SLOPES) + 1))
    values, terms = np.empty((3, width + 2)), np.empty((5, width))
    rows = for_kernel(image).reshape(height, -1)
    _accumulate(rows, for_kernel(labels), values, terms, sums)
    sums = sums[1:]  # without what lies outside
    # One feature a row, so that each operation runs over contiguous memory.
    means = np.divide(sums.T, sums[:, _AREA], order="C")
    saturation, value = means[_SATURATION], means[_VALUE]
    length = _root(means[_HUE_X] ** 2 + means[_HUE_Y] ** 2)
    agreement = np.divide(length, saturation, np.ones(len(sums)), where=saturation > 0)
    moments = [
        direction(means[_HUE_X], means[_HUE_Y]),
        saturation,
        value,
        np.degrees(_root(2 * (1 - agreement))),  # the angular deviation
        _root(means[_SATURATION2] - saturation**2),
        _root(means[_VALUE2] - value**2),
    ]
    return np.vstack([*moments, means[_BINS:]]).T.copy()


def _root(variance: Array) -> Array:
    """Return standard deviations, from variances that rounding may put below 0."""
    return np.sqrt(np.maximum(variance, 0))


@inline_kernel
def _cos_sin(t: float) -> tuple[float, float]:
    """Return the cosine and sine of t radians, within 60 degrees of 0, to 1e-10.

    Their Taylor series vectorise, unlike the C library, with which the features would
    take twice as long.
    """
    s = t * t  # cos t = 1 - s/(1·2) (1 - s/(3·4) (1 - ...)), and sin t likewise
    cos = 1 - s * (1 / 90) * (1 - s * (1 / 132))
    cos = 1 - s * (1 / 12) * (1 - s * (1 / 30) * (1 - s * (1 / 56) * cos))
    sin = 1 - s * (1 / 42) * (1 - s * (1 / 72) * (1 - s * (1 / 110)))
    return 1 - s / 2 * cos, t * (1 - s * (1 / 6) * (1 - s * (1 / 20) * sin))


@inline_kernel
def _hue_vectors(rgb: Array, hue_x: Array, hue_y: Array, saturation: Array) -> None:
    """For a row of (3 * w,) samples, write (w,) saturations, and vectors that long.

    A hue is that of the strongest primary, turned by up to 60 degrees towards the next.
    """
    for x in range(len(saturation)):
        r, g, b = float(rgb[3 * x]), float(rgb[3 * x + 1]), float(rgb[3 * x + 2])
        value = max(r, g, b)
        chroma = value - min(r, g, b)
        red, green = r == value, g == value
        lead = g - b if red else (b - r if green else r - g)
        cos, sin = _cos_sin(math.pi / 3 * lead / max(chroma, 1.0))
        primary_x = 1.0 if red else -0.5
        primary_y = 0.0 if red else (math.sqrt(0.75) if green else -math.sqrt(0.75))
        weight = 255 * chroma / max(value, 1.0)
        hue_x[x] = weight * (cos * primary_x - sin * primary_y)
        hue_y[x] = weight * (sin * primary_x + cos * primary_y)
        saturation[x] = weight


@inline_kernel
def _values(rgb: Array, out: Array) -> None:
    """Write the (w + 2,) V of (3 * w,) samples, repeating the pixel at either end."""
    for x in range(len(out) - 2):
        out[x + 1] = max(rgb[3 * x], rgb[3 * x + 1], rgb[3 * x + 2])
    out[0], out[-1] = out[1], out[-2]


@inline_kernel
def _gradients(
    above: Array, row: Array, below: Array, bins: Array, sizes: Array
) -> None:
    """From three (w + 2,) rows of V, write the (w,) bins and L1 sizes of gradients.

    A bin is the number of edges whose slope the gradient reaches; that needs no arctan.
    """
    for x in range(len(bins)):
        dx, dy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
        rise = dy if dx > 0 else (-dy if dx < 0 else -1.0)
        passed = 0.0
        for k in range(len(_SLOPES)):
            passed += 1.0 if rise >= _SLOPES[k] * abs(dx) else 0.0
        bins[x], sizes[x] = passed, abs(dx) + abs(dy)


@kernel
def _accumulate(
    image: Array,  # (h, 3 * w)
    labels: Array,  # (h, w)
    values: Array,  # (3, w + 2): room for three rows of V
    terms: Array,  # (5, w): room for what one row adds
    sums: Array,  # (n_regions + 1, 16)
) -> None:
    """Add each pixel to its region's sums."""
    height, width = labels.shape
    hue_x, hue_y, saturation = terms[0], terms[1], terms[2]
    bins, sizes = terms[3], terms[4]
    _values(image[0], values[0])
    _values(image[0], values[1])
    for y in range(height):
        above, row, below = values[y % 3], values[(y + 1) % 3], values[(y + 2) % 3]
        _values(image[min(y + 1, height - 1)], below)
        _hue_vectors(image[y], hue_x, hue_y, saturation)
        _gradients(above, row, below, bins, sizes)
        for x in range(width):
            region = sums[np.uint32(labels[y, x])]
            s, v, hx, hy = saturation[x], row[x + 1], hue_x[x], hue_y[x]
            region[_HUE_X] += hx
            region[_HUE_Y] += hy
            region[_SATURATION] += s
            region[_VALUE] += v
            region[_SATURATION2] += s * s
            region[_VALUE2] += v * v
            region[_AREA] += 1
            region[np.uint32(_BINS + np.int32(bins[x]))] += sizes[x]
