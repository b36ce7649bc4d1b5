"""An image that is too large to hold, in a temporary file."""

import math
import tempfile
import weakref
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sklearn_segclass._core.typing import Array, Shape, Window

_HELD_BYTES = 2**24


class Spool:
    """An array on disk, read and written by windows on its first axes.

    The file has no name, so that not even a killed process leaves it behind. It is not
    mapped: mapped pages would count as memory, and a full disk would be a crash.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __getitem__(self, window: Window) -> Array:
        return read_block(self._file, self.shape, self.dtype, window)

    def __setitem__(self, window: Window, values: ArrayLike) -> None:
        shape = _block_shape(window, self.shape)
        block = np.broadcast_to(np.asarray(values, self.dtype), shape)
        for start, run in _runs(np.ascontiguousarray(block), self.shape, window):
            self._file.seek(start)
            self._file.write(run.data)


def read_block(
    file: Any, shape: Shape, dtype: DTypeLike, window: Window, offset: int = 0
) -> Array:
    """Read a window of the array that lies at `offset`; zeros where the file ends."""
    block = np.zeros(_block_shape(window, shape), dtype)
    for start, run in _runs(block, shape, window):
        file.seek(offset + start)
        file.readinto(run.data)
    return block


def _block_shape(window: Window, shape: Shape) -> Shape:
    return *(span.stop - span.start for span in window), *shape[len(window) :]


def _runs(block: Array, shape: Shape, window: Window) -> Iterable[tuple[int, Array]]:
    """Split a window's bytes into runs that lie in one piece, each with its start."""
    if block.size == 0:
        return []
    cut = [axis for axis, side in enumerate(block.shape) if side != shape[axis]]
    starts = np.zeros(1, np.int64)
    for axis in range(max(cut, default=-1) + 1):
        span, stride = window[axis], math.prod(shape[axis + 1 :]) * block.itemsize
        stop = span.start + 1 if axis == cut[-1] else span.stop
        starts = np.add.outer(starts, np.arange(span.start, stop) * stride).ravel()
    runs = block.reshape(len(starts), -1).view(np.uint8)
    return zip(starts.tolist(), runs, strict=True)


Plane: TypeAlias = Array | Spool  # whatever is read and written by window


def scratch(shape: tuple[int, ...], dtype: DTypeLike) -> Plane:
    """Return zeros: in memory if they are few, and otherwise on disk."""
    is_small = math.prod(shape) * np.dtype(dtype).itemsize <= _HELD_BYTES
    return np.zeros(shape, dtype) if is_small else Spool(shape, dtype)
