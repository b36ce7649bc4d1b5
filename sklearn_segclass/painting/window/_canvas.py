"""What happens on napari's canvas: the layers, the strokes and the view."""

from collections.abc import Callable, Iterator
from typing import Any

from qtpy.QtCore import QObject, QTimer

from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._mode import Mode
from sklearn_segclass.painting._object_mode import DELETE
from sklearn_segclass.painting._page import Page
from sklearn_segclass.painting._session import Session
from sklearn_segclass.painting.window._brush_list import BrushList, Guard
from sklearn_segclass.painting.window._layers import CanvasLayers
from sklearn_segclass.painting.window._tools import tool_of

_LOOK_MS = 100  # between looks at which part is on the screen
_PAUSE_MS = 700  # a stroke that rests for so long is saved and answered as it is


class Canvas(QObject):
    """Keeps a viewer's layers in step with a session's page."""

    def __init__(
        self, viewer: Any, session: Session, brushes: BrushList, guarded: Guard
    ) -> None:
        super().__init__(brushes)
        self._viewer, self._session, self._brushes = viewer, session, brushes
        self._guarded = guarded
        self.keys: dict[str, Callable[[], None]] = {}
        # They are set only while they show the session's page.
        self.layers: CanvasLayers | None = None
        self._kept: CanvasLayers | None = None
        self._kept_for: Mode | None = None
        self._is_dragging = False
        self._shown_name: str | None = None
        self._last_place: tuple[Any, ...] = ()
        self._ending = self._timer(guarded(self._end_stroke), once=True)
        self._redrawing = self._timer(self._redraw, once=True)
        self._looking = self._timer(self._look, once=False)
        viewer.layers.events.removed.connect(self._reopen_if_lost)
        # napari would draw a dark box behind the brush's circle, over what is aimed at.
        circle = viewer.canvas.overlays.get("_brush_circle")
        if circle is not None:
            circle.box = False

    def show_page(self) -> None:
        """Show the session's page. While it is being read, the last image stays."""
        session, page = self._session, self._session.page
        self._leave_page()
        if page is None:
            if not session.is_opening:
                self.clear()
            return
        layers = self._kept
        if layers and self._kept_for is session.mode and layers.can_show(page):
            layers.show(page)
        else:
            self.clear()
            layers = self._new_layers(page)
        self._restore_place(layers, page)
        layers.color(session.mode.brushes)
        self.layers = layers
        self.take_up(self._brushes.chosen)
        self._looking.start(_LOOK_MS)

    def clear(self) -> None:
        """Take the layers away."""
        self._leave_page()
        layers, self._kept = self._kept, None
        if layers is not None:
            layers.remove()

    def stop(self) -> None:
        """Take no more strokes, as they would not be saved."""
        if self.layers is not None:
            self.layers.marks.editable = False
        for timer in (self._ending, self._redrawing, self._looking):
            timer.stop()
        self._viewer.layers.events.removed.disconnect(self._reopen_if_lost)
        self.layers = None

    def take_up(self, brush: Brush) -> None:
        """Make the next drag paint with a brush."""
        if self.layers is None:
            return
        marks = self.layers.marks
        self._viewer.layers.selection.active = marks
        marks.editable = marks.visible = True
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

    def _new_layers(self, page: Page) -> CanvasLayers:
        session = self._session
        has_objects = session.mode is session.objects
        has_doubt = session.mode is session.classes
        layers = CanvasLayers(self._viewer, page, not has_objects, has_doubt)
        self._kept, self._kept_for = layers, session.mode
        marks = layers.marks
        marks.mouse_drag_callbacks.insert(0, self._follow_drag)
        if not has_objects:
            marks.events.selected_label.connect(self._mark_brush)
        marks.events.data.connect(self._reopen)
        for key, action in self.keys.items():
            marks.bind_key(key, lambda _, action=action: action())
        return layers

    def _leave_page(self) -> None:
        self._looking.stop()
        layers, self.layers = self.layers, None
        if layers is not None:
            camera = self._viewer.scene.camera
            plane = [span.start for span in layers.view()[:-2]]
            self._last_place = camera.center, camera.zoom, plane
            layers.put_brush_away()

    def _restore_place(self, layers: CanvasLayers, page: Page) -> None:
        """Stay where the user was in the same image; show all of another."""
        self._viewer.reset_view()
        plane = page.picture.first_plane()
        if page.name == self._shown_name:
            camera = self._viewer.scene.camera
            camera.center, camera.zoom, plane = self._last_place
        layers.show_plane(plane)
        self._shown_name = page.name

    def _follow_drag(self, marks: Any, event: Any) -> Iterator[None]:
        """Run before napari's own tool, on the press, on each move and on release."""
        self._look()
        page = self._session.page
        if page is None:
            return
        self._is_dragging = True
        yield from tool_of(self._brushes.chosen)(page, marks, event)
        self._is_dragging = False
        self._guarded(self._end_stroke)()

    def _end_stroke(self) -> None:
        self._ending.stop()
        self._look()
        self._session.end_stroke()

    def _look(self) -> None:
        if self.layers is not None:
            self.layers.fit_brush()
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
        """Open the page again: strokes on any other array would not be saved."""
        if self.layers is not None:
            QTimer.singleShot(0, self._reopen_now)

    def _reopen_now(self) -> None:
        if self.layers is not None:
            self._guarded(self._session.open)()
