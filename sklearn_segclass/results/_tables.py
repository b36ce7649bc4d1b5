"""``shares.csv`` and ``objects.csv``, which describe all results in their folder.

A mask's stamp holds its row of the first, and a digest of its rows in the second. So a
table can be checked against its folder, and a user's changes are seen.
"""

import codecs
import csv
import os
import re
from collections.abc import Callable, Mapping
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from sklearn_segclass._core.atomic import locked, replacing
from sklearn_segclass.results._csv import Rows, cell
from sklearn_segclass.results._folders import walk
from sklearn_segclass.results._stamps import Stamp, is_intact, read_stamp

_FIRST_COLUMNS = ["photo", "mask"]

_FRACTION, _NUMBER = re.compile(r"-?\d+\.\d{6,}"), re.compile(r"-?\d+(\.\d{6,})?")

_Key = tuple[str, str]  # the cells of the first columns


class _Entry(NamedTuple):
    """What a mask in the folder says of its rows in one table."""

    digest: str
    modified: int  # when the mask was written


class Tables:
    """The tables of one output folder."""

    def __init__(
        self, folder: Path, with_objects: bool, say: Callable[[str], None]
    ) -> None:
        self._folder = folder
        self._shares = _Table(folder / "shares.csv", say)
        self._objects = _Table(folder / "objects.csv", say)
        self._measured: dict[str, Rows] = {}  # by digest
        for table in [self._shares, self._objects][: 1 + with_objects]:
            if table.is_foreign():
                raise FileExistsError(
                    f"{table.path} is not from segclass; choose another folder."
                )

    def has_objects(self, stamp: Stamp) -> bool:
        """Tell whether a mask's objects were counted, and their rows are at hand."""
        is_counted = any(isinstance(value, int) for value in stamp.shares.values())
        return is_counted and (not stamp.objects or stamp.objects in self._measured)

    def add_objects(self, stamp: Stamp, rows: Rows) -> None:
        """Keep a new mask's objects for the next `update`."""
        if stamp.objects:
            self._measured[stamp.objects] = rows

    def update(self) -> None:
        """Describe the folder as it is now. A table that was edited is kept too."""
        with locked(self._folder):
            shares, listed, measured, unknown = {}, {}, {}, set()
            for path in (path for _, files in walk(self._folder) for path in files):
                if not (stamp := read_stamp(path)) or stamp.part != "mask":
                    continue
                name = cell(path.relative_to(self._folder).as_posix())
                if stamp == Stamp():
                    unknown.add(name)
                elif stamp.command == "label" and is_intact(path):
                    key, modified = (cell(stamp.photo), name), path.stat().st_mtime_ns
                    shares[key] = Rows.of(stamp.shares, [stamp.shares.values()])
                    listed[key] = _Entry(shares[key].digest(), modified)
                    measured[key] = _Entry(stamp.objects, modified)
            if not self._objects.is_foreign():
                self._update_objects(measured, unknown)
            self._shares.take_over(listed, unknown)
            self._shares.write(shares)

    def _update_objects(self, entries: dict[_Key, _Entry], unknown: set[str]) -> None:
        # Rows that an edit or a kill has cost stay away until the photo is done again.
        # We write this table first, so it is the newer one only if a user saved it.
        may_lack = self._objects.modified() <= self._shares.modified()
        self._measured |= self._objects.take_over(entries, unknown, may_lack)
        objects = {
            key: self._measured[entry.digest]
            for key, entry in entries.items()
            if entry.digest in self._measured
        }
        self._objects.write(objects)


class _Table:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self.path, self._say = path, say

    def modified(self) -> int:
        """Return when the table was last written; 0 if there is none."""
        return self.path.stat().st_mtime_ns if self.path.exists() else 0

    def is_foreign(self) -> bool:
        """Tell whether the name is taken by something that never was our table."""
        if not self.path.is_file():
            return os.path.lexists(self.path)
        with open(self.path, "rb") as file:
            start = file.read(4096)
        return not all(title.encode() in start for title in _FIRST_COLUMNS)

    def take_over(
        self, entries: Mapping[_Key, _Entry], unknown: set[str], may_lack: bool = False
    ) -> dict[str, Rows]:
        """Return the table's rows by digest, and set it aside if a user changed it."""
        if not self.path.exists():
            return {}
        try:
            found = self._read()
        except (ValueError, csv.Error):
            self._set_aside()
            return {}
        digests = {key: rows.digest() for key, rows in found.items()}
        # Rows may lag behind the masks that were deleted or written since.
        written = self.modified()
        settled = {
            key: entry.digest
            for key, entry in entries.items()
            if entry.modified < written and (key in found or not may_lack)
        }
        lagging = [rows for key, rows in found.items() if key not in settled]
        if (
            any(digests.get(key, "") != digest for key, digest in settled.items())
            or any(mask in unknown for _, mask in found)
            or not all(map(_looks_untouched, lagging))
        ):
            self._set_aside()
        return {digests[key]: rows for key, rows in found.items()}

    def write(self, groups: Mapping[_Key, Rows]) -> None:
        """Write all columns that any rows have. Without a row there is no table."""
        if not groups:
            self.path.unlink(missing_ok=True)
            return
        ordered = sorted(groups.items())
        columns = list({title: 0 for _, rows in ordered for title in _used(rows)})
        texts = [*columns, *(t for key, rows in ordered for t in (*key, rows.text))]
        # Excel needs the mark to read accents.
        encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
        with replacing(self.path) as file:
            writer = csv.writer(codecs.getwriter(encoding)(file))
            writer.writerow(_FIRST_COLUMNS + columns)
            for key, rows in ordered:
                writer.writerows(
                    [*key, *(record.get(title, "") for title in columns)]
                    for record in rows.records()
                )

    def _read(self) -> dict[_Key, Rows]:
        """Read the table; raise ValueError unless it is laid out as `write` does."""
        with open(self.path, encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = next(reader, [])
            groups = [
                ((photo, mask), Rows.of_cells(header[2:], (row[2:] for row in rows)))
                for (photo, mask), rows in groupby(reader, lambda row: row[:2])
            ]
        keys = [key for key, _ in groups]
        used = {title for _, rows in groups for title in _used(rows)}
        if header[:2] != _FIRST_COLUMNS or keys != sorted(set(keys)):
            raise ValueError("The rows or the columns were moved.")
        if len(used) != len(header) - 2:
            raise ValueError("A column was added.")
        return dict(groups)

    def _set_aside(self) -> None:
        endings = (f".edited{f'.{n}' if n > 1 else ''}.csv" for n in count(1))
        paths = map(self.path.with_suffix, endings)
        self.path.rename(kept := next(p for p in paths if not os.path.lexists(p)))
        self._say(
            f"{self.path} is not as segclass left it, so it is kept as {kept.name}"
        )


def _used(rows: Rows) -> list[str]:
    filled = {title for record in rows.records() for title in record}
    return [title for title in rows.columns if title in filled]


def _looks_untouched(rows: Rows) -> bool:
    """Judge by their form rows for which no stamp can vouch."""
    for record in rows.records():
        is_object = "object" in record and bool(record.pop("class", ""))
        numbers = record.values()
        fractions = [float(text) for text in numbers if _FRACTION.fullmatch(text)]
        if not fractions or not all(map(_NUMBER.fullmatch, numbers)):
            return False
        total, rounding = sum(fractions), 1e-6 * len(fractions)
        if not is_object and total and abs(total - 1) > rounding:
            return False
    return True
