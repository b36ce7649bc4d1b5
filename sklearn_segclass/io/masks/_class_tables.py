"""Lists of classes: the tables that users type, and those of labelling tools."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import ImageColor

_DELIMITERS = ",;\t"
_TITLES = {
    "pixel value": "value", "class": "name",  # Roboflow's
    "colour": "color", "rgb": "color", "red": "r", "green": "g", "blue": "b",
}  # fmt: skip
_TRIPLE = re.compile(r"[(\[]?\s*(\d+)[\s,;]+(\d+)[\s,;]+(\d+)\s*[)\]]?")
# CVAT's labelmap.txt and, for the CamVid format, its label_colors.txt
_CVAT_LINES = (
    re.compile(r"(?P<name>.+?) *: *(?P<color>[\d, ]*?) *:[^:]*:[^:]*"),
    re.compile(r"(?P<color>\d+\s+\d+\s+\d+)\s+(?P<name>.+)"),
)
_LABELME_IGNORED, _LABELME_BACKGROUND = "__ignore__", "_background_"

_Rows = list[tuple[int, list[str]]]  # each with its number in the file
_Entries = list[tuple[int, dict[str, str]]]  # the same, with cells by column


class ClassTable(NamedTuple):
    """Each class value's name, each colour's value, and the value of no class."""

    names: dict[int, str]
    colors: dict[tuple[int, int, int], int]
    ignored: int | None = None


def read_class_table(path: Path) -> ClassTable:
    """Read a table of ``value``, ``name`` and ``color``, or a labelling tool's list."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:  # UTF-16 without its mark
            raise csv.Error
        readings = [_rows(text, delimiter) for delimiter in _DELIMITERS]
    except (UnicodeDecodeError, csv.Error):
        raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(n, line) for n, line in lines if line and not line.startswith("#")]
    rows = max(map(_from_header, readings), key=len)
    if rows:
        entries = list(_table_entries(rows))
    else:
        entries = _cvat_entries(lines, path) or _labelme_entries(lines, path)
    if not rows and not entries:
        raise ValueError(
            f"{path} needs a header row with the columns value and name, unless it is "
            "the class list of CVAT, Roboflow or labelme."
        )

    # labelme counts its ignored class as -1, and stores that in a byte.
    has_ignored = any(line == _LABELME_IGNORED for _, line in lines)
    table = ClassTable({}, {}, 255 if has_ignored else None)
    for line, entry in entries:
        try:
            _add_class(table, entry)
        except ValueError as error:
            raise ValueError(f"{path}, row {line}: {error}.") from None
    if not table.names:
        raise ValueError(f"{path} lists no class.")
    return table


def _rows(text: str, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    return [(line, row) for line, row in enumerate(rows, 1) if any(row)]


def _from_header(rows: _Rows) -> _Rows:
    """Drop whatever stands above the header, such as a title or Excel's ``sep=``."""
    for i, (line, cells) in enumerate(rows):
        own = [cell.lower() for cell in cells]
        titles = [t if _TITLES.get(t) in own else _TITLES.get(t, t) for t in own]
        has_values = titles.count("value") == 1 or {"r", "g", "b"} <= set(titles)
        if titles.count("name") == 1 and has_values:
            return [(line, titles), *rows[i + 1 :]]
    return []


def _table_entries(rows: _Rows) -> Iterator[tuple[int, dict[str, str]]]:
    header = rows[0][1]
    for place, (line, cells) in enumerate(rows[1:]):
        if "color" in header:  # r,g,b without quotes spills into the next cells
            at = header.index("color")
            color = ",".join(cells[at : at + 3])
            if _TRIPLE.fullmatch(color):
                cells = [*cells[:at], color, *cells[at + 3 :]]
        entry = dict(zip(header, cells, strict=False))
        if "value" not in header:
            entry["value"] = str(place)
        if all(entry.get(band) for band in "rgb"):
            entry["color"] = ",".join(entry[band].removesuffix(".0") for band in "rgb")
        yield line, entry | {"": "".join(cells[len(header) :])}


def _cvat_entries(lines: list[tuple[int, str]], path: Path) -> _Entries:
    """Read a list in which a class's place is its value, if the first line is one's."""
    pattern = next((p for p in _CVAT_LINES if lines and p.fullmatch(lines[0][1])), None)
    if pattern is None:
        return []
    entries = []
    for value, (n, line) in enumerate(lines):
        match = pattern.fullmatch(line)
        if not match:
            raise ValueError(f"{path}, row {n}: it lacks the form of the first class.")
        entries.append((n, match.groupdict() | {"value": str(value)}))
    return entries


def _labelme_entries(lines: list[tuple[int, str]], path: Path) -> _Entries:
    """Read one name a line; but not a table that has merely lost its header."""
    lines = [(n, line) for n, line in lines if line != _LABELME_IGNORED]
    has_only_names = path.suffix.lower() == ".txt" and not any(
        re.search(r"[,;:\t=]|^\d+\s", line) for _, line in lines
    )
    if not (has_only_names or (lines and lines[0][1] == _LABELME_BACKGROUND)):
        return []
    return [(n, {"value": str(i), "name": name}) for i, (n, name) in enumerate(lines)]


def _add_class(table: ClassTable, entry: dict[str, str]) -> None:
    if entry.get(""):
        raise ValueError("there are more cells than columns; quote the name")
    number, name = entry.get("value", ""), entry.get("name", "")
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
    color = entry.get("color")
    if color and table.colors.setdefault(_rgb(color), value) != value:
        raise ValueError(f"the colour {color} belongs to another class")


def _rgb(color: str) -> tuple[int, int, int]:
    triple = _TRIPLE.fullmatch(color)
    r, g, b, *_ = map(int, triple.groups()) if triple else ImageColor.getrgb(color)
    if max(r, g, b) > 255:
        raise ValueError(f"the colour {color} has a part above 255")
    return r, g, b
