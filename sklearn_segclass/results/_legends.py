"""What the values in a mask stand for: their names, their colours and their table."""

import codecs
from collections import Counter
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import class_colors, distinct_colors
from sklearn_segclass.io.masks import ClassTable, read_class_table
from sklearn_segclass.results._csv import Rows, cell
from sklearn_segclass.results._mask_types import HIGHEST, mask_type

PALETTE = distinct_colors(256)


class Legend(NamedTuple):
    """What the values in a mask stand for."""

    names: dict[int, str]  # none for regions
    palette: Array  # (n, 3) colours, which repeat
    no_data: int


NUMBERS = Legend({}, np.vstack([np.zeros((1, 3), np.uint8), PALETTE[1:]]), 0)


def legend_of(labeler: Any, names: dict[Any, str]) -> Legend:
    """Return the legend of a fitted labeler, given the name of each of its classes."""
    values = _stored_values(labeler.classes_)
    top = HIGHEST[mask_type(max(values[-1], len(values)))]
    no_data = _free_value(values, labeler.ignore_label, top)

    own = {label: color for color, label in (labeler.color_table or {}).items()}
    usual = zip(names, class_colors(list(names.values())), strict=True)
    colors = [own.get(label, color) for label, color in usual]
    palette = np.resize(PALETTE, (min(top + 1, 2**16), 3))
    palette[no_data % len(palette)] = 0
    palette[np.mod(values, len(palette))] = colors

    uses = Counter(["photo", "mask", *names.values()])  # they become titles of columns
    titles = {
        value: name if uses[name] == 1 else f"{name} ({value})"
        for value, name in zip(values, names.values(), strict=True)
    }
    return Legend(titles, palette, no_data)


def _stored_values(classes: Array) -> list[int]:
    """Text and negative numbers cannot be pixels, so their places stand for them."""
    if classes.dtype.kind in "biu" and 0 <= classes[0] <= classes[-1] < 2**24:
        return [int(value) for value in classes]
    return list(range(len(classes)))


def _free_value(values: list[int], wished: Any, top: int) -> int:
    """Return the wished value if it can be stored and is free, or else the highest."""
    if (
        isinstance(wished, Integral)
        and 0 <= int(wished) <= top
        and wished not in values
    ):
        return int(wished)
    return next(value for value in range(top, -1, -1) if value not in values)


def legend_bytes(table: ClassTable) -> bytes:
    """Return the CSV file of a table in which each class has one colour."""
    colors = {value: f"#{bytes(rgb).hex()}" for rgb, value in table.colors.items()}
    classes = [(value, name, colors[value]) for value, name in table.names.items()]
    text = Rows.of([], [("value", "name", "color"), *classes]).text
    return (b"" if text.isascii() else codecs.BOM_UTF8) + text.encode()


def read_legend(path: Path) -> ClassTable:
    """Read a class table, without the quotes that kept names from being formulas."""
    table = read_class_table(path)
    for value, name in table.names.items():
        if cell(name[1:]) == name:
            table.names[value] = name[1:]
    return table
