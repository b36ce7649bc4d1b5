"""A mask that lists its labelled pixels, for images too large to look through."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import shape_of
from sklearn_segclass.io.masks import MaskReader, PreparedMask, class_values, with_value


class Strokes(PreparedMask):
    """The labelled pixels of an image, to be given to `fit` in place of a mask.

    It teaches just what the mask would. But `fit` need not search the image for the
    labels, so its time does not grow with the image's size.

    Parameters
    ----------
    shape : sequence of int
        The image's height and width, or a stack's depth, height and width.
    points : array-like of shape (n_points, n_axes)
        The index of each labelled pixel, as ``np.argwhere`` gives it.
    classes : array-like of shape (n_points,)
        The class of each. Of a pixel that is listed twice, the last one counts.

    Examples
    --------
    >>> from sklearn_segclass.labeling import Strokes
    >>> strokes = Strokes((10_000, 10_000), [[5, 7], [5, 8]], [0, 1])
    >>> strokes.read((slice(5, 6), slice(6, 10))).tolist()
    [[-1, 0, 1, -1]]
    """

    def __init__(
        self, shape: Sequence[int], points: ArrayLike, classes: ArrayLike
    ) -> None:
        sides: Any = tuple(int(side) for side in shape)
        self.points, self.classes = _checked(sides, points, classes)
        super().__init__(sides, self._open)

    def __repr__(self) -> str:
        return f"<Strokes of {len(self.points):,} pixels in {self.shape}>"

    def fingerprinted(self) -> Any:
        """Return what a cache tells these strokes by."""
        return self.shape, self.points, self.classes

    def read(self, window: Window, unlabelled: Any = -1) -> Array:
        """Return a window of the mask, with `unlabelled` between the strokes."""
        is_inside = np.ones(len(self.points), bool)
        for indices, span in zip(self.points.T, window, strict=True):
            is_inside &= (span.start <= indices) & (indices < span.stop)
        places = self.points[is_inside] - [span.start for span in window]
        blank = with_value(
            np.zeros(1, self.classes.dtype), np.ones(1, bool), unlabelled
        )
        mask = np.full(shape_of(window), blank[0], blank.dtype)
        mask[*places.T] = self.classes[is_inside]
        return mask

    def touched(self, sides: Shape) -> list[Window]:
        """Return those of the image's tiles, of these sides, that hold a label."""
        counts = -(-np.array(self.shape) // sides)
        numbers = np.ravel_multi_index(tuple((self.points // sides).T), counts)
        starts = np.column_stack(np.unravel_index(np.unique(numbers), counts)) * sides
        stops = np.minimum(starts + sides, self.shape)
        corners = zip(starts.tolist(), stops.tolist(), strict=True)
        return [tuple(map(slice, start, stop)) for start, stop in corners]

    def _open(self) -> contextlib.AbstractContextManager[MaskReader]:
        return contextlib.nullcontext(self.read)


def _checked(
    shape: Shape, points: ArrayLike, classes: ArrayLike
) -> tuple[Array, Array]:
    """Return copies of the (n, n_axes) points and the (n,) classes."""
    points, classes = np.array(points), np.array(classes)
    if points.size == classes.size == 0:
        return np.empty((0, len(shape)), np.intp), np.empty(0, int)
    if classes.ndim != 1 or points.shape != (len(classes), len(shape)):
        raise ValueError(
            f"Strokes in shape {shape} need points of shape (n, {len(shape)}) and n "
            f"classes; got shapes {points.shape} and {classes.shape}."
        )
    if points.dtype.kind not in "iu" or (points < 0).any() or (points >= shape).any():
        raise ValueError(f"points must be whole-number indices into shape {shape}.")
    return points.astype(np.intp), class_values(classes, "classes")
