"""The turn that an orientation tag asks for."""

from typing import Any, NamedTuple

from sklearn_segclass._core.typing import Array, Shape, Window

# For each EXIF orientation: whether to transpose, and then to reverse rows and columns.
_TURNS = {
    1: (False, False, False), 2: (False, False, True), 3: (False, True, True),
    4: (False, True, False), 5: (True, False, False), 6: (True, False, True),
    7: (True, True, True), 8: (True, True, False),
}  # fmt: skip


class Turn(NamedTuple):
    """How stored pixels are brought upright."""

    transposes: bool
    reverses_rows: bool
    reverses_columns: bool

    @classmethod
    def of(cls, orientation: Any) -> "Turn":
        """Read an orientation tag; a meaningless one turns nothing."""
        return cls(*_TURNS[orientation if orientation in range(1, 9) else 1])

    def undone(self) -> "Turn":
        """Return the turn that leads back."""
        if not self.transposes:
            return self
        return Turn(True, self.reverses_columns, self.reverses_rows)

    def shape(self, stored: Shape) -> Shape:
        """Return a spatial shape after the turn. A stack is never turned."""
        return stored[::-1] if self.transposes else stored

    def apply(self, stored: Array) -> Array:
        """Return a turned view of (h, w, ...) values."""
        values = stored.swapaxes(0, 1) if self.transposes else stored
        if self.reverses_rows:
            values = values[::-1]
        return values[:, ::-1] if self.reverses_columns else values

    def stored_window(self, window: Window, stored: Shape) -> Window:
        """Return where a window of the turned image lies in the stored one."""
        if not any(self):
            return window
        (rows, columns), (height, width) = window, self.shape(stored)
        if self.reverses_rows:
            rows = slice(height - rows.stop, height - rows.start)
        if self.reverses_columns:
            columns = slice(width - columns.stop, width - columns.start)
        return (columns, rows) if self.transposes else (rows, columns)
