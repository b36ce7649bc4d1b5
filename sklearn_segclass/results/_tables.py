"""``shares.csv`` and ``objects.csv``, which describe all results in their folder.

A mask's stamp holds its row of the first, and a digest of its rows in the second. So
both can be put together again from their folder. Two hidden files help: one has the
digests of the tables as they were written, by which a user's changes are seen; and in
the other, new objects' rows wait for the end of the run, however that comes.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path

from sklearn_segclass._core.atomic import locked, rename, replacing, write_atomically
from sklearn_segclass.results._csv import (
    Key,
    Rows,
    cell,
    is_table,
    read_table,
    table_bytes,
)
from sklearn_segclass.results._folders import walk
from sklearn_segclass.results._seals import is_intact
from sklearn_segclass.results._stamps import Stamp, read_stamp


class Tables:
    """The tables of one output folder."""

    def __init__(
        self, folder: Path, with_objects: bool, say: Callable[[str], None]
    ) -> None:
        self._folder, self._say = folder, say
        self._shares, self._objects = folder / "shares.csv", folder / "objects.csv"
        self._digests = folder / ".segclass-digests"
        self._waiting = folder / ".segclass-rows"
        self._at_hand: set[str] = set()  # the digests of the objects' rows
        wanted = [self._shares, self._objects] if with_objects else [self._shares]
        for path in wanted:
            if _is_foreign(path):
                raise FileExistsError(
                    f"{path} is not from segclass; choose another folder."
                )

    def has_objects(self, stamp: Stamp) -> bool:
        """Tell whether the rows of a mask's objects are at hand."""
        return not stamp.objects or stamp.objects in self._at_hand

    def add_objects(self, rows: Rows) -> None:
        """Keep a new mask's objects for the next `update`. Hold the folder's lock."""
        if rows.text:
            with open(self._waiting, "a", encoding="ascii") as file:
                file.write(f"\n{json.dumps(rows)}")

    def update(self) -> None:
        """Describe the folder as it is now. A table that was edited is kept too."""
        with locked(self._folder):
            stamps = dict(self._masks())
            written = self._digests.read_bytes() if self._digests.exists() else b""
            shares = {
                key: Rows.of(stamp.shares, stamp.rows_of_shares())
                for key, stamp in stamps.items()
            }
            digests = self._renew(self._shares, shares, written, is_complete=True)
            if not _is_foreign(self._objects):
                digests += self._renew_objects(stamps, written)
                self._waiting.unlink(missing_ok=True)
            if digests != written:
                write_atomically(self._digests, digests)

    def _masks(self) -> Iterator[tuple[Key, Stamp]]:
        for _, files in walk(self._folder):
            for path in files:
                stamp = read_stamp(path)
                if stamp and stamp.shares and is_intact(path):
                    name = path.relative_to(self._folder).as_posix()
                    yield (cell(stamp.photo), cell(name)), stamp

    def _renew_objects(self, stamps: dict[Key, Stamp], written: bytes) -> bytes:
        """Rows that an edit has cost stay away until their photo is done again."""
        found = [*read_table(self._objects), *self._waiting_rows()]
        by_digest = {rows.digest(): rows for rows in found}
        self._at_hand = set(by_digest)
        objects = {
            key: by_digest[stamp.objects]
            for key, stamp in stamps.items()
            if stamp.objects in by_digest
        }
        is_complete = all(map(self.has_objects, stamps.values()))
        return self._renew(self._objects, objects, written, is_complete)

    def _waiting_rows(self) -> Iterator[Rows]:
        if not self._waiting.exists():
            return
        with open(self._waiting, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError):  # a kill has cut it short
                    yield Rows(*json.loads(line))

    def _renew(
        self, path: Path, groups: dict[Key, Rows], written: bytes, is_complete: bool
    ) -> bytes:
        """Write a table, unless it has no row; return its digest, as a line.

        The old one is the user's unless its digest is among those `written`. Should
        these be lost, it may yet be just what the masks call for.
        """
        if path.exists():
            with open(path, "rb") as file:
                old = _digest(file)
            is_due = is_complete and old == _digest(table_bytes(groups))
            if is_due and groups:
                return old
            if old not in written:
                self._set_aside(path)
        if not groups:
            path.unlink(missing_ok=True)
            return b""
        with replacing(path) as file:
            file.writelines(table_bytes(groups))
            file.seek(0)
            return _digest(file)

    def _set_aside(self, path: Path) -> None:
        endings = (f".edited.{n}.csv" if n > 1 else ".edited.csv" for n in count(1))
        kept = next(p for p in map(path.with_suffix, endings) if not os.path.lexists(p))
        rename(path, kept)
        self._say(f"{path} is not as segclass left it, so it is kept as {kept.name}")


def _is_foreign(path: Path) -> bool:
    """Tell whether a name is taken by something that never was our table."""
    return os.path.lexists(path) and not is_table(path)


def _digest(pieces: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return f"{digest.hexdigest()}\n".encode()
