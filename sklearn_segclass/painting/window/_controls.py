"""Small parts of the panel. None of them takes a text for markup."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget

ADVICE = "font-weight: bold"
ERROR = "color: white; background: #a4262c; padding: 6px"


class Note(QLabel):
    """Plain text that wraps, can be copied, and takes no room while it is empty."""

    def __init__(self, style: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        self.setStyleSheet(style)
        policy = self.sizePolicy()  # a long path must not widen the panel
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)
        self.hide()

    def say(self, text: str) -> None:
        """Show a text in place of the last."""
        self.setText(text)
        self.setVisible(bool(text))


def button(text: str, action: Callable[[], Any], tip: str = "") -> QPushButton:
    """Return a button that leaves the keyboard to the canvas."""
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: action())
    return made


def row(*widgets: QWidget) -> QWidget:
    """Return some widgets side by side."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder
