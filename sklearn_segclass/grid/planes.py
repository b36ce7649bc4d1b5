"""Stacks of float32 planes, (n_planes, h, w), at several strides.

Cell ``i`` of a stack with stride ``s`` lies on pixel ``i * s``. All grids therefore
nest, and enlarging in several steps gives just what enlarging at once does.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.windows import shape_of, whole

CELL = 4  # the stride of the finest grid that is coarser than the pixels
_BINOMIAL = np.array([6, 4, 1], np.float32) / 16  # Burt and Adelson's, from its centre
_FILL_LEVELS = 5


class Planes(NamedTuple):
    """Values of shape (n_planes, h, w), one for every `stride` pixels."""

    values: Array
    stride: int

    def crop(self, window: Window) -> "Planes":
        """Return the cells around a window of pixels, which must start on a cell."""
        top, left = (span.start // self.stride for span in window)
        shape = cells_in(shape_of(window), self.stride)
        return Planes(with_rim(self.values, top, left, shape), self.stride)


def with_rim(values: Array, top: int, left: int, shape: tuple[int, ...]) -> Array:
    """Copy a window of (n, h, w) values. Past their rim, the last cell is repeated."""
    out = np.empty((len(values), *shape), np.float32)
    _copy_window(for_kernel(values), top, left, out)
    return out


def interpolate(stacks: list[Planes], y: Array, x: Array, first: int) -> Array:
    """Return (n, first + n_planes) values at n pixels; the `first` stay unset."""
    n_columns = first + sum(len(planes.values) for planes in stacks)
    table = np.empty((len(y), n_columns), np.float32)
    for values, stride in stacks:
        _interpolate(values, stride, y, x, table, first)
        first += len(values)
    return table


def mix(weights: Array, values: Array) -> Array:
    """Apply (n_inputs, n_outputs) weights to (n_inputs, h, w) values."""
    mixed = weights.T @ values.reshape(len(values), -1)
    return mixed.reshape(-1, *values.shape[1:])


def project(
    stacks: list[Planes], weights: Array, bias: Array, shape: tuple[int, ...]
) -> Array:
    """Apply a linear layer to all planes, on the finest cells of a window of `shape`.

    The layer commutes with enlarging, so each stack is projected at its own stride.
    """
    ends = accumulate((len(planes.values) for planes in stacks), initial=0)
    rows_of = (weights[start:stop] for start, stop in pairwise(ends))
    parts = list(zip(stacks, rows_of, strict=True))
    total = None
    for stride in sorted({CELL, *(planes.stride for planes in stacks)}, reverse=True):
        own = [part for part in parts if part[0].stride == stride]
        if own:
            values = np.concatenate([planes.values for planes, _ in own])
            level = mix(np.concatenate([rows for _, rows in own]), values)
        else:
            level = np.zeros((len(bias), *cells_in(shape, stride)), np.float32)
        if total is not None:
            add_enlarged(total.values, total.stride // stride, level)
        total = Planes(level, stride)
    level += bias[:, None, None]
    return level


def cells_in(shape: tuple[int, ...], stride: int) -> tuple[int, int]:
    """Return the rows and columns of cells that enclose a window of this shape."""
    return -(-shape[0] // stride) + 1, -(-shape[1] // stride) + 1


def gaussian_taps(sigma: float, n_sigmas: float = 3) -> Array:
    """Return one half of a Gaussian, from its centre out to `n_sigmas`."""
    taps = np.exp(-0.5 * (np.arange(int(n_sigmas * sigma + 0.5) + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


def blur(
    values: Array, taps: Array, step: int = 1, window: Window | None = None
) -> Array:
    """Filter (n, h, w) values by the taps; keep every `step`-th cell of a window."""
    rows, columns = window or whole(values.shape[1:])
    height, width = shape_of((rows, columns))
    out = np.empty((len(values), -(-height // step), -(-width // step)), np.float32)
    lines = (
        np.empty(width + 2 * (len(taps) - 1), np.float32),
        np.empty(width, np.float32),
    )
    _blur(for_kernel(values), taps, step, rows.start, columns.start, *lines, out)
    return out


def halve(values: Array) -> Array:
    """Return the next level of the pyramid of (n, h, w) values."""
    return blur(values, _BINOMIAL, 2)


def add_enlarged(
    coarse: Array, factor: int, out: Array, top: int = 0, rectify: bool = False
) -> None:
    """Enlarge (n, h, w) values and add them to `out`, whose first row is `top`."""
    lines = np.empty((2, coarse.shape[2] * factor), np.float32)
    floor = np.float32(0 if rectify else np.finfo(np.float32).min)
    _add_enlarged(coarse, factor, top, floor, lines[0], lines[1], out)


def fill_missing(values: Array, missing: Array | None) -> Array:
    """Continue (n, h, w) values into the (h, w) missing pixels; far inside, with 0.

    A filter that straddles the rim of a hole then sees no edge there.
    """
    if missing is None:
        return values
    weighted = np.concatenate([values, np.ones_like(values[:1])])
    weighted[:, missing] = 0
    return _filled(weighted, _FILL_LEVELS)


def _filled(weighted: Array, n_levels: int) -> Array:
    """Make up each cell's lack of weight from the next level of the pyramid.

    `weighted` is (n + 1, h, w), with the weights last; the result is (n, h, w).
    """
    filled = np.zeros_like(weighted[:-1])
    if n_levels:
        add_enlarged(_filled(halve(weighted), n_levels - 1), 2, filled)
    weight = np.maximum(weighted[-1], np.float32(0.25))
    filled *= 1 - weighted[-1] / weight
    filled += weighted[:-1] / weight
    return filled


@kernel
def _copy_window(values: Array, top: int, left: int, out: Array) -> None:
    """Fill (n, h, w) `out` from the cell (top, left) of (n, H, W) values on."""
    height, width = values.shape[1:]
    n_before = min(max(-left, 0), out.shape[2])
    for plane in range(len(out)):
        for y in range(out.shape[1]):
            row, target = values[plane, min(max(top + y, 0), height - 1)], out[plane, y]
            inside, rest = row[max(left, 0) :], target[n_before:]
            for x in range(n_before):
                target[x] = row[0]
            for x in range(min(len(inside), len(rest))):
                rest[x] = inside[x]
            for x in range(len(inside), len(rest)):
                rest[x] = row[width - 1]


@kernel
def _blur(
    values: Array,
    taps: Array,
    step: int,
    top: int,
    left: int,
    line: Array,
    result: Array,
    out: Array,
) -> None:
    """Filter (n, h, w) values down into `line`, which overhangs, then across."""
    height, width = values.shape[1:]
    radius = len(taps) - 1
    start = max(left - radius, 0)
    first = start - (left - radius)
    inside = line[first : first + width - start]
    for plane in range(len(values)):
        cells = values[plane]
        for row in range(out.shape[1]):
            y = top + row * step
            _scale(cells[y][start:], taps[0], inside)
            for k in range(1, radius + 1):
                above, below = cells[max(y - k, 0)], cells[min(y + k, height - 1)]
                _add_pair(above[start:], below[start:], taps[k], inside)
            for x in range(first):
                line[x] = inside[0]
            for x in range(first + len(inside), len(line)):
                line[x] = inside[-1]
            target = out[plane, row] if step == 1 else result
            _scale(line[radius:], taps[0], target)
            for k in range(1, radius + 1):
                _add_pair(line[radius - k :], line[radius + k :], taps[k], target)
            if step > 1:
                for x in range(out.shape[2]):
                    out[plane, row, x] = target[x * step]


@inline_kernel
def _scale(values: Array, factor: np.float32, out: Array) -> None:
    """Fill (n,) `out` with the first n values, times a factor."""
    for x in range(len(out)):
        out[x] = factor * values[x]


@inline_kernel
def _add_pair(first: Array, second: Array, factor: np.float32, out: Array) -> None:
    """Add to (n,) `out` the first n values of two lines, times a factor."""
    for x in range(len(out)):
        out[x] += factor * (first[x] + second[x])


@kernel
def _add_enlarged(
    coarse: Array,
    factor: int,
    top: int,
    floor: np.float32,
    upper: Array,
    lower: Array,
    out: Array,
) -> None:
    """Add to (n, H, W) `out`; `upper` and `lower` hold two stretched rows."""
    last = coarse.shape[1] - 1
    for plane in range(len(out)):
        _stretch(coarse[plane, top // factor], factor, lower)
        for row in range(out.shape[1]):
            cell, offset = divmod(top + row, factor)
            if row == 0 or offset == 0:
                upper, lower = lower, upper
                _stretch(coarse[plane, min(cell + 1, last)], factor, lower)
            share, target = np.float32(offset / factor), out[plane, row]
            for x in range(len(target)):
                value = target[x] + upper[x] + share * (lower[x] - upper[x])
                target[x] = max(value, floor)


@inline_kernel
def _stretch(cells: Array, factor: int, out: Array) -> None:
    """Interpolate (n,) cells into (n * factor,) `out`."""
    last = len(cells) - 1
    if factor == CELL:  # the common case, with a constant that lets the loop vectorise
        for i in range(last):
            rise = np.float32(1 / CELL) * (cells[i + 1] - cells[i])
            for offset in range(CELL):
                out[CELL * i + offset] = cells[i] + np.float32(offset) * rise
    else:
        for offset in range(factor):
            share, target = np.float32(offset / factor), out[offset::factor]
            for i in range(last):
                target[i] = cells[i] + share * (cells[i + 1] - cells[i])
    for offset in range(factor):
        out[factor * last + offset] = cells[last]


@kernel
def _interpolate(
    values: Array, stride: int, ys: Array, xs: Array, out: Array, column: int
) -> None:
    """Write (k, h, w) values at (n,) places into k columns of `out`."""
    n_planes, height, width = values.shape
    for i in range(len(ys)):
        y, x, row = ys[i] // stride, xs[i] // stride, out[i, column:]
        down, across = np.float32(ys[i] / stride - y), np.float32(xs[i] / stride - x)
        # Unsigned, they need no test for counting from the end.
        top, bottom = np.uintp(y), np.uintp(min(y + 1, height - 1))
        left, right = np.uintp(x), np.uintp(min(x + 1, width - 1))
        for plane in range(n_planes):
            cells = values[plane]
            upper = cells[top, left] + across * (cells[top, right] - cells[top, left])
            lower = cells[bottom, left]
            lower += across * (cells[bottom, right] - lower)
            row[plane] = upper + down * (lower - upper)
