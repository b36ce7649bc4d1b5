"""Dividing an image into windows, and reckoning with them."""

from sklearn_segclass._core.typing import Window

_HELD_SIDE = 4096


def whole(shape: tuple[int, ...]) -> Window:
    """Return the window that holds all of an image."""
    return slice(0, shape[0]), slice(0, shape[1])


def windows_of(shape: tuple[int, ...]) -> list[Window]:
    """Divide a mask into parts that can each be held."""
    return tiles_of(whole(shape), _HELD_SIDE, _HELD_SIDE)


def tiles_of(window: Window, height: int, width: int) -> list[Window]:
    """Divide a window into tiles of at most this size, row by row."""
    rows, columns = (
        [
            slice(start, min(start + side, span.stop))
            for start in range(span.start, span.stop, side)
        ]
        for span, side in zip(window, (height, width), strict=True)
    )
    return [(row, column) for row in rows for column in columns]


def strips_of(window: Window, n_pixels: int, multiple: int = 1) -> list[Window]:
    """Divide a window into strips of about `n_pixels`, a `multiple` of rows high."""
    width = shape_of(window)[1]
    return tiles_of(window, max(n_pixels // (width * multiple), 1) * multiple, width)


def grown(
    window: Window, margin: int, shape: tuple[int, ...], multiple: int = 1
) -> Window:
    """Add a margin and round outwards to a `multiple`, but stay within `shape`."""
    rows, columns = (
        slice(
            max((span.start - margin) // multiple * multiple, 0),
            min(-(-(span.stop + margin) // multiple) * multiple, side),
        )
        for span, side in zip(window, shape[:2], strict=True)
    )
    return rows, columns


def within(window: Window, outer: Window) -> Window:
    """Return where a window lies in the array that holds `outer`."""
    rows, columns = (
        slice(span.start - origin.start, span.stop - origin.start)
        for span, origin in zip(window, outer, strict=True)
    )
    return rows, columns


def shape_of(window: Window) -> tuple[int, int]:
    """Return a window's height and width."""
    return window[0].stop - window[0].start, window[1].stop - window[1].start


def shifted(window: Window, down: int, right: int) -> Window:
    """Move a window."""
    rows, columns = window
    return (
        slice(rows.start + down, rows.stop + down),
        slice(columns.start + right, columns.stop + right),
    )
