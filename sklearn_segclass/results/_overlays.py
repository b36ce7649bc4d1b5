"""Pictures on which a user checks the results."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.image import outlined, stretched, tinted
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import OpenImage, thinned

_PIXELS_FOR_PREVIEW, _PREVIEW_SIDE = 2**24, 2048
_MOST_BANDS = 6
_PANELS, _PANELS_ACROSS, _PANEL_SIDE, _GAP = 6, 3, 1024, 4


def preview_step(shape: tuple[int, ...]) -> int:
    """Return every how manieth row and column of an image its picture shows."""
    is_large = shape[0] * shape[1] >= _PIXELS_FOR_PREVIEW
    return -(-max(shape) // _PREVIEW_SIDE) if is_large else 1


def overlay(source: Source, labels: Plane, palette: Array | None = None) -> Array:
    """Draw on an image in which the dimmest objects show too.

    Labels get thin outlines or, with a `palette`, their colours. Of a stack, some
    planes are shown side by side; of a series, the middle planes of some frames.
    """
    frames, outer = source.frames(), labels.shape[:-2]
    shape = labels.shape[-2:]
    step = -(-max(shape) // _PANEL_SIDE) if outer else preview_step(shape)
    panels, maps = [], []
    for place in _places(outer):
        frame, depth = (place[0], place[1:]) if len(frames) > 1 else (0, place)
        with frames[frame].open() as image:
            is_photo = image.dtype == np.uint8 and image.n_bands == 3
            panels.append(thinned(_at(depth, partial(_floats, image)), shape, step))
        maps.append(thinned(_at(place, labels.__getitem__), shape, step))
    picture = stretched(_sheet(panels, np.nan), keeps_hue=is_photo)
    if palette is None:
        drawn = outlined(picture, _sheet(maps, 0), width=1)
    else:
        drawn = tinted(picture, _sheet(maps, 0), palette)
    if outer:
        drawn[~_sheet([np.ones(own.shape, bool) for own in maps], False)] = 255
    return drawn


def _places(outer: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Choose planes evenly along the first axis, in the middle of any other."""
    if not outer:
        return [()]
    n_shown = min(outer[0], _PANELS)
    firsts = ((2 * k + 1) * outer[0] // (2 * n_shown) for k in range(n_shown))
    return [(first, *(side // 2 for side in outer[1:])) for first in firsts]


def _at(
    place: tuple[int, ...], read: Callable[[Window], Array]
) -> Callable[[Window], Array]:
    """Return the reader of one plane."""
    plane = tuple(slice(index, index + 1) for index in place)
    return lambda window: read(plane + window)[(0,) * len(place)]


def _floats(image: OpenImage, window: Window) -> Array:
    samples = image.read(window)
    bands = samples.bands[..., :_MOST_BANDS].astype(np.float32)
    absent = samples.absent()
    if absent is not None:
        bands[absent] = np.nan
    return bands


def _sheet(panels: list[Array], between: float) -> Array:
    """Lay (h, w, ...) panels out in rows, with gaps."""
    if len(panels) == 1:
        return panels[0]
    height, width, *bands = panels[0].shape
    n_across = min(len(panels), _PANELS_ACROSS)
    n_down = math.ceil(len(panels) / n_across)
    shape = n_down * (height + _GAP) - _GAP, n_across * (width + _GAP) - _GAP, *bands
    sheet = np.full(shape, between, panels[0].dtype)
    for index, panel in enumerate(panels):
        row, column = divmod(index, n_across)
        top, left = row * (height + _GAP), column * (width + _GAP)
        sheet[top : top + height, left : left + width] = panel
    return sheet
