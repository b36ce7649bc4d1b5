"""Kernels on stacks of planes: 3x3 convolution, its gradient, and rescaling.

A stack is a float32 array ``(channels, height + 2, width + 2)`` with a frame of
zeros. Flattened, a pixel's neighbours lie at fixed offsets, so a convolution is
one long loop that vectorises.
"""

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel

CHANNEL_GROUP = 4  # output channels that `_convolve` fills at once
_STRETCH = 1024  # pixels per pass, to stay in the first-level cache

_Taps = tuple[float, float, float]


def new_planes(channels: int, height: int, width: int) -> Array:
    """Return a stack of zeros."""
    return np.zeros((channels, height + 2, width + 2), np.float32)


def interior(planes: Array) -> Array:
    """Return a view of a stack without its frame."""
    return planes[:, 1:-1, 1:-1]


def convolve(planes: Array, weights: Array, bias: Array, floor: float) -> Array:
    """Correlate with ``(outputs, inputs, 9)`` weights; clip below at `floor`."""
    fits = weights.shape[1:] == (len(planes), 9) and bias.shape == weights.shape[:1]
    if not fits or len(weights) % CHANNEL_GROUP:
        raise ValueError("The layers of this network do not fit together.")
    out = np.empty((len(weights), *planes.shape[1:]), np.float32)
    weights, bias, pitch = for_kernel(weights), for_kernel(bias), planes.shape[2]
    _convolve(_flat(planes), pitch, weights, bias, np.float32(floor), _flat(out))
    return out


def weight_gradient(planes: Array, error: Array) -> Array:
    """Return the (outputs, inputs, 9) gradient, given that of the output stack."""
    gradient = np.zeros((len(error), len(planes), 9), np.float32)
    _weight_gradient(_flat(planes), planes.shape[2], _flat(error), gradient)
    return gradient


def shrink(planes: Array, factor: float) -> Array:
    """Return the stack of `factor` times the sum of each 2x2 block."""
    channels, height, width = interior(planes).shape
    out = new_planes(channels, (height + 1) // 2, (width + 1) // 2)
    _shrink(planes, np.float32(factor), out)
    return out


def plus_doubled(planes: Array, coarse: Array, factor: float) -> Array:
    """Return `planes` plus `factor` times `coarse`, doubled in size."""
    if len(planes) != len(coarse):
        raise ValueError("The layers of this network do not fit together.")
    out = planes.copy()
    _plus_doubled(coarse, np.float32(factor), out)
    return out


def _flat(planes: Array) -> Array:
    """Return a stack as (channels, n) rows, with its frame."""
    return planes.reshape(len(planes), -1)


@inline_kernel
def _three(values: Array, i: int) -> _Taps:
    return values[i], values[i + 1], values[i + 2]


@inline_kernel
def _dot(p: _Taps, w: _Taps) -> float:
    return p[0] * w[0] + p[1] * w[1] + p[2] * w[2]


@kernel
def _convolve(
    planes: Array,
    pitch: int,
    weights: Array,
    bias: Array,
    floor: np.float32,
    out: Array,
) -> None:
    """Fill flat (outputs, n) planes from flat (inputs, n) ones, `pitch` to a row."""
    n_pixels = planes.shape[1] - 2 * (pitch + 1)
    for start in range(0, n_pixels, _STRETCH):
        n = min(_STRETCH, n_pixels - start)
        center = start + pitch + 1
        for o in range(0, len(weights), CHANNEL_GROUP):
            out0, out1 = out[o, center:], out[o + 1, center:]
            out2, out3 = out[o + 2, center:], out[o + 3, center:]
            for i in range(n):
                out0[i] = out1[i] = out2[i] = out3[i] = 0
            for c in range(len(planes)):
                for dy in range(3):  # twelve weights a pass fit in the registers
                    row, k = planes[c, start + dy * pitch :], 3 * dy
                    w0, w1 = _three(weights[o, c], k), _three(weights[o + 1, c], k)
                    w2, w3 = _three(weights[o + 2, c], k), _three(weights[o + 3, c], k)
                    for i in range(n):
                        pixels = _three(row, i)
                        out0[i] += _dot(pixels, w0)
                        out1[i] += _dot(pixels, w1)
                        out2[i] += _dot(pixels, w2)
                        out3[i] += _dot(pixels, w3)
            for j in range(CHANNEL_GROUP):
                sums, offset = out[o + j, center:], bias[o + j]
                for i in range(n):
                    sums[i] = max(sums[i] + offset, floor)
    for o in range(len(out)):  # the frame
        for i in range(pitch):
            out[o, i] = out[o, out.shape[1] - pitch + i] = 0
        for i in range(pitch, out.shape[1], pitch):
            out[o, i - 1] = out[o, i] = 0


@kernel
def _weight_gradient(planes: Array, pitch: int, error: Array, out: Array) -> None:
    """Add to (outputs, inputs, 9) `out`, from flat planes and their flat error."""
    n_pixels = planes.shape[1] - 2 * (pitch + 1)
    for start in range(0, n_pixels, _STRETCH):
        n = min(_STRETCH, n_pixels - start)
        for c in range(len(planes)):
            for o in range(len(error)):
                errors = error[o, start + pitch + 1 :]
                for dy in range(3):
                    row = planes[c, start + dy * pitch :]
                    left = middle = right = np.float32(0)
                    for i in range(n):
                        left += errors[i] * row[i]
                        middle += errors[i] * row[i + 1]
                        right += errors[i] * row[i + 2]
                    out[o, c, 3 * dy] += left
                    out[o, c, 3 * dy + 1] += middle
                    out[o, c, 3 * dy + 2] += right


@kernel
def _shrink(planes: Array, factor: np.float32, out: Array) -> None:
    """Fill the interior of a stack from one of twice the size."""
    for c in range(len(out)):
        for y in range(out.shape[1] - 2):
            top, low = planes[c, 2 * y + 1, 1:], planes[c, 2 * y + 2, 1:]
            row = out[c, y + 1, 1:]
            for x in range(out.shape[2] - 2):
                total = top[2 * x] + top[2 * x + 1] + low[2 * x] + low[2 * x + 1]
                row[x] = factor * total


@kernel
def _plus_doubled(coarse: Array, factor: np.float32, out: Array) -> None:
    """Add to the interior of a stack one of half the size."""
    width = out.shape[2] - 2
    for c in range(len(out)):
        for y in range(out.shape[1] - 2):
            source, row = coarse[c, y // 2 + 1, 1:], out[c, y + 1, 1:]
            for x in range((width + 1) // 2):
                row[2 * x] += factor * source[x]
                row[2 * x + 1] += factor * source[x]
            row[width] = 0
