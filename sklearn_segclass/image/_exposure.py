"""Undoing a poor exposure."""

import numpy as np

from sklearn_segclass._core.typing import Array

_TAIL = 0.01  # the share of values that may be darker, or brighter
_POOR_RANGE = 110  # levels
_SAMPLED_PIXELS, _MOST_GAIN = 2000, 4.0


def level_range(image: Array) -> tuple[int, int]:
    """Return the darkest and the brightest level that (h, w, 3) bytes really use."""
    pixels = image.reshape(-1, 3)
    counts = np.cumsum(
        np.bincount(pixels[:: len(pixels) // _SAMPLED_PIXELS | 1].ravel())
    )
    dark, bright = counts.searchsorted(counts[-1] * np.array([_TAIL, 1 - _TAIL]))
    return int(dark), int(bright)


def rescue_exposure(image: Array) -> Array:
    """Stretch (h, w, 3) bytes that use few levels; return others as they are."""
    dark, bright = level_range(image)
    return spread_levels(image, dark, bright) if bright - dark < _POOR_RANGE else image


def spread_levels(image: Array, dark: int, bright: int) -> Array:
    """Spread a range of the levels in (h, w, 3) bytes, at most fourfold."""
    gain = min(255 / max(bright - dark, 1), _MOST_GAIN)
    black = dark * (255 - gain * (bright - dark)) / max(255 - bright + dark, 1)
    levels = (black + gain * (np.arange(256) - dark)).round().clip(0, 255)
    stretched = bytearray(image.data).translate(levels.astype(np.uint8).tobytes())
    return np.frombuffer(stretched, np.uint8).reshape(image.shape)
