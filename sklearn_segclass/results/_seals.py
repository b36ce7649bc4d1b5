"""The seal by which a result shows that it is unedited.

It stands first in the line of the result's stamp, and is a digest of the rest of the
file. That of a Zarr folder is a digest of all its files.
"""

import contextlib
import hashlib
import io
import os
import re
import zlib
from pathlib import Path
from typing import IO

from PIL import Image

from sklearn_segclass.io.rasters import zarr_headers

BLANK_SEAL = "0" * 64
_OPENING = b'{"segclass seal": "'
_SEAL_IN_FOLDER = re.compile(rb'(?<="segclass seal": ")[0-9a-f]{64}')
_HEAD_BYTES = 2**15  # a GeoPackage begins with some pages of its own
_PNG_KEY = b"tEXtsegclass\0"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")  # of file managers
_CRC_BYTES = 4  # after the line, a PNG has a checksum that depends on the seal


def seal(file: IO[bytes]) -> None:
    """Fill in the seal of a finished file."""
    start, line = find_line(file)
    digest = _digest(file, start, line)
    line = line.replace(BLANK_SEAL.encode(), digest, 1)
    file.seek(max(start - len(_PNG_KEY), 0))
    if file.read(len(_PNG_KEY)) == _PNG_KEY:
        line += zlib.crc32(_PNG_KEY + line).to_bytes(_CRC_BYTES)
    file.seek(start)
    file.write(line)


def seal_folder(folder: Path) -> None:
    """Fill in the seal of a finished Zarr folder."""
    header = Path(zarr_headers(folder)[0])
    digest = folder_digest(folder).encode()
    header.write_bytes(_SEAL_IN_FOLDER.sub(digest, header.read_bytes(), 1))


def is_intact(path: Path) -> bool:
    """Tell whether a result is just as the command wrote it."""
    if zarr_headers(path):
        with contextlib.suppress(OSError):
            found = _SEAL_IN_FOLDER.findall(Path(zarr_headers(path)[0]).read_bytes())
            return found == [folder_digest(path).encode()]
    with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
        start, line = find_line(file)
        return line.startswith(_OPENING + _digest(file, start, line))
    return False


def is_unedited(path: Path) -> bool:
    """Tell whether a result holds no work of a user's: it is intact, or else broken."""
    return is_intact(path) or _is_broken(path)


def _is_broken(path: Path) -> bool:
    """Tell a PNG that was cut off or corrupted from one that an editor saved."""
    data = path.read_bytes() if path.suffix == ".png" else b""
    try:
        if data.startswith(b"\x89PNG"):
            Image.open(io.BytesIO(data)).verify()
    except (OSError, SyntaxError):
        return True
    return False


def folder_digest(folder: Path) -> str:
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


def find_line(file: IO[bytes]) -> tuple[int, bytes]:
    """Return where a stamp begins, and its line."""
    file.seek(0)
    start = file.read(_HEAD_BYTES).index(_OPENING)
    file.seek(start)
    return start, file.readline()


def _digest(file: IO[bytes], start: int, line: bytes) -> bytes:
    file.seek(0)
    after_seal = line[len(_OPENING) + len(BLANK_SEAL) :]
    digest = hashlib.sha256(file.read(start) + after_seal)
    file.seek(start + len(line) + _CRC_BYTES)
    for block in iter(lambda: file.read(2**20), b""):
        digest.update(block)
    return digest.hexdigest().encode()
