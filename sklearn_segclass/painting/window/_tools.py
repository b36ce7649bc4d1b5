"""What a drag does besides painting.

A tool runs just before napari's own: up to its first ``yield`` on the press, and after
its last on the release. So what it adds is undone together with the stroke.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.layers import Labels

from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._cut_mode import BOX
from sklearn_segclass.painting._object_mode import DELETE, DRAW, GROW
from sklearn_segclass.painting._page import Page
from sklearn_segclass.painting._shapes import (
    frame_of,
    pixels_of,
    ringed_by,
    unused_number,
)

Tool = Callable[[Page, Labels, Any], Iterator[None]]

_LONGEST_CLICK = 4  # pixels on the screen; a longer drag moves the image


def tool_of(brush: Brush) -> Tool:
    """Return the tool of a brush. A class with the same name and colour has none."""
    tools = (DRAW, _draw), (GROW, _grow), (DELETE, _delete), (BOX, _box)
    return next((tool for own, tool in tools if own is brush), _paint)


def _paint(page: Page, marks: Labels, event: Any) -> Iterator[None]:
    yield
    while event.type == "mouse_move":
        yield


def _draw(page: Page, marks: Labels, event: Any) -> Iterator[None]:
    number = unused_number(page.marks)
    if marks.mode in ("paint", "polygon"):
        marks.selected_label = number
    yield from _paint(page, marks, event)
    if marks.mode == "paint":
        marks.data_setitem(ringed_by(pixels_of(page, number)), number)


def _grow(page: Page, marks: Labels, event: Any) -> Iterator[None]:
    if marks.mode == "paint":
        under = marks.get_value(event.position, world=True)
        marks.selected_label = under or unused_number(page.marks)
    yield from _paint(page, marks, event)


def _delete(page: Page, marks: Labels, event: Any) -> Iterator[None]:
    under, start = marks.get_value(event.position, world=True), np.array(event.pos)
    yield from _paint(page, marks, event)
    is_click = np.linalg.norm(event.pos - start) <= _LONGEST_CLICK
    if under and is_click and marks.mode == "pan_zoom":
        marks.data_setitem(pixels_of(page, under), 0)


def _box(page: Page, marks: Labels, event: Any) -> Iterator[None]:
    start = marks.world_to_data(event.position)
    marks.preserve_labels = marks.mode == "paint"  # the drag must not wipe strokes out
    yield from _paint(page, marks, event)
    marks.preserve_labels = False
    if marks.mode == "paint":
        corners = np.array([start, marks.world_to_data(event.position)])
        marks.data_setitem(pixels_of(page, BOX.value), 0)
        marks.data_setitem(frame_of(page.marks, corners), BOX.value)
