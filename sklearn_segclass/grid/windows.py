"""Dividing a plane or a stack into windows, and reckoning with them."""

import math
from collections.abc import Sequence
from itertools import product

from sklearn_segclass._core.typing import Shape, Window

_HELD_PIXELS = 2**24


def whole(shape: Shape) -> Window:
    """Return the window that holds all pixels. `shape` has no axis for bands."""
    return tuple(slice(0, side) for side in shape)


def windows_of(shape: Shape) -> list[Window]:
    """Divide a mask into parts that can each be held."""
    side = math.isqrt(_HELD_PIXELS)
    plane = min(shape[-2], side) * min(shape[-1], side)
    sides = _HELD_PIXELS // max(plane, 1), side, side
    return tiles_of(whole(shape), *sides[-len(shape) :])


def tiles_of(window: Window, *sides: int) -> list[Window]:
    """Divide a window into tiles of at most these sides, the last axis fastest."""
    spans = (
        [
            slice(start, min(start + side, span.stop))
            for start in range(span.start, span.stop, side)
        ]
        for span, side in zip(window, sides, strict=True)
    )
    return list(product(*spans))


def strips_of(window: Window, n_pixels: int, multiple: int = 1) -> list[Window]:
    """Divide a window along its first axis into strips of about `n_pixels`.

    A strip is a `multiple` of rows high or, in a stack, of planes deep.
    """
    others = shape_of(window)[1:]
    thickness = max(n_pixels // (math.prod(others) * multiple), 1) * multiple
    return tiles_of(window, thickness, *others)


def grown(
    window: Window,
    margin: int | Sequence[int],
    shape: Shape,
    multiple: int | Sequence[int] = 1,
) -> Window:
    """Add a margin and round outwards to a `multiple`, but stay within `shape`.

    `margin` and `multiple` are each one number, or one for each axis.
    """
    margins = _for_each_axis(margin, window)
    multiples = _for_each_axis(multiple, window)
    spans = []
    for span, side, extra, step in zip(window, shape, margins, multiples, strict=False):
        start = (span.start - extra) // step * step
        stop = -(-(span.stop + extra) // step) * step
        spans.append(slice(max(start, 0), min(stop, side)))
    return tuple(spans)


def within(window: Window, outer: Window) -> Window:
    """Return where a window lies in the array that holds `outer`."""
    return shifted(window, *(-span.start for span in outer))


def shape_of(window: Window) -> Shape:
    """Return the length of each of a window's sides."""
    return tuple(span.stop - span.start for span in window)


def shifted(window: Window, *steps: int) -> Window:
    """Move a window by so many pixels along each axis."""
    return tuple(
        slice(span.start + step, span.stop + step)
        for span, step in zip(window, steps, strict=True)
    )


def _for_each_axis(value: int | Sequence[int], window: Window) -> Sequence[int]:
    return value if isinstance(value, Sequence) else [value] * len(window)
