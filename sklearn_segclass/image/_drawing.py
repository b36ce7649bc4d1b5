"""Pictures of regions and classes as plain arrays, for `plot` and the command.

Images are (h, w, 3) uint8, maps of labels or codes (h, w), and colours (n, 3) uint8.
"""

import colorsys
from collections.abc import Sequence

import numpy as np

from sklearn_segclass._core.rows import group_means
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import paint

_GOLDEN_TURN = 0.618034  # successive hues this far apart never crowd
_SATURATIONS, _VALUES = (0.85, 0.55), (1.0, 0.8, 0.6)
_OUTLINE = (255, 235, 0)
_PIXELS_PER_LINE = 700  # outlines thicken with the image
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


def outlined(
    image: Array, labels: Array, color: tuple[int, int, int] = _OUTLINE
) -> Array:
    """Return (H, W, 3) bytes with the boundaries of (H, W) labels drawn on them."""
    picture, step = image.copy(), 1 + max(labels.shape) // _PIXELS_PER_LINE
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
