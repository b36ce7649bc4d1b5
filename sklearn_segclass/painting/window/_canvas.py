"""What happens on napari's canvas: the layers, the strokes and the view."""

from collections.abc import Callable, Iterator
from typing import Any

from qtpy.QtCore import QObject, QTimer

from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._object_mode import (
    DELETE,
    DRAW,
    pixels_of,
    ringed_by,
    unused_number,
)
from sklearn_segclass.painting._session import Session
from sklearn_segclass.painting.window._brush_list import BrushList, Guard
from sklearn_segclass.painting.window._layers import Layers

_LOOK_MS = 100  # between looks at which part is on the screen
_PAUSE_MS = 700  # a stroke that rests for so long is saved and answered as it is
_BRUSH_ON_SCREEN, _PEN_ON_SCREEN = 7, 3  # pixels at first; the pen outlines objects
_MOST_CLICK_MOVES = 2


class Canvas(QObject):
    """Keeps a viewer's layers in step with a session's page."""

    def __init__(
        self, viewer: Any, session: Session, brushes: BrushList, guarded: Guard
    ) -> None:
        super().__init__(brushes)
        self._viewer, self._session, self._brushes = viewer, session, brushes
        self._guarded = guarded
        self.layers: Layers | None = None
        self._is_dragging = False
        self._shown_name: str | None = None
        self._last_place: tuple[Any, ...] = ()
        self._brush_sizes: dict[str, int] = {}  # by the name of the layer
        self._ending = self._timer(guarded(self._end_stroke), once=True)
        self._redrawing = self._timer(self._redraw, once=True)
        self._looking = self._timer(self._look, once=False)

    def show_page(self) -> None:
        """Replace the layers by those of the session's page, if it has one."""
        self.clear()
        session, page = self._session, self._session.page
        if page is None:
            return
        has_objects = session.mode is session.objects
        has_doubt = session.mode is session.classes
        self.layers = layers = Layers(self._viewer, page, not has_objects, has_doubt)
        layers.color(session.mode.brushes)
        layers.add()
        self._restore_place(layers, page.name, page.picture.first_plane())
        marks = layers.marks
        on_screen = _PEN_ON_SCREEN if has_objects else _BRUSH_ON_SCREEN
        size = max(round(on_screen / max(self._viewer.scene.camera.zoom, 0.5)), 1)
        marks.brush_size = self._brush_sizes.get(marks.name, size)
        self.take_up(self._brushes.chosen)
        marks.mouse_drag_callbacks.insert(0, self._follow_drag)
        # Painting on any other array, or on no layer, would not be saved.
        marks.events.data.connect(self._reopen)
        self._viewer.layers.events.removed.connect(self._reopen_if_lost)
        if has_objects:
            marks.mouse_drag_callbacks.insert(0, self._edit_object)
        else:
            marks.events.selected_label.connect(self._mark_brush)
        self._looking.start(_LOOK_MS)

    def clear(self) -> None:
        """Take the layers away, but remember the view and the size of the brush."""
        self._looking.stop()
        layers, self.layers = self.layers, None
        if layers is not None:
            camera = self._viewer.scene.camera
            plane = [span.start for span in layers.view()[:-2]]
            self._last_place = camera.center, camera.zoom, plane
            self._brush_sizes[layers.marks.name] = layers.marks.brush_size
            self._viewer.layers.events.removed.disconnect(self._reopen_if_lost)
            layers.remove()

    def stop(self) -> None:
        """Take no more strokes, as they would not be saved."""
        if self.layers is not None:
            self.layers.marks.editable = False
        for timer in (self._ending, self._redrawing, self._looking):
            timer.stop()
        self.layers = None

    def take_up(self, brush: Brush) -> None:
        """Make the next drag paint with a brush."""
        if self.layers is None:
            return
        marks = self.layers.marks
        self._viewer.layers.selection.active = marks
        marks.visible = True
        marks.selected_label = brush.value
        marks.mode = "pan_zoom" if brush is DELETE else "paint"

    def marks_changed(self) -> None:
        """End the stroke soon, unless the mouse is still at it."""
        self._ending.start(_PAUSE_MS if self._is_dragging else 0)

    def answered(self) -> None:
        """Redraw the result, once for all tiles that have come meanwhile."""
        if not self._redrawing.isActive():
            self._redrawing.start(0)

    def _timer(self, action: Callable[[], None], once: bool) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(once)
        timer.timeout.connect(action)
        return timer

    def _restore_place(self, layers: Layers, name: str, plane: Any) -> None:
        """Stay where the user was in the same image; show all of another."""
        self._viewer.reset_view()
        if name == self._shown_name:
            camera = self._viewer.scene.camera
            camera.center, camera.zoom, plane = self._last_place
        layers.show_plane(plane)
        self._shown_name = name

    def _follow_drag(self, marks: Any, event: Any) -> Iterator[None]:
        """Run before napari's own tool, on the press, on each move and on release."""
        self._is_dragging = True
        yield
        while event.type == "mouse_move":
            yield
        self._is_dragging = False
        self._guarded(self._end_stroke)()

    def _edit_object(self, marks: Any, event: Any) -> Iterator[None]:
        """Pick the number that a stroke paints; at its end, fill or delete."""
        self._look()
        brush, page = self._brushes.chosen, self._session.page
        under = marks.get_value(event.position, world=True)
        if marks.mode in ("paint", "polygon"):
            is_new = brush is DRAW or not under
            marks.selected_label = unused_number(marks.data) if is_new else under
        n_moves = 0
        yield
        while event.type == "mouse_move":
            n_moves += 1
            yield
        is_click = n_moves <= _MOST_CLICK_MOVES and marks.mode == "pan_zoom"
        if page and brush is DRAW and marks.mode == "paint":
            number = marks.selected_label
            marks.data_setitem(ringed_by(pixels_of(page, number)), number)
        elif page and brush is DELETE and is_click and under:
            marks.data_setitem(pixels_of(page, under), 0)

    def _end_stroke(self) -> None:
        self._ending.stop()
        self._look()
        self._session.end_stroke()

    def _look(self) -> None:
        if self.layers is not None:
            self._session.look_at(self.layers.view())

    def _redraw(self) -> None:
        if self.layers is not None:
            self.layers.redraw_answer()

    def _mark_brush(self, event: Any) -> None:
        self._brushes.mark(event.source.selected_label)

    def _reopen_if_lost(self, event: Any) -> None:
        if self.layers is not None and event.value is self.layers.marks:
            self._reopen()

    def _reopen(self) -> None:
        QTimer.singleShot(0, self._reopen_now)

    def _reopen_now(self) -> None:
        if self.layers is not None:
            self._guarded(self._session.open)()
