"""The stamp by which a result says what it was made from, and that it is unedited.

It is one line of JSON near the start of the file, in whatever place the format has for
text. It begins with the seal: a digest of the rest of the file. A Zarr folder has it
among its attributes, and its seal is a digest of all its files.
"""

import contextlib
import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from PIL import Image

from sklearn_segclass.io.rasters._names import zarr_headers

RESULT_SUFFIXES = (".png", ".tif", ".geojson", ".gpkg")

_OPENING, _BLANK_SEAL = b'{"segclass seal": "', "0" * 64
_SEAL_IN_FOLDER = re.compile(rb'(?<="segclass seal": ")[0-9a-f]{64}')
_HEAD_BYTES = 2**15  # a GeoPackage begins with some pages of its own
_PNG_KEY = b"tEXtsegclass\0"
_UNSEALED = _PNG_KEY + b'["'  # how the stamps of the first release begin
_LITTER = (".DS_Store", "Thumbs.db")  # of file managers
_CRC_BYTES = 4  # after the line, a PNG has a checksum that depends on the seal


@dataclass(frozen=True)
class Stamp:
    """What a result was made from. The first release's results have an empty one."""

    command: str = ""
    photo: str = ""  # its name below the folder given
    origin: str = ""  # a digest of its path from the output folder
    content: str = ""  # a digest of its bytes
    settings: str = ""  # a digest of the model, the options and our version
    model: str = ""  # a digest of the model's file, or a shipped one's name
    model_origin: str = ""  # a digest of its classes, and its path from the folder
    counting: str = ""  # a digest of the options for objects, if they were counted
    part: str = "mask"
    # Its row in shares.csv; for a series, the columns of its rows.
    shares: dict[str, Any] = field(default_factory=dict)
    objects: str = ""  # a digest of its rows in objects.csv

    def line(self) -> str:
        """Return the text to store in a file, which must then be sealed."""
        return json.dumps(self.attributes()["segclass"]) + "\n"

    def attributes(self) -> dict[str, Any]:
        """Return the same for a Zarr folder."""
        return {"segclass": {"segclass seal": _BLANK_SEAL} | asdict(self)}

    def rows_of_shares(self) -> Iterator[tuple[float, ...]]:
        """Yield its rows in ``shares.csv``."""
        columns = (x if isinstance(x, list) else [x] for x in self.shares.values())
        return zip(*columns, strict=True)

    def is_for_same_photo(self, other: "Stamp") -> bool:
        """Compare command and photo. A photo may have changed or moved, not both."""
        return (self.command, self.photo) == (other.command, other.photo) and (
            self.origin == other.origin or self.content == other.content
        )

    def is_from_same_model(self, other: "Stamp") -> bool:
        """Compare the models. One may have been trained again or moved, not both."""
        return self.model == other.model or self.model_origin == other.model_origin

    def is_as_new_as(self, other: "Stamp") -> bool:
        """Tell whether both come from the same bytes and settings."""
        return (self.content, self.settings) == (other.content, other.settings)

    def is_counted_as(self, other: "Stamp") -> bool:
        """Tell whether objects were counted as `other` asks, if it asks for any."""
        return not other.counting or self.counting == other.counting


def digest_of(files: list[str]) -> str:
    """Return the digest of a file's bytes, or of those of several files or folders."""
    digests = []
    for path in files:
        if os.path.isdir(path):
            digests.append(_folder_digest(Path(path)))
            continue
        with open(path, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def origin_of(file: Path, folder: Path) -> str:
    """Return what stays the same when a file and the results are moved together."""
    path = os.path.realpath(file)
    with contextlib.suppress(ValueError):  # they are on two drives
        path = os.path.relpath(path, os.path.realpath(folder))
    return hashlib.sha256(os.fsencode(Path(path).as_posix())).hexdigest()[:32]


def seal(file: IO[bytes]) -> None:
    """Fill in the seal of a finished file."""
    start, line = _find_line(file)
    digest = _digest(file, start, line)
    line = line.replace(_BLANK_SEAL.encode(), digest, 1)
    file.seek(max(start - len(_PNG_KEY), 0))
    if file.read(len(_PNG_KEY)) == _PNG_KEY:
        line += zlib.crc32(_PNG_KEY + line).to_bytes(_CRC_BYTES)
    file.seek(start)
    file.write(line)


def seal_folder(folder: Path) -> None:
    """Fill in the seal of a finished Zarr folder."""
    header, digest = Path(zarr_headers(folder)[0]), _folder_digest(folder).encode()
    header.write_bytes(_SEAL_IN_FOLDER.sub(digest, header.read_bytes(), 1))


def read_stamp(path: Path) -> Stamp | None:
    """Return the stamp of a result, edited or not; None for any other file."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        if path.suffix == ".zarr" and zarr_headers(path):
            header = json.loads(Path(zarr_headers(path)[0]).read_bytes())
            fields = dict(header).get("attributes", header)["segclass"]
            del fields["segclass seal"]
            return Stamp(**fields)
        if path.suffix.lower() in RESULT_SUFFIXES and path.is_file():
            with open(path, "rb") as file:
                if _UNSEALED in file.read(_HEAD_BYTES):
                    return Stamp()
                fields = json.loads(_find_line(file)[1])
            del fields["segclass seal"]
            return Stamp(**fields)
    return None


def is_intact(path: Path) -> bool:
    """Tell whether a result is just as the command wrote it."""
    if zarr_headers(path):
        with contextlib.suppress(OSError):
            found = _SEAL_IN_FOLDER.findall(Path(zarr_headers(path)[0]).read_bytes())
            return found == [_folder_digest(path).encode()]
    with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
        start, line = _find_line(file)
        return line.startswith(_OPENING + _digest(file, start, line))
    return False


def is_broken(path: Path) -> bool:
    """Tell a PNG that was cut off or corrupted from one that an editor saved."""
    data = path.read_bytes() if path.suffix == ".png" else b""
    try:
        if data.startswith(b"\x89PNG"):
            Image.open(io.BytesIO(data)).verify()
    except (OSError, SyntaxError):
        return True
    return False


def _folder_digest(folder: Path) -> str:
    """Digest the names and the bytes of all files, but for a seal."""
    digest, headers = hashlib.sha256(), zarr_headers(folder)
    for path in sorted(folder.rglob("*")):
        if not path.is_file() or path.name in _LITTER:
            continue
        digest.update(os.fsencode(path.relative_to(folder).as_posix()))
        with open(path, "rb") as file:
            if str(path) in headers:
                digest.update(_SEAL_IN_FOLDER.sub(b"", file.read()))
            else:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _find_line(file: IO[bytes]) -> tuple[int, bytes]:
    file.seek(0)
    start = file.read(_HEAD_BYTES).index(_OPENING)
    file.seek(start)
    return start, file.readline()


def _digest(file: IO[bytes], start: int, line: bytes) -> bytes:
    file.seek(0)
    digest = hashlib.sha256(file.read(start) + line[len(_OPENING) + len(_BLANK_SEAL) :])
    file.seek(start + len(line) + _CRC_BYTES)
    while block := file.read(2**20):
        digest.update(block)
    return digest.hexdigest().encode()
