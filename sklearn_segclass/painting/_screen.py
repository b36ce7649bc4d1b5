"""Finding out whether a window can be opened. Qt would abort the process if not."""

import importlib.util
import os
import subprocess
import sys

_TRIAL = """
import sys
from qtpy import QtGui, QtWidgets
application = QtWidgets.QApplication([])
sys.exit(0 if QtGui.QOpenGLContext().create() else "there is no OpenGL")
"""
_SCREEN_VARIABLES = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
_QT_BINDINGS = "PyQt6", "PySide6", "PyQt5"


def check_window() -> None:
    """Raise an error of one line that says what to do, if there can be no window."""
    has_qt = any(map(importlib.util.find_spec, _QT_BINDINGS))
    if not has_qt or not importlib.util.find_spec("napari"):
        raise ImportError(
            'Painting needs napari and Qt: pip install "sklearn-segclass[paint]"'
        )
    if sys.platform != "linux":
        return
    if not any(map(os.environ.get, _SCREEN_VARIABLES)):
        raise OSError(
            "Painting needs a screen, and DISPLAY is not set. Run it on a desktop, or "
            "log in with ssh -X."
        )
    command = [sys.executable, "-P", "-c", _TRIAL]
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if trial.returncode:
        lines = trial.stderr.strip().splitlines() or ["Qt does not start"]
        cause = lines[0] if lines[0].startswith("qt.") else lines[-1]
        raise OSError(
            f"No window can be opened ({cause}). Check that DISPLAY names a screen; on "
            "Debian or Ubuntu, apt install libegl1 libgl1 libxcb-cursor0."
        )
