"""Which sample values are black and white when an image is brought to 8 bits."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array

Scale = tuple[float, float]  # the values of black and of white
Levels = Mapping[str, Scale]  # what `fit` learnt, for each kind of sample that it saw

BYTES: Scale = (0.0, 255.0)
FRACTIONS: Scale = (0.0, 1.0)
# The levels of models from format 1, for which the sample type alone decides.
FIXED_BY_TYPE: Levels = {"by type": BYTES}

_OVERSHOOT = 0.3  # how far Lanczos resampling can ring past 0 and 1
_SAMPLED_PIXELS, _CHECKED_PIXELS, _PIXELS_FOR_STEPS = 1_000_000, 10_000, 4096
_PAST_WHITE = 0.02  # of the scale; a saturated sensor stays within it
_PIXELS_PER_OUTLIER, _LEAST_OUTLIERS = 10_000, 8
# Data that would use fewer grey levels than this on its usual scale is stretched.
_LEAST_LEVELS_OF_COUNTS, _LEAST_LEVELS_OF_FRACTIONS = 96, 24
_NOTCHES = 16  # a stretch ends on round values, so that one pixel cannot move it
_OTHER_UNITS = 16  # times white, at which fractions are surely not fractions


class Extent(NamedTuple):
    """The values that one image or many use, without hot and dead pixels."""

    kind: str
    low: float
    high: float
    steps: frozenset[float]  # of those in which 8-bit levels are stored, all that fit


def kind_of(dtype: np.dtype[Any]) -> str | None:
    """Name the sample types that share a scale. That of bytes is fixed."""
    if dtype == np.uint8:
        return None
    if dtype.kind == "f":
        return "float"
    return "short" if dtype.itemsize == 2 else "int"


def extent_of(pixels: Array) -> Extent:
    """Measure (n_pixels, n_bands) samples that are not bytes."""
    pixels = _thinned(pixels, _SAMPLED_PIXELS)
    n = len(pixels)
    n_outliers = min(n // 16, _LEAST_OUTLIERS) + n // _PIXELS_PER_OUTLIER
    columns = np.ascontiguousarray(pixels.T)
    low = float(np.partition(columns.min(axis=0), n_outliers)[n_outliers])
    high = float(np.partition(columns.max(axis=0), n - 1 - n_outliers)[-1 - n_outliers])
    steps = _steps_that_fit(pixels, low, high)
    return Extent(kind_of(pixels.dtype) or "int", low, high, steps)


def _thinned(pixels: Array, n_wanted: int) -> Array:
    """Take about so many pixels. An odd step does not keep to the same columns."""
    step = len(pixels) // n_wanted | 1
    return pixels[::step]


def _steps_that_fit(pixels: Array, low: float, high: float) -> frozenset[float]:
    """Return the steps between 8-bit levels of which all values are multiples."""
    values = _thinned(pixels, _PIXELS_FOR_STEPS).astype(float).clip(low, high)
    tolerances: dict[float, float] = {1: 1e-6, 256: 1e-6, 257: 1e-6}
    if low == high or high - low > 0.5 / 255:  # a narrower range would fit by chance
        tolerances[1 / 255] = 0.13
    steps = set()
    for step, tolerance in tolerances.items():
        with np.errstate(over="ignore", invalid="ignore"):
            errors = abs(values / step - np.rint(values / step))
        if errors.max() < tolerance:
            steps.add(step)
    return frozenset(steps)


def learn_levels(extents: Iterable[Extent]) -> dict[str, Scale]:
    """Choose one scale for each kind of sample; all deep kinds get the same."""
    by_kind: dict[str, list[Extent]] = {}
    for extent in extents:
        by_kind.setdefault(extent.kind, []).append(extent)
    pooled = [_pool(group) for group in by_kind.values()]
    deep = [extent for extent in pooled if extent.high > 255]
    scales = {extent.kind: _scale_for(extent) for extent in pooled}
    for extent in deep:
        scales[extent.kind] = _scale_for(_pool(deep))
    return scales


def choose_scale(pixels: Array, learnt: Levels, name: str) -> Scale:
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


def _scale_by_type(pixels: Array, kind: str) -> Scale | None:
    """Return the scale that models of format 1 gave such samples, if they took them."""
    low, high = float(pixels.min()), float(pixels.max())
    if kind == "float":
        return FRACTIONS if low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT else None
    if low < 0:
        return None
    if high <= 255:
        return BYTES
    return depth_scale(16) if kind == "short" else None


def unclipped(scale: Scale, pixels: Array) -> Scale:
    """Raise white to the highest of (n_pixels, n_bands) samples, if most lie above it.

    An image of a much higher gain or offset than was learnt would else be blank.
    """
    black, white = scale
    some = _thinned(pixels, _CHECKED_PIXELS)
    is_clipped = some > np.float64(white + _PAST_WHITE * (white - black))
    if np.count_nonzero(is_clipped) <= some.size / 2:
        return scale
    return black, max(extent_of(pixels).high, white)


def to_bytes(bands: Array, scale: Scale) -> Array:
    """Map black to 0 and white to 255 in (h, w, n_bands), and clip the rest."""
    if bands.dtype == np.uint8 and scale == BYTES:
        return bands
    black, white = scale
    is_narrow = bands.itemsize <= 2 or scale in (FRACTIONS, BYTES)
    with np.errstate(over="ignore", invalid="ignore"):
        levels = np.subtract(bands, black, dtype=np.float32 if is_narrow else float)
        levels *= 255 / (white - black)
        return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


def depth_scale(n_bits: int) -> Scale:
    """Return the scale that keeps the eight highest of so many bits."""
    step = 2 ** (n_bits - 8)
    return (step - 1) / 2, (step - 1) / 2 + 255 * step


def _pool(extents: list[Extent]) -> Extent:
    kinds, lows, highs, steps = zip(*extents, strict=True)
    return Extent(kinds[0], min(lows), max(highs), frozenset.intersection(*steps))


def _is_fractions(extent: Extent) -> bool:
    return (
        extent.kind == "float"
        and -min(_OVERSHOOT, extent.high / 2) <= extent.low
        and extent.high <= 1 + _OVERSHOOT
    )


def _scale_for(extent: Extent) -> Scale:
    """Return the usual scale for such values, unless it would cost their contrast."""
    _, low, high, steps = extent
    span = high / 2 - low / 2  # half of it, which cannot overflow
    if _is_fractions(extent):
        is_faint = 0 < 2 * span * 255 < _LEAST_LEVELS_OF_FRACTIONS
        if 1 / 255 in steps or not is_faint:
            return FRACTIONS
    elif low >= 0 and high < 2**16:
        if high > 255 and steps & {256, 257}:
            return depth_scale(16)
        n_bits = next(n for n in range(8, 17, 2) if high < 2**n)
        is_faint = 0 < 2 * span / 2 ** (n_bits - 8) < _LEAST_LEVELS_OF_COUNTS
        are_bytes = n_bits == 8 and 1 in steps
        if are_bytes or not is_faint:
            return depth_scale(n_bits)
    return _stretched(low, high)


def _stretched(low: float, high: float) -> Scale:
    """Return a scale over these values, which ends on round ones."""
    span = high / 2 - low / 2
    if 0 <= low <= 2 * span:  # keeping zero keeps the colours
        low, span = 0, high / 2
    size = max(span or abs(high), 1e-290)
    notch = 2.0 ** math.floor(math.log2(size)) * 4 / _NOTCHES
    return math.floor(low / notch) * notch, (math.floor(high / notch) + 1) * notch
