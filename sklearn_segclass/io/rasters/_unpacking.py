"""Decoding each plane once, where a small window costs as much as a wide one."""

from collections.abc import Callable

from numpy.typing import DTypeLike

from sklearn_segclass._core.spool import scratch
from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import shape_of, strips_of, whole

_BYTES_AT_ONCE = 2**24


class Unpacked:
    """The planes that have been decoded so far, in a temporary file if they are many.

    Parameters
    ----------
    shape : tuple of int
        The spatial axes, and then the number of samples.
    dtype : dtype
    n_rows : int
        How many rows are stored in one piece.
    """

    def __init__(self, shape: Shape, dtype: DTypeLike, n_rows: int) -> None:
        self._room = scratch(shape, dtype)
        n_pixels = _BYTES_AT_ONCE // (shape[-1] * self._room.dtype.itemsize)
        self._strips = strips_of(whole(shape[-3:-1]), n_pixels, n_rows)
        self._done: set[int] = set()

    def read(self, window: Window, decode: Callable[[Window], Array]) -> Array:
        """Return a window, after decoding those of its planes that are new."""
        if shape_of(window) == self._room.shape[:-1] and not self._done:
            return decode(window)
        is_stack = len(window) == 3
        for z in range(window[0].start, window[0].stop) if is_stack else [0]:
            if z in self._done:
                continue
            for strip in self._strips:
                block = (slice(z, z + 1), *strip) if is_stack else strip
                self._room[block] = decode(block)
            self._done.add(z)
        return self._room[window]
