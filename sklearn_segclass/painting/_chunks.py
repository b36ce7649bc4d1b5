"""A mask that is mostly zero, so that work on it grows only with what was painted."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.io.masks import TILE_SIDE as SIDE
from sklearn_segclass.painting._sliced import Sliced, as_slice

Key = tuple[int, ...]  # a chunk's plane, if there are several, its row and its column
_Value = TypeVar("_Value")


class Chunks(Sliced):
    """An array of planes, of which only the squares that are not all zero are held.

    A chunk is replaced and never changed, so other threads may read at any time.

    Attributes
    ----------
    before_change : callable
        Is called before each write, whether of a brush, a fill or an undo.
    last_change : Window or None
        Where the last write was.
    """

    def __init__(self, shape: Shape, dtype: DTypeLike = np.uint8) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.before_change: Callable[[], None] = lambda: None
        self.last_change: Window | None = None
        self._chunks: dict[Key, Array] = {}
        self._derived: dict[Callable[[Array], Any], dict[Key, tuple[Array, Any]]] = {}

    def read(self, spans: Sequence[range]) -> Array:
        values = np.zeros([len(span) for span in spans], self.dtype)
        for key, in_values, in_chunk in _pieces(spans):
            chunk = self._chunks.get(key)
            if chunk is not None:
                values[in_values] = chunk[in_chunk]
        return values

    def __getitem__(self, index: Any) -> Array:
        if not _is_points(index):
            return super().__getitem__(index)
        box, inner = _boxed(index)
        return self[box][inner]

    def __setitem__(self, index: Any, values: ArrayLike) -> None:
        if _is_points(index):
            index, inner = _boxed(index)
            part = self[index]
            part[inner] = values
            values = part
        self.before_change()
        parts = self._parts(index)
        spans = self._spans(parts)
        self.last_change = tuple(map(as_slice, spans))
        sides = [len(span) for span in spans]
        kept = [n for n, x in zip(sides, parts, strict=True) if isinstance(x, slice)]
        values = np.broadcast_to(values, kept).reshape(sides)
        blank = np.zeros((SIDE, SIDE), self.dtype)
        for key, in_values, in_chunk in _pieces(spans):
            chunk = self._chunks.get(key, blank).copy()
            chunk[in_chunk] = values[in_values]
            if chunk.any():
                self._chunks[key] = chunk
            else:
                self._chunks.pop(key, None)

    def snapshot(self) -> Self:
        """Return a copy, which takes no memory until either is changed."""
        copy = type(self)(self.shape, self.dtype)
        copy._chunks, copy._derived = self._chunks.copy(), self._derived
        return copy

    def mapped(self, function: Callable[[Array], _Value]) -> dict[Key, _Value]:
        """Return `function` of each chunk, calling it only for those that changed."""
        known, found = self._derived.get(function, {}), {}
        for key, chunk in self._chunks.copy().items():
            is_known = key in known and known[key][0] is chunk
            found[key] = known[key] if is_known else (chunk, function(chunk))
        self._derived[function] = found
        return {key: value for key, (_, value) in found.items()}

    def values(self) -> set[int]:
        """Return the values that occur, but for zero."""
        return set().union(*self.mapped(_values_in).values())

    def windows_with(self, value: int) -> list[Window]:
        """Return the windows of the chunks in which a value occurs."""
        sides = (1,) * (self.ndim - 2) + (SIDE, SIDE)
        return [
            tuple(slice(i * n, (i + 1) * n) for i, n in zip(key, sides, strict=True))
            for key, values in self.mapped(_values_in).items()
            if value in values
        ]

    def erase(self, value: int) -> None:
        """Put zero wherever there is this value."""
        for window in self.windows_with(value):
            part = self[window]
            self[window] = np.where(part == value, 0, part)

    def clear(self) -> None:
        """Put zero everywhere."""
        self._chunks = {}


def _is_points(index: Any) -> bool:
    """Tell an index that lists pixels, by one array for each axis."""
    return isinstance(index, tuple) and all(np.ndim(part) == 1 for part in index)


def _boxed(points: tuple[Array, ...]) -> tuple[Window, tuple[Array, ...]]:
    """Return the window around some pixels, and their indices within it."""
    box = tuple(slice(x.min(), x.max() + 1) if len(x) else slice(0, 0) for x in points)
    return box, tuple(x - span.start for x, span in zip(points, box, strict=True))


def _values_in(chunk: Array) -> set[int]:
    return set(np.unique(chunk[chunk != 0]).tolist())


def _pieces(spans: Sequence[range]) -> Iterator[tuple[Key, Any, Any]]:
    """Yield the chunks that these indices meet, with their part of either array."""
    planes = [[(i, at, None) for at, i in enumerate(span)] for span in spans[:-2]]
    for piece in product(*planes, *map(_cuts, spans[-2:])):
        key, in_values, in_chunk = zip(*piece, strict=True)
        yield key, in_values, in_chunk[-2:]


def _cuts(span: range) -> list[tuple[int, slice, slice]]:
    """Do the same along the rows, or along the columns."""
    cuts, start = [], 0
    while start < len(span):
        number = span[start] // SIDE
        stop = bisect_left(span, (number + 1) * SIDE)
        first, last = span[start] % SIDE, span[stop - 1] % SIDE
        inner = as_slice(range(first, last + 1, span.step))
        cuts.append((number, slice(start, stop), inner))
        start = stop
    return cuts
