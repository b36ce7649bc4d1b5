"""A class table that is safe in a spreadsheet, and that ``segclass train`` reads."""

import codecs
from pathlib import Path

from sklearn_segclass.io.masks._class_tables import ClassTable, read_class_table
from sklearn_segclass.results._csv import Rows, cell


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
