"""Bringing planes or stacks to another grid over the same extent, by windows."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.windows import shape_of, whole


class Resampling(NamedTuple):
    """Linear interpolation from a grid of one shape to another; averages, if coarser.

    A pixel's value does not depend on the window in which it is asked for.
    """

    old: Shape
    new: Shape

    def reversed(self) -> "Resampling":
        """Return the way back."""
        return Resampling(self.new, self.old)

    def nearest(self, *indices: Array) -> tuple[Array, ...]:
        """Return the new pixels in which the centres of old ones lie, axis by axis."""
        return tuple(
            (2 * index + 1) * n_new // (2 * n_old)
            for index, n_old, n_new in zip(indices, self.old, self.new, strict=True)
        )

    def matching(self, window: Window) -> Window:
        """Return the window of the new grid that lies most like one of the old."""
        spans = []
        for span, n_old, n_new in zip(window, self.old, self.new, strict=True):
            start = min(round(span.start * n_new / n_old), n_new - 1)
            spans.append(slice(start, max(round(span.stop * n_new / n_old), start + 1)))
        return tuple(spans)

    def needs(self, window: Window) -> Window:
        """Return the window of the old grid that bears on one of the new."""
        if self.old == self.new:
            return window
        return tuple(
            slice(int(indices.min()), int(indices.max()) + 1)
            for indices, _ in map(_taps, self.old, self.new, window)
        )

    def apply(self, values: Array, window: Window | None = None) -> Array:
        """Turn float32 (n, ...) values, of what a window `needs`, into its own."""
        if self.old == self.new:
            return values
        window = window or whole(self.new)
        if len(window) == 3:
            return self._apply_to_stack(values, window)
        (rows, down), (columns, across) = map(_taps, self.old, self.new, window)
        out = np.empty((len(values), *shape_of(window)), np.float32)
        line = np.empty(values.shape[2], np.float32)
        rows, columns = rows - rows.min(), columns - columns.min()
        if (rows.max() + 1, columns.max() + 1) != values.shape[1:]:
            raise ValueError(f"Values of shape {values.shape} do not fit the window.")
        _resample(for_kernel(values), rows, down, columns, across, line, out)
        return out

    def _apply_to_stack(self, values: Array, window: Window) -> Array:
        """Mix the old planes that make up each new one, and resample that."""
        in_plane = Resampling(self.old[1:], self.new[1:])
        planes, weights = _taps(self.old[0], self.new[0], window[0])
        planes -= planes.min()
        out = np.empty((len(values), *shape_of(window)), np.float32)
        for z in range(out.shape[1]):
            mixed = np.einsum("t,ntyx->nyx", weights[:, z], values[:, planes[:, z]])
            out[:, z] = in_plane.apply(mixed, window[1:])
        return out


def _taps(n_old: int, n_new: int, span: slice) -> tuple[Array, Array]:
    """Return the (n_taps, n) old pixels that make up n new ones, and their weights."""
    if n_old == n_new:
        same = np.arange(span.start, span.stop, dtype=np.uint32)[None]
        return same, np.ones(same.shape, np.float32)
    step = n_old / n_new
    radius = max(step, 1)
    centers = (np.arange(span.start, span.stop) + 0.5) * step - 0.5
    first = np.floor(centers - radius).astype(np.intp) + 1
    indices = first + np.arange(int(np.ceil(2 * radius)))[:, None]
    weights = (radius - abs(indices - centers)).clip(0)
    weights /= weights.sum(axis=0)
    return indices.clip(0, n_old - 1).astype(np.uint32), weights.astype(np.float32)


@kernel
def _resample(
    values: Array,
    rows: Array,
    down: Array,
    columns: Array,
    across: Array,
    line: Array,
    out: Array,
) -> None:
    """Filter (n, h, w) values down into (w,) `line`, and then across into `out`."""
    for plane in range(len(out)):
        for y in range(out.shape[1]):
            target = out[plane, y]
            for x in range(len(line)):
                line[x] = 0
            for x in range(len(target)):
                target[x] = 0
            for tap in range(len(rows)):
                source, weight = values[plane, rows[tap, y]], down[tap, y]
                for x in range(len(line)):
                    line[x] += weight * source[x]
            for tap in range(len(columns)):
                for x in range(len(target)):
                    target[x] += across[tap, x] * line[columns[tap, x]]
