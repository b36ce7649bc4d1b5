"""The napari layers that show a page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils import Colormap, DirectLabelColormap

from sklearn_segclass._core.typing import Window
from sklearn_segclass.painting._classes import Brush, Color
from sklearn_segclass.painting._page import Page, Point
from sklearn_segclass.painting._picture import Channel
from sklearn_segclass.painting._sliced import Sliced, pyramid_of

_BAND_COLORS = "green", "magenta", "blue"
_DOUBT_COLORS = Colormap([[1, 1, 0, 0], [1, 1, 0, 0.9]], name="doubt")
_BRUSH_SIZE, _PEN_SIZE = 7, 3  # on the screen, at first; the pen outlines objects
_LEAST_ZOOM = 4  # screen pixels for one of the image, at a place that is gone to


class CanvasLayers:
    """From the bottom: the image, the result, the doubt, and the marks.

    Making layers is slow, and loses their settings, so they serve for page after page.
    """

    def __init__(
        self, viewer: Any, page: Page, has_result: bool, has_doubt: bool
    ) -> None:
        self._viewer, self._page = viewer, page
        self._axes = tuple(page.picture.axes)
        self._colors: dict[int, Color] = {}
        self._brush_on_screen: float = _BRUSH_SIZE if has_result else _PEN_SIZE
        self._brush_size: int | None = None  # as it was last set here
        self._images = [self._image(*pair) for pair in enumerate(page.channels)]
        self.result = self.doubt = None
        if has_result:
            self.result = Labels(**self._data(page.result), name="result", opacity=0.35)
            self.result.editable = False
        if has_doubt:
            self.doubt = Image(
                **self._data(page.doubt),
                name="least sure",
                colormap=_DOUBT_COLORS,
                contrast_limits=(0, 255),
                visible=False,
            )
        self.marks = Labels(
            page.marks,
            name="strokes" if has_result else "objects",
            opacity=1 if has_result else 0.5,
            multiscale=False,
            axis_labels=self._axes,
        )
        layers = *self._images, self.result, self.doubt, self.marks
        self.all = [layer for layer in layers if layer is not None]
        for layer in self.all:
            layer.locked = True
            viewer.add_layer(layer)

    def can_show(self, page: Page) -> bool:
        """Tell whether all layers are still there, and suit another page."""
        are_there = all(layer in self._viewer.layers for layer in self.all)
        return are_there and _layout_of(page) == _layout_of(self._page)

    def show(self, page: Page) -> None:
        """Put another page into the same layers."""
        self._page = page
        for layer, channel in zip(self._images, page.channels, strict=True):
            _refill(layer, self._data(channel.values)["data"])
            layer.contrast_limits = layer.contrast_limits_range = channel.limits
        for layer, values in ((self.result, page.result), (self.doubt, page.doubt)):
            if layer is not None:
                _refill(layer, self._data(values)["data"])
                layer.editable = False
        self.put_brush_away()
        _refill(self.marks, page.marks)

    def put_brush_away(self) -> None:
        """Take no more strokes, and forget the history that an undo would replay."""
        self.marks.editable = True  # only a change clears it
        self.marks.editable = self.marks.visible = False

    def remove(self) -> None:
        """Take the layers out again."""
        for layer in self.all[::-1]:
            layer.locked = False
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def color(self, brushes: Sequence[Brush]) -> None:
        """Give the result and the strokes the colours of these brushes."""
        own = {brush.value: brush.color for brush in brushes}
        if self.result is None or own == self._colors:  # as redrawing may be slow
            return
        self._colors = own
        colors: dict[int | None, Any] = {0: (0, 0, 0, 0), None: (1, 1, 1, 1)}
        colors |= {value: np.divide([*rgb, 255], 255) for value, rgb in own.items()}
        for layer in (self.result, self.marks):
            layer.colormap = DirectLabelColormap(color_dict=colors)

    def redraw_answer(self) -> None:
        """Show what the worker has written."""
        for layer in (self.result, self.doubt):
            if layer is not None:
                layer.refresh(thumbnail=False, extent=False)

    def view(self) -> Window:
        """Return the part of the page that is on the screen."""
        shape, dims = self._page.marks.shape, self._viewer.dims
        point = np.rint(self.marks.world_to_data(dims.point)).astype(int)
        corners = np.array([point, point])
        n_others = dims.ndim - len(shape)  # the user may have added layers
        shown = [axis - n_others for axis in dims.displayed if axis >= n_others]
        corners[:, shown] = self.marks.corner_pixels[:, shown]
        first, last = corners.clip(0, np.subtract(shape, 1)).tolist()
        return tuple(slice(a, b + 1) for a, b in zip(first, last, strict=True))

    def fit_brush(self) -> None:
        """Keep the brush's size on the screen, so that zooming in makes it finer."""
        zoom, marks = self._viewer.scene.camera.zoom, self.marks
        if self._brush_size not in (None, marks.brush_size):  # the user changed it
            self._brush_on_screen = marks.brush_size * zoom
        self._brush_size = max(round(self._brush_on_screen / zoom), 1)
        if marks.brush_size != self._brush_size:
            marks.brush_size = self._brush_size

    def show_plane(self, plane: Sequence[int]) -> None:
        """Move the sliders to a plane."""
        for axis, index in enumerate(plane, -len(self._axes)):
            self._viewer.dims.set_point(axis, index)

    def go_to(self, place: Point) -> None:
        """Bring a pixel to the middle of the screen."""
        self.show_plane(place[:-2])
        camera, dims = self._viewer.scene.camera, self._viewer.dims
        point = [*dims.point[: -len(place)], *place]
        camera.center = [point[axis] for axis in dims.displayed]
        camera.zoom = max(camera.zoom, _LEAST_ZOOM)

    def _data(self, values: Sliced) -> dict[str, Any]:
        levels = pyramid_of(values, len(self._axes))
        is_large = len(levels) > 1
        data = levels if is_large else values
        return {"data": data, "multiscale": is_large, "axis_labels": self._axes}

    def _image(self, index: int, channel: Channel) -> Image:
        style: dict[str, Any] = {}
        if len(self._page.channels) > 1:
            is_shown = index < len(_BAND_COLORS)
            color = _BAND_COLORS[index] if is_shown else "gray"
            style = {"colormap": color, "blending": "additive", "visible": is_shown}
        return Image(
            **self._data(channel.values),
            name=channel.name.replace("<", "‹"),  # napari's tooltips take markup
            rgb=channel.values.ndim > len(self._axes),
            contrast_limits=channel.limits,
            **style,
        )


def _refill(layer: Image | Labels, data: Any) -> None:
    """Replace a layer's data. A hidden one would go on stating its old size."""
    was_visible, layer.visible = layer.visible, True
    layer.data = data
    layer.visible = was_visible


def _layout_of(page: Page) -> Any:
    """Return what cannot be changed in layers once they are made."""
    channels = [(channel.name, channel.values.ndim) for channel in page.channels]
    is_large = len(pyramid_of(page.marks, page.marks.ndim)) > 1
    return page.picture.axes, page.picture.dtype, is_large, channels
