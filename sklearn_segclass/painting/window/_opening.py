"""A window of its own for a project."""

import signal

import napari
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QApplication

from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting.window._widget import PaintingWidget

_LEAST_SIZE = QSize(1280, 800)
_STOPPING_SIGNALS = signal.SIGINT, signal.SIGTERM


def open_window(project: Project, n_jobs: int = -1) -> PaintingWidget:
    """Show a project in a new viewer. Closing that closes the project."""
    viewer = napari.Viewer(title=f"segclass: {project.folder.name}")
    widget = PaintingWidget(viewer)
    viewer.window.add_dock_widget(widget, name="Paint", add_vertical_stretch=False)
    window = widget.window()  # napari's first size leaves little for the canvas
    screen = window.screen().availableSize()
    window.resize(window.size().expandedTo(_LEAST_SIZE).boundedTo(screen))
    widget.start(project, n_jobs)
    return widget


def run_window(project: Project, n_jobs: int = -1) -> None:
    """Do the same, and return when the window is closed or the process is told to."""
    widget = open_window(project, n_jobs)
    usual = {number: signal.getsignal(number) for number in _STOPPING_SIGNALS}
    try:
        for number in usual:  # within Qt, a KeyboardInterrupt would go unheard
            signal.signal(number, lambda *_: QApplication.exit())
        QApplication.exec()
        assert widget.panel
        widget.panel.flush()
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        widget.finish()
