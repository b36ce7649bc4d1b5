"""The plugin's widget: a way to open a project, and then the panel for it."""

from pathlib import Path

import napari
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QFileDialog, QVBoxLayout, QWidget

from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting._worker import message_of
from sklearn_segclass.painting.window._controls import ADVICE, ERROR, Note, button
from sklearn_segclass.painting.window._panel import Panel

_WIDTH = 290
_WELCOME = (
    "Paint a few strokes on your images, and see every pixel labelled. Begin by "
    "opening their folder."
)


class PaintingWidget(QWidget):
    """The dock widget, which napari lists under Plugins.

    Attributes
    ----------
    viewer : napari.Viewer
    panel : Panel or None
        The controls, once a project is open.
    """

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = napari_viewer
        self.panel: Panel | None = None
        self._has_warned = self._is_closing = False
        welcome, self.error = Note(ADVICE), Note(ERROR)
        self.open_button = button("Open a folder of images…", self._choose)
        self.sample_button = button("Try a sample", self._open)
        self._welcome = QWidget()
        layout = QVBoxLayout(self._welcome)
        for widget in (welcome, self.open_button, self.sample_button, self.error):
            layout.addWidget(widget)
        layout.addStretch()
        welcome.say(_WELCOME)
        QVBoxLayout(self).addWidget(self._welcome)
        self.setMinimumWidth(_WIDTH)

    def start(self, project: Project, n_jobs: int = -1) -> None:
        """Show a project, and take over the duty of closing it."""
        self.panel = panel = Panel(self.viewer, project, n_jobs)
        self._welcome.hide()
        self.layout().addWidget(panel)
        dock = self.parentWidget()  # which is a window itself if it floats
        dock.parentWidget().window().installEventFilter(self)
        self.destroyed.connect(lambda: panel.session.close())

    def finish(self) -> None:
        """Close the project, if one is open."""
        if self.panel is not None:
            self.panel.finish()

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        """Write the strokes before the window closes; if that fails, say so once."""
        if self.panel is None:
            return False
        if event.type() == QEvent.Type.Close and not self._has_warned:
            try:
                self.panel.flush()
            except OSError as error:
                self._has_warned = True
                self.panel.fail(f"{error} Close again to leave without them.")
                event.ignore()
                return True
        self._is_closing |= event.type() == QEvent.Type.Close
        is_hidden = event.type() == QEvent.Type.Hide and not event.spontaneous()
        if self._is_closing and is_hidden:
            self.finish()
        return False

    def changeEvent(self, event: QEvent) -> None:
        """Close the project if the widget is taken out of its window."""
        is_taken_out = event.type() == QEvent.Type.ParentChange and not self.parent()
        if is_taken_out and self.panel is not None:
            self.panel.canvas.clear()
            self.finish()
        super().changeEvent(event)

    def _choose(self) -> None:
        images = QFileDialog.getExistingDirectory(self, "Images, or a project")
        if images and not self._open(Path(images)):
            folder = QFileDialog.getExistingDirectory(self, "A folder for the project")
            if folder:
                self._open(Path(images), Path(folder))

    def _open(self, images: Path | None = None, folder: Path | None = None) -> bool:
        """Return False if the project needs another folder than the usual one."""
        try:
            project = Project(images, folder)
        except (ValueError, OSError) as error:
            self.error.say(message_of(error))
            return not isinstance(error, OSError)
        self.start(project)
        return True
