"""What the user says about the object: a box around it, and strokes."""

from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import MaskRules

_UNLABELLED = -1, 255
_SURROUNDINGS = 0.25  # of a box's side: how far beyond it the photo is looked at


class Hints(NamedTuple):
    """A box and strokes, in the pixels of one image."""

    shape: Shape
    box: Window | None
    on_object: Array  # (n, 2) rows and columns
    on_background: Array

    @classmethod
    def read(cls, box: Any, strokes: Any, photo: Source, shape: Shape) -> Self:
        """Check the arguments of `cut_out`."""
        on_object = on_background = np.empty((0, 2), np.intp)
        if strokes is not None:
            on_object, on_background = _read_strokes(strokes, photo, shape)
        if box is not None:
            return cls(shape, _read_box(box, shape), on_object, on_background)
        if not len(on_object):
            raise ValueError(
                "Nothing says which object to cut out. Give box=(top, left, bottom, "
                "right), or strokes that hold 1 somewhere on the object."
            )
        return cls(shape, None, on_object, on_background)

    def surroundings(self) -> Window:
        """Return the part of the image that bears on the object."""
        if self.box is None:
            return whole(self.shape)
        window = []
        for side, length in zip(self.box, self.shape, strict=True):
            margin = int(np.ceil(_SURROUNDINGS * (side.stop - side.start)))
            start, stop = max(side.start - margin, 0), min(side.stop + margin, length)
            window.append(slice(start, stop))
        return tuple(window)

    def within(self, window: Window) -> Self:
        """Return the hints for a part of the image that holds the box."""
        corner = [side.start for side in window]
        shape = tuple(side.stop - side.start for side in window)

        def moved(points: Array) -> Array:
            points = points - corner
            return points[((points >= 0) & (points < shape)).all(axis=1)]

        box = self.box and tuple(
            slice(side.start - start, side.stop - start)
            for side, start in zip(self.box, corner, strict=True)
        )
        return type(self)(shape, box, moved(self.on_object), moved(self.on_background))

    def scaled(self, shape: Shape) -> Self:
        """Return the hints for the same image at another size."""
        if shape == self.shape:
            return self
        scale = np.divide(shape, self.shape)
        box = self.box and tuple(
            slice(int(side.start * factor), min(int(np.ceil(side.stop * factor)), end))
            for side, factor, end in zip(self.box, scale, shape, strict=True)
        )

        def moved(points: Array) -> Array:
            cells = ((points + 0.5) * scale).astype(np.intp)
            distinct = np.unique(np.ravel_multi_index(tuple(cells.T), shape))
            return np.column_stack(np.unravel_index(distinct, shape))

        return type(self)(shape, box, moved(self.on_object), moved(self.on_background))

    def impose(self, values: Array, full: Any) -> None:
        """Put 0 outside the box and on background strokes, and `full` on the others."""
        if self.box is not None:
            rows, columns = self.box
            values[: rows.start] = values[rows.stop :] = 0
            values[:, : columns.start] = values[:, columns.stop :] = 0
        values[tuple(self.on_background.T)] = 0
        values[tuple(self.on_object.T)] = full


def _read_box(box: Any, shape: Shape) -> Window:
    """Return the pixels of the photo that the box covers, wholly or in part."""
    corners = np.asarray(box)
    is_numbers = corners.shape == (4,) and corners.dtype.kind in "iuf"
    if not (is_numbers and np.isfinite(corners).all()):
        raise ValueError(
            f"box must be four numbers, (top, left, bottom, right); got {box!r}."
        )
    first, last = corners.astype(float).reshape(2, 2)
    starts, stops = np.floor(first).clip(0, shape), np.ceil(last).clip(0, shape)
    if (first >= last).any() or (starts >= stops).any():
        raise ValueError(
            f"The box {tuple(corners.tolist())} holds no pixel of a photo of shape "
            f"{shape}. Its order is (top, left, bottom, right)."
        )
    return tuple(slice(int(a), int(b)) for a, b in zip(starts, stops, strict=True))


def _read_strokes(strokes: Any, photo: Source, shape: Shape) -> tuple[Array, Array]:
    """Return the (n, 2) pixels on the object, and those on the background."""
    meaning = "1 on the object, 0 on the background, and -1 or 255 elsewhere"
    values = MaskRules().read(strokes, photo, shape).ravel()
    if values.dtype.kind not in "iu":
        raise ValueError(f"strokes must hold {meaning}; got {values.dtype} values.")
    marked = np.flatnonzero(np.isin(values, _UNLABELLED, invert=True, kind="sort"))
    marks = values[marked]
    others = marks[(marks != 0) & (marks != 1)]
    if len(others):
        raise ValueError(f"strokes must hold {meaning}; got {others[0]}.")
    if not marks.any() and len(marks) > len(values) / 2:
        raise ValueError(
            f"strokes must hold {meaning}, but most pixels are 0 and none is 1."
        )
    points = np.column_stack(np.unravel_index(marked, shape))
    return points[marks == 1], points[marks == 0]
