"""Arrays whose values are put together only when a part of them is asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Shape

_LARGEST_LEVEL = 2048  # pixels a side, up to which a plane needs no smaller copies
# napari reads the last level only once, so it must be too small ever to be shown.
_LAST_LEVEL = 64


class Sliced(ABC):
    """Takes whole numbers and rising slices as indices, which is all a viewer needs."""

    shape: Shape
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @abstractmethod
    def read(self, spans: Sequence[range]) -> Array:
        """Return the values at some indices along each axis."""

    def __getitem__(self, index: Any) -> Array:
        parts = self._parts(index)
        kept = (slice(None) if isinstance(part, slice) else 0 for part in parts)
        return self.read(self._spans(parts))[*kept]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype, copy=copy)

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        """Give plain values, so that a layer's duplicate has no tie to the project."""
        return self[:]

    def _parts(self, index: Any) -> list[Any]:
        """Return one number or slice for each axis."""
        parts = list(index) if isinstance(index, tuple) else [index]
        if not any(part is Ellipsis for part in parts):
            parts.append(Ellipsis)
        at = [part is Ellipsis for part in parts].index(True)
        parts[at : at + 1] = [slice(None)] * (self.ndim + 1 - len(parts))
        return parts

    def _spans(self, parts: list[Any]) -> list[range]:
        found = [range(n)[part] for n, part in zip(self.shape, parts, strict=True)]
        return [x if isinstance(x, range) else range(x, x + 1) for x in found]


class Thinned(Sliced):
    """Every so many values of another array, by a step for each axis."""

    def __init__(self, base: Sliced, steps: Sequence[int]) -> None:
        self._base = base
        pairs = zip(base.shape, steps, strict=True)
        self._kept = [range(0, side, step) for side, step in pairs]
        self.shape, self.dtype = tuple(map(len, self._kept)), base.dtype

    def read(self, spans: Sequence[range]) -> Array:
        pairs = zip(self._kept, spans, strict=True)
        return self._base.read([kept[as_slice(span)] for kept, span in pairs])


def pyramid_of(base: Sliced, n_axes: int) -> list[Sliced]:
    """Return an array and, if its planes are large, ever smaller views of them.

    The rows and the columns are the last of its first `n_axes` axes.
    """
    levels, steps = [base], [1] * base.ndim
    plane = slice(n_axes - 2, n_axes)
    if max(base.shape[plane]) > _LARGEST_LEVEL:
        while max(levels[-1].shape[plane]) > _LAST_LEVEL:
            steps[plane] = [2 ** len(levels)] * 2
            levels.append(Thinned(base, steps))
    return levels


def as_slice(span: range) -> slice:
    """Return the slice that picks the same indices."""
    return slice(span.start, span.stop, span.step)
