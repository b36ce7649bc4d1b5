"""The range of values that images use, from which their levels are chosen."""

from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array

_SAMPLED_PIXELS, _PIXELS_FOR_STEPS = 1_000_000, 4096
_PIXELS_PER_OUTLIER, _LEAST_OUTLIERS = 10_000, 8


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
    pixels = some_of(pixels, _SAMPLED_PIXELS)
    n = len(pixels)
    n_outliers = min(n // 16, _LEAST_OUTLIERS) + n // _PIXELS_PER_OUTLIER
    columns = np.ascontiguousarray(pixels.T)
    first, last = n_outliers, n - 1 - n_outliers
    low = float(np.partition(columns.min(axis=0), first)[first])
    high = float(np.partition(columns.max(axis=0), last)[last])
    steps = _steps_that_fit(pixels, low, high)
    return Extent(kind_of(pixels.dtype) or "int", low, high, steps)


def some_of(pixels: Array, n_wanted: int) -> Array:
    """Take about so many pixels. An odd step does not keep to the same columns."""
    step = len(pixels) // n_wanted | 1
    return pixels[::step]


def _steps_that_fit(pixels: Array, low: float, high: float) -> frozenset[float]:
    """Return the steps between 8-bit levels of which all values are multiples."""
    values = some_of(pixels, _PIXELS_FOR_STEPS).astype(float).clip(low, high)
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


def pooled(extents: list[Extent]) -> Extent:
    """Return the extent of several images together."""
    kinds, lows, highs, steps = zip(*extents, strict=True)
    return Extent(kinds[0], min(lows), max(highs), frozenset.intersection(*steps))
