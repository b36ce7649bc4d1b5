"""The list of what to paint with, and the buttons that change the classes."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QColor, QIcon, QKeyEvent, QPixmap
from qtpy.QtWidgets import (
    QColorDialog,
    QListWidget,
    QListWidgetItem,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

from sklearn_segclass.painting._classes import Brush
from sklearn_segclass.painting._session import Session
from sklearn_segclass.painting.window._controls import button, row

Guard = Callable[..., Callable[..., None]]  # makes a call show its error in the window


class BrushList(QWidget):
    """Shows the brushes of a session's mode, and tells of the one that is chosen."""

    def __init__(
        self, session: Session, guarded: Guard, on_choice: Callable[[Brush], Any]
    ) -> None:
        super().__init__()
        self._session, self._guarded, self._on_choice = session, guarded, on_choice
        self._brushes: tuple[Brush, ...] = ()
        self.list = _List()
        self.list.currentRowChanged.connect(self._tell)
        self.list.itemClicked.connect(self._tell)
        self.list.itemChanged.connect(self._rename)
        self.add_button = button("Add", guarded(self._add), "Add a class")
        self.name_button = button("Name", self._edit_name)
        self.remove_button = button("Remove", guarded(self._remove))
        self._buttons = row(
            self.add_button,
            self.name_button,
            button("Colour", guarded(self._recolor)),
            self.remove_button,
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.list)
        layout.addWidget(self._buttons)

    @property
    def chosen(self) -> Brush:
        """The brush whose row is selected."""
        return self._brushes[int(self.list.currentRow())]

    def refill(self) -> None:
        """List the mode's brushes, and stay on the same one if it is among them."""
        are_classes = self._session.mode is self._session.classes
        before = self.chosen.value if self._brushes else None
        self._brushes = self._session.mode.brushes
        self.list.blockSignals(True)
        self.list.clear()
        for brush in self._brushes:
            item = QListWidgetItem(_swatch(brush), brush.name, self.list)
            if are_classes:
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self.list.setCurrentRow(0)
        self.list.blockSignals(False)
        self.mark(before)
        self._buttons.setVisible(are_classes)

    def mark(self, value: int | None) -> None:
        """Select the row of a value, if it has one, without telling of that."""
        self.list.blockSignals(True)
        for index, brush in enumerate(self._brushes):
            if brush.value == value:
                self.list.setCurrentRow(index)
        self.list.blockSignals(False)

    def _tell(self) -> None:
        self._on_choice(self.chosen)

    def _add(self) -> None:
        self.mark(self._session.add_class().value)
        self._tell()
        self._edit_name()

    def _edit_name(self) -> None:
        self.list.editItem(self.list.currentItem())

    def _rename(self, item: QListWidgetItem) -> None:
        brush = self._brushes[self.list.row(item)]._replace(name=item.text())
        change = self._guarded(self._session.change_class, brush)
        QTimer.singleShot(0, change)  # it refills the list, whose editor is still open

    def _recolor(self) -> None:
        brush = self.chosen
        color = QColorDialog.getColor(QColor(*brush.color), self)
        if color.isValid():
            self._session.change_class(brush._replace(color=color.getRgb()[:3]))

    def _remove(self) -> None:
        brush = self.chosen
        self._session.project.classes.check_removable()
        if brush.value in self._session.classes.painted_values():
            answers = QMessageBox.StandardButton
            box = QMessageBox(self)
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.setText(f"Remove “{brush.name}”, and its strokes on all images?")
            box.setStandardButtons(answers.Yes | answers.Cancel)
            if box.exec() != answers.Yes:
                return
        self._session.remove_class(brush.value)


class _List(QListWidget):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Leave letters and the space bar to the canvas, and do not search by them."""
        if event.text() and event.text().isprintable():
            event.ignore()
        else:
            super().keyPressEvent(event)


def _swatch(brush: Brush) -> QIcon:
    square = QPixmap(16, 16)
    square.fill(QColor(*brush.color))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # or else Qt would tint it
    return icon
