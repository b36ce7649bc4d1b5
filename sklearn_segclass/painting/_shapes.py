"""The pixels that the tools for objects and for boxes change."""

import numpy as np
from scipy.ndimage import binary_fill_holes

from sklearn_segclass._core.typing import Array
from sklearn_segclass.painting._chunks import Chunks
from sklearn_segclass.painting._page import Page

Pixels = tuple[Array, ...]  # their indices along each axis

_FRAME_SHARE = 200  # an image is so many times as long as a box's frame is thick


def unused_number(marks: Chunks) -> int:
    """Return the number for a new object."""
    return max(marks.values(), default=0) + 1


def pixels_of(page: Page, number: int) -> Pixels:
    """Return an object's pixels in the frame that is shown."""
    marks, time = page.marks, slice(page.picture.n_time_axes)
    parts = [
        np.argwhere(marks[window] == number) + [span.start for span in window]
        for window in marks.windows_with(number)
        if window[time] == page.view[time]
    ]
    return tuple(np.concatenate([np.empty((0, marks.ndim), int), *parts]).T)


def ringed_by(outline: Pixels) -> Pixels:
    """Return the pixels that lie within an outline, which is in one plane."""
    points = np.column_stack(outline)
    if not len(points):
        return outline
    corner = points.min(axis=0)
    drawn = np.zeros(np.ptp(points, axis=0) + 1, bool)
    drawn[*(points - corner).T] = True
    filled = binary_fill_holes(np.atleast_2d(drawn.squeeze())).reshape(drawn.shape)
    return tuple((np.argwhere(filled & ~drawn) + corner).T)


def frame_of(marks: Chunks, corners: Array) -> Pixels:
    """Return the free pixels on the rim of the box with these (2, 2) corners."""
    inside = np.rint(corners).astype(int).clip(0, np.subtract(marks.shape, 1))
    (top, left), (bottom, right) = inside.min(axis=0), inside.max(axis=0) + 1
    is_free = marks[top:bottom, left:right] == 0
    width = max(marks.shape) // _FRAME_SHARE + 1
    is_free[width:-width, width:-width] = False
    y, x = np.nonzero(is_free)
    return y + top, x + left
