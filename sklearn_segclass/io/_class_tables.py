"""The tables that users type, and the ones that they open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ImageColor

_DELIMITERS = ",;\t"
_FORMULA_STARTS = tuple("=+-@\t\r")

_Rows = list[tuple[int, list[str]]]  # each with its number in the file


class ClassTable(NamedTuple):
    """The name of each class value, and the value of each colour."""

    names: dict[int, str]
    colors: dict[tuple[int, int, int], int]


def read_class_table(path: Path) -> ClassTable:
    """Read a CSV file with the columns ``value``, ``name`` and perhaps ``color``."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:  # UTF-16 without its mark
            raise csv.Error
        readings = [_rows(text, delimiter) for delimiter in _DELIMITERS]
    except (UnicodeDecodeError, csv.Error):
        raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    if not (rows := max(map(_from_header, readings), key=len)):
        raise ValueError(f"{path} needs a header row with the columns value and name.")

    table = ClassTable({}, {})
    header = [cell.lower().replace("colour", "color") for cell in rows[0][1]]
    for line, cells in rows[1:]:
        try:
            if any(cells[len(header) :]):
                raise ValueError("there are more cells than columns; quote the name")
            _add_class(table, dict(zip(header, cells, strict=False)))
        except ValueError as error:
            raise ValueError(f"{path}, row {line}: {error}.") from None
    if not table.names:
        raise ValueError(f"{path} lists no class.")
    return table


def csv_bytes(rows: Iterable[Sequence[Any]]) -> bytes:
    """Return a table whose text stays text, and whose accents survive Excel."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode(
        "utf-8" if text.getvalue().isascii() else "utf-8-sig", "replace"
    )


def _cell(value: str | float) -> str:
    if not isinstance(value, str):
        return f"{value:.6f}"
    return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def _rows(text: str, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    return [(line, row) for line, row in enumerate(rows, 1) if any(row)]


def _from_header(rows: _Rows) -> _Rows:
    """Drop whatever stands above the header, such as a title or Excel's ``sep=``."""
    for i, (_, cells) in enumerate(rows):
        titles = [cell.lower() for cell in cells]
        if titles.count("value") == titles.count("name") == 1:
            return rows[i:]
    return []


def _add_class(table: ClassTable, row: dict[str, str]) -> None:
    number, name = row.get("value", ""), row.get("name", "")
    try:
        value = int(number.removesuffix(".0"))
    except ValueError:
        raise ValueError(f"the value {number!r} is not a whole number") from None
    if not name:
        raise ValueError(f"the value {value} has no name")
    if "\n" in name:
        raise ValueError("the name spans several lines, as when a quote is left open")
    if table.names.setdefault(value, name) != name:
        raise ValueError(f"the value {value} is already named {table.names[value]!r}")
    if row.get("color"):
        r, g, b, *_ = ImageColor.getrgb(row["color"])
        if table.colors.setdefault((r, g, b), value) != value:
            raise ValueError(f"the colour {row['color']} belongs to another class")
