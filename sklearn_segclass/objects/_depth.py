"""How deep each pixel lies within its patch, without the ripples of a rough edge."""

import math

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.windows import grown, shape_of, within
from sklearn_segclass.objects._distances import distances
from sklearn_segclass.objects._strips import strips, zeros_like

_SMOOTHING = 0.12  # against rough edges, as a share of a patch's radius
_LEAST_SIGMA, _MOST_SIGMA, _REACH = 0.4, 2, 5  # in pixels


def smooth_depth(patches: Plane, n_patches: int, sides: Array) -> Plane:
    """Return the distance to the background, blurred within each patch on its own.

    `sides` are those of a pixel, of which the last is 1.
    """
    depth = distances(patches, sides)
    radii = radii_of(patches, n_patches, depth)
    sigmas = (_SMOOTHING * radii).clip(_LEAST_SIGMA, _MOST_SIGMA)
    weights = _bells(sigmas / sides[:, None].astype(np.float32))

    blurred = _blurred_plane if len(sides) == 2 else _blurred_volume
    smooth = zeros_like(patches, np.float32)
    for strip in strips(patches):
        smooth[strip] = blurred(patches, depth, strip, weights)
    return smooth


def radii_of(parts: Plane, n_parts: int, depth: Plane) -> Array:
    """Return the greatest depth in each of the parts 0..n."""
    radii = np.zeros(n_parts + 1, np.float32)
    for strip in strips(parts):
        _raise(
            for_kernel(parts[strip]).ravel(), for_kernel(depth[strip]).ravel(), radii
        )
    return radii


def _bells(sigmas: Array) -> Array:
    """Return the (..., 2 * _REACH + 1) weights of a Gaussian blur for each sigma."""
    weights = np.exp(-((np.arange(-_REACH, _REACH + 1) / sigmas[..., None]) ** 2) / 2)
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.where(weights < 1e-6, 0, weights).astype(np.float32)


def _with_reach(plane: Plane, strip: Window) -> Array:
    """Return a strip with `_REACH` more pixels all round; the border is repeated."""
    window = grown(strip, _REACH, plane.shape)
    beyond = [
        (_REACH - (inner.start - outer.start), _REACH - (outer.stop - inner.stop))
        for inner, outer in zip(strip, window, strict=True)
    ]
    return for_kernel(np.pad(plane[window], beyond, "edge"))


def _blurred_plane(
    patches: Plane, depth: Plane, strip: Window, weights: Array
) -> Array:
    """Blur a strip's depths, by the (2, n, 2 * _REACH + 1) weights of its patches."""
    window = grown(strip, _REACH, patches.shape)
    numbers, values = for_kernel(patches[window]), for_kernel(depth[window])
    blurred = np.zeros(shape_of(window), np.float32)
    line = np.empty(patches.shape[1] + 2 * _REACH, np.float32)
    _blur(numbers, values, weights[0], line, blurred)
    return blurred[within(strip, window)]


def _blurred_volume(
    patches: Plane, depth: Plane, strip: Window, weights: Array
) -> Array:
    """Do the same for a volume, in which the axes take turns."""
    numbers, values = _with_reach(patches, strip), _with_reach(depth, strip)
    inner = slice(_REACH, -_REACH)
    values = _along(numbers, values, weights[0], 0)[inner]
    for axis in (1, 2):
        values = _along(numbers[inner], values, weights[axis], axis)
    return values[:, inner, inner]


def _along(numbers: Array, values: Array, weights: Array, axis: int) -> Array:
    blurred = np.zeros(numbers.shape, np.float32)
    step = math.prod(numbers.shape[axis + 1 :])
    flat = for_kernel(numbers).ravel(), for_kernel(values).ravel()
    _blur_along(*flat, weights, step, blurred.ravel())
    return blurred


@kernel
def _raise(parts: Array, depth: Array, radii: Array) -> None:
    """Raise each part's radius to the depth of its deepest pixel; both are flat."""
    for i in range(len(parts)):
        if depth[i] > radii[np.uint32(parts[i])]:
            radii[np.uint32(parts[i])] = depth[i]


@kernel
def _blur_along(
    patches: Array, depth: Array, weights: Array, step: int, blurred: Array
) -> None:
    """Blur flat depths along the axis of this `step`. Its margins are left wrong."""
    for i in range(_REACH * step, len(patches) - _REACH * step):
        k = patches[i]
        if k == 0:
            continue
        total = np.float32(0)
        for j in range(2 * _REACH + 1):
            other = np.uint64(i + (j - _REACH) * step)
            total += weights[k, j] * depth[other] * np.float32(patches[other] == k)
        blurred[i] = total


@kernel
def _blur(
    patches: Array, depth: Array, weights: Array, line: Array, blurred: Array
) -> None:
    """Blur (h, w) depths, a run of one patch at a time: first down, and then across."""
    height, width = patches.shape
    for y in range(height):
        start = 0
        for stop in range(1, width + 1):
            k = patches[y, stop - 1]
            if stop < width and patches[y, stop] == k:
                continue
            if k:
                _blur_down(patches, depth, weights[k], k, y, start, stop, line)
                _blur_across(line[start:], weights[k], blurred[y, start:stop])
            start = stop


@inline_kernel
def _blur_down(
    patches: Array,
    depth: Array,
    weights: Array,
    k: int,
    y: int,
    start: int,
    stop: int,
    line: Array,
) -> None:
    """Blur patch `k` around a run into a padded line. The border is repeated."""
    height, width = patches.shape
    first, end = max(start - _REACH, 0), min(stop + _REACH, width)
    totals = line[first + _REACH : end + _REACH]
    totals[:] = 0
    for i in range(2 * _REACH + 1):
        row, weight = min(max(y + i - _REACH, 0), height - 1), weights[i]
        numbers, values = patches[row, first:end], depth[row, first:end]
        for x in range(len(totals) if weight else 0):
            totals[x] += weight * values[x] * np.float32(numbers[x] == k)
    line[:_REACH] = totals[0]
    line[width + _REACH :] = totals[-1]


@inline_kernel
def _blur_across(line: Array, weights: Array, blurred: Array) -> None:
    for x in range(len(blurred)):
        total = np.float32(0)
        for j in range(2 * _REACH + 1):
            total += weights[j] * line[np.uint64(x + j)]
        blurred[x] = total
