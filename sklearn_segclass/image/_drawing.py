"""Pictures of regions and classes as plain arrays, for `plot` and the command.

Images are (h, w, 3) uint8, maps of labels or codes (h, w), and colours (n, 3) uint8.
"""

import colorsys
import math
from collections.abc import Sequence

import numpy as np

from sklearn_segclass._core.rows import group_means
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import paint

_GOLDEN_TURN = 0.618034  # successive hues this far apart never crowd
_SATURATIONS, _VALUES = (0.85, 0.55), (1.0, 0.8, 0.6)
OUTLINE_COLOR = (255, 235, 0)
_PIXELS_PER_LINE = 700  # outlines thicken with the image
_CLIPPED = 0.2  # per cent of the pixels, at either end of a stretch
_LEAST_MEDIAN, _LEAST_GAMMA = 0.15, 0.4
_NAMED_COLORS = {
    "sky": (120, 200, 255),
    "water": (20, 70, 220),
    "trees": (10, 105, 45),
    "rocks": (150, 110, 190),
    "skin": (255, 150, 170),
    "soil": (165, 105, 40),
    "street": (85, 85, 95),
    "grass": (140, 225, 60),
    "urban": (220, 45, 40),
    "other": (255, 215, 40),
}


def distinct_colors(n: int) -> Array:
    """Return `n` RGB colours, of which near ones differ most."""
    rgb = [
        colorsys.hsv_to_rgb(i * _GOLDEN_TURN % 1, _SATURATIONS[i % 2], _VALUES[i % 3])
        for i in range(n)
    ]
    return (255 * np.reshape(rgb, (n, 3))).astype(np.uint8)


def class_colors(names: Sequence[str]) -> Array:
    """Return a colour for each class: a natural one, if all are scene classes."""
    if set(names) <= set(_NAMED_COLORS):
        return np.array([_NAMED_COLORS[name] for name in names], np.uint8)
    return distinct_colors(len(names))


def stretched(bands: Array, keeps_hue: bool = False) -> Array:
    """Return (H, W, 3) bytes that show what is dim in (H, W, n) floats; NaN is black.

    Each band is stretched on its own, unless it `keeps_hue`. Two bands are magenta and
    green, and those after the third share the three colours.
    """
    n_bands = bands.shape[2]
    if keeps_hue:
        return _stretched(bands)
    picture = np.zeros((*bands.shape[:2], 3), np.uint8)
    shown = [_stretched(bands[..., k]) for k in range(n_bands)]
    for k in range(max(n_bands, 3)):
        channel = picture[..., k % 3]
        np.maximum(channel, shown[k % n_bands], out=channel)
    return picture


def _stretched(values: Array) -> Array:
    """Span nearly all values, and lift the dark ones if they are the most."""
    known = values[np.isfinite(values)]
    if not known.size:
        return np.zeros(values.shape, np.uint8)
    low, median, high = np.percentile(known, [_CLIPPED, 50, 100 - _CLIPPED])
    span = (high - low) or (known.max() - low) or 1
    level = np.clip((median - low) / span, 1e-6, _LEAST_MEDIAN)
    gamma = max(math.log(_LEAST_MEDIAN, level), _LEAST_GAMMA)
    shares = np.nan_to_num((values - low) / span).clip(0, 1)
    return np.rint(255 * shares**gamma).astype(np.uint8)


def outlined(
    image: Array,
    labels: Array,
    color: tuple[int, int, int] = OUTLINE_COLOR,
    width: int | None = None,
) -> Array:
    """Return (H, W, 3) bytes with the boundaries of (H, W) labels drawn on them."""
    picture = image.copy()
    step = width or 1 + max(labels.shape) // _PIXELS_PER_LINE
    picture[:-step][labels[:-step] != labels[step:]] = color
    picture[:, :-step][labels[:, :-step] != labels[:, step:]] = color
    return picture


def mean_colors(image: Array, labels: Array) -> Array:
    """Return (H, W, 3) bytes with each region, 1..n, filled with its mean colour."""
    pixels = image.reshape(-1, 3).astype(np.float32)
    means, _ = group_means(
        pixels, labels.ravel() - 1, np.ones(len(pixels)), labels.max()
    )
    return paint(labels, means.round().astype(np.uint8))


def tinted(image: Array, codes: Array, colors: Array) -> Array:
    """Return the image half covered by each pixel's entry of `colors`, which repeat."""
    tint = (colors // 2).take(codes, axis=0, mode="wrap")
    return outlined(image // 2 + tint, codes, (255, 255, 255))
