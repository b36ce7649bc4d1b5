"""Images to paint on, and a session whose drawing thread is the test's."""

import queue

import numpy as np
from PIL import Image

from sklearn_segclass.painting import Session
from sklearn_segclass.painting._worker import Listener

_ROWS, _COLUMNS = np.indices((96, 128))
DISC = np.hypot(_ROWS - 48, _COLUMNS - 60) < 25


def discs(folder, names=("a.png", "b.png")):
    """Write images of a pale disc on a dark ground, and return their folder."""
    rng = np.random.default_rng(0)
    for name in names:
        colors = np.where(DISC[..., None], (190, 170, 200), (40, 70, 50))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.normal(colors, 6).astype(np.uint8)).save(folder / name)
    return folder


class Desk(Listener):
    """Stands in for the window."""

    def __init__(self, project):
        self._calls = queue.SimpleQueue()
        self.error = self.advice = self.status = ""
        self.steps = []
        self.session = Session(project, self, self._calls.put, n_jobs=1)
        self.session.open()
        self.settle()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.session.close()

    @property
    def page(self):
        return self.session.page

    def settle(self):
        self.session.mode.masks.wait()
        while not (self.session.is_idle and self._calls.empty()):
            try:
                self._calls.get(timeout=0.01)()
            except queue.Empty:
                continue

    def open(self, name=None, mode=None):
        self.session.open(name, mode)
        self.settle()

    def paint(self, where, value):
        self.page.marks[where] = value
        self.session.end_stroke()
        self.settle()

    def paint_both(self, *plane):
        self.paint((*plane, *np.s_[8:12, 10:110]), 1)
        self.paint((*plane, *np.s_[46:50, 36:85]), 2)

    def fail(self, text):
        self.error = text

    def advise(self, text):
        self.advice = text

    def report(self, text):
        self.status = text

    def progress(self, done, total):
        self.steps.append((done, total))
