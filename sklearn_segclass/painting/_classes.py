"""The classes of a project, which are saved whenever they change."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sklearn_segclass.image import distinct_colors
from sklearn_segclass.io.masks import ClassTable
from sklearn_segclass.painting._files import Files
from sklearn_segclass.results import legend_bytes, read_legend

Color = tuple[int, int, int]

MOST_CLASSES = 254  # a byte holds them, "unlabelled", and "no data" in results
# Okabe and Ito's, which people with colour blindness tell apart too.
_FIRST_COLORS = [
    (0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167),
    (86, 180, 233), (213, 94, 0), (240, 228, 66),
]  # fmt: skip
_COLORS = _FIRST_COLORS + [(r, g, b) for r, g, b in distinct_colors(512).tolist()]


class Brush(NamedTuple):
    """Something to paint with: the value that it leaves, its name and its colour."""

    value: int
    name: str
    color: Color


class Classes:
    """A list of brushes. No two share a value, a name or a colour."""

    def __init__(self, path: Path, files: Files) -> None:
        self._path, self._files = path, files
        self.brushes: tuple[Brush, ...] = ()
        if path.exists():
            files.note(path)
            self._read()
        else:
            first = Brush(1, "background", _COLORS[0]), Brush(2, "object", _COLORS[1])
            self._save(first)

    def table(self) -> ClassTable:
        """Return the names and the colours, as a labeler takes them."""
        return _table_of(self.brushes)

    def add(self) -> Brush:
        """Add a class with the lowest value that is free."""
        taken = {brush.value for brush in self.brushes}
        self.include([min(set(range(1, len(taken) + 2)) - taken)])
        return self.brushes[-1]

    def include(self, values: Iterable[int]) -> None:
        """Add a class for each of these values that has none."""
        for value in sorted(set(values) - {brush.value for brush in self.brushes}):
            self._check_value(value)
            name = f"class {value}"
            while any(brush.name == name for brush in self.brushes):
                name += "'"
            self._save([*self.brushes, Brush(value, name, self._free_color())])

    def change(self, brush: Brush) -> None:
        """Give the class of this value another name or colour."""
        brush = brush._replace(name=" ".join(brush.name.replace("\0", " ").split()))
        others = [other for other in self.brushes if other.value != brush.value]
        if not brush.name:
            raise ValueError("A class needs a name.")
        for other in others:
            if other.name.casefold() == brush.name.casefold():
                raise ValueError(f"There is already a class called {other.name}.")
            if other.color == brush.color:
                raise ValueError(f"The class {other.name} already has this colour.")
        self._save([x if x in others else brush for x in self.brushes])

    def check_removable(self) -> None:
        """Raise if no class can be spared."""
        if len(self.brushes) <= 2:
            raise ValueError("It takes two classes to tell anything apart.")

    def remove(self, value: int) -> None:
        """Drop a class."""
        self.check_removable()
        self._save([brush for brush in self.brushes if brush.value != value])

    def _read(self) -> None:
        table = read_legend(self._path)
        colors = {value: color for color, value in table.colors.items()}
        for value, name in table.names.items():
            self._check_value(value)
            color = colors.get(value) or self._free_color(table.colors)
            self.brushes += (Brush(value, name, color),)

    def _check_value(self, value: int) -> None:
        if not 1 <= value <= MOST_CLASSES:
            raise ValueError(
                f"The classes in {self._path} run from 1 to {MOST_CLASSES}, and 0 "
                f"means unlabelled; there can be no class {value}."
            )

    def _free_color(self, reserved: Iterable[Color] = ()) -> Color:
        taken = {*reserved, *(brush.color for brush in self.brushes)}
        return next(color for color in _COLORS if color not in taken)

    def _save(self, brushes: Iterable[Brush]) -> None:
        brushes = tuple(brushes)
        with self._files.replacing(self._path) as file:
            file.write(legend_bytes(_table_of(brushes)))
        self.brushes = brushes


def _table_of(brushes: tuple[Brush, ...]) -> ClassTable:
    names = {brush.value: brush.name for brush in brushes}
    return ClassTable(names, {brush.color: brush.value for brush in brushes})
