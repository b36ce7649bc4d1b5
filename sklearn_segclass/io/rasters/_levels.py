"""Which sample values are black and white when an image is brought to 8 bits."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters._extent import (
    Extent,
    extent_of,
    kind_of,
    pooled,
    some_of,
)

LevelScale = tuple[float, float]  # the values of black and of white
Levels = Mapping[
    str, LevelScale
]  # what `fit` learnt, for each kind of sample that it saw

BYTES: LevelScale = (0.0, 255.0)
FRACTIONS: LevelScale = (0.0, 1.0)
# The levels of models from format 1, for which the sample type alone decides.
FIXED_BY_TYPE: Levels = {"by type": BYTES}

_OVERSHOOT = 0.3  # how far Lanczos resampling can ring past 0 and 1
_CHECKED_PIXELS = 10_000
_PAST_WHITE = 0.02  # of the scale; a saturated sensor stays within it
# Data that would use fewer grey levels than this on its usual scale is stretched.
_LEAST_LEVELS_OF_COUNTS, _LEAST_LEVELS_OF_FRACTIONS = 96, 24
_NOTCHES = 16  # a stretch ends on round values, so that one pixel cannot move it
_OTHER_UNITS = 16  # times white, at which fractions are surely not fractions


def learn_levels(extents: Iterable[Extent]) -> dict[str, LevelScale]:
    """Choose one scale for each kind of sample; all deep kinds get the same."""
    by_kind: dict[str, list[Extent]] = {}
    for extent in extents:
        by_kind.setdefault(extent.kind, []).append(extent)
    of_kinds = [pooled(group) for group in by_kind.values()]
    deep = [extent for extent in of_kinds if extent.high > 255]
    scales = {extent.kind: _scale_for(extent) for extent in of_kinds}
    for extent in deep:
        scales[extent.kind] = _scale_for(pooled(deep))
    return scales


def choose_scale(pixels: Array, learnt: Levels, name: str) -> LevelScale:
    """Return the learnt scale for (n_pixels, n_bands) samples, or else their own."""
    kind = kind_of(pixels.dtype)
    if kind is None or not len(pixels):
        return BYTES
    if learnt == FIXED_BY_TYPE:
        return _scale_by_type(pixels, kind) or _scale_for(extent_of(pixels))
    scale = learnt.get(kind)
    if scale == FRACTIONS and pixels.mean() > _OTHER_UNITS:
        raise ValueError(
            f"{name} has floats up to {pixels.max():g}, but the model was fitted on "
            "floats in 0..1. Divide by 255 if they are 8-bit values, or rescale them."
        )
    if scale is not None:
        return scale
    extent = extent_of(pixels)
    deep = [scale for scale in learnt.values() if scale[1] > 255]
    if deep and not _is_fractions(extent):
        return deep[0]
    return _scale_for(extent)


def _scale_by_type(pixels: Array, kind: str) -> LevelScale | None:
    """Return the scale that models of format 1 gave such samples, if they took them."""
    low, high = float(pixels.min()), float(pixels.max())
    if kind == "float":
        return FRACTIONS if low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT else None
    if low < 0:
        return None
    if high <= 255:
        return BYTES
    return depth_scale(16) if kind == "short" else None


def unclipped(scale: LevelScale, pixels: Array) -> LevelScale:
    """Raise white to the highest of (n_pixels, n_bands) samples, if most lie above it.

    An image of a much higher gain or offset than was learnt would else be blank.
    """
    black, white = scale
    some = some_of(pixels, _CHECKED_PIXELS)
    is_clipped = some > np.float64(white + _PAST_WHITE * (white - black))
    if np.count_nonzero(is_clipped) <= some.size / 2:
        return scale
    return black, max(extent_of(pixels).high, white)


def to_bytes(bands: Array, scale: LevelScale) -> Array:
    """Map black to 0 and white to 255 in (h, w, n_bands), and clip the rest."""
    if bands.dtype == np.uint8 and scale == BYTES:
        return bands
    black, white = scale
    is_narrow = bands.itemsize <= 2 or scale in (FRACTIONS, BYTES)
    with np.errstate(over="ignore", invalid="ignore"):
        levels = np.subtract(bands, black, dtype=np.float32 if is_narrow else float)
        levels *= 255 / (white - black)
        return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


def depth_scale(n_bits: int) -> LevelScale:
    """Return the scale that keeps the eight highest of so many bits."""
    step = 2 ** (n_bits - 8)
    return (step - 1) / 2, (step - 1) / 2 + 255 * step


def _is_fractions(extent: Extent) -> bool:
    return (
        extent.kind == "float"
        and -min(_OVERSHOOT, extent.high / 2) <= extent.low
        and extent.high <= 1 + _OVERSHOOT
    )


def _scale_for(extent: Extent) -> LevelScale:
    """Return the usual scale for such values, unless it would cost their contrast."""
    if _is_fractions(extent):
        return _scale_of_fractions(extent)
    if extent.low >= 0 and extent.high < 2**16:
        return _scale_of_counts(extent)
    return _stretched(extent.low, extent.high)


def _scale_of_fractions(extent: Extent) -> LevelScale:
    _, low, high, steps = extent
    were_bytes = 1 / 255 in steps
    is_faint = 0 < (high - low) * 255 < _LEAST_LEVELS_OF_FRACTIONS
    return _stretched(low, high) if is_faint and not were_bytes else FRACTIONS


def _scale_of_counts(extent: Extent) -> LevelScale:
    _, low, high, steps = extent
    if high > 255 and steps & {256, 257}:  # bytes that were widened
        return depth_scale(16)
    n_bits = next(n for n in range(8, 17, 2) if high < 2**n)
    are_bytes = n_bits == 8 and 1 in steps
    is_faint = 0 < (high - low) / 2 ** (n_bits - 8) < _LEAST_LEVELS_OF_COUNTS
    return _stretched(low, high) if is_faint and not are_bytes else depth_scale(n_bits)


def _stretched(low: float, high: float) -> LevelScale:
    """Return a scale over these values, which ends on round ones."""
    span = high / 2 - low / 2  # half of it, which cannot overflow
    if 0 <= low <= 2 * span:  # keeping zero keeps the colours
        low, span = 0, high / 2
    size = max(span or abs(high), 1e-290)
    notch = 2.0 ** math.floor(math.log2(size)) * 4 / _NOTCHES
    return math.floor(low / notch) * notch, (math.floor(high / notch) + 1) * notch
