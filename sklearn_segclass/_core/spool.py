"""An image that is too large to hold, in a temporary file."""

import math
import tempfile
import weakref
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sklearn_segclass._core.typing import Array, Window

_HELD_BYTES = 2**24


class Spool:
    """An (H, W, ...) array on disk, read and written by window.

    The file has no name, so that not even a killed process leaves it behind. It is not
    mapped: mapped pages would count as memory, and a full disk would be a crash.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __getitem__(self, window: Window) -> Array:
        values = np.zeros(self._shape_of(window), self.dtype)
        for y, line in enumerate(values, window[0].start):
            self._seek(y, window[1].start)
            self._file.readinto(line.view(np.uint8).data)
        return values

    def __setitem__(self, window: Window, values: ArrayLike) -> None:
        lines = np.broadcast_to(np.asarray(values, self.dtype), self._shape_of(window))
        for y, line in enumerate(lines, window[0].start):
            self._seek(y, window[1].start)
            self._file.write(line.tobytes())

    def _shape_of(self, window: Window) -> tuple[int, ...]:
        return *(span.stop - span.start for span in window), *self.shape[2:]

    def _seek(self, y: int, x: int) -> None:
        pixel_bytes = math.prod(self.shape[2:]) * self.dtype.itemsize
        self._file.seek((y * self.shape[1] + x) * pixel_bytes)


Plane: TypeAlias = Array | Spool  # whatever is read and written by window


def scratch(shape: tuple[int, ...], dtype: DTypeLike) -> Plane:
    """Return zeros: in memory if they are few, and otherwise on disk."""
    is_small = math.prod(shape) * np.dtype(dtype).itemsize <= _HELD_BYTES
    return np.zeros(shape, dtype) if is_small else Spool(shape, dtype)
