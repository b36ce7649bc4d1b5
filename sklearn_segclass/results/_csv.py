"""Rows of the tables that users open in a spreadsheet."""

import csv
import hashlib
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

_FORMULA_STARTS = tuple("=+-@\t\r")
_DECIMALS, _LEAST_DIGITS = 6, 4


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
    def of_cells(cls, columns: Sequence[str], rows: Iterable[Iterable[str]]) -> Self:
        """Pack cells that are already written down."""
        csv.writer(text := io.StringIO()).writerows(rows)
        return cls(columns, text.getvalue())

    @classmethod
    def of(cls, columns: Iterable[str], rows: Iterable[Iterable[str | float]]) -> Self:
        """Write values down, and pack them."""
        return cls.of_cells([*map(cell, columns)], (map(cell, row) for row in rows))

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
