"""The controls beside the canvas."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QComboBox, QProgressBar, QTabBar, QVBoxLayout, QWidget

from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._mode import ModelMode
from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._session import Session
from sklearn_segclass.painting._worker import Listener, message_of
from sklearn_segclass.painting.window._brush_list import BrushList
from sklearn_segclass.painting.window._canvas import Canvas
from sklearn_segclass.painting.window._controls import (
    ADVICE,
    ERROR,
    Note,
    button,
    row,
)

_KEYS = (
    "Space and drag: move · wheel: zoom\n"
    "E: erase · P: paint · [ ]: brush size\n"
    "Ctrl+Z: undo · R: hide the result"
)


class Panel(QWidget, Listener):
    """Turns clicks into calls of a session, and shows what that has to say."""

    _posted = Signal(object)

    def __init__(self, viewer: Any, project: Project, n_jobs: int) -> None:
        super().__init__()
        self._viewer, self._is_closed = viewer, False
        self._posted.connect(self._make_call, Qt.ConnectionType.QueuedConnection)
        self.session = session = Session(project, self, self._posted.emit, n_jobs)
        guarded = self.guarded

        self.advice, self.status, self.error = Note(ADVICE), Note(), Note(ERROR)
        self.tabs = QTabBar()
        for mode in session.modes:
            self.tabs.addTab(mode.title)
        self.tabs.setCurrentIndex(session.modes.index(session.mode))
        self.tabs.currentChanged.connect(guarded(self._change_mode))
        self.brushes = BrushList(session, guarded, self._take_up)
        self.canvas = Canvas(viewer, session, self.brushes, guarded)

        self._names = list(project.images)
        self.images = QComboBox()
        self.images.setMinimumContentsLength(12)
        self.images.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.images.addItems(self._names)
        self.images.activated.connect(guarded(self._step, 0))
        self.images.activated.connect(self.brushes.list.setFocus)  # it passes keys on
        self.back_button = button("◀", guarded(self._step, -1), "The image before (,)")
        self.next_button = button("▶", guarded(self._step, 1), "The next image (.)")
        self.doubt_button = button("Go to the least sure place (U)", self._go_to_doubt)
        self.learn_button = button("Learn from my corrections", guarded(session.learn))
        self.save_button = button("", guarded(session.save))
        self.apply_button = button("Apply to the folder", guarded(session.apply))
        self.bar = QProgressBar()
        self.stop_button = button("Stop", session.stop_errand)
        self._errand_row = row(self.bar, self.stop_button)
        self._lay_out()

        self.canvas.keys = {
            "U": self._go_to_doubt,
            "R": self._toggle_result,
            ",": guarded(self._step, -1),
            ".": guarded(self._step, 1),
        }
        self.busy_changed()
        guarded(session.open)()
        self.fail("\n".join(project.warnings[:3]))

    def guarded(self, action: Callable[..., Any], *given: Any) -> Callable[..., None]:
        """Return a slot that makes a call, and shows its error in the window."""

        def slot(*_: Any) -> None:
            try:
                action(*given)
            except Exception as error:
                self.fail(message_of(error))

        return slot

    def flush(self) -> None:
        """Return when all strokes are on disk, or raise."""
        if not self._is_closed:
            self.session.flush()

    def finish(self) -> None:
        """End the session. The strokes are written first, if they can be."""
        if not self._is_closed:
            self._is_closed = True
            self.setEnabled(False)
            self.canvas.stop()
            self.session.close()

    def page_changed(self) -> None:
        session = self.session
        self.images.setCurrentIndex(self._names.index(session.name))
        self.back_button.setEnabled(session.name != self._names[0])
        self.next_button.setEnabled(session.name != self._names[-1])
        has_model = isinstance(session.mode, ModelMode)
        self.doubt_button.setVisible(session.mode is session.classes)
        self.learn_button.setVisible(session.mode is session.objects)
        self.apply_button.setVisible(has_model)
        self.save_button.setText("Save the model" if has_model else "Save the cut-outs")
        self.brushes.refill()
        self.canvas.show_page()

    def brushes_changed(self) -> None:
        self.brushes.refill()
        if self.canvas.layers is not None:
            self.canvas.layers.color(self.session.mode.brushes)
            self.brushes.mark(self.canvas.layers.marks.selected_label)

    def marks_changed(self) -> None:
        self.canvas.marks_changed()

    def answered(self) -> None:
        self.canvas.answered()

    def advise(self, text: str) -> None:
        self.advice.say(text)

    def report(self, text: str) -> None:
        self.status.say(text)

    def progress(self, done: int, total: int) -> None:
        self.bar.setRange(0, total)
        self.bar.setValue(done)

    def busy_changed(self) -> None:
        self.bar.setRange(0, 0)
        self._errand_row.setVisible(self.session.is_busy)
        for errand in (self.learn_button, self.save_button, self.apply_button):
            errand.setEnabled(not self.session.is_busy)

    def fail(self, text: str) -> None:
        self.error.say(text)

    def _lay_out(self) -> None:
        stepping = row(self.back_button, self.images, self.next_button)
        stepping.layout().setStretch(1, 1)
        stepping.setVisible(len(self._names) > 1)
        keys = Note("font-size: 11px")
        keys.say(_KEYS)
        # Room for the longest advice, so that the list does not move under the mouse.
        self.advice.setMinimumHeight(5 * self.fontMetrics().lineSpacing())
        self.brushes.list.setFixedHeight(9 * self.fontMetrics().lineSpacing())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (
            *(self.tabs, self.advice, self.brushes, keys, stepping),
            *(self.doubt_button, self.learn_button, self.save_button),
            *(self.apply_button, self._errand_row, self.error, self.status),
        ):
            layout.addWidget(widget)
        layout.addStretch(1)

    def _make_call(self, call: Callable[[], Any]) -> None:
        if not self._is_closed:
            self.guarded(call)()

    def _take_up(self, brush: Brush) -> None:
        self.canvas.take_up(brush)

    def _change_mode(self) -> None:
        self.report("")
        self.session.open(mode=self.session.modes[self.tabs.currentIndex()])
        self.brushes.list.setCurrentRow(0)

    def _step(self, offset: int) -> None:
        index = self.images.currentIndex() + offset
        if 0 <= index < len(self._names):
            self.session.open(self._names[index])

    def _go_to_doubt(self) -> None:
        page, layers = self.session.page, self.canvas.layers
        if page is None or layers is None or layers.doubt is None:
            return
        place = page.least_sure()
        if place is None:
            self.report("There is no unsure place yet.")
            return
        layers.doubt.visible = True
        layers.go_to(place)
        self.report("The model is least sure of what is yellow. Paint it in its class.")

    def _toggle_result(self) -> None:
        layers = self.canvas.layers
        if layers is not None:
            shown = layers.marks if layers.result is None else layers.result
            shown.visible = not shown.visible
            if layers.doubt is not None:
                layers.doubt.visible = False
