"""The tables that users open in a spreadsheet."""

import codecs
import contextlib
import csv
import hashlib
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

_FORMULA_STARTS = tuple("=+-@\t\r")
_DECIMALS, _LEAST_DIGITS = 6, 4
_SMALL = 0.001  # below which a number needs more decimals for those digits
_KEY_COLUMNS = ["photo", "mask"]

Key = tuple[str, str]  # the cells of those columns


def cell(value: str | float) -> str:
    """Write a value down. Text stays text, even if it looks like a formula."""
    if isinstance(value, float) and _SMALL < abs(value) < math.inf:  # nearly all
        return f"{value:.{_DECIMALS}f}"
    if isinstance(value, str):
        text = value.encode(errors="backslashreplace").decode()
        return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
    if isinstance(value, int):
        return str(value)
    if not math.isfinite(value):
        return ""
    zeros = -math.floor(math.log10(abs(value))) - 1 if value else 0
    return f"{value:.{max(_DECIMALS, zeros + _LEAST_DIGITS)}f}"


class Rows(NamedTuple):
    """One photo's rows in a table. They are held as text, as there can be millions."""

    columns: Sequence[str]
    text: str

    @classmethod
    def of(cls, columns: Iterable[str], rows: Iterable[Iterable[str | float]]) -> Self:
        """Write values down, and pack them."""
        return cls([*map(cell, columns)], _lines(map(cell, row) for row in rows))

    @classmethod
    def joined(cls, groups: Sequence["Rows"]) -> Self:
        """Put rows that have the same columns one below the other."""
        return cls(groups[0].columns, "".join(rows.text for rows in groups))

    def after(self, title: str, value: int) -> "Rows":
        """Return the rows with a first column, which has this value in each."""
        rows = ([cell(value), *row] for row in self.cells())
        return Rows([title, *self.columns], _lines(rows))

    def cells(self) -> Iterator[list[str]]:
        """Yield each row's cells."""
        return csv.reader(io.StringIO(self.text, newline=""))

    def digest(self) -> str:
        """Return what is the same for these rows in any table; for no row, nothing."""
        digest = hashlib.sha256()
        titles = sorted((title, k) for k, title in enumerate(self.columns))
        starts = [(f"({title!r}, ", k) for title, k in titles]
        for row in self.cells():
            pairs = [f"{start}{row[k]!r})" for start, k in starts if row[k]]
            digest.update(f"[{', '.join(pairs)}]".encode())
        return digest.hexdigest()[:32] if self.text else ""

    def filled_columns(self) -> list[str]:
        """Return the columns in which any row has a value."""
        empty = set(range(len(self.columns)))
        for row in self.cells():
            empty = {k for k in empty if not row[k]}
            if not empty:
                break
        return [title for k, title in enumerate(self.columns) if k not in empty]


def table_bytes(groups: Mapping[Key, Rows]) -> Iterator[bytes]:
    """Yield a table, photo by photo, with all columns that any rows have."""
    ordered = sorted(groups.items())
    titles = (title for _, rows in ordered for title in rows.filled_columns())
    columns = list(dict.fromkeys(titles))
    columns.sort(key=lambda title: title != "frame")
    texts = [*columns, *(text for key, rows in ordered for text in (*key, rows.text))]
    if not all(map(str.isascii, texts)):
        yield codecs.BOM_UTF8  # which Excel needs to read accents
    yield _lines([_KEY_COLUMNS + columns]).encode()
    for key, rows in ordered:
        cells = rows.cells()
        if list(rows.columns) != columns:
            records = (dict(zip(rows.columns, row, strict=True)) for row in cells)
            cells = ([own.get(title, "") for title in columns] for own in records)
        yield _lines([*key, *row] for row in cells).encode()


def is_table(path: Path) -> bool:
    """Tell whether a file began as such a table, whatever was done to it since."""
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        start = file.read(4096)
    return all(title.encode() in start for title in _KEY_COLUMNS)


def read_table(path: Path) -> list[Rows]:
    """Return each photo's rows, as far as the table is as `table_bytes` lays it out."""
    found: list[Rows] = []
    with (
        contextlib.suppress(FileNotFoundError, UnicodeError, csv.Error),
        open(path, encoding="utf-8-sig", newline="") as file,
    ):
        reader = csv.reader(file)
        header = next(reader, [])
        regular = (row for row in reader if len(row) == len(header))
        for _, rows in groupby(regular, lambda row: row[:2]):
            found.append(Rows(header[2:], _lines(row[2:] for row in rows)))
    return found


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
