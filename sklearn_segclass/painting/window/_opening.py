"""A window of its own for a project."""

import signal

import napari
from napari.utils.colormap_backend import ColormapBackend, set_backend
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QApplication

from sklearn_segclass.painting._project import Project
from sklearn_segclass.painting.window._widget import PaintingWidget

_LEAST_SIZE = QSize(1280, 800)


def open_window(project: Project, n_jobs: int = -1) -> PaintingWidget:
    """Show a project in a new viewer. Closing that closes the project."""
    viewer = napari.Viewer(title=f"segclass: {project.folder.name}")
    # With Numba, napari compiles at each start, and its threads contend with the fit.
    set_backend(ColormapBackend.pure_python)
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
    panel, viewer = widget.panel, widget.viewer
    assert panel
    # Within Qt, a handler that raises would go unheard.
    usual = signal.signal(signal.SIGTERM, lambda *_: QApplication.exit())
    try:
        napari.run()
        panel.flush()
    finally:
        signal.signal(signal.SIGTERM, usual)
        panel.finish()
        if napari.current_viewer() is viewer:
            viewer.close()
