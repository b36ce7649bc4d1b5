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
_KEY_COLUMNS = ["photo", "mask"]

Key = tuple[str, str]  # the cells of those columns


def cell(value: str | float) -> str:
    """Write a value down. Text stays text, even if it looks like a formula."""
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
        rows = csv.reader(io.StringIO(self.text, newline=""))
        return Rows([title, *self.columns], _lines([cell(value), *row] for row in rows))

    def records(self) -> Iterator[dict[str, str]]:
        """Yield each row's cells that are not empty, by column."""
        for row in csv.reader(io.StringIO(self.text, newline="")):
            yield {k: text for k, text in zip(self.columns, row, strict=True) if text}

    def digest(self) -> str:
        """Return what is the same for these rows in any table; for no row, nothing."""
        digest = hashlib.sha256()
        for record in self.records():
            digest.update(repr(sorted(record.items())).encode())
        return digest.hexdigest()[:32] if self.text else ""

    def filled_columns(self) -> list[str]:
        """Return the columns in which any row has a value."""
        filled = {title for record in self.records() for title in record}
        return [title for title in self.columns if title in filled]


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
        cells = ([*key, *(own.get(c, "") for c in columns)] for own in rows.records())
        yield _lines(cells).encode()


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
