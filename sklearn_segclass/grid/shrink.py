"""Shrinking an image by averaging, without Pillow's copy of all its pixels."""

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.enlarge import nearest_cells


def shrink_by_area(image: Array, shape: Shape) -> Array:
    """Give each new pixel the mean of the area that it covers in (h, w, 3) bytes."""
    out = np.empty((*shape, 3), np.uint8)
    line = np.empty(image[0].size, np.float32)
    _shrink(for_kernel(image).reshape(len(image), -1), line, out)
    return out


def shrink_bands(bands: Array, missing: Array | None, shape: tuple[int, ...]) -> Array:
    """Average (H, W, n_bands) values of any type, leaving out (H, W) missing pixels.

    Each pixel counts towards the one new pixel in which its centre lies.
    """
    present = np.ones(bands.shape[:-1], bool) if missing is None else ~missing
    counts = _cell_sums(present, shape).clip(1)
    out = np.empty((*shape, bands.shape[-1]), bands.dtype)
    for k in range(bands.shape[-1]):
        means = _cell_sums(np.where(present, bands[..., k], 0), shape) / counts
        out[..., k] = means if bands.dtype.kind == "f" else np.rint(means)
    return out


def shrink_missing(missing: Array | None, shape: tuple[int, ...]) -> Array | None:
    """Return the new pixels that hold nothing but missing ones, if there are any."""
    if missing is None or missing.shape == shape:
        return missing
    is_empty = _cell_sums(~missing, shape) == 0
    return is_empty if is_empty.any() else None


def _cell_sums(values: Array, shape: tuple[int, ...]) -> Array:
    for axis, n_cells in enumerate(shape):
        cells = nearest_cells(n_cells, values.shape[axis])
        starts = cells.searchsorted(np.arange(n_cells))
        values = np.add.reduceat(values, starts, axis, float)
    return values


@kernel
def _shrink(rows: Array, line: Array, out: Array) -> None:
    """Average (H, 3 * W) bytes down into `line`, then across into (h, w, 3)."""
    height, width = len(rows), len(line) // 3
    tall, wide = height / out.shape[0], width / out.shape[1]
    share, half = np.float32(1 / (tall * wide)), np.float32(0.5)
    for i in range(out.shape[0]):
        for k in range(len(line)):
            line[k] = 0
        for y in range(int(i * tall), min(int(np.ceil((i + 1) * tall)), height)):
            row = rows[y]
            weight = np.float32(min((i + 1) * tall, y + 1) - max(i * tall, y))
            for k in range(len(line)):
                line[k] += weight * np.float32(row[k])
        # Walk along the line; a pixel that a border cuts goes to both sides of it.
        x, r, g, b = np.uint64(0), np.float32(0), np.float32(0), np.float32(0)
        for j in range(out.shape[1]):
            last = np.uint64(3 * min(int((j + 1) * wide), width - 1))
            one, two = np.uint64(1), np.uint64(2)
            while x < last:
                r, g, b = r + line[x], g + line[x + one], b + line[x + two]
                x += np.uint64(3)
            cut = np.float32((j + 1) * wide - last / 3)
            parts = cut * line[x], cut * line[x + one], cut * line[x + two]
            out[i, j, 0] = np.int32((r + parts[0]) * share + half)
            out[i, j, 1] = np.int32((g + parts[1]) * share + half)
            out[i, j, 2] = np.int32((b + parts[2]) * share + half)
            r, g, b = -parts[0], -parts[1], -parts[2]
