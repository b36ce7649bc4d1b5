"""What the network should say at each pixel of numbered objects."""

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import connected_components

_N_SWEEPS = 12
_OFF_CENTER = 0.7  # the depth that a centre must gain by a pixel from the centroid


def fields_of(objects: Array) -> Array:
    """Return the (4, h, w) fields of (h, w) objects; each connected part is one.

    They are the foreground, the depth as a share of the object's greatest, and the
    unit vector up the slope of heat that spreads from the object's centre.
    """
    parts, n_parts = connected_components(objects)
    labels = np.pad(np.where(objects > 0, parts, np.int32(0)), 1)
    depth, heat = np.zeros((2, *labels.shape))
    _measure_depth(labels, depth)

    y, x = np.nonzero(labels)
    owners, depths = labels[y, x], depth[y, x]
    areas = np.bincount(owners)[owners]
    down, right = (z - np.bincount(owners, z)[owners] / areas for z in (y, x))
    merits = depths - _OFF_CENTER * np.sqrt(down**2 + right**2)
    deepest, best = np.full((2, n_parts + 1), -np.inf)
    np.maximum.at(deepest, owners, depths)
    np.maximum.at(best, owners, merits)
    tied = np.flatnonzero(merits == best[owners])
    centers = tied[np.unique(owners[tied], return_index=True)[1]]
    sources = np.zeros(labels.shape)
    sources[y[centers], x[centers]] = 1
    _spread_heat(labels, sources, heat)

    fields = np.zeros((4, *objects.shape), np.float32)
    _fill_fields(labels, depth, deepest, heat, fields)
    return fields


@inline_kernel
def _own(values: Array, labels: Array, y: int, x: int, label: int) -> float:
    return float(values[y, x]) if labels[y, x] == label else 0.0


@kernel
def _measure_depth(labels: Array, depth: Array) -> None:
    """Fill in the chamfer distance to the outside of each of the framed objects."""
    height, width = labels.shape
    for step in (1, -1):
        for i in range(1, height - 1):
            y = i if step > 0 else height - 1 - i
            for j in range(1, width - 1):
                x = j if step > 0 else width - 1 - j
                k = labels[y, x]
                if k == 0:
                    continue
                least = min(
                    _own(depth, labels, y, x - step, k) + 1,
                    _own(depth, labels, y - step, x, k) + 1,
                    _own(depth, labels, y - step, x - 1, k) + 1.4,
                    _own(depth, labels, y - step, x + 1, k) + 1.4,
                )
                depth[y, x] = least if step > 0 else min(least, depth[y, x])


@kernel
def _spread_heat(labels: Array, sources: Array, heat: Array) -> None:
    """Spread heat within each of the framed objects, sweeping from each corner."""
    height, width = labels.shape
    for sweep in range(_N_SWEEPS):
        for i in range(1, height - 1):
            y = i if sweep % 2 == 0 else height - 1 - i
            for j in range(1, width - 1):
                x = j if (sweep + 1) % 4 < 2 else width - 1 - j
                k = labels[y, x]
                if k == 0:
                    continue
                around = (
                    _own(heat, labels, y - 1, x, k)
                    + _own(heat, labels, y + 1, x, k)
                    + _own(heat, labels, y, x - 1, k)
                    + _own(heat, labels, y, x + 1, k)
                )
                heat[y, x] = around / 4 + sources[y, x]


@kernel
def _fill_fields(
    labels: Array, depth: Array, deepest: Array, heat: Array, fields: Array
) -> None:
    """Fill (4, h, w) fields from (h + 2, w + 2) maps and each label's top depth."""
    for y in range(1, labels.shape[0] - 1):
        for x in range(1, labels.shape[1] - 1):
            k = labels[y, x]
            if k == 0:
                continue
            down = _own(heat, labels, y + 1, x, k) - _own(heat, labels, y - 1, x, k)
            right = _own(heat, labels, y, x + 1, k) - _own(heat, labels, y, x - 1, k)
            length = np.hypot(down, right) + 1e-300
            fields[0, y - 1, x - 1] = 1
            fields[1, y - 1, x - 1] = depth[y, x] / deepest[k]
            fields[2, y - 1, x - 1] = down / length
            fields[3, y - 1, x - 1] = right / length
