"""Filtering a stack across its planes, whatever their spacing."""

import functools
import math

import numpy as np

from sklearn_segclass._core.typing import Array


def mix_planes(values: Array, z: int, taps: Array, step: float) -> Array:
    """Apply k filters across (n, d, h, w) values at plane `z`; return (k, n, h, w).

    The (k, 2 * radius + 1) `taps` lie `step` planes apart. They see what they would
    if the stack had been resampled to their spacing. Its end planes are repeated.
    """
    reach = planes_reached(taps.shape[1] // 2, step)
    n_before, n_after = min(reach, z), min(reach, values.shape[1] - 1 - z)
    weights = taps @ _shares(taps.shape[1] // 2, step, n_before, n_after)
    used = values[:, z - n_before : z + n_after + 1]
    mixed = weights.astype(np.float32) @ used.reshape(*used.shape[:2], -1)
    return mixed.swapaxes(0, 1).reshape(len(taps), len(values), *values.shape[2:])


def planes_reached(radius: int, step: float) -> int:
    """Return how many planes on either side bear on taps of this radius and step."""
    return math.ceil(radius * step + max(step, 1)) - 1 if radius else 0


@functools.lru_cache(maxsize=512)
def _shares(radius: int, step: float, n_before: int, n_after: int) -> Array:
    """Return how much each of the planes around one counts in each tap."""
    reach = planes_reached(radius, step)
    offsets = np.arange(-reach, reach + 1)
    places = step * np.arange(-radius, radius + 1)
    shares = (max(step, 1) - abs(places[:, None] - offsets)).clip(min=0)
    shares = shares / shares.sum(axis=1, keepdims=True)
    planes = offsets.clip(-n_before, n_after)
    return shares @ (planes[:, None] == np.arange(-n_before, n_after + 1))
