"""Works the painting window by mouse and key events, for tests, timing and pictures."""

import time
from itertools import pairwise

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from sklearn_segclass.painting.window import open_window

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE = 600  # seconds; the first run compiles


class Hand:
    """Opens a window on a project. Places are (row, column) in the image."""

    def __init__(self, project, size=(1000, 620)):
        self.widget = open_window(project, n_jobs=1)
        self.viewer, self.panel = self.widget.viewer, self.widget.panel
        self.session = self.panel.session
        self.canvas = self.viewer.window._qt_viewer.canvas
        self.viewer.window.resize(*size)
        self.settle()
        self.viewer.reset_view()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.viewer.close()

    @property
    def layers(self):
        return self.panel.canvas.layers

    @staticmethod
    def wait(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "The window did not get there."
            QApplication.processEvents()
            time.sleep(0.001)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def settle(self):
        """Wait until the workers have been idle for longer than any timer takes."""
        for _ in range(2):
            self.wait(lambda: self.session.is_idle and not self.session.is_busy)
            self.pause(0.15)
        self.wait(lambda: self.session.is_idle)
        QApplication.processEvents()

    def click(self, button):
        QTest.mouseClick(button, LEFT)

    def choose(self, row):
        brushes = self.panel.brushes.list
        middle = brushes.visualItemRect(brushes.item(row)).center()
        QTest.mouseClick(brushes.viewport(), LEFT, PLAIN, middle)

    def switch(self, tab):
        tabs = self.panel.tabs
        QTest.mouseClick(tabs, LEFT, PLAIN, tabs.tabRect(tab).center())
        self.settle()

    def name(self, text):
        """Type into the editor that is open in the list of classes."""
        editor = self.panel.brushes.list.focusWidget()
        QTest.keyClicks(editor, text)
        QTest.keyClick(editor, Qt.Key.Key_Return)
        self.settle()

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(self.canvas.native, key, modifier)

    def press_and_move(self, *places):
        """Begin a stroke through these places."""
        points = [self._on_screen(place) for place in places]
        QTest.mousePress(self.canvas.native, LEFT, PLAIN, points[0])
        for start, end in pairwise(points):
            for point in ((start + end) / 2, end):
                self.pause(0.03)  # napari drops moves that come faster
                QTest.mouseMove(self.canvas.native, point)
        self.pause(0.03)
        return points[-1]

    def release(self, point):
        QTest.mouseRelease(self.canvas.native, LEFT, PLAIN, point)

    def drag(self, *places):
        self.release(self.press_and_move(*places))

    def _on_screen(self, place):
        camera, native = self.viewer.scene.camera, self.canvas.native
        y, x = (np.subtract(place, camera.center[-2:]) * camera.zoom).tolist()
        return QPoint(round(native.width() / 2 + x), round(native.height() / 2 + y))
