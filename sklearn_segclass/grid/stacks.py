"""Filtering a stack across its planes, whatever their spacing."""

import math

import numpy as np

from sklearn_segclass._core.typing import Array


def mix_planes(values: Array, z: int, taps: Array, step: float) -> Array:
    """Apply k filters across (n, d, h, w) values at plane `z`; return (k, n, h, w).

    The (k, 2 * radius + 1) `taps` lie `step` planes apart. They see what they would
    if the stack had been resampled to their spacing. Its end planes are repeated.
    """
    radius = taps.shape[1] // 2
    reach = planes_reached(radius, step)
    offsets = np.arange(-reach, reach + 1)
    places = step * np.arange(-radius, radius + 1)
    shares = (max(step, 1) - abs(places[:, None] - offsets)).clip(min=0)
    shares = shares / shares.sum(axis=1, keepdims=True)

    planes = (z + offsets).clip(0, values.shape[1] - 1)
    used = np.arange(planes[0], planes[-1] + 1)
    weights = (taps @ shares @ (planes[:, None] == used)).astype(np.float32)
    rows = values[:, used[0] : used[-1] + 1].reshape(len(values), len(used), -1)
    mixed = (weights @ rows).swapaxes(0, 1)
    return mixed.reshape(len(taps), len(values), *values.shape[2:])


def planes_reached(radius: int, step: float) -> int:
    """Return how many planes on either side bear on taps of this radius and step."""
    return math.ceil(radius * step + max(step, 1)) - 1 if radius else 0
