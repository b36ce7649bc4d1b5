"""Shrinking an image by averaging, without Pillow's copy of all its pixels."""

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel


def shrink_by_area(image: Array, shape: tuple[int, int]) -> Array:
    """Give each new pixel the mean of the area that it covers in (h, w, 3) bytes."""
    out = np.empty((*shape, 3), np.uint8)
    line = np.empty(image[0].size, np.float32)
    _shrink(for_kernel(image).reshape(len(image), -1), line, out)
    return out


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
